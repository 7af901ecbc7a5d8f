#pragma once

// What ClickHouse's functions, engines and dictionary sources can reach, and where their arguments say so.

#include <optional>
#include <string_view>

#include "grammar/statement.h"

namespace chgate::grammar::facts {

enum class Shape {
  Local,          // Its arguments name nothing.
  Sample,         // (text | named collection, ...)
  Structure,      // (['a UInt8, b String'], ...): columns, whose defaults are expressions.
  Aggregate,      // ('quantile(0.5)', ...): a function, whose parameters are expressions.
  Format,         // ([format, [structure,]] data)
  Query,          // (SELECT ...), out of the reach of CTEs.
  Merge,          // ([database,] pattern)
  Qualified,      // ('database.name', ...)
  Table,          // (database.table | database, table), then `trailing` more. loop() also takes a table function.
  DatabaseTable,  // (database, table, ...)
  Database,       // (database)
  ColumnLookup,   // ([host, ...,] database, table, column)
  In,             // (value, table)
  HigherOrder,    // ([function,] `trailing` more, array, ...)
  Keeper,         // ([path, replica,] ...): tables with one path share their rows.
  Remote,         // (server, database.table | database, table | table function, ...)
  Cluster,        // The same, with a cluster of the server's configuration.
  Macro,          // (name) of a row of system.macros.
  File,           // (path, ...)
  Url,            // (url, ...)
  Outside,
  Opaque,    // Picks its table in a way that the text does not show.
  Internal,  // Such as __getScalar(), which gives the result of any scalar subquery of the query by its hash.
};

struct Callee {
  Shape shape = Shape::Local;
  Access access = Access::Read;  // Write if a table made with it passes writes on.
  size_t trailing = 0;
};

// Nothing for an ordinary function.
std::optional<Callee> find_function(std::string_view name);

// Nothing for an unknown name.
std::optional<Callee> find_table_function(std::string_view name);
std::optional<Callee> find_table_engine(std::string_view name);
std::optional<Callee> find_database_engine(std::string_view name);
std::optional<Callee> find_dictionary_source(std::string_view name);

bool is_codec(std::string_view name);  // One that ClickHouse is known to have, other than the lossy SZ3.
bool is_index_type(std::string_view name);

// Whether this built-in function never gives a string, and so never a structure.
bool gives_no_string(std::string_view function);

// Whether the trail can mask a bare word among its arguments. A caller's function of that name could hide a column.
bool takes_secret_words(std::string_view function);

// Whether the gateway relies on what a call, or an operator, of this name gives.
bool is_relied_on(std::string_view function);

bool works_under_readonly_1(std::string_view table_function);

// Whether changing this setting of a table can remove rows.
bool setting_removes_rows(std::string_view name);

}  // namespace chgate::grammar::facts
