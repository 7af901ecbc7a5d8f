#pragma once

// What the guards need to know of a server's tables. The gate answers from a cache; tests can answer from memory.

#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace chgate::policy::guards {

struct ColumnInfo {
  std::string name;
  std::string type;
  std::string default_kind;  // "", "DEFAULT", "MATERIALIZED", "ALIAS" or "EPHEMERAL".
  std::string default_expression;
  std::string comment;
  // Reading it can run its expression on each row: it is an ALIAS, or it can have been added after a part was written.
  bool may_be_computed = false;
};

// What a stored definition reaches when it is used: that of a table, a view, a dictionary or a SQL function.
struct Definition {
  bool understood = true;  // False if it does not parse, or reaches tables that it does not name.
  std::vector<TableName> tables;
  std::optional<TableName> target;         // The one of `tables` that it writes to, as after TO.
  std::vector<TableName> possible_tables;  // Names that mean a table only if there is one.
  std::vector<TableName> patterns;         // As of a Merge table: each name is a regular expression.
  std::vector<std::string> query_names;    // Every word and name after its first AS.
  std::vector<std::string> strings;        // The value of each, which can be SQL or a pattern of names.
  // Every name in its expressions and in the SQL of its strings. ClickHouse pastes the body of a SQL function into a
  // definition only where that is called plainly.
  std::vector<std::string> possible_functions;
  // With their names and expressions only. A user with grants on some columns finds no others in system.columns.
  std::vector<ColumnInfo> columns;
  bool columns_read_tables = false;     // As an ALIAS with dictGet() does.
  bool reads_default_database = false;  // That of whoever reads it, as merge('^a') does.
  bool has_totals = false;
  bool has_scalar_subquery = false;
  bool is_plain_select = false;  // A view that only selects bare columns, or `*`, from one table.

  bool reads_tables() const { return !tables.empty() || !patterns.empty(); }
};

// `database` is that of the object, or empty for a SQL function.
Definition read_definition(const std::string& sql, const std::string& database, const std::string& name);

struct TableInfo {
  TableName name;
  std::string engine;
  std::string engine_full;
  std::string sorting_key;
  std::string partition_key;
  std::string sampling_key;
  std::string comment;
  std::vector<ColumnInfo> columns;
  Definition definition;
};

// Sets `may_be_computed` of each column.
void mark_computed_columns(TableInfo& table);

using TableInfos = std::vector<std::shared_ptr<const TableInfo>>;
using Functions = std::map<std::string, Definition, std::less<>>;

// Nothing that it gives is filtered for the caller. Each call fails with the cause.
class Schema {
 public:
  virtual ~Schema() = default;

  // One entry for each name, which is null if there is no such table.
  virtual std::expected<TableInfos, std::string> tables(const std::vector<TableName>& names) = 0;
  // The tables of a database whose names match a regular expression, sorted. The empty one matches all, and
  // only its answer may be cached.
  virtual std::expected<std::vector<std::string>, std::string> names(const std::string& database,
                                                                     const std::string& pattern) = 0;
  // False if grants keep some of its tables from names(), and if the server cannot tell. An empty name means all
  // databases.
  virtual bool lists_every_table(const std::string& database) = 0;
  // Those made with CREATE FUNCTION.
  virtual std::expected<std::shared_ptr<const Functions>, std::string> functions() = 0;
  virtual bool uses_old_analyzer() = 0;
  // Whether the user's profile has `final = 1`.
  virtual bool reads_final() = 0;
};

}  // namespace chgate::policy::guards
