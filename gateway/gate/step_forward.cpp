#include <algorithm>
#include <utility>

#include "gateway/gate/steps.h"
#include "gateway/gate/view_errors.h"
#include "gateway/gate/withholding.h"

namespace chgate::gate {
namespace {

// ClickHouse names a column after its expression, which can hold the query that stands in for a table.
bool shows_rules(const clickhouse::Column& column) { return column.name.contains("_chgate_begin"); }

// Where dictGet('d', ...) is sent as dictGet('shop.d', ...), its column keeps the name that the caller expects.
clickhouse::Respellings respellings_of(const grammar::Statement& statement) {
  clickhouse::Respellings respellings;
  for (const grammar::Edit& edit : statement.edits) {
    const std::string_view written = edit.span.in(statement.forward);
    using enum grammar::Edit::Purpose;
    if ((edit.purpose == Qualify || edit.purpose == FixDictionary) && written.starts_with('\''))
      respellings.emplace(edit.text, written);
  }
  // The caller may have written both.
  for (const grammar::TableReference& reference : statement.references) {
    if (!respellings.empty()) respellings.erase(std::string(reference.name.in(statement.forward)));
  }
  return respellings;
}

// Only after the error was filtered, which goes by how ClickHouse's own message starts.
clickhouse::Error with_host(clickhouse::Error error, const std::string& host) {
  if (!host.empty())
    error.message.insert(0, "The statement did not finish on " + host + ". Other hosts may have applied it. ");
  return error;
}

}  // namespace

End forward(StatementCall& current) {
  using Effect = clickhouse::Query::Effect;
  const policy::Judgement& judgement = current.judgement;
  clickhouse::Query& query = current.query;
  query.sql = judgement.decision.forward;
  for (const auto& [name, value] : judgement.decision.guard.parameters) query.parameters[name] = value;
  query.data_bytes = judgement.statement.data_bytes;
  if (policy::changes_something(judgement.statement)) {
    query.effect = Effect::Change;
  } else if (judgement.decision.needs_readonly_2) {
    query.effect = Effect::ReadOutside;
  }
  query.facts.needs_whole_subqueries = judgement.decision.guard.rules_run_query;
  query.facts.has_totals = judgement.statement.has_totals;
  for (const grammar::Setting& setting : judgement.statement.settings) {
    query.facts.settings.emplace_back(setting.name, setting.value.value_or(""));
  }
  query.respellings = respellings_of(judgement.statement);
  query.shape = current.submission.shape;
  query.max_rows = current.policy.max_rows;
  query.max_bytes =
      current.policy.max_bytes - std::min(current.submission.reserved_bytes, current.policy.max_bytes / 2);
  query.abridging = current.submission.abridging;
  query.own = current.submission.by_gateway;

  auto result = current.client.run(query);
  if (query.effect == Effect::Change && judgement.statement.kind.verb != grammar::Verb::Insert) {
    current.call.services.catalogs->forget(current.call.target);
  }
  if (result && !judgement.decision.guard.tables.empty() && std::ranges::any_of(result->columns, shows_rules)) {
    result = std::unexpected(
        clickhouse::Error{.message = "A column's name would show a guarded table's rules. Give it an alias."});
  }
  if (!result) {
    current.recorder.failed(
        with_host(for_trail(result.error(), judgement, current.policy), result.error().failed_host));
    return with_host(current.for_caller(without_views_text(current, result.error())), result.error().failed_host);
  }
  current.recorder.succeeded(result->row_count, result->rows.size(), result->rows_written,
                             result->cut != clickhouse::Result::Cut::No);
  withhold_from(*result, judgement, current.policy);
  return std::move(*result);
}

}  // namespace chgate::gate
