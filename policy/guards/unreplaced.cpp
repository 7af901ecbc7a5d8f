#include "policy/guards/unreplaced.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/table_pattern.h"

namespace chgate::policy::guards {

namespace {

using Reach = std::set<std::tuple<std::string_view, std::string_view, std::string_view>>;

// Each with how it is named, its database and its name.
Reach reach_of(const grammar::Statement& statement) {
  Reach reach{{"read", "system", "one"}};
  for (const grammar::Object& object : statement.objects)
    reach.emplace(to_string(object.access), object.database, object.name);
  for (const auto& [table, by_schema] : statement.ambiguous_names)
    reach.emplace(by_schema ? "column or table" : "alias or table", table.database, table.name);
  for (const auto& [database, pattern] : statement.table_patterns) reach.emplace("pattern", database, pattern);
  for (const grammar::ExternalAccess& access : statement.external_accesses)
    reach.emplace("outside", access.name, access.location ? std::string_view(*access.location) : "");
  reach.emplace("doubts", statement.unfixed, statement.unscoped);
  return reach;
}

}  // namespace

bool names_no_more(const grammar::Statement& edited, const grammar::Statement& original) {
  Reach before = reach_of(original);
  before.emplace("doubts", "", "");
  return std::ranges::includes(before, reach_of(edited));
}

Objection check_unreplaced(const grammar::Statement& rest, const ReachedTables& tables, const Policy& policy) {
  const auto refusal = [](const grammar::Object& table, std::string_view what) {
    const char* const why =
        is_system_database(table.database) ? "limited to your scope" : "guarded by your role's rules";
    return Refusal{Rule::GuardedTable, fmt::format("{} is {}, so {}.", shown_table(table), why, what)};
  };
  for (const grammar::Object& table : rest.objects) {
    if (!tables.needs_guard(table)) continue;
    if (table.access == grammar::Access::Write) return refusal(table, "it cannot be changed");
    return refusal(table,
                   "it can only be read in the FROM or JOIN of a query that runs at once, and not through a "
                   "function, a view or another table. To copy what you see, use INSERT ... SELECT or CREATE "
                   "TABLE ... AS SELECT");
  }
  for (const auto& [table, by_schema] : rest.ambiguous_names) {
    if (!by_schema || !tables.needs_guard(table) || !tables.exists(table)) continue;
    return refusal(table, fmt::format("after IN write (SELECT ... FROM {}). For a column of that name, use has()",
                                      shown_table(table)));
  }
  for (const auto& [database, pattern] : rest.table_patterns) {
    const auto is_reached = [&](const TableRule& rule) {
      return restricts(rule) && rule.match.database == database && may_match(pattern, rule.match.name);
    };
    // A pattern that is stored can match a table that does not exist yet.
    const bool may_be_stored =
        rest.statement_class != grammar::StatementClass::Read && rest.kind.verb != grammar::Verb::Insert;
    const bool of_rules = (!policy.schema || may_be_stored) && std::ranges::any_of(policy.table_rules, is_reached);
    if (of_rules || is_scoped(policy, database)) return reaches_by_pattern(database);
  }
  return std::nullopt;
}

}  // namespace chgate::policy::guards
