#include "gateway/gate/withholding.h"

#include <algorithm>
#include <ranges>

#include "common/json.h"
#include "common/json_writer.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::gate {
namespace {

void withhold_counts(clickhouse::Result& result, bool of_writes_too) {
  result.rows_read = result.bytes_read = 0;
  if (of_writes_too) result.rows_written = 0;
  result.counts_withheld = true;
  for (auto& [name, count] : result.summary) {
    if (name != "elapsed_ns" && (name != "written_rows" || of_writes_too)) count.clear();
  }
}

// A query's or a mutation's text can name hidden objects, and holds the rules of the guarded tables that it reads.
void withhold_killed_texts(clickhouse::Result& result) {
  JsonWriter rows;
  rows.begin_array();
  for (const Json& row : Json::parse(result.rows)) {
    row.is_object() ? rows.begin_object() : rows.begin_array();
    for (const auto& [index, column] : std::views::enumerate(result.columns)) {
      if (row.is_object()) rows.key(column.name);
      const bool is_text = column.name == "query" || column.name == "command";
      rows.raw(is_text ? R"("")" : to_text(row.is_object() ? row.at(column.name) : row.at(index)));
    }
    row.is_object() ? rows.end_object() : rows.end_array();
  }
  result.rows = rows.end_array().take();
}

}  // namespace

void withhold_from(clickhouse::Result& result, const policy::Judgement& judgement, const policy::Policy& policy) {
  const policy::guards::Guard& guard = judgement.decision.guard;
  const grammar::Verb verb = judgement.statement.kind.verb;
  if (!guard.notice.empty()) result.add_notice(guard.notice);
  // An insert's counts include the rows of its materialized views, which can read guarded tables. A new table that is
  // filled can pass its rows on to such views.
  const bool may_run_views =
      (verb == grammar::Verb::Insert || verb == grammar::Verb::Create) && policy::guards::has_restrictions(policy);
  // SHOW reads system tables, and its counts include the rows about hidden objects.
  const bool may_count_objects = verb == grammar::Verb::Show && policy::hides_objects(policy);
  if (may_run_views || may_count_objects || !guard.tables.empty()) withhold_counts(result, may_run_views);
  if (verb == grammar::Verb::Kill && policy::hides_objects(policy)) withhold_killed_texts(result);
}

clickhouse::Error for_trail(clickhouse::Error error, const policy::Judgement& judgement, const policy::Policy& policy) {
  const auto is_hashed = [](const policy::guards::GuardedTable& table) {
    return std::ranges::contains(table.masks, policy::Mask::Kind::Hash, &policy::Mask::kind);
  };
  if (std::ranges::any_of(judgement.decision.guard.tables, is_hashed)) {
    error.message = policy::guards::without_guard_details(error.message, judgement.decision.forward, policy);
  }
  return error;
}

}  // namespace chgate::gate
