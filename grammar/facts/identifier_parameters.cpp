#include "grammar/facts/identifier_parameters.h"

#include <set>

#include "grammar/facts/names.h"
#include "grammar/reads/nodes.h"

namespace chgate::grammar::facts {

bool is_plain_view(Node node) {
  return node.rule() == Rule::CreateView && !node.has("MATERIALIZED") && !node.has("WINDOW") && !node.has("LIVE");
}

std::optional<FilledNames> fill_identifiers(const syntax::Tree& tree, const Parameters& parameters) {
  FilledNames filled;
  std::set<std::string> seen;
  size_t filled_bytes = 0;
  std::optional<Node> view_query;
  for (uint32_t index = 0; index < tree.nodes.size() && !parameters.empty(); ++index) {
    const Node node(tree, index);
    if (is_plain_view(node)) view_query = node.child(Rule::Query);
    if (node.rule() != Rule::Parameter || !has_type(node, "Identifier")) continue;
    const Span span = reads::span_of(node);
    const std::string name = parameter_value(node, parameters).value_or("");
    if (name.empty() || (view_query && reads::encloses(reads::span_of(*view_query), span))) continue;

    // Two quoted names that touch would be one.
    const bool touches_before = span.begin > 0 && std::string_view("`}").contains(tree.sql[span.begin - 1]);
    const bool touches_after = tree.sql.substr(span.end).starts_with('`');
    filled.edits.push_back({span, (touches_before ? " " : "") + quote_name(name) + (touches_after ? " " : "")});
    filled_bytes += filled.edits.back().text.size();
    if (filled_bytes > kMaxFilledBytes) return std::nullopt;
    const auto [placeholder, is_new] = seen.insert(node.first_child()->value());
    if (is_new) filled.placeholders.push_back({*placeholder, "Identifier"});
  }
  return filled;
}

}  // namespace chgate::grammar::facts
