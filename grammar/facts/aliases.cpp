#include "grammar/facts/aliases.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "grammar/facts/catalog.h"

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
  const bool in_lambda = is_lambda(parent);
  Node previous = parent;
  for (const Node node : parent.children()) {
    if (parent.rule() == Rule::LambdaParameters) {
      findings.charge(sizeof(Definitions));
      ++definitions_[node.value()].count;
    }
    const std::optional<Path> alias = node.rule() == Rule::Alias ? read_path(node, parameters) : std::nullopt;
    if (alias) {
      findings.charge(sizeof(Definitions));
      Definitions& definitions = definitions_[alias->front()];
      if (const std::optional<Node> name = bare_name(previous)) {
        definitions.names.push_back(*name);
        aliases_by_name_.emplace(join(read_path(*name, parameters).value_or(Path{}), "."), alias->front());
      }
      if (const auto condition = foldable_condition(previous, parameters)) definitions.conditions.push_back(*condition);
      ++definitions.count;
      definitions.lambda = definitions.lambda || is_lambda(unwrap(previous));
      definitions.matcher = definitions.matcher || unwrap(previous).rule() == Rule::Asterisk;
    }
    if (parent.rule() == Rule::WithClause && node.rule() == Rule::Aliased) {
      const auto name = node.child(Rule::Alias).and_then([&](Node given) { return read_path(given, parameters); });
      if (name) definitions_[name->front()].with_item = {parent, node.end_token()};
    }
    hide_a_list_ = hide_a_list_ || (alias && expands(previous)) || (in_lambda && gives_a_list(node));
    previous = node;
  }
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
