// CREATE TABLE ... AS t without an ENGINE gets the engine of t with its arguments. If that engine passes rows on, as
// Distributed and Buffer do, the copy is a second way to write to the same rows. Only the server knows the engine.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gateway/gate/preview/reader.h"
#include "gateway/gate/steps.h"
#include "grammar/outline.h"
#include "policy/decide.h"

namespace chgate::gate {
namespace {

// The protected table whose engine the statement copies, if there is one.
const grammar::Object* protected_model(const StatementCall& current) {
  const grammar::Statement& statement = current.judgement.statement;
  const bool creates = statement.kind.verb == grammar::Verb::Create || statement.kind.verb == grammar::Verb::Attach;
  if (!creates || statement.kind.noun != grammar::Noun::Table) return nullptr;
  const auto model = std::ranges::find_if(statement.references, [&](const grammar::TableReference& reference) {
    return reference.position == grammar::TableReference::Position::Target &&
           reference.table.access == grammar::Access::Read &&
           policy::is_protected(reference.table.database, current.policy);
  });
  if (model == statement.references.end()) return nullptr;
  const auto outline = grammar::outline(statement.forward);
  // A TimeSeries gets the engines of its model's inner tables, also with an ENGINE of its own.
  return outline && !outline->engine.empty() && outline->engine != "TimeSeries" ? nullptr : &model->table;
}

// With the setting table_disk, a MergeTree's rows lie at a fixed place, and the copy gets that setting too.
bool writes_only_to_itself(std::string_view engine, std::string_view with_settings) {
  if (with_settings.contains("table_disk")) return false;
  constexpr std::array kEngines{"Log", "TinyLog", "StripeLog", "Memory", "Null", "Set", "Join", "Merge"};
  return engine.ends_with("MergeTree") || std::ranges::contains(kEngines, engine);
}

}  // namespace

Checked check_copied_engine(StatementCall& current) {
  const policy::Decision& decision = current.judgement.decision;
  const grammar::Object* model = protected_model(current);
  if (model == nullptr || decision.if_executed.verdict == policy::Verdict::Deny) return std::nullopt;
  const preview::Subject subject = current.subject();
  preview::Answer found = preview::Reader(subject).run_own(
      fmt::format("SELECT engine, engine_full FROM system.tables WHERE database = {} AND name = {}",
                  grammar::quote_string(model->database), grammar::quote_string(model->name)));
  if (!found) return obstruct_execution(current, std::move(found.error()));
  // Without such a table, ClickHouse refuses the statement.
  if (found->empty() || writes_only_to_itself(found->front().at(0), found->front().at(1))) return std::nullopt;

  std::string reason = fmt::format(
      "{}.{} is protected (CLICKHOUSE_PROTECTED_DATABASES), and a copy of its engine {} could write to the same rows. "
      "List the new table's columns, and give it an ENGINE of its own.",
      policy::shown(model->database), policy::shown(model->name), found->front().at(0));
  return obstruct_execution(current, Refusal{policy::Rule::Protected, std::move(reason)});
}

}  // namespace chgate::gate
