#include "grammar/reads/expression.h"

#include <algorithm>
#include <set>

#include "grammar/facts/names.h"
#include "grammar/reads/nodes.h"
#include "grammar/statement.h"
#include "grammar/tree_search.h"

namespace chgate::grammar::reads {
namespace {

constexpr std::string_view kSelect = "SELECT ";

Span inside_expression(Node node) {
  const Span span = span_of(node);
  return {span.begin - kSelect.size(), span.end - kSelect.size()};
}

void collect_names(Node node, bool is_column, std::set<std::string> bound, Expression& out) {
  if (node.rule() == Rule::ColumnReference) {
    if (std::optional<facts::Path> parts = facts::read_path(node, {}); parts && !node.child(Rule::Parameter)) {
      const bool is_bound = bound.contains(parts->front());
      out.names.push_back({std::move(*parts), inside_expression(node), is_column && !is_bound});
    }
    return;
  }
  if (const std::optional<Node> parameters = node.child(Rule::LambdaParameters)) {
    for (const Node name : parameters->children()) bound.insert(name.value());
  }
  const bool may_be_table = node.rule() == Rule::InOperand && facts::bare_name(node);
  is_column = is_column && node.rule() != Rule::Select && !may_be_table;
  for (const Node child : node.children()) collect_names(child, is_column, bound, out);
}

bool has_window(Node node) {
  return node.rule() == Rule::OverClause ||
         (node.rule() != Rule::Select && std::ranges::any_of(node.children(), has_window));
}

}  // namespace

std::expected<Expression, std::string> parse_expression(std::string_view sql) {
  // No real database has this name, so only a bare table can end up in it.
  const std::string no_database(1, '\0');
  const auto statement = parse(std::string(kSelect) + std::string(sql), {.default_database = no_database});
  if (!statement) return std::unexpected(statement.error().message);
  const auto tree = syntax::parse_tree(statement->forward);
  if (!tree) return std::unexpected(tree.error().message);

  const Node root(*tree);
  const std::optional<Node> item = descendants(root, Rule::SelectClause).front().first_child();
  if (!item || item->first_token() != 1 || span_of(*item).end != statement->forward.size() ||
      item->child(Rule::Alias) || facts::expands(*item)) {
    return std::unexpected("it has an alias, a list or a further clause");
  }
  Expression expression{.text = statement->forward.substr(kSelect.size())};
  collect_names(*item, true, {}, expression);
  for (const Node parameter : descendants(root, Rule::Parameter)) {
    const Node name = *parameter.first_child();
    expression.placeholders.push_back({name.value(), std::string(parameter.child(Rule::DataType)->source()),
                                       inside_expression(name), inside_expression(parameter)});
  }
  for (const Node name : descendants(root, Rule::FunctionName)) expression.functions.push_back(name.value());
  for (const Node alias : descendants(root, Rule::Alias)) {
    expression.aliases.append_range(facts::read_path(alias, {}).value_or(facts::Path()));
  }
  expression.has_query =
      facts::contains(*item, Rule::Select) ||
      std::ranges::contains(statement->references, TableReference::Position::In, &TableReference::position);
  expression.has_scalar_subquery = !scalar_subqueries(*item).empty();
  expression.has_window = has_window(*item);
  expression.has_bare_table = std::ranges::contains(statement->objects, no_database, &Object::database);
  return expression;
}

}  // namespace chgate::grammar::reads
