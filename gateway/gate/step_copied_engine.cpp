// CREATE TABLE ... AS t without an ENGINE gets the engine of t with its arguments. If that engine passes rows on, as
// Distributed and Buffer do, the copy is a second way to write to the same rows. A PARTITION BY on the copy of an S3
// table puts values into its path. Only the server knows the engine.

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

// The table whose engine the statement copies, if that table is protected or the copy gets a PARTITION BY.
const grammar::Object* doubtful_model(const StatementCall& current) {
  const grammar::Statement& statement = current.judgement.statement;
  const bool creates = statement.kind.verb == grammar::Verb::Create || statement.kind.verb == grammar::Verb::Attach;
  if (!creates || statement.kind.noun != grammar::Noun::Table) return nullptr;
  const auto model = std::ranges::find_if(statement.references, [&](const grammar::TableReference& reference) {
    return reference.position == grammar::TableReference::Position::Target && !reference.embedded &&
           reference.table.access == grammar::Access::Read;
  });
  if (model == statement.references.end()) return nullptr;
  const grammar::Outline outline =
      grammar::outline(statement.forward).value_or(grammar::Outline{.has_partition_key = true});
  // A TimeSeries gets the engines of its model's inner tables, also with an ENGINE of its own.
  if (!outline.engine.empty() && outline.engine != "TimeSeries") return nullptr;
  return outline.has_partition_key || policy::is_protected(model->table.database, current.policy) ? &model->table
                                                                                                  : nullptr;
}

bool writes_only_to_itself(std::string_view engine) {
  constexpr std::array kEngines{"Log", "TinyLog", "StripeLog", "Memory", "Null", "Set", "Join", "Merge"};
  return engine.ends_with("MergeTree") || std::ranges::contains(kEngines, engine);
}

// The copy gets the same fixed path on a disk. It also gets the Keeper path through which replicas share their rows,
// with its own UUID.
bool may_share_storage(std::string_view engine_full) {
  const std::optional<grammar::Outline> model = grammar::outline_engine(engine_full);
  if (!model || model->storage.has_fixed_path) return true;
  const bool is_replicated = model->engine.starts_with("Replicated") || model->engine.starts_with("Shared");
  const std::string keeper_path = model->engine_arguments.empty() ? "" : model->engine_arguments.front();
  return is_replicated && !keeper_path.empty() && !keeper_path.contains("{uuid}");
}

}  // namespace

Checked check_copied_engine(StatementCall& current) {
  const policy::Decision& decision = current.judgement.decision;
  const grammar::Object* model = doubtful_model(current);
  if (model == nullptr || decision.if_executed.verdict == policy::Verdict::Deny) return std::nullopt;
  const preview::Subject subject = current.subject();
  preview::Answer found = preview::Reader(subject).run_own(
      fmt::format("SELECT engine, engine_full FROM system.tables WHERE database = {} AND name = {}",
                  grammar::quote_string(model->database), grammar::quote_string(model->name)));
  if (!found) return obstruct_execution(current, std::move(found.error()));
  // Without such a table ClickHouse refuses the statement, but another server of the cluster can have one.
  if (found->empty() && !current.judgement.statement.cluster) return std::nullopt;
  if (found->empty()) {
    return obstruct_execution(
        current,
        Refusal{policy::Rule::Protected,
                fmt::format("This server has no table {}.{}, so the engine that its copy would get is unknown. "
                            "Give the new table an ENGINE of its own.",
                            policy::shown(model->database), policy::shown(model->name))});
  }
  const std::string& engine = found->front().at(0);
  if (!policy::is_protected(model->database, current.policy)) {
    if (writes_only_to_itself(engine)) return std::nullopt;
    return obstruct_execution(
        current, Refusal{policy::Rule::Url, fmt::format("With PARTITION BY, a copy of the engine {} could put values "
                                                        "into a path. Give the new table an ENGINE of its own.",
                                                        engine)});
  }
  if (writes_only_to_itself(engine) && !may_share_storage(found->front().at(1))) return std::nullopt;

  std::string reason = fmt::format(
      "{}.{} is protected (CLICKHOUSE_PROTECTED_DATABASES), and a copy of its engine {} could write to the same rows. "
      "List the new table's columns, and give it an ENGINE of its own.",
      policy::shown(model->database), policy::shown(model->name), engine);
  return obstruct_execution(current, Refusal{policy::Rule::Protected, std::move(reason)});
}

}  // namespace chgate::gate
