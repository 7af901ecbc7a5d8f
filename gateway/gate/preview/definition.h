#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gateway/gate/preview/reader.h"
#include "gateway/gate/preview/report.h"
#include "grammar/mentions.h"
#include "grammar/outline.h"

namespace chgate::preview {

// The other objects that a definition names.
struct Uses {
  std::vector<Name> objects;
  std::vector<grammar::TablePattern> patterns;
  bool is_known = false;  // False if the definition does not parse.
};

// An object as a catalogue describes it.
struct Definition {
  Name name;
  std::string uuid;  // In a database without UUIDs, when it was last defined.
  std::string engine;
  std::string create;    // On one line.
  std::string laid_out;  // As SHOW CREATE has it. Empty if that has not been read.
  std::string partition_key;
  std::vector<Name> loading_dependents;  // What ClickHouse will not let it be dropped for.
  mutable std::optional<Uses> parsed_uses;
  mutable std::optional<grammar::Outline> parsed_outline;
  mutable std::optional<grammar::Mentions> parsed_mentions;

  const Uses& uses() const;
  const grammar::Outline& outline() const;
  bool mentions(std::string_view other_name) const;
  std::optional<grammar::Outline::Column> column(const std::string& column_name) const;
  // The table or tables where rows end up that are inserted into it, if it stores none itself.
  std::vector<Name> destinations() const;

  bool has_parts() const { return engine.ends_with("MergeTree"); }
  bool is_inner_table() const { return name.table.starts_with(".inner") || name.table.starts_with(".tmp.inner"); }
  // For a database: its tables are ClickHouse's own, so listing them contacts no other server.
  bool is_local_database() const;
};

using Definitions = std::expected<std::vector<Definition>, clickhouse::Error>;
using RunSql = std::function<Answer(std::string sql)>;

// The tables for which `condition` holds in system.tables.
Definitions read_tables(const RunSql& run, const std::string& condition);
// The same with `laid_out`, which only recent releases can give.
Definitions read_tables_laid_out(const RunSql& run, const std::string& condition);
Definitions read_databases(const RunSql& run, const std::string& condition);
// None if it does not exist.
Definitions read_object(const RunSql& run, const Name& name);

std::string show_create(const Name& name);

// Holds for `name` in a system table with the columns `database` and `table_column`.
std::string condition_for(const Name& name, std::string_view table_column);
// Holds in system.tables for each of these tables, and can hold for others of their databases.
std::string condition_for_any(const std::vector<Name>& tables);

}  // namespace chgate::preview
