#pragma once

#include <expected>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/text.h"

namespace chgate::grammar {

enum class StatementClass { Read, Write, Admin, Destructive, Session, Invalid };
std::string_view to_string(StatementClass statement_class);  // "read", "write", ...

enum class Access { Read, Write };
std::string_view to_string(Access access);

// A table, view or dictionary; with an empty name, the database itself.
struct Object {
  std::string database;
  std::string name;
  Access access = Access::Read;

  bool operator==(const Object&) const = default;
};

// Values of {name:Type} placeholders, exactly as they go to ClickHouse in `param_name` (its escaped text form).
using Parameters = std::map<std::string, std::string, std::less<>>;

// What a statement means depends on these besides its text.
struct Context {
  std::string default_database = "default";
  Parameters parameters;
};

// One thing that a statement does to one object: a statement's action, or one command of an ALTER. Its pieces are SQL
// made of the judged tokens, with tables qualified, so that a preview can build its own queries from them.
struct Change {
  enum class Kind {
    Insert,
    DeleteRows,
    UpdateRows,
    Truncate,  // A table, or with an empty name every table of a database.
    Drop,      // DROP or DETACH of a table, view, dictionary or database.
    Replace,   // CREATE OR REPLACE, REPLACE TABLE, the target of a refresh without APPEND.
    Create,
    Rename,            // `other` is the new name. Also EXCHANGE.
    DropPartition,     // DROP or DETACH of a partition or part.
    MovePartition,     // To the table `other`.
    ReplacePartition,  // From the table `other`.
    AttachPartition,   // From the table `other`, if one is named.
    ModifyTtl,
    ModifyColumn,
    DropColumn,
    ClearColumn,
    Deduplicate,
    Other,
  };
  Kind kind = Kind::Other;
  Object target;
  std::optional<Object> other;
  std::string column;     // Decoded.
  std::string type;       // A column's new type.
  std::string predicate;  // After WHERE.
  std::string
      partition;      // From its first keyword: "PARTITION 202401", "PARTITION ID 'a'", "PARTITION ALL", "PART 'p'".
  std::string query;  // The SELECT of an INSERT or of a CREATE that fills its table.
  std::string expression;  // The list after DEDUPLICATE BY.
  struct Ttl {
    std::string expression;
    std::string predicate;
    bool deletes = true;  // False for TO DISK, TO VOLUME, RECOMPRESS and GROUP BY.
  };
  std::vector<Ttl> ttls;  // Of the table, or of `column`.
};

// Plain facts about one statement. Names are decoded and resolved as ClickHouse would.
struct Statement {
  StatementClass statement_class = StatementClass::Invalid;
  std::string kind;     // Such as "SELECT", "INSERT", "CREATE TABLE", "ALTER TABLE", "DROP DATABASE".
  std::string keyword;  // The first word, in upper case.
  std::vector<Object> objects;
  std::vector<Change> changes;
  std::vector<std::string> placeholders;  // Names of its {name:Type} parameters.
  std::optional<std::string> cluster;     // ON CLUSTER.
  std::string data_format;                // Of an INSERT's inline data: "Values", "CSV", ...
  size_t data_bytes = 0;                  // The inline data is the last bytes of `forward`.
  // The judged tokens, without comments and a top-level FORMAT; inline data byte for byte.
  std::string forward;
};

// Safe from any thread.
std::expected<Statement, SyntaxError> parse(std::string_view sql, const Context& context);

}  // namespace chgate::grammar
