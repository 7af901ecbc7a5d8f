#pragma once

// Small ways to find things in a parse tree.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "grammar/syntax/tree.h"

namespace chgate::grammar {

// At any depth, in the order of the text.
inline std::vector<syntax::Node> all_of(const syntax::Tree& tree, syntax::Rule rule) {
  std::vector<syntax::Node> nodes;
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    if (tree.nodes[index].rule == rule) nodes.emplace_back(tree, index);
  }
  return nodes;
}

// The outermost subqueries that give one value.
inline std::vector<syntax::Node> scalar_subqueries(syntax::Node root) {
  using syntax::Rule;
  constexpr std::array kTakeRows{Rule::TableExpression, Rule::CommonTable, Rule::Query, Rule::InOperand};
  std::vector<syntax::Node> found;
  for (std::vector pending{root}; !pending.empty();) {
    const syntax::Node node = pending.back();
    pending.pop_back();
    for (const syntax::Node child : node.children()) {
      const bool is_scalar = child.rule() == Rule::Subquery && !std::ranges::contains(kTakeRows, node.rule());
      (is_scalar ? found : pending).push_back(child);
    }
  }
  return found;
}

// The node whose rule tells the kind of statement.
inline syntax::Node first_statement(const syntax::Tree& tree) {
  return *syntax::Node(tree).first_child()->first_child();
}

// The node's text from one of its tokens to its end.
inline std::string source_from(syntax::Node node, size_t token) {
  const syntax::Tree& tree = node.tree();
  const size_t begin = tree.tokens[token].begin;
  return std::string(tree.sql.substr(begin, tree.tokens[node.end_token() - 1].end - begin));
}

}  // namespace chgate::grammar
