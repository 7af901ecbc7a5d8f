#include "grammar/facts/embedded_sql.h"

#include <algorithm>

#include "grammar/facts/walker.h"
#include "grammar/syntax/limits.h"

namespace chgate::grammar::facts {
namespace {

// Starting a parser costs about as much as copying this many bytes.
constexpr size_t kBytesPerParse = 64;

// Before 25.8, two such words and whatever stands between them could be one heredoc.
bool has_word_with_dollar(const syntax::Tree& tree) {
  for (size_t token = 0; token < tree.tokens.size(); ++token) {
    if (tree.tokens[token].kind == syntax::TokenKind::Word && tree.text(token).starts_with('$')) return true;
  }
  return false;
}

std::optional<syntax::Tree> parse_embedded(Walker& walker, const EmbeddedSql& embedded) {
  if (walker.text().depth >= syntax::kMaxStringDepth) return std::nullopt;
  walker.findings().charge(kBytesPerParse + embedded.sql.size());
  std::expected<syntax::Tree, SyntaxError> tree =
      syntax::parse_tree(embedded.sql, walker.context().budget.inside_string());
  if (!tree && tree.error().out_of_budget) throw WalkStopped(WalkStopped::Cause::OutOfBudget);
  if (!tree || has_word_with_dollar(*tree)) return std::nullopt;
  const std::vector<Node> statements = Node(*tree).children(Rule::Statement);
  if (statements.size() != 1 || !embedded.has_expected_form(*statements.front().first_child())) return std::nullopt;
  return std::move(*tree);
}

void walk_parsed(Walker& outer, Node statement, std::string_view database, Text text, const Place& place) {
  // Parameters are not filled in inside a string.
  const Context context{.default_database = std::string(database), .budget = outer.context().budget};
  text.depth = outer.text().depth + 1;
  for (uint32_t index = 0; index < statement.tree().nodes.size(); ++index) {
    const Node node(statement.tree(), index);
    if (node.rule() == Rule::FunctionName || node.rule() == Rule::ColumnReference)
      outer.findings().add_name_in_string(node.value());
  }
  Walker(statement, context, outer.findings(), text).run(place.is_kept() ? Storage::View : Storage::None);
}

}  // namespace

bool walk_embedded(Walker& walker, const EmbeddedSql& embedded, const Place& place) {
  const std::optional<syntax::Tree> tree = parse_embedded(walker, embedded);
  if (tree) walk_parsed(walker, *Node(*tree).first_child(), embedded.database, {}, place);
  return tree.has_value();
}

std::optional<std::string> rebuild_embedded(Walker& walker, const EmbeddedSql& embedded, const Place& place) {
  const std::optional<syntax::Tree> tree = parse_embedded(walker, embedded);
  if (!tree) return std::nullopt;
  const Node statement = *Node(*tree).first_child();
  Forward printed(statement);
  std::vector<Edit> edits;
  walk_parsed(walker, statement, embedded.database, {.printed = &printed, .edits = &edits}, place);
  std::expected<std::string, Span> rebuilt = apply_edits(std::move(printed).release(), std::move(edits));
  return rebuilt ? std::optional(std::move(*rebuilt)) : std::nullopt;
}

}  // namespace chgate::grammar::facts
