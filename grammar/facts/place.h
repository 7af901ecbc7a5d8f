#pragma once

// What a node's surroundings mean for the names in it. A handler changes a copy and passes that down, so nothing that a
// nested query or statement sets can outlive it.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "grammar/facts/names.h"
#include "grammar/statement.h"

namespace chgate::grammar::facts {

// The innermost statement. EXPLAIN puts one statement inside another.
struct StatementScope {
  Node node;      // Such as a Query or an AlterTable.
  Object target;  // What it creates or alters.

  Rule rule() const { return node.rule(); }
};

// The CTEs of one WITH clause.
struct CteScope {
  const CteScope* outer = nullptr;
  Node owner;  // The SELECT or INSERT that has the clause.
  std::map<std::string, Node, std::less<>> tables;
  bool recursive = false;
  std::optional<Node> defining;  // The CTE whose body is being walked.
};

// A link in a chain of enclosing nodes, from the inside out.
struct Enclosing {
  Node node;
  const Enclosing* outer = nullptr;
};

// Whether ClickHouse keeps a piece of SQL to run it later, maybe with another default database and other settings.
enum class Storage {
  None,
  Copy,        // The query of CREATE TABLE ... AS SELECT. It runs once, though maybe on each server of a cluster.
  View,        // The query of a view.
  Expression,  // A column's expression, a mutation, a row policy, a SQL function or a dictionary's source.
};

struct Place {
  const StatementScope* statement = nullptr;
  const Parameters* parameters = nullptr;
  std::string_view database;  // Of bare names. Empty if only the server knows it.
  Storage storage = Storage::None;

  const CteScope* ctes = nullptr;
  const Enclosing* sources = nullptr;  // The FROM clauses whose columns are in sight.
  const Enclosing* withs = nullptr;    // The SELECTs whose WITH aliases are in sight.
  const Enclosing* calls = nullptr;    // The calls in whose arguments it stands.
  // The innermost SELECT. Unset in the parts of it that ClickHouse can read apart from the rest, such as a JOIN's ON.
  std::optional<Node> select;

  // False outside any query that is run or stored as a whole, as in a subquery in a row of VALUES or in a PARTITION.
  bool in_whole_query = false;

  // The first tokens of the innermost expression with an alias, and of the innermost and the outermost CTE. Or 0.
  uint32_t aliased_from = 0;
  uint32_t cte_from = 0;
  uint32_t outermost_cte_from = 0;

  // In a lambda, or in text that ClickHouse pastes into a query. Whoever uses it can bind any name, a function's too.
  bool rebindable = false;
  bool in_sql_function = false;
  bool in_modify_query = false;
  bool in_expanding_explain = false;  // There ClickHouse pastes the query of a parameterized view into the statement.
  bool in_table_arguments = false;    // Of a table function, or in a VALUES table, which becomes one.
  // At any depth in those arguments. Beside a Distributed table, ClickHouse sends this text to the shards as it is, and
  // there a bare name is in another database.
  bool is_sent_as_written = false;
  // In APPLY or REPLACE, where ClickHouse puts another expression in place of a name.
  bool in_transformer = false;
  // Set in the part of a materialized view's query whose table triggers the view. In a CTE it holds the CTE's name.
  std::optional<std::string_view> trigger_of;

  // Whether the node may stand in an expression of a table, in which RENAME COLUMN replaces any name that is spelt so.
  bool is_reached_by_renames(Node node) const {
    if (storage != Storage::Expression || in_modify_query) return false;
    const std::optional<Node> source = statement->node.child(Rule::TableSource);
    return !source || node.first_token() < source->first_token() || node.first_token() >= source->end_token();
  }
  bool is_stored() const { return storage != Storage::None; }
  bool is_kept() const { return storage == Storage::View || storage == Storage::Expression; }
};

}  // namespace chgate::grammar::facts
