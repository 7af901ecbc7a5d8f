#include "gateway/upstream/clickhouse/call.h"

#include <fmt/format.h>

#include <map>

#include "common/crypto.h"
#include "common/text.h"
#include "gateway/network/address.h"
#include "gateway/upstream/clickhouse/result_receiver.h"
#include "gateway/upstream/clickhouse/types.h"
#include "grammar/text.h"

namespace chgate::clickhouse {
namespace {

constexpr std::string_view kMayBeApplied = "It may have been applied, in part or in full: check before repeating it.";

// The same read, with the columns that RowBinary cannot delimit as strings.
std::string with_text_columns(std::string_view sql, const std::vector<Column>& columns, bool states_as_advice) {
  std::map<std::string, std::string> replacements;
  for (const Column& column : columns) {
    const std::string name = grammar::quote_name(column.name);
    const auto merge = states_as_advice ? merge_function_of(column.type) : std::nullopt;
    const std::string text = merge ? grammar::quote_string(fmt::format("(an aggregate state: use {})", *merge))
                                   : fmt::format("toString({})", name);
    replacements[name] = fmt::format("{} AS {}", text, name);
  }
  std::vector<std::string> items;
  items.reserve(replacements.size());
  for (auto& [name, item] : replacements) items.push_back(std::move(item));
  return fmt::format("SELECT * REPLACE ({}) FROM (\n{}\n)", join(items, ", "), sql);
}

}  // namespace

Outcome Call::send_statement(std::string_view sql, const Plan& plan, const std::string& id) {
  second_sql_.clear();
  Outcome outcome = send(sql, plan, id);
  if (opaque_columns_.empty() || plan.is_change) return outcome;
  const std::vector<Column> opaque = std::move(opaque_columns_);
  second_sql_ = with_text_columns(sql, opaque, query_.abridging.states_as_advice);
  outcome = send(second_sql_, plan, id + "-text");
  if (!outcome) return outcome;
  std::map<std::string_view, std::string_view> types;
  for (const Column& column : opaque) types.emplace(column.name, column.type);
  for (Column& column : outcome->columns) {
    if (const auto found = types.find(column.name); found != types.end()) column.type = found->second;
  }
  return outcome;
}

Outcome Call::send(std::string_view sql, const Plan& plan, const std::string& id) {
  const Request request{.sql = sql,
                        .parameters = plan.parameters,
                        .account = query_.account,
                        .query_id = id,
                        .format = plan.as_text ? kTextFormat : kWireFormat,
                        .by_get = plan.by_get,
                        .replica = plan.replica,
                        .deadline = deadline_,
                        .cancelled = query_.cancelled};
  ResultReceiver answer(plan.rows, plan.as_text);
  const auto started = Clock::now();
  Delivery delivery = pool_.send(request, answer, !plan.is_change);
  std::optional<Outcome> outcome = answer.conclude(delivery, query_.account);
  opaque_columns_ = answer.opaque_columns();
  // A proxy can forward a change, and then give an answer of its own.
  const bool is_foreign = outcome && !*outcome && outcome->error().kind == Error::Kind::Connection;
  if (answer.is_gateway_failure() || (is_foreign && plan.is_change)) {
    if (answer.is_gateway_failure()) pool_.avoid(delivery.replica);
    delivery = {Delivery::End::Broken, answer.describe_foreign(delivery.replica), delivery.replica};
    outcome.reset();
  }
  end_ = delivery.end;
  replica_ = delivery.replica.index;
  may_repeat_ = false;
  if (!outcome) return std::unexpected(failure_ = explain(delivery, plan, id).error());

  if (!*outcome) failure_ = outcome->error();
  if (delivery.end == Delivery::End::Abandoned) killer_.kill({delivery.replica, query_.account, id});
  if (*outcome) {
    (*outcome)->query_id = id;
    (*outcome)->elapsed_seconds = std::chrono::duration<double>(Clock::now() - started).count();
  }
  return std::move(*outcome);
}

// Why no answer came. Whatever may still be running is killed, but for a change that only lost its connection.
std::unexpected<Error> Call::explain(const Delivery& delivery, const Plan& plan, const std::string& id) {
  using End = Delivery::End;
  const bool cancelled = query_.cancelled.stop_requested();
  const bool unsent = delivery.end == End::NotSent || plan.is_preliminary;
  if (cancelled && unsent) return fail(Error::Kind::Cancelled, "The query was cancelled before it was sent.");
  if (delivery.end == End::Broken && plan.is_change) {
    return fail(Error::Kind::OutcomeUnknown,
                fmt::format("{} The outcome of the statement is unknown. {} Its query id is {}.", delivery.cause,
                            kMayBeApplied, id));
  }
  if (!unsent) killer_.kill({delivery.replica, query_.account, id, delivery.end != End::Broken});
  if (delivery.end == End::NotSent || delivery.end == End::Broken) {
    may_repeat_ = Clock::now() < deadline_;
    return fail(Error::Kind::Connection, delivery.cause);
  }
  const std::string tail = plan.is_change ? fmt::format(" {}", kMayBeApplied) : "";
  if (cancelled) return fail(Error::Kind::Cancelled, "The query was cancelled." + tail);
  const std::chrono::duration<double> limit =
      delivery.end == End::Silent ? delivery.replica.connection->send_receive_timeout : query_.timeout;
  return fail(
      Error::Kind::Timeout,
      fmt::format("Query timed out after {} seconds, {}{}", limit.count(),
                  unsent ? "before it was sent: ClickHouse did not answer. A service that was idle can take two "
                           "minutes to wake, so try again."
                         : "and ClickHouse was told to stop it.",
                  tail));
}

// A profile's limits, result filter and query cache apply to a SELECT, and none to a DESCRIBE. So the values are made
// the name of a column of an empty table, and that table is described.
std::expected<std::vector<std::string>, Error> Call::constants(const std::vector<std::string>& expressions, Plan plan) {
  std::string sql = "DESCRIBE null(concat('`<'";
  for (const std::string& expression : expressions)
    sql += fmt::format(", encodeURLComponent(toString({})), ';'", expression);
  sql += ", '>` UInt8'))";
  plan.is_preliminary = plan.as_text = true;
  const Outcome answer = send(uncached(sql), plan, random_uuid());
  if (!answer) return std::unexpected(answer.error());

  std::string_view label = answer->rows;
  label = label.substr(0, label.find('>'));
  label.remove_prefix(label.find('<') + 1);
  std::vector<std::string> values;
  for (size_t end = label.find(';'); end != std::string_view::npos; end = label.find(';')) {
    values.push_back(network::percent_decoded(label.substr(0, end)));
    label.remove_prefix(end + 1);
  }
  if (values.size() == expressions.size()) return values;
  return fail(Error::Kind::Connection, "The server did not answer as ClickHouse does. Check the port and the path.");
}

std::string setting_sql(std::string_view name) {
  return fmt::format("CAST(getSetting({0}), replaceOne(toTypeName(getSetting({0})), 'Bool', 'UInt8'))",
                     grammar::quote_string(name));
}

std::string uncached(std::string_view sql) { return fmt::format("{}\n-- {}", sql, random_hex(8)); }

}  // namespace chgate::clickhouse
