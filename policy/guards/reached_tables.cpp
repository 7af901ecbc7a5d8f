#include "policy/guards/reached_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "policy/decide.h"
#include "policy/guards/descriptions.h"
#include "policy/guards/masking.h"
#include "policy/guards/rules.h"
#include "policy/guards/scoped.h"
#include "policy/scope.h"

namespace chgate::policy::guards {

std::string shown_table(const grammar::Object& table) { return shown(table.database) + "." + shown(table.name); }

Refusal reaches_by_pattern(const std::string& database) {
  return {Rule::GuardedTable,
          fmt::format("This can reach guarded tables of {}. Name the tables one by one{}.", shown(database),
                      database == "system" ? ", or one log as in merge('system', '^query_log')" : "")};
}

ReachedTables::ReachedTables(const Policy& policy, const grammar::Context& context, bool for_listing, Guard& guard)
    : policy_(policy), budget_(context.budget), for_listing_(for_listing), guard_(guard) {
  if (policy.schema) dependencies_.emplace(policy, *policy.schema, context.default_database);
}

bool ReachedTables::needs_guard(const grammar::Object& table) const {
  if (!is_system_database(table.database)) return is_guarded(policy_, table.database, table.name);
  const std::optional<SystemTable> form = find_system_table(table.database, table.name);
  if (!form || is_impersonal(policy_, table.database, table.name)) return false;
  if (!for_listing_ && is_scoped(policy_, table.database)) return true;
  return form->kind == SystemTable::Kind::Gauges || (has_restrictions(policy_) && !form->table_column.empty());
}

Objection ReachedTables::load(const grammar::Statement& statement, const grammar::reads::Usage& usage) {
  if (!dependencies_) return std::nullopt;
  if (!for_listing_ && (has_restrictions(policy_) || policy_.schema->uses_old_analyzer())) {
    if (Objection objection = dependencies_->load_functions(usage.called_names(), function_names_)) return objection;
    const Names in_strings(statement.names_in_strings.begin(), statement.names_in_strings.end());
    if (Objection objection = dependencies_->load_functions(in_strings, function_names_)) return objection;
    // A SQL function can call any name that it is given.
    if (!function_names_.empty()) {
      if (Objection objection = dependencies_->load_functions(usage.names(), function_names_)) return objection;
    }
  }
  const auto tables = tables_to_check(statement);
  if (!tables) return tables.error();
  if (Objection objection = dependencies_->load(*tables)) return objection;
  for (const TableName& table : has_restrictions(policy_) ? *tables : std::vector<TableName>()) {
    if (Objection objection = dependencies_->check_open(table)) return objection;
  }
  if (Objection objection = has_restrictions(policy_) ? check_changes(statement) : std::nullopt) return objection;
  for (const grammar::TableReference& reference : statement.references) {
    // A name with a dot is only a second reading of one, as in loop('shop.orders').
    const bool is_argument = reference.position == grammar::TableReference::Position::Argument &&
                             reference.table.access == grammar::Access::Read && !reference.table.name.contains('.');
    if (!is_argument || !has_restrictions(policy_)) continue;
    if (Objection objection = dependencies_->check_listed({reference.table.database, reference.table.name}))
      return objection;
  }
  return std::nullopt;
}

Objection ReachedTables::check_changes(const grammar::Statement& statement) {
  using grammar::Verb;
  const Verb verb = statement.kind.verb;
  if ((verb == Verb::Drop && statement.kind.noun != grammar::Noun::Index) || verb == Verb::Detach) return std::nullopt;
  // Under another name, or as a copy with its engine, a table can become the target of a materialized view.
  const bool only_inserts = verb == Verb::Insert || verb == Verb::Rename;
  for (const grammar::Object& table : statement.objects) {
    if (table.access != grammar::Access::Write || !exists(table)) continue;
    if (Objection objection = dependencies_->check_change({table.database, table.name}, only_inserts)) return objection;
  }
  const bool creates = verb == Verb::Create || verb == Verb::Attach;
  for (const grammar::TableReference& reference : statement.references) {
    const grammar::Object& model = reference.table;
    if (!creates || reference.position != grammar::TableReference::Position::Target || !exists(model)) continue;
    if (Objection objection = dependencies_->check_change({model.database, model.name}, true)) return objection;
  }
  const std::vector<TableName> reshaped = with_new_columns(statement);
  if (reshaped.empty()) return std::nullopt;
  if (Objection objection = dependencies_->check_new_columns(reshaped)) return objection;
  return check_opened_names(statement, reshaped);
}

// A rule opens what the operator defined. The caller's definition under that name would stay open, whatever it later
// comes to read.
Objection ReachedTables::check_opened_names(const grammar::Statement& statement,
                                            const std::vector<TableName>& defined) const {
  const auto is_opened = [this](const TableName& table) {
    return std::ranges::any_of(policy_.table_rules, [&](const TableRule& rule) {
      return rule.match.database == table.database && !restricts(rule) &&
             (table.name.empty() || matches(rule.match.name, table.name));
    });
  };
  const auto opened = std::ranges::find_if(defined, is_opened);
  if (opened == defined.end()) return std::nullopt;
  using enum grammar::TableReference::Position;
  const auto leads_on = [&](const grammar::TableReference& reference) {
    if (reference.position != Target) return reference.stored || reference.position == Argument;
    // A table that is renamed, or whose engine is copied, brings its definition along.
    const TableName name{reference.table.database, reference.table.name};
    if (name == *opened && statement.kind.verb == grammar::Verb::Alter) return false;
    const auto info = dependencies_->find(name);
    return info && (info->definition.reads_tables() || !info->definition.understood);
  };
  if (!opened->name.empty() && statement.table_patterns.empty() && std::ranges::none_of(statement.references, leads_on))
    return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      fmt::format("A rule of your role opens the name {}, so you cannot give it to something that reads "
                  "other tables. Choose another name.",
                  opened->name.empty() ? shown(opened->database) : shown_table({opened->database, opened->name}))};
}

// The names that may have other columns after the statement than before it.
std::vector<TableName> ReachedTables::with_new_columns(const grammar::Statement& statement) const {
  using enum grammar::Change::Kind;
  using grammar::Verb;
  std::vector<TableName> tables;
  for (const grammar::Change& change : statement.changes) {
    const TableName target{change.target.database, change.target.name};
    const bool defines =
        std::ranges::contains(std::array{Replace, Rename, ModifyColumn, DropColumn, RenameColumn}, change.kind) ||
        (change.kind == Create && !target.name.empty() && !exists(change.target)) ||
        (change.kind == Other &&
         std::ranges::contains(std::array{Verb::Alter, Verb::Attach, Verb::Undrop}, statement.kind.verb));
    if (!defines) continue;
    tables.push_back(target);
    if (change.kind == Rename) tables.push_back({change.other->database, change.other->name});
    // An Alias passes an ALTER on.
    if (const auto info = dependencies_->find(target); info && info->engine == "Alias") {
      for (const auto& base : dependencies_->bases_of(*info)) tables.push_back(base->name);
    }
  }
  return tables;
}

std::expected<std::vector<TableName>, Refusal> ReachedTables::tables_to_check(
    const grammar::Statement& statement) const {
  std::vector<TableName> tables;
  const auto add = [&](const grammar::Object& table) {
    const bool may_be_closed = has_restrictions(policy_) && !is_system_database(table.database);
    if (!table.name.empty() && (may_be_closed || needs_guard(table))) tables.push_back({table.database, table.name});
  };
  std::ranges::for_each(statement.objects, add);
  for (const grammar::AmbiguousName& name : statement.ambiguous_names) {
    if (name.by_schema) add(name.table);
  }
  for (const auto& [database, pattern] : statement.table_patterns) {
    if (!has_restrictions(policy_) || is_system_database(database)) continue;
    if (budget_.spent()) return std::unexpected(out_of_budget(budget_));
    // ClickHouse compiles it before anything is allowed, and takes some KiB for each byte of it.
    constexpr size_t kMaxPatternBytes = 8192;
    if (pattern.size() > kMaxPatternBytes) {
      return std::unexpected(
          Refusal{Rule::Budget,
                  fmt::format("With table rules, the limit is {} bytes for a pattern of tables.", kMaxPatternBytes)});
    }
    const auto names = policy_.schema->names(database, pattern.empty() ? "^" : pattern);
    if (!names) return std::unexpected(catalogue_failed(names.error(), policy_));
    for (const std::string& name : *names) {
      if (is_guarded(policy_, database, name)) return std::unexpected(reaches_by_pattern(database));
      add({database, name});
    }
  }
  return tables;
}

std::expected<const ReachedTables::Table*, Refusal> ReachedTables::table_for(const grammar::Object& object) {
  const TableName name{object.database, object.name};
  const auto [entry, is_new] = tables_.try_emplace({name.database, name.name});
  Table& table = entry->second;
  if (!is_new) return dependencies_ ? &table : nullptr;
  const std::optional<SystemTable> form = find_system_table(name.database, name.name);
  if (dependencies_) {
    if (Objection objection = dependencies_->load({name})) return std::unexpected(std::move(*objection));
    table.info = dependencies_->find(name);
    if (!table.info)
      return std::unexpected(Refusal{Rule::GuardedTable, "There is no table " + shown_table(object) + "."});
    if (filters_rows(policy_, name.database, name.name) && dependencies_->leads_to(name, &Definition::has_totals)) {
      return std::unexpected(
          about_rule(name, "filters a view that uses WITH TOTALS, and no filter applies to the row of totals"));
    }
    auto visible = form ? scoped_table(*table.info, *form, policy_, for_listing_)
                        : visible_table(*table.info, dependencies_->bases_of(*table.info), policy_, guard_.parameters);
    if (!visible) return std::unexpected(std::move(visible.error()));
    table.visible = std::move(*visible);
    if (Objection objection = dependencies_->add_names_in_functions(name, table.visible))
      return std::unexpected(std::move(*objection));
  } else if (Objection objection = check_attributes(name, policy_)) {
    return std::unexpected(std::move(*objection));
  }
  note(name, form.has_value(), table);
  table.hides_names = !guard_.tables.back().hidden.empty() || definition_names_hidden(object);
  return dependencies_ ? &table : nullptr;
}

void ReachedTables::note(const TableName& name, bool is_system, const Table& table) {
  GuardedTable& applied = guard_.tables.emplace_back(name, is_system, filters_rows(policy_, name.database, name.name));
  for (const TableRule* rule : rules_for(policy_, name.database, name.name)) {
    applied.hidden.append_range(rule->hide);
    if (!table.info) applied.masks.append_range(rule->masks);
  }
  if (table.info) applied.masks = table.visible.masks;
  const std::string title = shown_table({name.database, name.name});
  std::string text = notice(title, applied.filtered, applied.masks);
  if (is_system) {
    text = fmt::format("{} shows only what is in your scope{}.", title,
                       has_restrictions(policy_) ? ", and no figures about guarded tables or views" : "");
  }
  if (!text.empty()) guard_.notice += (guard_.notice.empty() ? "" : " ") + text;
}

std::optional<std::vector<TableName>> ReachedTables::behind_unguarded(const grammar::Statement& statement) const {
  std::vector<TableName> tables;
  for (const grammar::Object& object : statement.objects) {
    if (needs_guard(object)) continue;
    tables.push_back({object.database, object.name});
    if (!exists(object)) continue;
    for (const auto& table : dependencies_->reached_from(tables.back())) {
      if (!needs_guard({table->name.database, table->name.name})) tables.push_back(table->name);
    }
  }
  const auto is_listed = [&](const auto& table) { return std::ranges::contains(tables, table->name); };
  for (const grammar::Object& object : statement.objects) {
    if (!needs_guard(object) || !exists(object)) continue;
    if (std::ranges::any_of(dependencies_->reached_from({object.database, object.name}), is_listed))
      return std::nullopt;
  }
  return tables;
}

bool ReachedTables::exists(const grammar::Object& table) const {
  return dependencies_ && dependencies_->find({table.database, table.name});
}

bool ReachedTables::definition_names_hidden(const grammar::Object& table) const {
  return exists(table) && reads_hidden_things(dependencies_->find({table.database, table.name})->definition, policy_);
}

Objection ReachedTables::check_aliases(const Names& aliases) const {
  for (const auto& [name, table] : tables_) {
    for (const std::string& free_name : table.visible.free_names) {
      if (!aliases.contains(free_name)) continue;
      return Refusal{Rule::GuardedTable, fmt::format("The alias {} could change a rule of {}. Rename it.",
                                                     shown(free_name), shown_table({name.first, name.second}))};
    }
  }
  return std::nullopt;
}

std::vector<std::string> ReachedTables::masked_columns() const {
  std::vector<std::string> names;
  for (const auto& [name, table] : tables_) {
    for (const VisibleColumn& column : table.visible.columns) {
      if (!column.expression.empty()) names.push_back(column.name);
    }
  }
  return names;
}

bool ReachedTables::may_read_shards() const {
  const auto passes_on = [](const auto& entry) {
    const std::shared_ptr<const TableInfo>& table = entry.second.info;
    return table && !is_system_database(table->name.database) && !table->engine.ends_with("MergeTree") &&
           !table->engine.ends_with("Log") && table->engine != "Memory";
  };
  return rules_run_query() || std::ranges::any_of(tables_, passes_on);
}

bool ReachedTables::rules_run_query() const {
  const auto is_sql_function = [this](const std::string& name) { return dependencies_->is_sql_function(name); };
  return std::ranges::any_of(tables_, [&](const auto& entry) {
    const VisibleTable& visible = entry.second.visible;
    return visible.runs_query || std::ranges::any_of(visible.functions, is_sql_function);
  });
}

bool ReachedTables::rules_have_scalar_subquery() const {
  const auto is_sql_function = [this](const std::string& name) { return dependencies_->is_sql_function(name); };
  return std::ranges::any_of(tables_, [&](const auto& entry) {
    const Table& table = entry.second;
    return table.visible.has_scalar_subquery || std::ranges::any_of(table.visible.functions, is_sql_function) ||
           (table.visible.comes_from_view &&
            dependencies_->leads_to(table.info->name, &Definition::has_scalar_subquery));
  });
}

bool ReachedTables::has_unguarded_scalar_subquery(const grammar::Statement& statement) const {
  const auto has_one = [this](const grammar::Object& table) {
    return exists(table) && !needs_guard(table) &&
           dependencies_->leads_to({table.database, table.name}, &Definition::has_scalar_subquery);
  };
  return std::ranges::any_of(statement.objects, has_one) ||
         std::ranges::any_of(statement.ambiguous_names, has_one, &grammar::AmbiguousName::table);
}

std::vector<std::string> describe(const Guard& guard) {
  std::vector<std::string> lines;
  for (const GuardedTable& table : guard.tables) {
    const std::string name = table.name.database + "." + table.name.name;
    if (table.scoped) lines.push_back(name + ": scoped");
    if (table.filtered) lines.push_back(name + ": rows");
    for (const std::string& column : table.hidden) lines.push_back(fmt::format("{}: hide {}", name, column));
    for (const Mask& mask : table.masks)
      lines.push_back(fmt::format("{}: mask {} ({})", name, mask.column, to_string(mask.kind)));
  }
  return lines;
}

}  // namespace chgate::policy::guards
