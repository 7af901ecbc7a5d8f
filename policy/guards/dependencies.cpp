#include "policy/guards/dependencies.h"

#include <fmt/format.h>

#include <algorithm>

#include "policy/decide.h"
#include "policy/guards/masking.h"
#include "policy/guards/rules.h"
#include "policy/guards/system_tables.h"
#include "policy/internal_tables.h"
#include "policy/scope.h"
#include "policy/table_pattern.h"

namespace chgate::policy::guards {

namespace {

bool restricts_alike(const TableRule& one, const TableRule& other) {
  const auto is_same = [](const Mask& a, const Mask& b) {
    return a.column == b.column && a.kind == b.kind && a.sql == b.sql;
  };
  return one.rows == other.rows && one.hide == other.hide && std::ranges::equal(one.masks, other.masks, is_same);
}

}  // namespace

bool passes_rows_on(std::string_view engine) {
  return engine == "Distributed" || engine == "Merge" || engine == "Buffer" || engine == "Alias";
}

Refusal catalogue_failed(std::string_view cause, const Policy& policy) {
  return {Rule::Connection, "Your role's table rules need the server's catalogue, which could not be read: " +
                                filter_error(cause, policy)};
}

std::expected<Dependencies::Entry, Refusal> Dependencies::entry_for(const Definition& definition) {
  Entry entry;
  std::vector<const Definition*> parts{&definition};  // With the SQL functions that it may call.
  for (size_t index = 0; index < parts.size(); ++index) {
    const Definition& part = *parts[index];
    entry.understood = entry.understood && part.understood;
    entry.reads.append_range(part.tables);
    entry.may_read.append_range(part.possible_tables);
    for (const auto& [database, pattern] : part.patterns) {
      const auto names = schema_.names(database, pattern.empty() ? "^" : pattern);
      if (!names) return std::unexpected(catalogue_failed(names.error(), policy_));
      for (const std::string& name : *names) entry.may_read.push_back({database, name});
      entry.may_match_unlisted = entry.may_match_unlisted || !schema_.lists_every_table(database);
    }
    for (const std::string& name : part.possible_functions) {
      if (Objection objection = fetch_functions()) return std::unexpected(std::move(*objection));
      const auto function = functions_->find(name);
      if (function != functions_->end() && !std::ranges::contains(parts, &function->second))
        parts.push_back(&function->second);
    }
  }
  return entry;
}

Objection Dependencies::load(std::vector<TableName> tables) {
  while (!tables.empty()) {
    std::erase_if(
        tables, [this](const TableName& table) { return !entries_.try_emplace({table.database, table.name}).second; });
    const auto infos = schema_.tables(tables);
    if (!infos) return catalogue_failed(infos.error(), policy_);
    tables.clear();
    for (const auto& info : *infos) {
      if (!info) continue;
      auto entry = entry_for(info->definition);
      if (!entry) return entry.error();
      entry->info = info;
      // Its definition was read as if its own database were the default.
      if (info->definition.reads_default_database && info->name.database != default_database_)
        entry->understood = false;
      tables.append_range(entry->reads);
      tables.append_range(entry->may_read);
      entries_[{info->name.database, info->name.name}] = std::move(*entry);
    }
  }
  return std::nullopt;
}

Objection Dependencies::fetch_functions() {
  if (functions_) return std::nullopt;
  const auto functions = schema_.functions();
  if (!functions) return catalogue_failed(functions.error(), policy_);
  functions_ = *functions;
  return std::nullopt;
}

Objection Dependencies::add_names_in_functions(const TableName& table, VisibleTable& visible) {
  std::vector<std::string> pending = visible.functions;
  pending.append_range(visible.free_names);  // As in arrayMap(f, a).
  if (pending.empty()) return std::nullopt;
  if (Objection objection = fetch_functions()) return objection;
  std::set<std::string> names;
  while (!pending.empty()) {
    const auto function = functions_->find(pending.back());
    pending.pop_back();
    if (function == functions_->end()) continue;
    // The caller's database, or a CTE, would decide which table that is.
    if (!function->second.understood || std::ranges::contains(function->second.tables, "", &TableName::database)) {
      return about_rule(table, "calls a SQL function that does not name each of its tables as database.table");
    }
    // The caller's conditions would choose the window's rows.
    if (std::ranges::contains(function->second.query_names, "OVER"))
      return about_rule(table, "calls a SQL function that has a window function");
    for (const std::string& name : function->second.query_names) {
      if (names.insert(name).second) pending.push_back(name);
    }
  }
  visible.free_names.append_range(names);
  return std::nullopt;
}

Objection Dependencies::load_functions(const std::set<std::string, std::less<>>& names,
                                       std::set<std::string>& used_names) {
  if (Objection objection = fetch_functions()) return objection;
  std::vector<std::string> pending(names.begin(), names.end());
  while (!pending.empty()) {
    const auto function = functions_->find(pending.back());
    pending.pop_back();
    if (function == functions_->end()) continue;
    for (const std::string& name : function->second.query_names) {
      if (used_names.insert(name).second) pending.push_back(name);
    }
    const auto entry = entry_for(function->second);
    if (!entry) return entry.error();
    if (Objection objection = load(entry->reads)) return objection;
    if (Objection objection = load(entry->may_read)) return objection;
    std::set<Key> seen;
    Reached reached{.unknown = !entry->understood};
    follow(*entry, seen, reached);
    if (!reached.guarded.empty() || reached.missing || reached.unknown) {
      return Refusal{Rule::GuardedTable,
                     fmt::format("The SQL function {} can read a table that your role's rules guard. "
                                 "Write its body into the statement.",
                                 shown(function->first))};
    }
  }
  return std::nullopt;
}

std::shared_ptr<const TableInfo> Dependencies::find(const TableName& table) const {
  const auto found = entries_.find({table.database, table.name});
  return found == entries_.end() ? nullptr : found->second.info;
}

TableInfos Dependencies::bases_of(const TableInfo& table) const {
  TableInfos bases{find(table.name)};
  const auto add = [&](const TableName& name) {
    if (auto base = find(name); base && !std::ranges::contains(bases, base)) bases.push_back(std::move(base));
  };
  for (size_t visited = 0; visited < bases.size();) {
    const TableInfo* const level = bases[visited++].get();
    // A materialized view shows the rows of its TO table. Proxy is the engine of CREATE TABLE ... AS merge(...).
    if (level->engine == "MaterializedView" && level->definition.target) add(*level->definition.target);
    if (!passes_rows_on(level->engine) && level->engine != "Proxy" && !is_pass_through(*level)) continue;
    const Entry& entry = entries_.at({level->name.database, level->name.name});
    std::ranges::for_each(entry.reads, add);
    std::ranges::for_each(entry.may_read, add);
  }
  bases.erase(bases.begin());
  return bases;
}

TableInfos Dependencies::reached_from(const TableName& table) const {
  std::set<Key> seen;
  Reached reached;
  follow(entries_.at({table.database, table.name}), seen, reached);
  return reached.all;
}

// Unlike follow(), it goes on past opened tables, and includes names that no table has.
std::set<Dependencies::Key> Dependencies::with_all_beneath(const TableName& table) const {
  std::set<Key> seen;
  for (std::vector<TableName> pending{table}; !pending.empty();) {
    const Key key{pending.back().database, pending.back().name};
    pending.pop_back();
    if (!seen.insert(key).second) continue;
    pending.append_range(entries_.at(key).reads);
    pending.append_range(entries_.at(key).may_read);
  }
  return seen;
}

bool Dependencies::leads_to(const TableName& table, bool Definition::* property) const {
  return std::ranges::any_of(with_all_beneath(table), [&](const Key& key) {
    const auto& info = entries_.at(key).info;
    return info && info->definition.*property;
  });
}

void Dependencies::follow(const Entry& entry, std::set<Key>& seen, Reached& reached) const {
  std::vector<const Entry*> pending{&entry};
  const auto visit = [&](const TableName& table, bool must_exist) {
    const Entry& next = entries_.at({table.database, table.name});
    if (!next.info) reached.missing = reached.missing || must_exist;
    if (!next.info || !seen.emplace(table.database, table.name).second) return;
    reached.all.push_back(next.info);
    // What leads here, such as a view with a DEFINER, can read with other rights than the user's.
    reached.unknown = reached.unknown || (next.may_match_unlisted && !is_opened_whole(table));
    if (is_system_database(table.database)) {
      reached.unknown = reached.unknown || !is_impersonal(policy_, table.database, table.name);
    } else if (is_guarded(policy_, table.database, table.name)) {
      reached.guarded.push_back(next.info);
      pending.push_back(&next);
    } else if (!is_opened(table)) {
      reached.unknown = reached.unknown || !next.understood || is_internal_table(table.name);
      pending.push_back(&next);
    }
  };
  while (!pending.empty()) {
    const Entry& current = *pending.back();
    pending.pop_back();
    for (const TableName& table : current.reads) visit(table, true);
    for (const TableName& table : current.may_read) visit(table, false);
  }
}

// The operator has looked at this table and said what may be seen of it.
bool Dependencies::is_opened(const TableName& table) const {
  return std::ranges::any_of(rules_for(policy_, table.database, table.name), [](const TableRule* rule) {
    return !rule->match.name.contains('*') || !restricts(*rule);
  });
}

bool Dependencies::is_opened_whole(const TableName& table) const {
  return is_opened(table) && !is_guarded(policy_, table.database, table.name);
}

// Whether each of its rows is a row of a table that it reads, and each column means what it does there.
bool Dependencies::is_pass_through(const TableInfo& table) const {
  const Definition& definition = table.definition;
  if (definition.columns_read_tables) return false;
  if (passes_rows_on(table.engine)) return true;
  if (table.engine != "View" || !definition.is_plain_select || definition.tables.size() != 1) return false;
  const std::shared_ptr<const TableInfo> base = find(definition.tables.front());
  return base && std::ranges::all_of(table.columns, [&](const ColumnInfo& column) {
           const auto found = std::ranges::find(base->columns, column.name, &ColumnInfo::name);
           return found != base->columns.end() && found->type == column.type && column.default_kind.empty();
         });
}

bool Dependencies::has_rules_of(const TableInfo& table, const TableInfo& base) const {
  const std::vector<const TableRule*> own = rules_for(policy_, table.name.database, table.name.name);
  const auto is_own = [&](const TableRule* rule) {
    return !restricts(*rule) || std::ranges::any_of(own, [&](auto other) { return restricts_alike(*rule, *other); });
  };
  if (!std::ranges::all_of(rules_for(policy_, base.name.database, base.name.name), is_own)) return false;
  // A Merge or Distributed table can declare a part of its base's column as a column.
  const std::set<std::string> withheld = withheld_columns(table, bases_of(table), policy_);
  return std::ranges::all_of(withheld_columns(base, {}, policy_), [&](const std::string& name) {
    return std::ranges::all_of(table.columns, [&](const ColumnInfo& column) {
      return !is_about({column.name}, name) || withheld.contains(column.name);
    });
  });
}

// A pattern can match a view by chance. So every step towards a guarded table, or towards one on another server, must
// be a pass-through, and that table's rules must be this one's too.
bool Dependencies::is_covered(const TableInfo& table, const Reached& reached) const {
  const auto is_safe_step = [this](const auto& step) {
    const auto& [database, name] = step->name;
    if (is_system_database(database) || is_opened_whole(step->name) || is_pass_through(*step)) return true;
    std::set<Key> seen{{database, name}};
    Reached beyond;
    follow(entries_.at({database, name}), seen, beyond);
    return beyond.guarded.empty() && !beyond.missing;
  };
  return is_guarded(policy_, table.name.database, table.name.name) && std::ranges::all_of(reached.all, is_safe_step) &&
         std::ranges::all_of(reached.guarded, [&](const auto& base) { return has_rules_of(table, *base); });
}

Objection Dependencies::check_listed(const TableName& table) const {
  if (find(table) || is_system_database(table.database) || is_opened(table)) return std::nullopt;
  return Refusal{Rule::GuardedTable,
                 fmt::format("The gateway finds no table or dictionary {}.{}, so it cannot tell whether that reads a "
                             "table that your role's rules guard. Check the name. If it is right, a rule must name it.",
                             shown(table.database), shown(table.name))};
}

Objection Dependencies::check_change(const TableName& table, bool only_inserts) const {
  const Entry& entry = entries_.at({table.database, table.name});
  if (!entry.info || !is_opened_whole(table)) return std::nullopt;
  if (only_inserts && bases_of(*entry.info).empty()) return std::nullopt;
  std::set<Key> seen{{table.database, table.name}};
  Reached reached{.unknown = !entry.understood};
  follow(entry, seen, reached);
  // Another opened table ends the search for guarded ones, and can lead to them too.
  const auto is_opened_step = [this](const auto& step) { return is_opened(step->name); };
  if (reached.guarded.empty() && !reached.unknown && std::ranges::none_of(reached.all, is_opened_step))
    return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      fmt::format("{}.{} can lead to a table that your role's rules guard, so it cannot be changed or copied.",
                  shown(table.database), shown(table.name))};
}

std::expected<std::vector<TableName>, Refusal> Dependencies::opened_tables() const {
  std::vector<TableName> opened;
  for (const TableRule& rule : policy_.table_rules) {
    if (!rule.match.name.contains('*')) {
      opened.push_back(rule.match);
    } else if (!restricts(rule)) {
      const auto names = schema_.names(rule.match.database, "");
      if (!names) return std::unexpected(catalogue_failed(names.error(), policy_));
      for (const std::string& name : *names) {
        if (matches(rule.match.name, name)) opened.push_back({rule.match.database, name});
      }
    }
  }
  return opened;
}

Objection Dependencies::check_new_columns(const std::vector<TableName>& tables) {
  const auto opened = opened_tables();
  if (!opened) return opened.error();
  if (Objection objection = load(*opened)) return objection;
  for (const TableName& view : *opened) {
    std::vector<TableName> sources;
    std::vector<TableName> patterns;
    for (const Key& key : with_all_beneath(view)) {
      if (key != Key{view.database, view.name}) sources.push_back({key.first, key.second});
      if (const auto& info = entries_.at(key).info) patterns.append_range(info->definition.patterns);
    }
    const auto is_withheld = [this](const TableName& source) {
      return is_guarded(policy_, source.database, source.name) ||
             check_visible({source.database, source.name}, policy_);
    };
    if (std::ranges::none_of(sources, is_withheld)) continue;
    for (const auto& [database, name] : tables) {
      const auto is_it = [&](const TableName& source) {
        return source.database == database && (name.empty() || source.name == name);
      };
      const auto matches_it = [&](const TableName& pattern) {
        return pattern.database == database && (name.empty() || may_match(pattern.name, name));
      };
      if (std::ranges::none_of(sources, is_it) && std::ranges::none_of(patterns, matches_it)) continue;
      return Refusal{Rule::GuardedTable,
                     fmt::format("A view or table that your role's rules name reads {} beside guarded or hidden data, "
                                 "and other columns could change what it shows. Only rows can be changed there.",
                                 name.empty() ? shown(database) : shown(database) + "." + shown(name))};
    }
  }
  return std::nullopt;
}

Objection Dependencies::check_open(const TableName& table) const {
  const Entry& entry = entries_.at({table.database, table.name});
  if (!entry.info || is_system_database(table.database) || is_opened(table)) return std::nullopt;
  std::set<Key> seen{{table.database, table.name}};
  // A Merge table reads only the tables that its reader sees.
  const bool reads_unlisted = entry.may_match_unlisted && entry.info->engine != "Merge";
  Reached reached{.all = {entry.info}, .unknown = !entry.understood || reads_unlisted || is_internal_table(table.name)};
  follow(entry, seen, reached);

  const bool leads_nowhere = reached.guarded.empty() && !reached.missing;
  if (!reached.unknown && (leads_nowhere || is_covered(*entry.info, reached))) return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      fmt::format("{}.{} {} a table that your role's rules guard, so it is closed until a rule names it too. "
                  "Query the tables behind it.",
                  shown(table.database), shown(table.name), reached.guarded.empty() ? "may read" : "reads")};
}

}  // namespace chgate::policy::guards
