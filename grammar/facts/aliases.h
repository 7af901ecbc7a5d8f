#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/facts/conditionals.h"
#include "grammar/facts/findings.h"
#include "grammar/facts/names.h"

namespace chgate::grammar::facts {

// Every alias and lambda parameter of a statement, whatever its scope. ClickHouse's scopes differ between releases and
// analyzers, so a name counts as an alias wherever any definition of it exists.
class Aliases {
 public:
  // `WITH expression AS name`
  struct WithItem {
    Node with;
    uint32_t end_token;
  };
  // What all the definitions of one name have in them.
  struct Definitions {
    std::vector<Node> names;            // What it stands for, where that is a bare name.
    std::vector<Condition> conditions;  // Of the definitions that are conditionals.
    size_t count = 0;
    std::optional<WithItem> with_item;  // The last such definition.
    bool lambda = false;                // Some definition is a lambda.
    bool matcher = false;               // Some definition is `*` or COLUMNS(...).
    // Some definition is REPLACE (expression AS name). ClickHouse copies that expression, unresolved, over the name in
    // WHERE and ORDER BY, whatever else the name means there.
    bool by_replace = false;
  };

  Aliases(const syntax::Tree& tree, const Parameters& parameters, Findings& findings);
  const Definitions* find(std::string_view name) const;

  bool empty() const { return definitions_.empty(); }
  // Whether a table or a subquery in some FROM goes by this name.
  bool names_a_source(std::string_view name) const { return sources_.contains(name); }
  // Whether some alias or lambda expands into several arguments.
  bool hide_a_list() const { return hide_a_list_; }

 private:
  void add_children(Node parent, const Parameters& parameters, Findings& findings);
  void add_view_columns(Node view, const Parameters& parameters, Findings& findings);
  void define(const std::string& alias, Node value, const Parameters& parameters, Findings& findings);
  void check_lambda_names(Findings& findings) const;

  std::map<std::string, Definitions, std::less<>> definitions_;
  std::multimap<std::string, std::string> aliases_by_name_;  // `a AS b` is (a, b).
  std::set<std::string, std::less<>> sources_;
  bool hide_a_list_ = false;
};

}  // namespace chgate::grammar::facts
