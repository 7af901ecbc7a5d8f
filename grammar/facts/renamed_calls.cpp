#include "grammar/facts/renamed_calls.h"

#include <fmt/format.h>

#include "common/text.h"
#include "grammar/facts/builtin_names.h"
#include "grammar/facts/walker.h"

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

void check_renamed_calls(Walker& walker) {
  const syntax::Tree& tree = walker.statement().tree();
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    const Node call(tree, index);
    const std::string_view words = call.rule() == Rule::FunctionCall ? renaming_words(call) : "";
    if (words.empty()) continue;
    const std::optional<Path> name = read_path(*call.first_child(), walker.context().parameters);
    if (!name) return walker.findings().unbound_name();
    if (is_aggregate_spelling(name->front())) continue;
    return walker.findings().unfixed(
        fmt::format("{} is no known aggregate function, and with {} ClickHouse would call one of another name. Leave "
                    "that out, or write the other name",
                    abbreviate(name->front(), 100), words));
  }
}

}  // namespace chgate::grammar::facts
