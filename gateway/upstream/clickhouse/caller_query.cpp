#include "gateway/upstream/clickhouse/caller_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/json.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/own_query.h"
#include "gateway/upstream/clickhouse/types.h"

namespace chgate::clickhouse {
namespace {

std::string bytes_of_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned byte = 0;
    const char* const pair = &digits.front();
    std::from_chars(pair, pair + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// Only text formats carry totals. So the row comes as text, but holds its own RowBinary form in hex, and its values are
// written as those of every other row. LIMIT 0 leaves the other rows out, and does not change the totals.
Outcome fetch_totals(Plan plan, Call& call, const Result& result) {
  const std::string sql = call.second_sql().empty() ? call.query().sql : call.second_sql();
  std::vector<Column> columns = result.columns;
  for (Column& column : columns) {
    if (!parse_type(column.type)) column.type = "String";
  }
  plan.as_text = true;
  Outcome answer = call.send(fmt::format("SELECT hex(formatRow('RowBinary', *)) FROM (\n{}\n) LIMIT 0", sql), plan,
                             result.query_id + "-totals");
  if (!answer) return answer;
  // With `extremes`, two more lines follow.
  const std::vector<std::string> lines = split_list(answer->rows, '\n');
  if (lines.size() % 2 == 0) return Result();
  RowReader reader(std::move(plan.rows), std::move(columns));
  reader.feed(bytes_of_hex(lines.front()));
  reader.finish();
  if (reader.state() != RowReader::State::Complete) return fail(Error::Kind::Server, "It is too long.");
  return reader.take();
}

void add_totals(const Plan& plan, Call& call, Result& result) {
  const Outcome totals = fetch_totals(plan, call, result);
  if (!totals) {
    // The server's own message has not been filtered for the caller.
    const auto code = totals.error().code;
    result.add_notice(
        fmt::format("The row of WITH TOTALS could not be fetched{}. WITH ROLLUP gives it as an ordinary row.",
                    code ? fmt::format(" (code {})", *code) : ""));
  } else if (totals->row_count == 1) {
    result.totals = totals->rows.substr(1, totals->rows.size() - 2);
    if (result.notice.empty()) result.notice = totals->notice;
  }
}

// With some values of distributed_ddl_output_mode, ON CLUSTER succeeds, and only its rows tell of a host that did not.
std::optional<Error> failure_on_a_host(const Result& result) {
  if (!std::ranges::contains(result.columns, "num_hosts_remaining", &Column::name)) return std::nullopt;
  for (const Json& row : Json::parse(result.rows)) {
    const auto field = [&](const std::string& name) {
      const auto index =
          static_cast<size_t>(std::ranges::find(result.columns, name, &Column::name) - result.columns.begin());
      return row.is_object() ? member(row, name) : index < row.size() ? row[index] : Json();
    };
    if (field("status") == 0 || field("status") == "OK") continue;
    const Json error = field("error");
    // It gets no code, as some codes would have the statement sent again.
    return Error{.message = error.is_string() ? error.get<std::string>() : "That host may still run it later.",
                 .failed_host = to_text(field("host").is_null() ? field("replica") : field("host"))};
  }
  return std::nullopt;
}

void add_plans_notices(const Plan& plan, Result& result) {
  if (!plan.notice.empty()) result.add_notice(plan.notice);
  if (plan.silent_row_limit == 0 || result.row_count < plan.silent_row_limit) return;
  // At exactly the limit, the server does not say whether there was more.
  result.cut = Result::Cut::AtRows;
  result.add_notice(
      fmt::format("The ClickHouse user's own settings end every result at {} rows.", plan.silent_row_limit));
}

}  // namespace

Outcome run_caller_query(const Query& query, const Plan& plan, Call& call, const std::string& id) {
  Outcome outcome = call.send_statement(query.sql, plan, id);
  if (!outcome) return outcome;
  if (auto failure = plan.is_change ? failure_on_a_host(*outcome) : std::nullopt)
    return std::unexpected(std::move(*failure));

  if (query.facts.has_totals && !plan.is_change && is_select(query.sql)) add_totals(plan, call, *outcome);
  add_plans_notices(plan, *outcome);
  return outcome;
}

}  // namespace chgate::clickhouse
