#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/edit.h"
#include "grammar/statement_kind.h"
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

// What a statement means depends on these besides its text.
struct Context {
  std::string default_database = "default";
  Parameters parameters;
  Budget budget;
  Safeguards safeguards;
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
    RenameColumn,  // `column` is the old name.
    Deduplicate,
    Other,
  };
  Kind kind = Kind::Other;
  Object target;
  std::optional<Object> other;
  std::string column;     // Decoded.
  std::string type;       // A column's new type.
  std::string predicate;  // After WHERE.
  // From its first keyword: "PARTITION 202401", "PARTITION ID 'a'", "PARTITION ALL", "PART 'p'".
  std::string partition;
  std::string query;       // The SELECT of an INSERT or of a CREATE that fills its table.
  std::string expression;  // The list after DEDUPLICATE BY.
  struct Ttl {
    std::string expression;
    std::string predicate;
    bool deletes = true;  // False for TO DISK, TO VOLUME, RECOMPRESS and GROUP BY.
  };
  std::vector<Ttl> ttls;  // Of the table, or of `column`.
};

// One place where a statement names a table, view or dictionary. A name that means a CTE is none.
struct TableReference {
  enum class Position {
    From,      // In FROM or JOIN, or after DESCRIBE.
    In,        // On the right of IN, directly or through an alias.
    Argument,  // Of a function, table function or engine. Also a parameterized view that is called.
    Target,    // Named by the statement itself, as in INSERT INTO t, SHOW CREATE t or CREATE TABLE ... AS t.
  };
  Object table;
  Position position = Position::From;
  // In a view, function, dictionary, column expression or mutation, which ClickHouse keeps and runs later.
  bool stored = false;
  // In a string or in inline data, where nothing can be edited. Its spans are then empty.
  bool embedded = false;
  Span name;
  Span whole;         // The name with its alias, column names, FINAL and SAMPLE.
  std::string alias;  // Decoded. Empty if it has none.
  bool is_final = false;
  Span sample;                       // The whole SAMPLE clause.
  bool has_other_modifiers = false;  // UUID, STREAM or a list of column names.
  uint32_t node = 0;                 // The name's index in the parse tree, unless `embedded`.
};

// A name that looks like a column, an alias or a CTE, but that ClickHouse might take for a table. Edits of the purpose
// RuleOutTable settle it.
struct AmbiguousName {
  Object table;            // With an empty database if it could be any table.
  bool by_schema = false;  // The statement does not define the name: it is a column or the table.
};

// The tables of a database whose names match a regular expression. The empty one matches all.
struct TablePattern {
  std::string database;
  std::string pattern;
};

// A part of the language that can reach outside the server.
enum class Construct {
  Function,
  RemoteFunction,  // A function in the form that takes a host.
  TableFunction,
  TableEngine,
  DatabaseEngine,
  KeeperPath,
  DictionarySource,
  RemoteDictionarySource,
  DictionaryLayout,
  SettingValue,
  Clause,
  Command,
  NamedCollection,
};
std::string_view to_string(Construct construct);  // For messages: "function", "table function", ...

// A function, engine or clause that is not known to stay inside the server's own tables.
struct ExternalAccess {
  enum class Kind {
    File,
    Url,
    Outside,    // Other servers, programs, the server's configuration. The operator can open these by name.
    Forbidden,  // Clauses that nothing opens.
    Unknown,
  };
  Kind kind = Kind::Unknown;
  Construct construct = Construct::Function;
  std::string name;
  std::optional<std::string> location;  // The path or URL, if the text fixes it.
  std::optional<Span> location_span;    // Where that stands, if it can be replaced.
};

// A {name:Type} parameter.
struct Placeholder {
  std::string name;
  std::string type;  // As written, such as "Array(UInt8)" or "Identifier".
};

struct Setting {
  enum class Scope {
    Query,
    Table,    // Of a table, column or view. ClickHouse takes query settings there too.
    Account,  // Stored with a user, role or profile.
  };
  std::string name;
  std::optional<std::string> value;  // Unset for DEFAULT, and for a parameter without a value.
  Scope scope = Scope::Query;
  bool is_kept = false;         // In the query of a view.
  std::optional<Span> removal;  // What to delete to take it out of its SETTINGS clause, if that can be edited.
};

// SHOW DATABASES, TABLES, DICTIONARIES or FUNCTIONS.
struct Listing {
  enum class Kind { Databases, Tables, Dictionaries, Functions };
  Kind kind = Kind::Tables;
  std::string database;  // Of tables and dictionaries.
  bool with_engine = false;
  bool has_like = false;
  bool has_expressions = false;  // In WHERE or LIMIT.
  Span filter;                   // Its LIKE or WHERE, or the place where that would stand.
};

// Plain facts about one statement. Names are decoded and resolved as ClickHouse would.
struct Statement {
  StatementClass statement_class = StatementClass::Invalid;
  StatementKind kind;
  std::string keyword;  // The first word, in upper case.
  std::vector<Object> objects;
  std::vector<Change> changes;
  std::vector<Placeholder> placeholders;  // A name that is used with several types stands once for each.
  std::optional<std::string> cluster;     // ON CLUSTER.
  std::string data_format;                // Of an INSERT's inline data: "Values", "CSV", ...
  size_t data_bytes = 0;                  // The inline data is the last bytes of `forward`.
  // The judged tokens, without comments and a top-level FORMAT; inline data byte for byte.
  std::string forward;

  std::vector<TableReference> references;
  std::vector<TablePattern> table_patterns;
  std::vector<Object> triggers;          // Tables whose inserts would run a materialized view's query.
  std::vector<Object> possible_columns;  // Those of `objects` that stand after IN, and could be meant as `a.b`.
  std::vector<ExternalAccess> external_accesses;
  std::vector<Setting> settings;
  std::set<std::string> names_in_strings;  // In the SQL that its strings hold. Any of them can be a SQL function.
  std::optional<Listing> listing;
  std::vector<AmbiguousName> ambiguous_names;
  // Every edit of `forward` that the text itself can call for. The policy picks among them by their purpose.
  std::vector<Edit> edits;
  // Each of these three is empty, or says what is so and what to write instead.
  std::string unfixed;      // The text and its parameters do not fix what it names.
  std::string unscoped;     // It can see objects that it does not name.
  std::string server_wide;  // It can change objects that it does not name.
  bool needs_readonly_2 = false;
  // ClickHouse may take a keyword for a name or the reverse, in it or in a printing of it. Only its own parser can
  // tell.
  bool reading_may_differ = false;
  bool has_totals = false;  // Some SELECT has WITH TOTALS.

  bool has_values() const;  // Whether its data is in the Values format, which can hold SQL.
};

// Safe from any thread.
std::expected<Statement, SyntaxError> parse(std::string_view sql, const Context& context);

}  // namespace chgate::grammar
