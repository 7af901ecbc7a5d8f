#include "gateway/gate/preview/progress.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace chgate::preview {
namespace {

using grammar::Change;
using Where = RowLocation::Kind;

// Those that are new, or have another type.
std::vector<std::string> columns_that_differ(const Definition& before, const Definition& after) {
  if (before.create == after.create) return {};
  const std::vector<grammar::Outline::Column>& old_columns = before.outline().columns;
  std::vector<std::string> names;
  for (const grammar::Outline::Column& column : after.outline().columns) {
    const auto old = std::ranges::find(old_columns, column.name, &grammar::Outline::Column::name);
    if (old == old_columns.end() || old->type != column.type) names.push_back(column.name);
  }
  return names;
}

// A table keeps its UUID through a rename, and a replacement gets a new one.
void note_rehearsed(const grammar::Statement& statement, const Rehearsal& rehearsal, Catalog& catalog) {
  Script& script = catalog.script();
  const bool keeps_rows = statement.kind.verb == grammar::Verb::Detach || statement.kind.verb == grammar::Verb::Attach;
  std::map<Name, RowLocation> rows;
  for (const Name& target : targets_of(statement)) {
    const auto after = std::ranges::find(rehearsal.after, target, &Definition::name);
    script.objects[target] = after == rehearsal.after.end() ? std::nullopt : std::optional(*after);
    if (target.is_database() || keeps_rows) continue;
    const auto before = after == rehearsal.after.end()
                            ? rehearsal.before.end()
                            : std::ranges::find(rehearsal.before, after->uuid, &Definition::uuid);
    if (before == rehearsal.before.end()) {
      rows[target] = {.kind = Where::Nowhere};
    } else {
      rows[target] = catalog.rows_of(before->name);
      rows[target].changed_columns.insert_range(columns_that_differ(*before, *after));
    }
  }
  for (auto& [name, location] : rows) script.rows[name] = std::move(location);
}

std::vector<Name> dropped_by(const grammar::Statement& statement, Catalog& catalog) {
  std::vector<Name> gone;
  for (const Change& change : statement.changes) {
    if (change.kind != Change::Kind::Drop) continue;
    const Name& target = gone.emplace_back(Name::of(change.target));
    if (!target.is_database()) continue;
    for (const Definition* table : catalog.tables_of(change.target.database)) gone.push_back(table->name);
  }
  return gone;
}

void note_drop(const Name& name, Script& script) {
  std::erase_if(script.unrehearsed, [&](const Name& unknown) { return name.covers(unknown); });
  script.objects[name] = std::nullopt;
  if (!name.is_database()) script.rows[name] = {.kind = Where::Nowhere};
}

// Inserted rows go on through forwarding tables and materialized views.
void note_insert(const Name& name, Catalog& catalog, std::set<Name>& reached) {
  if (!reached.insert(name).second) return;
  RowLocation rows = catalog.rows_of(name);
  if (rows.kind == Where::Nowhere) rows.kind = Where::Unknown;
  rows.has_more = true;
  catalog.script().rows[name] = std::move(rows);
  const Definition* table = catalog.find(name);
  for (const Name& next : table != nullptr ? table->destinations() : std::vector<Name>())
    note_insert(next, catalog, reached);
  for (const Name& user : users_of(name, catalog)) {
    const Definition& view = *catalog.find(user);
    if (view.engine == "MaterializedView" && !std::ranges::contains(view.destinations(), name))
      note_insert(user, catalog, reached);
  }
}

void note_rows(const Change& change, const grammar::Outline& outline, Catalog& catalog) {
  const Name target = Name::of(change.target);
  auto& rows = catalog.script().rows;
  const auto change_columns = [&](const std::vector<std::string>& columns) {
    rows.try_emplace(target, catalog.rows_of(target)).first->second.changed_columns.insert_range(columns);
  };
  std::set<Name> reached;
  switch (change.kind) {
    case Change::Kind::Insert:
      return note_insert(target, catalog, reached);
    case Change::Kind::Truncate:
      rows[target] = {.kind = Where::Nowhere};
      if (!target.is_database()) return;
      for (const Definition* table : catalog.tables_of(target.database)) rows[table->name] = {.kind = Where::Unknown};
      return;
    case Change::Kind::Drop:
    case Change::Kind::Rename:
    case Change::Kind::RenameColumn:
      return;
    case Change::Kind::DropColumn:
    case Change::Kind::ClearColumn:
      return change_columns({change.column});
    case Change::Kind::ModifyColumn:
      if (!change.ttls.empty()) change_columns({change.column});
      return;
    case Change::Kind::Create:
    case Change::Kind::Replace:
    case Change::Kind::Other:
      if (!outline.materialized_columns.empty()) return change_columns(outline.materialized_columns);
      if (change.query.empty() && outline.uncounted_command.empty()) return;
      rows[target] = {.kind = Where::Unknown};
      return;
    case Change::Kind::MovePartition:
      if (change.other) rows[Name::of(*change.other)] = {.kind = Where::Unknown};
      [[fallthrough]];
    case Change::Kind::DeleteRows:
    case Change::Kind::UpdateRows:
    case Change::Kind::DropPartition:
    case Change::Kind::ModifyTtl:
    case Change::Kind::Deduplicate:
      if (catalog.rows_of(target).kind == Where::Nowhere) return;
      [[fallthrough]];
    default:
      rows[target] = {.kind = Where::Unknown};
  }
}

// Such a statement, rehearsed or not, leaves every definition as it was.
bool only_changes_rows(const Change& change) {
  using enum Change::Kind;
  return std::ranges::contains(std::array{Insert, DeleteRows, UpdateRows, DropPartition, MovePartition,
                                          ReplacePartition, AttachPartition, ClearColumn, Deduplicate},
                               change.kind) ||
         (change.kind == Truncate && !change.target.name.empty());
}

}  // namespace

void carry_schema_forward(const grammar::Statement& statement, const grammar::Outline& outline,
                          const Rehearsal& rehearsal, Catalog& catalog) {
  Script& script = catalog.script();
  const std::vector<Name> dropped = outline.detaches ? std::vector<Name>() : dropped_by(statement, catalog);
  if (!outline.keeps_definition && !std::ranges::all_of(statement.changes, only_changes_rows)) {
    if (rehearsal.has_run) note_rehearsed(statement, rehearsal, catalog);
    // The tables of a renamed database are not followed.
    const bool renames_database =
        statement.kind == grammar::StatementKind{grammar::Verb::Rename, grammar::Noun::Database};
    if (!rehearsal.has_run || renames_database) script.unrehearsed.insert_range(targets_of(statement));
  }
  for (const Name& name : dropped) note_drop(name, script);
}

void carry_rows_forward(const grammar::Statement& statement, const grammar::Outline& outline, Catalog& catalog) {
  for (const Change& change : statement.changes) note_rows(change, outline, catalog);
}

}  // namespace chgate::preview
