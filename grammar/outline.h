#pragma once

// What a preview needs to know of a statement's shape. Pieces of SQL are as the statement has them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chgate::grammar {

struct Outline {
  // An empty copy of the schema can show what it does.
  bool can_be_rehearsed = false;
  bool keeps_definition = false;  // An ALTER that only works on parts, disks or replicas.
  bool can_break_others = false;  // It removes or renames an object, or changes its columns or its query.
  bool detaches = false;
  bool filters_tables = false;  // TRUNCATE TABLES ... LIKE.
  // The first command that changes rows which no query can count, such as "MATERIALIZE COLUMN".
  std::string uncounted_command;
  std::string rewriting_command;  // One whose purpose is to write parts anew, such as "MATERIALIZE INDEX".
  std::vector<std::string> materialized_columns;
  std::vector<std::string> new_column_names;  // That ADD COLUMN or RENAME COLUMN gives.
  struct Assignment {
    std::string column;
    std::string expression;
  };
  std::vector<std::vector<Assignment>> updates;  // One list for each UPDATE command, in their order.

  // Of a CREATE.
  struct Column {
    std::string name;
    std::string type;
    std::string expression;  // After DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL.
    bool is_stored = true;
  };
  std::vector<Column> columns;
  std::string engine;
  std::vector<std::string> engine_arguments;  // The value of each that is a string, and else nothing.
  bool has_partition_key = false;
  std::string sampling_key;
  std::string function;    // The name in CREATE FUNCTION or DROP FUNCTION.
  bool refreshes = false;  // A refreshable view, or a change to its schedule.
  bool is_dictionary = false;
  bool has_view_target = false;    // A materialized view with TO.
  bool copies_definition = false;  // CREATE TABLE ... AS table.
  bool only_if_absent = false;     // CREATE ... IF NOT EXISTS.

  // What it expects of the server's disks.
  struct Storage {
    std::string policy;
    bool has_own_disk = false;
    bool has_fixed_path = false;  // The setting table_disk.
    std::vector<std::string> ttl_volumes;
    std::vector<std::string> ttl_disks;
  };
  Storage storage;

  bool has_subquery = false;
  bool has_limit = false;
  bool reads_first_rows = false;  // A SELECT of columns with a LIMIT and nothing else, which stops early.
  // The query that a read runs in whole or in part: itself, or the one inside an EXPLAIN or a DESCRIBE.
  std::string executed_query;
};

// Nothing if it does not parse.
std::optional<Outline> outline(std::string_view sql);

// For `engine_full` of system.tables.
std::optional<Outline> outline_engine(std::string_view engine_with_clauses);

}  // namespace chgate::grammar
