#include "grammar/syntax/operands.h"

#include <algorithm>
#include <utility>

#include "grammar/facts/names.h"

namespace chgate::grammar::syntax {
namespace {

Link link_between(const Tree& tree, uint32_t begin, uint32_t end) {
  const auto has = [&](std::initializer_list<std::string_view> spellings) {
    for (uint32_t token = begin; token < end; ++token) {
      if (std::ranges::any_of(spellings, [&](std::string_view one) { return tree.is(token, one); })) return true;
    }
    return false;
  };
  if (has({"AND", "OR", "?", ":"})) return Link::Logic;
  if (has({"=", "==", "!=", "<>", "<=>", "LIKE", "ILIKE", "IN", "DISTINCT"})) return Link::Equality;
  return has({"<", ">", "<=", ">=", "REGEXP", "BETWEEN"}) ? Link::Order : Link::Arithmetic;
}

}  // namespace

std::generator<Operand> operands_of(Node expression) {
  Operand operand{Link::Logic, {}};
  for (const Node part : expression.children()) {
    const Link link = operand.parts.empty()
                          ? Link::Arithmetic
                          : link_between(expression.tree(), operand.parts.back().end_token(), part.first_token());
    if (link != Link::Arithmetic) co_yield std::exchange(operand, {link, {}});
    operand.parts.push_back(part);
  }
  if (!operand.parts.empty()) co_yield std::move(operand);
}

std::vector<Node> arguments_of(Node call) {
  std::vector<Node> arguments;
  for (const Node list : call.children(Rule::Arguments)) {
    for (const Node argument : list.children()) {
      if (argument.rule() != Rule::SettingsClause) arguments.push_back(argument);
    }
  }
  return arguments;
}

std::vector<Node> elements_of(Node expression) {
  const Node node = facts::unwrap(expression);
  return node.rule() == Rule::Parenthesized ? node.children(Rule::Aliased) : std::vector<Node>();
}

std::vector<Node> selected_columns(Node clause) {
  std::vector<Node> items = clause.children(Rule::Aliased);
  if (!clause.has("ON")) return items;
  const auto last = std::ranges::find_if(items, [](Node item) { return item.tree().is(item.end_token(), ")"); });
  return {std::next(last), items.end()};
}

}  // namespace chgate::grammar::syntax
