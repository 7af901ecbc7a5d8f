#include "gateway/gate/preview/effects.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/conversion.h"

namespace chgate::preview {
namespace {

using grammar::Change;
using Action = Effect::Action;
using Kind = Selection::Kind;

constexpr std::array<std::string_view, 7> kPlainStores{"Memory",          "Log",      "TinyLog", "StripeLog", "Join",
                                                       "EmbeddedRocksDB", "KeeperMap"};
constexpr std::array<std::string_view, 7> kRowless{"View",        "Dictionary", "Null",          "Merge",
                                                   "Distributed", "Alias",      "GenerateRandom"};

bool stores_rows(const Definition& table) {
  if (table.engine == "MaterializedView") return table.destinations().empty();
  return table.has_parts() || std::ranges::contains(kPlainStores, table.engine);
}

Selection unknown(Selection selection, std::string reason) {
  selection.kind = Kind::Known;
  std::string().swap(selection.sql);  // Unlike clear(), this frees them.
  std::string().swap(selection.trial);
  selection.effect.count = {.why_no_rows = std::move(reason)};
  return selection;
}

Selection no_rows(Selection selection) {
  selection.kind = Kind::Known;
  selection.effect.count = {.rows = 0, .parts = 0, .bytes = 0};
  return selection;
}

Selection narrowed(Selection selection, const std::string& condition) {
  if (selection.kind == Kind::Known || condition.empty()) return selection;
  selection.sql = selection.sql.empty() ? "(" + condition + ")" : selection.sql + " AND (" + condition + ")";
  selection.kind = Kind::Matching;
  return selection;
}

// Takes `keyword` off the front of `text`, and says whether it was there.
bool consume(std::string_view& text, std::string_view keyword) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n'({"));
  if (!equals_ignoring_case(word, keyword)) return false;
  text = trim(text.substr(word.size()));
  return true;
}

Selection in_partition(Selection selection, std::string_view clause, const Definition& table) {
  if (clause.empty()) return selection;
  if (!table.has_parts()) return unknown(std::move(selection), "only MergeTree tables have partitions");
  if (consume(clause, "PART")) return narrowed(std::move(selection), fmt::format("_part = {}", clause));
  consume(clause, "PARTITION");
  if (consume(clause, "ALL")) return selection;
  if (consume(clause, "ID")) {
    selection.sql = fmt::format("(_partition_id = {})", clause);
  } else if (table.partition_key.empty()) {
    return selection;
  } else {
    // IN converts a literal to the key's type, as a partition clause does.
    selection.sql = fmt::format("(({}) IN ({}))", table.partition_key, clause);
  }
  selection.kind = Kind::Partition;
  return selection;
}

std::string cast(const std::string& expression, const std::string& type) {
  return fmt::format("CAST(({}), {})", expression, grammar::quote_string(type));
}

// Empty where there are no rows to try on.
std::string trial_of(const Selection& rows, const std::vector<std::string>& expressions) {
  if (rows.kind == Kind::Known || expressions.empty()) return "";
  return fmt::format("SELECT max(byteSize({})) FROM {}{}", join(expressions, ", "), rows.origin.sql(),
                     rows.sql.empty() ? "" : " WHERE " + rows.sql);
}

std::string expiry_condition(const std::vector<Change::Ttl>& rules) {
  std::vector<std::string> expired;
  for (const Change::Ttl& rule : rules) {
    if (!rule.deletes) continue;
    // ClickHouse takes the time zero to mean never.
    expired.push_back(fmt::format("(({0}) <= now() AND ({0}) != toDateTime(0) AND ({1}))", rule.expression,
                                  rule.predicate.empty() ? "1" : rule.predicate));
  }
  return join(expired, " OR ");
}

class Selector {
 public:
  Selector(const Reader& reader, Catalog& catalog, const grammar::Outline& outline)
      : reader_(reader), catalog_(catalog), outline_(outline), most_bytes_(reader.most_query_bytes()) {}

  void add_within_limit(const Change& change);
  std::vector<Selection> take() { return std::move(selections_); }

 private:
  void add(const Change& change);
  Selection stored_rows(Action action, const Name& name, const Change& change);
  Selection lost_values(const Change& change);
  Selection duplicates(const Change& change);
  void add_removal(Action action, const Change& change);
  void add_filling(const Change& change);
  void add_expiry(const Change& change);
  void add_update(const Change& change);
  void add_materialization(const Change& change);

  const Reader& reader_;
  Catalog& catalog_;
  const grammar::Outline& outline_;
  std::vector<Selection> selections_;
  size_t updates_ = 0;
  size_t most_bytes_;
  size_t kept_bytes_ = 0;
};

// The rows of `name`, within the change's partition and predicate.
Selection Selector::stored_rows(Action action, const Name& name, const Change& change) {
  Selection selection{.effect = {.action = action, .table = name, .column = change.column}, .kind = Kind::Table};
  const RowLocation rows = catalog_.rows_of(name);
  const Definition* table = catalog_.find(name);
  if (!catalog_.fault().empty()) return unknown(selection, catalog_.fault());
  if (catalog_.is_unrehearsed(name)) return unknown(selection, catalog_.why_rows_unknown(name));
  if (table == nullptr) return no_rows(selection);
  if (!stores_rows(*table)) {
    const bool only_definition = action == Action::Drop || action == Action::Detach;
    const bool rowless = table->engine == "MaterializedView" || std::ranges::contains(kRowless, table->engine);
    if (only_definition && rowless) return no_rows(selection);
    selection.effect.keeps_its_rows = rowless;
    return unknown(selection,
                   fmt::format("the rows of the {} table {} cannot be counted here", table->engine, name.shown()));
  }
  if (rows.kind == RowLocation::Kind::Unknown) return unknown(selection, catalog_.why_rows_unknown(name));
  if (rows.kind == RowLocation::Kind::Nowhere) return no_rows(selection);
  selection.origin = rows.origin;
  selection.rows = rows;
  selection.has_parts = table->has_parts();
  return narrowed(in_partition(std::move(selection), change.partition, *table), change.predicate);
}

Selection Selector::lost_values(const Change& change) {
  const Name name = Name::of(change.target);
  Selection selection = stored_rows(Action::Convert, name, change);
  if (selection.kind == Kind::Known) return selection;
  const auto column = catalog_.find(name)->column(change.column);
  if (!column || !column->is_stored) return no_rows(selection);
  const auto naming =
      reader_.judge("SELECT toTypeName(defaultValueOfTypeName(" + grammar::quote_string(change.type) + "))",
                    selection.origin.database);
  if (!naming) return unknown(selection, naming.error());
  const Answer type = reader_.run(naming->query);
  if (!type) return unknown(selection, type.error().message);
  const std::string& new_type = type->at(0).at(0);
  const std::string value = grammar::quote_name(change.column);
  // ClickHouse puts the column's default in place of a NULL.
  const bool has_nulls = column->type.starts_with("Nullable") || column->type.starts_with("LowCardinality(Nullable");
  selection.trial = trial_of(narrowed(selection, has_nulls ? value + " IS NOT NULL" : ""), {cast(value, new_type)});
  return narrowed(selection, loss_condition(value, column->type, new_type));
}

Selection Selector::duplicates(const Change& change) {
  Selection selection = stored_rows(Action::Deduplicate, Name::of(change.target), change);
  if (selection.kind == Kind::Known) return selection;
  const std::string rows = selection.origin.sql() + (selection.sql.empty() ? "" : " WHERE " + selection.sql);
  selection.kind = Kind::Result;
  selection.sql = fmt::format("SELECT 1 FROM {} LIMIT 1, 9223372036854775807 BY {}{}", rows,
                              selection.has_parts ? "_partition_id, " : "",
                              "tuple(" + (change.expression.empty() ? "*" : change.expression) + ")");
  return selection;
}

void Selector::add_removal(Action action, const Change& change) {
  const Name name = Name::of(change.target);
  if (!name.is_database()) return selections_.push_back(stored_rows(action, name, change));
  const Selection whole{.effect = {.action = action, .table = name}};
  std::vector<const Definition*> tables = catalog_.tables_of(name.database);
  const bool hides_some = std::erase_if(tables, [&](const Definition* table) {
                            return !reader_.may_see_whole(name.database, table->name.table);
                          }) > 0;
  if (!catalog_.fault().empty()) return selections_.push_back(unknown(whole, catalog_.fault()));
  if (hides_some) selections_.push_back(unknown(whole, "some of its tables are outside the caller's scope"));
  if (outline_.filters_tables) return selections_.push_back(unknown(whole, "LIKE chooses the tables"));
  if (tables.empty() && !hides_some) selections_.push_back(no_rows(whole));
  for (const Definition* table : tables) selections_.push_back(stored_rows(action, table->name, change));
}

void Selector::add_filling(const Change& change) {
  Selection selection{.effect = {.action = Action::Insert, .table = Name::of(change.target)}};
  if (!change.query.empty()) {
    selection.kind = Kind::Result;
    selection.sql = change.query;
  }
  if (!reader_.subject().judgement.statement.data_format.empty()) selection.kind = Kind::InlineData;
  if (selection.kind == Kind::Known) return;
  const bool is_skipped = outline_.only_if_absent && catalog_.find(selection.effect.table) != nullptr;
  selections_.push_back(is_skipped ? no_rows(selection) : selection);
}

void Selector::add_expiry(const Change& change) {
  Selection all = stored_rows(Action::Expire, Name::of(change.target), change);
  const std::string expired = expiry_condition(change.ttls);
  if (!reader_.applies_ttl_at_once()) return selections_.push_back(no_rows(all));
  if (!expired.empty()) return selections_.push_back(narrowed(all, expired));
  all.effect.keeps_its_rows = true;
  selections_.push_back(unknown(all, "the new TTL only moves, recompresses or rolls up rows"));
}

void Selector::add_update(const Change& change) {
  Selection& rows = selections_.emplace_back(stored_rows(Action::Update, Name::of(change.target), change));
  const size_t index = updates_++;
  if (rows.kind == Kind::Known || index >= outline_.updates.size()) return;
  std::vector<std::string> values;
  size_t bytes = 0;
  for (const grammar::Outline::Assignment& assignment : outline_.updates[index]) {
    const auto column = catalog_.find(rows.effect.table)->column(assignment.column);
    if (!column) continue;
    bytes += values.emplace_back(cast(assignment.expression, column->type)).size();
    if (kept_bytes_ + bytes > most_bytes_) {
      kept_bytes_ += bytes;
      rows = unknown(rows, std::string(kQueriesTooLong));
      return;
    }
  }
  rows.trial = trial_of(rows, values);
}

void Selector::add_materialization(const Change& change) {
  if (!std::ranges::contains(outline_.materialized_columns, change.column)) return;
  Selection rows = stored_rows(Action::Update, Name::of(change.target), change);
  const auto column = rows.kind == Kind::Known ? std::nullopt : catalog_.find(rows.effect.table)->column(change.column);
  if (!column || column->expression.empty()) return;
  rows.trial = trial_of(rows, {cast(column->expression, column->type)});
  rows.is_only_a_trial = true;
  selections_.push_back(std::move(rows));
}

void Selector::add_within_limit(const Change& change) {
  const size_t earlier = selections_.size();
  add(change);
  for (Selection& selection : selections_ | std::views::drop(earlier)) {
    const size_t bytes = selection.sql.size() + selection.trial.size();
    kept_bytes_ += bytes;
    if (bytes > 0 && kept_bytes_ > most_bytes_) selection = unknown(std::move(selection), std::string(kQueriesTooLong));
  }
}

void Selector::add(const Change& change) {
  const Name target = Name::of(change.target);
  const Action removal = outline_.detaches ? Action::Detach : Action::Drop;
  switch (change.kind) {
    case Change::Kind::Insert:
    case Change::Kind::Create:
      return add_filling(change);
    case Change::Kind::Replace:
      add_removal(Action::Drop, change);
      return add_filling(change);
    case Change::Kind::Drop:
    case Change::Kind::DropPartition:
      return add_removal(removal, change);
    case Change::Kind::Truncate:
    case Change::Kind::DeleteRows:
      return add_removal(Action::Delete, change);
    case Change::Kind::UpdateRows:
      return add_update(change);
    case Change::Kind::MovePartition:
      if (change.other) selections_.push_back(stored_rows(Action::Move, target, change));
      return;
    case Change::Kind::ReplacePartition:
      add_removal(Action::Delete, change);
      [[fallthrough]];
    case Change::Kind::AttachPartition:
      if (change.other) selections_.push_back(stored_rows(Action::Copy, Name::of(*change.other), change));
      return;
    case Change::Kind::ModifyColumn:
      if (!change.type.empty()) selections_.push_back(lost_values(change));
      [[fallthrough]];
    case Change::Kind::ModifyTtl:
      if (!change.ttls.empty()) add_expiry(change);
      return;
    case Change::Kind::DropColumn:
    case Change::Kind::ClearColumn:
      return selections_.push_back(stored_rows(Action::Clear, target, change));
    case Change::Kind::Deduplicate:
      return selections_.push_back(duplicates(change));
    case Change::Kind::Other:
      return add_materialization(change);
    default:
      return;
  }
}

}  // namespace

std::vector<Selection> select_effects(const Reader& reader, Catalog& catalog, const grammar::Outline& outline) {
  Selector selector(reader, catalog, outline);
  for (const Change& change : reader.subject().judgement.statement.changes) selector.add_within_limit(change);
  return selector.take();
}

}  // namespace chgate::preview
