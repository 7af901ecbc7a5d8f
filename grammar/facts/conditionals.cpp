#include "grammar/facts/conditionals.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/text.h"

namespace chgate::grammar::facts {
namespace {

bool is_never_a_literal(Node condition) {
  constexpr std::array kOperators{"=", "==", "!=", "<>", "<", "<=", ">", ">=", "NOT", "AND", "OR", "IS", "IN", "LIKE"};
  const Node node = unwrap(condition);
  return node.rule() == Rule::Expression && !node.has("?") &&
         std::ranges::any_of(kOperators, [node](const char* symbol) { return node.has(symbol); });
}

std::optional<Node> first_condition(Node node, const Parameters& parameters) {
  if (node.rule() == Rule::CaseExpression && node.tree().is(node.first_token() + 1, "WHEN")) return node.first_child();
  const std::optional<Path> name =
      node.rule() == Rule::FunctionCall ? read_path(*node.first_child(), parameters) : std::nullopt;
  if (!name || (!equals_ignoring_case(name->front(), "if") && name->front() != "multiIf")) return std::nullopt;
  // To ClickHouse f()(a) is f(a).
  const std::vector<Node> lists = node.children(Rule::Arguments);
  const std::optional<Node> first = lists.empty() ? std::nullopt : lists.front().first_child();
  return first || lists.empty() ? first : lists.back().first_child();
}

}  // namespace

std::optional<Condition> foldable_condition(Node expression, const Parameters& parameters) {
  const Node node = unwrap(expression);
  if (node.rule() == Rule::Expression) {
    for (const Node child : node.children()) {
      const uint32_t before = child.first_token() - 1;
      if (child.first_token() > node.first_token() && node.tree().is(before, "?")) {
        return Condition{node, node.first_token(), before};
      }
    }
  }
  const std::optional<Node> condition = first_condition(node, parameters);
  if (!condition || is_never_a_literal(*condition)) return std::nullopt;
  return Condition{node, condition->first_token(), condition->end_token()};
}

}  // namespace chgate::grammar::facts
