#pragma once

// Which tables of `system` and `information_schema` can be shown within a caller's scope, and by what.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

namespace chgate::policy::guards {

struct SystemTable {
  enum class Kind {
    Impersonal,      // Says nothing about any object or query.
    Counters,        // Count what the whole server reads and stores, hidden rows too.
    Gauges,          // So do some of their rows.
    Clusters,        // A Replicated database has a cluster of its own name.
    FunctionBodies,  // A SQL function's body can name any table.
    Databases,
    Tables,
    Columns,
    Storage,  // Parts, merges, replicas and the like, which all tell about a table's rows.
    Loaded,   // Dictionaries and refreshable views, which hold rows of other tables.
    Queries,
  };
  Kind kind = Kind::Impersonal;
  // The columns that say which object a row is about.
  std::string_view database_column;
  std::string_view table_column;
  std::string_view name_column;  // Of a row about a column.
};

// Nothing for a table that has no scoped form. A log that an upgrade renamed, such as query_log_2, counts as the log.
std::optional<SystemTable> find_system_table(std::string_view database, std::string_view table);

// The tables of `system` that have one.
std::vector<std::string> scoped_system_tables();

// Whether the caller sees all of this system table, and it says nothing about any object, query or hidden row.
bool is_impersonal(const Policy& policy, std::string_view database, std::string_view table);

// Counters tell whether a hidden row matched a condition, and how long a masked value is. So a role with a row filter
// or a mask needs a rule that opens them.
bool is_closed_counter(const Policy& policy, std::string_view database, std::string_view table);
bool matches_counters(const TableName& pattern);

// Whether the caller gets this database of ClickHouse's own only in its scoped form.
bool is_scoped(const Policy& policy, std::string_view database);

}  // namespace chgate::policy::guards
