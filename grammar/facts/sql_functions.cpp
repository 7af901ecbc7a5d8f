// CREATE FUNCTION. In a view or table, ClickHouse pastes the body in place of each call, and the call's arguments in
// place of the parameters, after the policy has seen that call. So a function must be a plain lambda that computes a
// value, under a name that means nothing else.

#include <algorithm>

#include "common/text.h"
#include "grammar/facts/builtin_names.h"
#include "grammar/facts/catalog.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

using NameSet = std::set<std::string>;

bool mentions(Node node, const NameSet& names) {
  if (node.rule() == Rule::ColumnReference) return names.contains(node.value());
  return std::ranges::any_of(node.children(), [&](Node child) { return mentions(child, names); });
}

// Whether it has an alias that the caller's text can see: one outside queries, or in a query that takes an argument.
bool shows_an_alias(Node node, const NameSet& parameters, bool takes_argument = false) {
  if (node.rule() == Rule::Select && !takes_argument) {
    return mentions(node, parameters) && shows_an_alias(node, parameters, true);
  }
  if (node.rule() == Rule::ColumnTransformer && node.starts_with("REPLACE")) return true;
  return std::ranges::any_of(node.children(), [&](Node child) {
    return child.rule() == Rule::Alias ? node.rule() != Rule::TableExpression
                                       : shows_an_alias(child, parameters, takes_argument);
  });
}

// A SQL function comes before whatever else has its name, for every user of the server.
void check_function_name(const std::string& name, Findings& findings) {
  if (name.contains('.') || takes_secret_words(name) || find_table_function(name) || find_table_engine(name) ||
      find_database_engine(name)) {
    findings.unfixed("a function of this name could stand in for a table function or an engine. Choose another");
  } else if (is_builtin_spelling(name) || is_codec(name) || is_index_type(name)) {
    findings.unfixed("a function named " + abbreviate(name, 100) +
                     " would replace a built-in one for the whole server. Choose another name");
  }
}

// The body, if the definition is a lambda of a plain form.
std::optional<Node> plain_body(Walker& walker, Node definition) {
  Findings& findings = walker.findings();
  const Node lambda = unwrap(definition);
  const std::optional<Node> body = lambda.rule() == Rule::Lambda ? lambda.child(Rule::Expression) : std::nullopt;
  NameSet parameters;
  for (const Node parameter : body ? lambda.first_child()->children() : Node::Children{}) {
    parameters.insert(parameter.value());
  }
  if (!body || bare_name(*body) || is_lambda(unwrap(*body)) || shows_an_alias(*body, parameters)) {
    findings.unfixed(
        "a function must compute a value and define no alias, or it could turn a column's name into a table's. "
        "Write x -> x + 0 for x -> x, and leave out AS");
    return std::nullopt;
  }
  if (walker.aliases().hide_a_list()) {
    findings.unfixed("a function that gives a matcher or untuple() moves the arguments beside it. Give a tuple");
  }
  // It would be pasted over a qualified table, or over a renamed CTE.
  if (std::ranges::any_of(parameters, [](const std::string& one) { return one.contains('.') || one.contains(':'); })) {
    findings.unfixed("a parameter with a dot or a colon in its name can stand for a table. Rename it");
  }
  return body;
}

}  // namespace

void walk_sql_function(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  check_function_name(node.child(Rule::Name)->value(), walker.findings());
  Place inner = place;
  inner.in_sql_function = true;
  const std::optional<Node> definition = node.child(Rule::Expression);
  // A call of the function can stand after IN.
  if (const std::optional<Node> body = definition ? plain_body(walker, *definition) : std::nullopt) {
    walker.in_operands().read(*body, false, inner);
  }
  walker.visit_children(node, inner);
}

}  // namespace chgate::grammar::facts
