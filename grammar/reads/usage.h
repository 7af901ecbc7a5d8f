#pragma once

// How a statement uses the tables that it reads: what it takes to put a query in the place of one.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "grammar/reads/conditions.h"
#include "grammar/statement.h"

namespace chgate::grammar::reads {

// A name that may be a column of a source.
struct Mention {
  std::vector<std::string> parts;  // Without the source's alias or name in front.
  Span span;
  bool is_whole_item = false;  // Of the select list, GROUP BY or ORDER BY, and without an alias.
  bool is_qualified = false;
  bool is_own = false;  // Qualified, or no subquery with sources of its own stands between.
};

// A `*` or COLUMNS() that takes in a source's columns.
struct Star {
  size_t end = 0;          // Where its first transformer goes.
  bool is_shared = false;  // It takes in those of other sources too.
  bool is_whole_item = false;
  bool is_pattern = false;  // COLUMNS('regexp'), or `* LIKE 'pattern'`.
};

struct Prewhere {
  Span clause;
  Span keyword;
  std::vector<Condition> conditions;
  std::optional<Span> where_keyword;
  size_t where_end = 0;
  bool equals_where = true;  // No join or ARRAY JOIN makes it mean something else than WHERE would.
};

// A table or table function in FROM or JOIN, and what its SELECT does with it.
struct Source {
  Span name;
  std::string alias;            // The written one, or else a name under which the SELECT can refer to it.
  bool has_alias = false;       // In the text.
  Span modifiers;               // FINAL and SAMPLE.
  bool is_alone = true;         // Nothing is joined to it.
  bool is_only_select = false;  // Its SELECT is the whole statement, and has no subquery.
  // The columns of ORDER BY, if its SELECT only filters, sorts by them and takes the first rows.
  std::vector<std::vector<std::string>> first_rows_by;
  bool uses_every_column = false;  // As NATURAL JOIN does.
  // Another source has a star, whose columns get a qualified name if this one has the same.
  bool is_beside_star = false;
  // Those of WHERE that may as well be applied to this source alone, with its columns' names unqualified. The others
  // are there without comparisons.
  std::vector<Condition> conditions;
  std::optional<Prewhere> prewhere;
  std::vector<Mention> mentions;
  std::vector<Star> stars;
  std::vector<Span> qualifiers;  // Such as `db.table` in `db.table.column`, which `alias` must replace.
};

class Usage {
 public:
  // `tree` is that of `statement.forward`. All three must outlive this.
  Usage(const syntax::Tree& tree, const Statement& statement, const Parameters& parameters);

  // It stops at this many different names, aliases and parameters of lambdas. Nothing else may then be asked of it.
  static constexpr size_t kMaxNames = 150'000;
  bool is_whole() const { return names_.size() + aliases_.size() + lambdas_.size() <= kMaxNames; }

  // The table or table function whose name starts at this offset.
  std::optional<Node> table_at(size_t offset) const;
  std::optional<Node> parent(Node node) const;
  // Nothing unless `table` stands in the FROM clause of a SELECT.
  std::optional<Source> source(Node table) const;

  // About how many steps it takes to ask for every source. It grows faster than the text, so callers must bound it.
  uint64_t work() const;

  // Every name in the statement, decoded, and the value of each parameter that stands for one.
  const std::set<std::string, std::less<>>& names() const { return names_; }
  // Those of them that can mean a function, unless they are given to a SQL function.
  const std::set<std::string, std::less<>>& called_names() const { return called_names_; }
  // The tables that WITH defines.
  const std::set<std::string, std::less<>>& common_tables() const { return common_tables_; }
  // What WITH defines, besides tables. The old analyzer copies these into every subquery.
  const std::set<std::string, std::less<>>& with_aliases() const { return with_aliases_; }
  bool has_lambda() const { return has_lambda_; }
  // Whether an alias may stand for a lambda, which can take the place of any function or operator.
  bool names_a_lambda() const { return names_a_lambda_; }
  // Whether a name means an alias or a lambda's parameter. Inside its own definition, an alias means the column.
  bool stands_for_expression(const Mention& mention) const;

 private:
  struct Member;
  class SourceReader;

  std::optional<Node> enclosing(Node node, Rule rule) const;
  bool may_be_function(Node name, const std::vector<Node>& argument_lists) const;
  bool may_have_alias(Node lambda) const;
  std::vector<std::string> path_of(Node node) const;
  const std::vector<Member>& members_of(Node select) const;
  void collect_members(Node node, std::vector<Member>& members) const;

  // One source of a SELECT.
  struct Member {
    Node expression;
    std::string alias;
    std::optional<Object> table;
  };

  const syntax::Tree& tree_;
  const Parameters& parameters_;
  std::vector<uint32_t> parents_;
  std::vector<uint32_t> selects_;  // Of each node, the nearest SELECT around it, or 0.
  std::map<size_t, Node> tables_;
  std::map<size_t, Object> objects_;
  std::set<std::string, std::less<>> names_;
  std::set<std::string, std::less<>> called_names_;
  std::set<std::string, std::less<>> common_tables_;
  std::set<std::string, std::less<>> with_aliases_;
  std::multimap<std::string, Node, std::less<>> aliases_;  // With the node that each is defined in.
  std::multimap<std::string, Span, std::less<>> lambdas_;  // By the names of their parameters.
  std::vector<Node> with_items_;
  bool has_lambda_ = false;
  bool names_a_lambda_ = false;
  mutable std::map<uint32_t, std::vector<Member>> members_;  // By SELECT.
};

}  // namespace chgate::grammar::reads
