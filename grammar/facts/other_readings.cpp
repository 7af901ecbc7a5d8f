#include "grammar/facts/other_readings.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/text.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

template <size_t Size>
bool is_one_of(Node name, const std::array<std::string_view, Size>& words) {
  const std::string value = name.value();
  return std::ranges::any_of(words, [&](std::string_view word) { return equals_ignoring_case(value, word); });
}

// ClickHouse takes a query without brackets, or SETTINGS, as an argument in few calls. In the others it tries another
// reading: in(SELECT - 1, t) reads the table t, and `USING a, f(view(SELECT 1))` joins the table function f.
void check_arguments(Walker& walker, Node call, bool in_table_function) {
  constexpr auto kAnywhere = std::to_array<std::string_view>({"exists", "any", "all", "some"});
  constexpr auto kInTableFunctions = std::to_array<std::string_view>({"view", "viewIfPermitted", "eval"});
  for (const Node list : call.children()) {
    if (list.rule() != Rule::Arguments) continue;
    if (!in_table_function && call.rule() == Rule::FunctionCall && list.child(Rule::SettingsClause))
      walker.findings().unfixed("only a table function takes SETTINGS among its arguments");
    if (!list.child(Rule::Query)) continue;
    const Node name = *call.first_child();
    if (name.token_count() == 1 &&
        (is_one_of(name, kAnywhere) || (in_table_function && is_one_of(name, kInTableFunctions))))
      continue;
    walker.findings().unfixed("a query as an argument needs brackets of its own, as in f((SELECT 1))");
  }
}

// After a dot only COLUMNS in capitals is a matcher. Any other spelling calls the function `t.columns`.
void check_qualified_matcher(Walker& walker, Node matcher) {
  const syntax::Tree& tree = matcher.tree();
  uint32_t token = matcher.first_token() + 1;
  while (token < matcher.end_token() && !tree.is(token, "(") && !tree.is(token, "*")) ++token;
  if (token < matcher.first_token() + 3 || !tree.is(token - 2, ".") || !tree.is(token - 1, "COLUMNS")) return;
  if (tree.text(token - 1) != "COLUMNS")
    walker.findings().unfixed("after a table's name, columns(...) calls a function. Write COLUMNS in capitals");
}

// ClickHouse can take the first of these for a column or a function, and the others for an alias.
bool gives_a_keyword_meaning(Node node) {
  constexpr auto kUsed = std::to_array<std::string_view>(
      {"ALL", "CASE", "COLUMNS", "DISTINCT", "EXPLAIN", "FROM", "INTERVAL", "NOT", "SELECT", "WITH"});
  constexpr auto kDefined = std::to_array<std::string_view>({"FOR", "FROM", "PLACING", "SIGNED", "UNSIGNED"});
  switch (node.rule()) {
    case Rule::Alias:
    case Rule::ColumnName:
    case Rule::LambdaParameters:
      return std::ranges::any_of(node.children(), [&](Node name) { return is_one_of(name, kUsed); });
    case Rule::ColumnReference:
      return is_one_of(node, kDefined);
    default:
      return false;
  }
}

}  // namespace

void OtherReadings::check(Node node) {
  const syntax::Tree& tree = node.tree();
  while (!enclosing_.empty() && tree.nodes[enclosing_.back().index()].end_node <= node.index()) enclosing_.pop_back();
  if (node.rule() == Rule::TableFunction || node.rule() == Rule::Select) enclosing_.push_back(node);
  constexpr std::array kCalls{Rule::FunctionCall, Rule::TableFunction, Rule::Engine, Rule::Method};
  if (std::ranges::contains(kCalls, node.rule()))
    check_arguments(walker_, node, !enclosing_.empty() && enclosing_.back().rule() == Rule::TableFunction);
  if (node.rule() == Rule::Asterisk && !node.starts_with("*")) check_qualified_matcher(walker_, node);
  if (node.rule() == Rule::Member && tree.is(node.end_token() - 1, "*"))
    walker_.findings().unfixed(
        "ClickHouse reads .* after an expression as a plain *. Use untuple(), or give it an alias");
  if (gives_a_keyword_meaning(node)) walker_.findings().statement().reading_may_differ = true;
}

}  // namespace chgate::grammar::facts
