#include "policy/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/guards/system_tables.h"
#include "policy/guards/visible_table.h"
#include "policy/internal_tables.h"
#include "policy/table_pattern.h"

namespace chgate::policy {
namespace {

using grammar::Object;

constexpr std::array kGenerators{"one", "numbers", "numbers_mt", "zeros", "zeros_mt"};

// The system tables that say nothing about any table. The others hold names, sizes, values or query text.
constexpr std::array kImpersonalSystemTables{"aggregate_function_combinators",
                                             "build_options",
                                             "clusters",
                                             "codecs",
                                             "collations",
                                             "contributors",
                                             "data_type_families",
                                             "database_engines",
                                             "databases",
                                             "disks",
                                             "documentation",
                                             "events",
                                             "formats",
                                             "functions",
                                             "keywords",
                                             "licenses",
                                             "macros",
                                             "merge_tree_settings",
                                             "metrics",
                                             "asynchronous_metrics",
                                             "primes",
                                             "settings",
                                             "settings_changes",
                                             "storage_policies",
                                             "table_engines",
                                             "table_functions",
                                             "time_zones"};

bool is_denied(const Object& object, const Policy& policy) {
  return std::ranges::any_of(policy.deny_tables, [&](const TableName& denied) {
    return denied.database == object.database && (denied.name == "*" || is_internal_table(object.name) ||
                                                  (!object.name.empty() && guards::matches(denied.name, object.name)));
  });
}

bool is_allowed(const Object& object, const Policy& policy) {
  return !policy.allow_tables || std::ranges::any_of(*policy.allow_tables, [&](const TableName& allowed) {
    return allowed.database == object.database && (object.name.empty() || guards::matches(allowed.name, object.name));
  });
}

// The system tables that need no place on an allow-list.
bool is_always_readable(const Object& object, const Policy& policy) {
  if (object.access != grammar::Access::Read || is_denied(object, policy)) return false;
  if (object.database == "system" && std::ranges::contains(kGenerators, object.name)) return true;
  return guards::is_scoped(policy, object.database) &&
         (object.name.empty() || guards::find_system_table(object.database, object.name));
}

// The first key of the role that hides or guards single tables.
Refusal by_table_key(const Policy& policy, std::string_view before, std::string_view after) {
  if (!policy.deny_tables.empty()) return {Rule::DenyTables, fmt::format("{} deny_tables{}", before, after)};
  if (policy.allow_tables) return {Rule::AllowTables, fmt::format("{} allow_tables{}", before, after)};
  return {Rule::GuardedTable, fmt::format("{} list of guarded tables{}", before, after)};
}

std::string name_of(const Object& object) {
  return object.name.empty() ? shown(object.database) : shown(object.database) + "." + shown(object.name);
}

Objection check_pattern(const grammar::TablePattern& pattern, const Policy& policy) {
  // The guards look at each table that a pattern over scoped system tables matches.
  if (!hides_tables(policy) || guards::is_scoped(policy, pattern.database)) return std::nullopt;
  const auto reached = [&](const TableName& denied) {
    return denied.database == pattern.database && may_match(pattern.pattern, denied.name);
  };
  if (policy.allow_tables && !std::ranges::contains(*policy.allow_tables, TableName{pattern.database, "*"})) {
    return Refusal{Rule::AllowTables, fmt::format("This can reach tables of {} that are not among the role's "
                                                  "allow_tables. Name the tables one by one.",
                                                  shown(pattern.database))};
  }
  if (!is_system_database(pattern.database) && std::ranges::none_of(policy.deny_tables, reached)) return std::nullopt;
  return by_table_key(policy, fmt::format("This can reach tables of {} that the role's", shown(pattern.database)),
                      " hides. Name the tables one by one, or with a pattern such as '^(a|b)$'.");
}

std::string sql_list(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + grammar::quote_string(name);
  return list;
}

// getMacro() counts as reading system.macros. The operator can also open the function alone, by its name.
bool is_opened_macro(const Object& object, const grammar::Statement& statement, const Policy& policy) {
  return object == Object{"system", "macros"} && std::ranges::contains(policy.allow_functions, "getMacro") &&
         !std::ranges::contains(statement.references, object, &grammar::TableReference::table);
}

}  // namespace

std::string shown(std::string_view name) {
  const bool plain = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
  if (plain) return abbreviate(name, 200);
  return is_utf8(name) ? abbreviate(grammar::quote_name(name), 200) : "0x" + abbreviate(to_hex(name), 200);
}

bool is_system_database(std::string_view database) {
  return database == "system" || equals_ignoring_case(database, "information_schema");
}

bool hides_tables(const Policy& policy) {
  return !policy.deny_tables.empty() || policy.allow_tables || guards::has_restrictions(policy);
}

bool hides_objects(const Policy& policy) {
  return policy.databases || hides_tables(policy) || policy.scoped_system_tables;
}

bool is_protected(std::string_view database, const Policy& policy) {
  return std::ranges::any_of(policy.protected_databases,
                             [database](const std::string& name) { return equals_ignoring_case(name, database); });
}

Objection check_visible(const Object& object, const Policy& policy) {
  if (guards::is_closed_counter(policy, object.database, object.name)) {
    return Refusal{Rule::GuardedTable,
                   fmt::format("{} also counts the rows that your role's rules guard. system.metrics "
                               "has the server's load.",
                               name_of(object))};
  }
  if (is_always_readable(object, policy)) return std::nullopt;
  if (guards::is_scoped(policy, object.database) && !is_denied(object, policy)) {
    return Refusal{
        Rule::AllowList,
        fmt::format("{} cannot be limited to your scope. Of the system tables you can read those about your "
                    "own tables and queries, such as tables, parts and query_log, and the server's counters.",
                    name_of(object))};
  }
  if (policy.databases && !std::ranges::contains(*policy.databases, object.database)) {
    const std::string allowed = policy.databases->empty() ? "none" : abbreviate(join(*policy.databases, ", "), 500);
    return Refusal{Rule::AllowList,
                   fmt::format("{} is outside the databases that CLICKHOUSE_DATABASE_ALLOWLIST or the role allows: {}.",
                               name_of(object), allowed)};
  }
  if (is_denied(object, policy)) {
    return Refusal{Rule::DenyTables, fmt::format("{} is hidden by the role's deny_tables.", name_of(object))};
  }
  if (!is_allowed(object, policy)) {
    return Refusal{Rule::AllowTables, fmt::format("{} is not among the role's allow_tables.", name_of(object))};
  }
  return std::nullopt;
}

Objection check_scope(const grammar::Statement& statement, const Policy& policy) {
  if (!hides_objects(policy)) return std::nullopt;
  for (const Object& object : statement.objects) {
    if (is_opened_macro(object, statement, policy)) continue;
    if (Objection objection = check_visible(object, policy)) {
      if (std::ranges::contains(statement.possible_columns, object)) {
        objection->reason += " If it is a column, use has() or = in place of IN.";
      }
      return objection;
    }
    if (reveals_denied_tables(object, policy)) {
      return by_table_key(policy, name_of(object) + " can show what the role's",
                          " hides. Use SHOW TABLES, DESCRIBE or the listing tools.");
    }
  }
  for (const grammar::AmbiguousName& doubt : statement.ambiguous_names) {
    const bool known_table =
        std::ranges::contains(policy.deny_tables, TableName{doubt.table.database, doubt.table.name});
    if (doubt.by_schema && known_table) return check_visible(doubt.table, policy);
  }
  for (const grammar::TablePattern& sweep : statement.table_patterns) {
    if (Objection objection = check_pattern(sweep, policy)) return objection;
  }
  const std::string& beyond = statement.unscoped.empty() ? statement.server_wide : statement.unscoped;
  if (beyond.empty()) return std::nullopt;
  if (!policy.databases && !hides_tables(policy)) {
    return Refusal{Rule::AllowList, fmt::format("The system tables are scoped, and {}.", beyond)};
  }
  if (!policy.databases) return by_table_key(policy, "The role's", fmt::format(" is set, and {}.", beyond));
  return Refusal{Rule::AllowList,
                 fmt::format("CLICKHOUSE_DATABASE_ALLOWLIST or the role limits the databases, and {}.", beyond)};
}

bool reveals_denied_tables(const Object& object, const Policy& policy) {
  if (!hides_tables(policy) || !is_system_database(object.database) || object.name.empty()) return false;
  if (guards::is_scoped(policy, object.database)) return false;
  if (object.name == "databases") {
    return policy.allow_tables || std::ranges::contains(policy.deny_tables, "*", &TableName::name);
  }
  return !std::ranges::contains(kGenerators, object.name) &&
         !std::ranges::contains(kImpersonalSystemTables, object.name);
}

Objection check_protected(const grammar::Statement& statement, const Policy& policy) {
  for (const Object& object : statement.objects) {
    if (object.access == grammar::Access::Write && is_protected(object.database, policy)) {
      return Refusal{Rule::Protected,
                     fmt::format("The database {} is protected (CLICKHOUSE_PROTECTED_DATABASES): it can be "
                                 "read, but not changed. Write to another database.",
                                 shown(object.database))};
    }
  }
  const bool creates = statement.statement_class != grammar::StatementClass::Read;
  for (const Object& source : statement.triggers) {
    if (creates && is_protected(source.database, policy)) {
      return Refusal{Rule::Protected,
                     fmt::format("{} is protected (CLICKHOUSE_PROTECTED_DATABASES), and a materialized view "
                                 "on it could make its inserts fail. Use a view with REFRESH.",
                                 name_of(source))};
    }
  }
  // Every policy protects the catalogues unless told otherwise, and ClickHouse fills those itself.
  if (creates && !statement.server_wide.empty() &&
      !std::ranges::all_of(policy.protected_databases, is_system_database)) {
    return Refusal{
        Rule::Protected,
        fmt::format("Some databases are protected (CLICKHOUSE_PROTECTED_DATABASES), and {}.", statement.server_wide)};
  }
  return std::nullopt;
}

std::string visibility_condition(const Policy& policy, std::string_view database_column,
                                 std::string_view table_column) {
  std::vector<std::string> terms;
  if (policy.databases) {
    terms.push_back(
        policy.databases->empty() ? "0" : fmt::format("{} IN ({})", database_column, sql_list(*policy.databases)));
  }
  // Errors and logs quote queries, and are cut at this mark. The denied names are the hidden ones.
  if (!policy.deny_tables.empty()) terms.push_back(fmt::format("'{}' != ''", guards::kReservedPrefix));
  for (const TableName& denied : policy.deny_tables) {
    const std::string in_database = fmt::format("{} = {}", database_column, grammar::quote_string(denied.database));
    if (denied.name == "*") {
      terms.push_back(fmt::format("NOT ({})", in_database));
    } else if (!table_column.empty()) {
      terms.push_back(fmt::format("NOT ({} AND ({} OR {}))", in_database,
                                  guards::matches_sql(denied.name, table_column), is_internal_table_sql(table_column)));
    }
  }
  if (policy.allow_tables) {
    std::vector<std::string> allowed{"0"};
    for (const TableName& table : *policy.allow_tables) {
      allowed.push_back(fmt::format("{} = {} AND {}", database_column, grammar::quote_string(table.database),
                                    table_column.empty() ? "1" : guards::matches_sql(table.name, table_column)));
    }
    terms.push_back("(" + join(allowed, " OR ") + ")");
  }
  return terms.empty() ? "1" : "(" + join(terms, " AND ") + ")";
}

}  // namespace chgate::policy
