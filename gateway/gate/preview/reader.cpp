#include "gateway/gate/preview/reader.h"

#include <algorithm>
#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "common/text.h"
#include "policy/guards/rules.h"

namespace chgate::preview {
namespace {

using clickhouse::Error;
using clickhouse::Query;

// A preview ends even where queries have no time limit.
constexpr std::chrono::milliseconds kLongestPreview = std::chrono::minutes(10);

}  // namespace

std::vector<Row> rows_of(const clickhouse::Result& result) {
  std::vector<Row> rows;
  for (const Json& values : parse_json(result.rows).value_or(Json::array())) {
    Row& row = rows.emplace_back();
    for (const Json& value : values) {
      if (value.is_string()) {
        row.push_back(value.get<std::string>());
      } else {
        row.push_back(value.is_null() ? "" : to_text(value));
      }
    }
  }
  return rows;
}

Answer whole_rows_of(const clickhouse::Result& result) {
  if (result.cut == clickhouse::Result::Cut::No) return rows_of(result);
  return std::unexpected(
      Error{.kind = Error::Kind::Connection, .message = "ClickHouse's answer is too long for a preview"});
}

Error out_of_time() { return {.kind = Error::Kind::Timeout, .message = "the time limit for these checks ran out"}; }

Reader::Reader(const Subject& subject, clickhouse::Settings session)
    : subject_(subject),
      session_(std::move(session)),
      limit_(subject.base.timeout.count() > 0 ? subject.base.timeout : kLongestPreview),
      deadline_(std::chrono::steady_clock::now() + limit_) {}

std::shared_ptr<const clickhouse::Server> Reader::server() const {
  const Query& base = subject_.base;
  const Query caller{.account = base.account, .timeout = remaining(), .cancelled = base.cancelled};
  return caller.timeout.count() > 0 ? subject_.client.server(caller).value_or(nullptr) : nullptr;
}

bool Reader::applies_ttl_at_once() const {
  const std::string name = "materialize_ttl_after_modify";
  const auto is_on = [](const std::string& value) { return value != "0" && !equals_ignoring_case(value, "false"); };
  const std::vector<grammar::Setting>& own = subject_.judgement.statement.settings;
  if (const auto given = std::ranges::find(own, name, &grammar::Setting::name); given != own.end() && given->value)
    return is_on(*given->value);
  if (session_.contains(name)) return is_on(session_.at(name));
  const auto profile = server();
  return !profile || !profile->settings.contains(name) || is_on(profile->settings.at(name));
}

bool Reader::may_see(std::string_view database, std::string_view table) const {
  return policy::decide_lookup(database, table, subject_.policy).verdict != policy::Verdict::Deny;
}

bool Reader::may_see_whole(const std::string& database, const std::string& table) const {
  return may_see(database, table) && !policy::guards::is_guarded(subject_.policy, database, table);
}

std::chrono::milliseconds Reader::remaining() const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
}

size_t Reader::most_query_bytes() const {
  const grammar::Statement& statement = subject_.judgement.statement;
  size_t given = statement.forward.size() - statement.data_bytes;
  for (const auto& [name, value] : subject_.base.parameters) given += value.size();
  return (size_t{2} << 20U) + (4 * given);
}

std::expected<JudgedRead, std::string> Reader::judge(std::string_view sql, const std::string& database) const {
  const grammar::Budget budget = this->budget();
  if (budget.spent()) return std::unexpected(out_of_time().message);
  // Only a statement that was allowed to open files can pass that right on to its pieces.
  const policy::Target target{.opens_files = !subject_.judgement.decision.files.empty()};
  const policy::Judgement judgement = policy::parse_and_decide(
      {sql, {.default_database = database, .parameters = subject_.base.parameters, .budget = budget}, target},
      subject_.policy);
  if (budget.spent()) return std::unexpected(out_of_time().message);
  if (judgement.decision.verdict != policy::Verdict::Allow ||
      judgement.statement.statement_class != grammar::StatementClass::Read) {
    return std::unexpected("the query that would count them is refused: " + judgement.decision.reason);
  }
  JudgedRead read = read_of(judgement, database);
  read.query.own = true;
  return read;
}

JudgedRead Reader::subject_as_read() const { return read_of(subject_.judgement, subject_.base.database); }

JudgedRead Reader::read_of(const policy::Judgement& judgement, const std::string& database) const {
  const policy::Decision& decision = judgement.decision;
  Query query{.sql = decision.forward,
              .effect = decision.needs_readonly_2 ? Query::Effect::ReadOutside : Query::Effect::Read,
              .settings = decision.settings,
              .database = database};
  for (const grammar::Placeholder& placeholder : judgement.statement.placeholders) {
    const auto given = subject_.base.parameters.find(placeholder.name);
    if (given != subject_.base.parameters.end()) query.parameters.insert(*given);
  }
  query.pinned.insert_range(decision.pinned);
  query.facts.needs_whole_subqueries = decision.guard.rules_run_query;
  if (const auto profile = session_.empty() ? nullptr : server()) {
    // With readonly=1 in the profile, no setting can be given.
    const auto readonly = profile->settings.find("readonly");
    if (readonly == profile->settings.end() || readonly->second != "1") query.pinned.insert_range(session_);
  }
  for (const auto& [name, value] : decision.guard.parameters) query.parameters[name] = value;
  return {std::move(query), judgement.statement.objects, decision.guard, decision.plain_text()};
}

Answer Reader::run(Query query) const {
  const std::string sql = query.sql;
  query.max_bytes = query.max_bytes == 0 ? kMostAnswerBytes : std::min(query.max_bytes, kMostAnswerBytes);
  return send(std::move(query), sql);
}

Answer Reader::send(Query query, std::string_view known_text) const {
  const Query& base = subject_.base;
  query.timeout = remaining();
  if (query.timeout.count() <= 0) return std::unexpected(out_of_time());
  query.settings.insert(base.settings.begin(), base.settings.end());
  query.pinned.insert_range(base.pinned);
  query.account = base.account;
  query.cancelled = base.cancelled;
  // One call can have several readers, and ClickHouse refuses an id that is still running.
  if (!base.query_id.empty()) query.query_id = base.query_id + "-" + random_hex(4);

  auto result = subject_.client.run(query);
  if (result) return whole_rows_of(*result);
  Error error = std::move(result.error());
  error.message = error.kind == Error::Kind::Timeout ? out_of_time().message
                                                     : policy::filter_error(error.message, subject_.policy, known_text);
  return std::unexpected(std::move(error));
}

Answer Reader::run_own(std::string sql) const {
  Query query{.sql = std::move(sql), .database = subject_.base.database, .own = true};
  query.max_bytes = clickhouse::kMaxCatalogueAnswerBytes;
  return send(std::move(query), subject_.judgement.decision.plain_text());
}

}  // namespace chgate::preview
