#pragma once

// What a preview needs to know of a statement's shape, and the statement as a scratch engine can run it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chgate::grammar {

struct Outline {
  // Changes tables, views, dictionaries or databases, in a way that an empty copy of them can show.
  bool can_be_rehearsed = false;
  // Without ON CLUSTER, replication, disks and definers, and so that it fills no table from a query.
  std::string rehearsal_sql;
  std::vector<std::string> adaptations;  // What that changes in a schema, such as "SharedMergeTree as MergeTree".

  bool refreshes = false;          // A refreshable view, or a change to its schedule.
  bool has_view_target = false;    // A materialized view with TO.
  bool copies_definition = false;  // CREATE TABLE ... AS table.
  bool detaches = false;
  bool filters_tables = false;  // TRUNCATE TABLES ... LIKE.
  bool only_if_absent = false;  // CREATE ... IF NOT EXISTS.
  // The first command that changes rows which no query can count, such as "MATERIALIZE COLUMN".
  std::string uncounted_command;

  bool has_subquery = false;
  bool has_limit = false;
  // The query that a read runs in whole or in part: itself, or the one inside an EXPLAIN or a DESCRIBE.
  std::string executed_query;
};

// Nothing if it does not parse.
std::optional<Outline> outline(std::string_view sql);

// A CREATE DICTIONARY with the source that holds no rows. Empty if it does not parse.
std::string without_source(std::string_view create_dictionary);

// Whether `name` is among the names in `sql`, or a word in one of its strings. `a.b` may stand as two names.
bool mentions(std::string_view sql, std::string_view name);

}  // namespace chgate::grammar
