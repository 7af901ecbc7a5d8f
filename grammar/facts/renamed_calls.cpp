#include "grammar/facts/renamed_calls.h"

#include <fmt/format.h>

#include "common/text.h"
#include "grammar/facts/builtin_names.h"
#include "grammar/facts/walker.h"
#include "grammar/reads/nodes.h"

namespace chgate::grammar::facts {
namespace {

// The words of a call that change its name. Empty if it has none.
std::string_view renaming_words(Node call) {
  for (const Node part : call.children()) {
    if (part.rule() == Rule::FilterClause) return "FILTER";
    if (part.rule() == Rule::Arguments && part.has("DISTINCT")) return "DISTINCT";
  }
  return call.has("NULLS") ? "RESPECT NULLS or IGNORE NULLS" : "";
}

}  // namespace

std::vector<Edit> spell_out_distinct(const syntax::Tree& tree) {
  std::vector<Edit> edits;
  for (const Node call : reads::descendants(Node(tree), Rule::FunctionCall)) {
    const uint32_t name = call.first_token();
    const bool is_plain = tree.tokens[name].kind == syntax::TokenKind::Word && renaming_words(call) == "DISTINCT" &&
                          std::ranges::distance(call.children()) == 2 && !call.has("NULLS");
    if (!is_plain || is_aggregate_spelling(tree.text(name))) continue;
    edits.push_back({reads::span_of(tree, name, name + 3), fmt::format("{}Distinct(", tree.text(name))});
  }
  return edits;
}

void check_renamed_call(Walker& walker, Node call) {
  const std::string_view words = renaming_words(call);
  if (words.empty()) return;
  const std::optional<Path> name = read_path(*call.first_child(), walker.context().parameters);
  if (!name) return walker.findings().unbound_name();
  if (is_aggregate_spelling(name->front())) return;
  walker.findings().unfixed(
      fmt::format("{} is no known aggregate function, and with {} ClickHouse would call one of another name. Leave "
                  "that out, or write the other name",
                  abbreviate(name->front(), 100), words));
}

}  // namespace chgate::grammar::facts
