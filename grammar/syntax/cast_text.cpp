#include "grammar/syntax/cast_text.h"

#include <algorithm>

namespace chgate::grammar::syntax {

std::vector<bool> gaps_in_cast_text(const Tree& tree) {
  std::vector<bool> inside(tree.tokens.size());
  uint32_t marked = 0;
  for (const Tree::Entry& node : tree.nodes) {
    const bool bracketed = node.rule == Rule::Array || node.rule == Rule::Parenthesized;
    if (!bracketed && node.rule != Rule::Literal) continue;
    if (node.end_token <= marked || !tree.is(node.end_token, "::")) continue;
    // A literal counts with the gap after its sign.
    const std::string_view before = tree.text(node.first_token - 1);
    const bool after_sign = !bracketed && (before == "-" || before == "\u2212");
    std::fill(inside.begin() + node.first_token + (after_sign ? 0 : 1), inside.begin() + node.end_token, true);
    marked = node.end_token;
  }
  return inside;
}

std::optional<std::string_view> plain_gap(const Tree& tree, size_t token) {
  const size_t begin = tree.tokens[token - 1].end;
  const std::string_view gap = tree.sql.substr(begin, tree.tokens[token].begin - begin);
  if (gap.find_first_not_of(" \t\n\v\f\r") != std::string_view::npos) return std::nullopt;
  return gap;
}

}  // namespace chgate::grammar::syntax
