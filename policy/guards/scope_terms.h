#pragma once

// Conditions in SQL that tell whether a row of a system table, or a text in it, is about something hidden. Each string
// that these take is an expression.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

namespace chgate::policy::guards {

inline constexpr std::string_view kOwnDatabases = "('system', 'information_schema', 'INFORMATION_SCHEMA')";

using RuleTerm = std::function<std::string(const TableRule& rule)>;

std::string any_of_sql(const std::vector<std::string>& terms);

// Over the rules that restrict a table: whether one matches it, and `term` gives a true condition for that rule.
std::string any_rule(const Policy& policy, const std::string& database, const std::string& table, const RuleTerm& term);

// An internal table may hold a guarded table's rows.
std::string is_guarded_sql(const Policy& policy, const std::string& database, const std::string& table);

// Views and the like: which of them lead to a guarded table is not known here, so none shows its figures.
std::string reads_other_tables(const std::string& database, const std::string& table);

// A guarded view, dictionary or table function, whose definition can hold its rows as literals.
std::string may_spell_guarded_rows(const Policy& policy, const std::string& database, const std::string& table);

// Grants can keep the hidden objects out of the catalogue, and a search for their names then finds nothing.
bool lists_hidden_objects(const Policy& policy);

// For a definition or a command, as ClickHouse prints it.
std::string may_name_tables(const std::string& text);

// names_hidden(), or may_name_tables() where that search could miss something.
std::string may_name_hidden(const Policy& policy, const std::string& text, bool is_definition);

// Whether some text names a listed object that the caller may not see. A stored definition qualifies its tables,
// while a query or an error may not, and may be about a guarded table or a view of one.
std::string names_hidden(const Policy& policy, const std::string& text, bool is_definition);

// A query's bare names mean the tables of its current database, whatever other databases have.
std::string names_hidden_neighbour(const Policy& policy, const std::string& text, bool has_database);

std::string names_hidden_column(const std::string& text, const TableRule& rule);

}  // namespace chgate::policy::guards
