#include "grammar/facts/aliases.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/text.h"
#include "grammar/facts/catalog.h"
#include "grammar/reads/nodes.h"

namespace chgate::grammar::facts {
namespace {

bool gives_a_list(Node lambda_part) {
  return lambda_part.rule() == Rule::Arguments ? std::ranges::any_of(lambda_part.children(), expands)
                                               : expands(lambda_part);
}

}  // namespace

Aliases::Aliases(const syntax::Tree& tree, const Parameters& parameters, Findings& findings) {
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) add_children(Node(tree, index), parameters, findings);
  check_lambda_names(findings);
}

void Aliases::add_children(Node parent, const Parameters& parameters, Findings& findings) {
  if (parent.rule() == Rule::TableExpression) {
    for (const Node part : parent.children()) {
      if (part.rule() != Rule::Table && part.rule() != Rule::Alias) continue;
      findings.charge(sizeof(Definitions));
      sources_.insert(part.tree().value(part.end_token() - 1));
    }
    return;
  }
  if (parent.rule() == Rule::CreateView) add_view_columns(parent, parameters, findings);
  const bool in_lambda = is_lambda(parent);
  Node previous = parent;
  for (const Node node : parent.children()) {
    if (parent.rule() == Rule::LambdaParameters) {
      findings.charge(sizeof(Definitions));
      ++definitions_[node.value()].count;
    }
    const std::optional<Path> alias = node.rule() == Rule::Alias ? read_path(node, parameters) : std::nullopt;
    if (alias) define(alias->front(), previous, parameters, findings);
    if (node.rule() == Rule::Name && parent.rule() == Rule::ColumnTransformer && parent.starts_with("REPLACE")) {
      define(node.value(), previous, parameters, findings);
      definitions_[node.value()].by_replace = true;
    }
    if (parent.rule() == Rule::WithClause && node.rule() == Rule::Aliased) {
      const auto name = node.child(Rule::Alias).and_then([&](Node given) { return read_path(given, parameters); });
      if (name) definitions_[name->front()].with_item = {parent, node.end_token()};
    }
    hide_a_list_ = hide_a_list_ || (in_lambda && gives_a_list(node));
    previous = node;
  }
}

// ClickHouse stores `CREATE VIEW v (a) AS SELECT 1` as `SELECT 1 AS a`. With types, the list names no aliases.
void Aliases::add_view_columns(Node view, const Parameters& parameters, Findings& findings) {
  const std::optional<Node> list =
      view.child(Rule::ColumnNames).or_else([&] { return view.child(Rule::TableElements); });
  if (!list || contains(*list, Rule::DataType)) return;
  const std::vector<Node> names = reads::descendants(*list, Rule::ColumnName);
  for (const Node clause : reads::descendants(view, Rule::SelectClause)) {
    // The items of DISTINCT ON come first.
    for (const auto& [name, item] :
         std::views::zip(std::views::reverse(names), std::views::reverse(clause.children(Rule::Aliased))))
      define(join(read_path(name, parameters).value_or(Path{}), "."), *item.first_child(), parameters, findings);
  }
}

void Aliases::define(const std::string& alias, Node value, const Parameters& parameters, Findings& findings) {
  findings.charge(sizeof(Definitions) + alias.size());
  Definitions& definitions = definitions_[alias];
  value = unwrap(value);
  if (const std::optional<Node> name = bare_name(value)) {
    definitions.names.push_back(*name);
    aliases_by_name_.emplace(join(read_path(*name, parameters).value_or(Path{}), "."), alias);
  }
  if (const auto condition = foldable_condition(value, parameters)) definitions.conditions.push_back(*condition);
  ++definitions.count;
  definitions.lambda = definitions.lambda || is_lambda(value);
  definitions.matcher = definitions.matcher || value.rule() == Rule::Asterisk;
  hide_a_list_ = hide_a_list_ || expands(value);
}

// A named lambda comes before the built-in function of that name, also when it is named through other aliases.
void Aliases::check_lambda_names(Findings& findings) const {
  std::vector<std::string> names;
  for (const auto& [name, definitions] : definitions_) {
    if (definitions.lambda) names.push_back(name);
  }
  std::set<std::string> seen(names.begin(), names.end());
  for (size_t index = 0; index < names.size(); ++index) {
    if (is_relied_on(names[index])) {
      findings.unfixed("a lambda named " + names[index] + " replaces that function. Rename it");
    }
    for (auto [entry, end] = aliases_by_name_.equal_range(names[index]); entry != end; ++entry) {
      if (seen.insert(entry->second).second) names.push_back(entry->second);
    }
  }
}

const Aliases::Definitions* Aliases::find(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? nullptr : &found->second;
}

}  // namespace chgate::grammar::facts
