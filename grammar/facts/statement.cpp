#include "grammar/statement.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "common/text.h"
#include "grammar/facts/changes.h"
#include "grammar/facts/classify.h"
#include "grammar/facts/forward.h"
#include "grammar/facts/identifier_parameters.h"
#include "grammar/facts/renamed_calls.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar {
namespace {

using syntax::Node;
using syntax::Rule;

// Its tokens, with one space in place of each gap.
std::string spelling_of(Node node) {
  const syntax::Tree& tree = node.tree();
  std::string text;
  for (uint32_t token = node.first_token(); token < node.end_token(); ++token) {
    if (!text.empty() && tree.tokens[token].begin != tree.tokens[token - 1].end) text += ' ';
    text += tree.text(token);
  }
  return text;
}

void read_placeholder(Node parameter, const Context& context, facts::Findings& findings,
                      std::set<std::pair<std::string, std::string>>& seen) {
  // The walk copies such a name wherever it meets the parameter.
  if (facts::has_type(parameter, "Identifier")) {
    const std::optional<std::string> name = facts::parameter_value(parameter, context.parameters);
    findings.charge(name.value_or("").size());
    if (!name && context.parameters.contains(parameter.first_child()->value()))
      findings.unfixed(
          "the value of an Identifier parameter is over 1,024 bytes or has a backslash. Write the name in");
  }
  const auto [entry, added] =
      seen.emplace(parameter.first_child()->value(), spelling_of(*parameter.child(Rule::DataType)));
  if (!added) return;
  findings.charge(2 * sizeof(Placeholder));
  findings.statement().placeholders.push_back({entry->first, entry->second});
}

// Facts that mean the same wherever their node stands.
void read_loose_facts(const syntax::Tree& tree, const Context& context, facts::Findings& findings) {
  Statement& statement = findings.statement();
  std::set<std::pair<std::string, std::string>> placeholders;
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    const Node node(tree, index);
    const Rule rule = node.rule();
    if (rule == Rule::Parameter) {
      read_placeholder(node, context, findings, placeholders);
    } else if (rule == Rule::Select) {
      statement.has_totals = statement.has_totals || node.has("TOTALS");
    } else if (rule == Rule::OnCluster && !statement.cluster) {
      const std::optional<Node> parameter = node.child(Rule::Parameter);
      statement.cluster = parameter ? facts::parameter_value(*parameter, context.parameters).value_or("")
                                    : tree.value(node.end_token() - 1);
    } else if (rule == Rule::DataFormat) {
      statement.data_format = node.value();
    } else if (rule == Rule::ValuesData) {
      statement.data_format = "Values";
    }
  }
}

Statement read_statement(Node root, const Context& context) {
  const syntax::Tree& tree = root.tree();
  const Node body = *root.first_child();
  Statement statement{.statement_class = facts::class_of(body), .kind = facts::kind_of(body)};
  uint32_t first_word = 0;
  while (tree.is(first_word, "(")) ++first_word;
  statement.keyword = to_upper(tree.text(first_word));

  facts::Findings findings(statement, tree.sql.size(), context.budget);
  read_loose_facts(tree, context, findings);
  facts::Forward forward(root, context.safeguards.one_spelling);
  facts::Walker(root, context, findings, {.printed = &forward, .edits = &statement.edits}).run(facts::Storage::None);
  findings.finish();
  if (findings.changes_something()) statement.changes = facts::changes_of(body, context, forward, findings);
  statement.data_bytes = forward.data_bytes();
  statement.forward = std::move(forward).release();
  return statement;
}

SyntaxError error_at(Node node, std::string message) {
  const syntax::Tree& tree = node.tree();
  return syntax::error_at(tree.sql, tree.tokens[node.first_token()].begin, std::move(message));
}

}  // namespace

std::string_view to_string(StatementClass statement_class) {
  constexpr std::array kNames{"read", "write", "admin", "destructive", "session", "invalid"};
  return kNames.at(static_cast<size_t>(statement_class));
}

bool Statement::has_values() const { return equals_ignoring_case(data_format, "Values"); }

std::string_view to_string(Access access) { return access == Access::Read ? "read" : "write"; }

std::string_view to_string(Construct construct) {
  constexpr std::array kNames{"function",
                              "remote form of the function",
                              "table function",
                              "table engine",
                              "database engine",
                              "Keeper path of the engine",
                              "dictionary source",
                              "remote dictionary source",
                              "dictionary layout",
                              "setting value",
                              "clause",
                              "command",
                              "object"};
  return kNames.at(static_cast<size_t>(construct));
}

std::expected<Statement, SyntaxError> parse(std::string_view sql, const Context& context) {
  std::expected<syntax::Tree, SyntaxError> tree = syntax::parse_tree(sql, context.budget, context.safeguards);
  if (!tree) return std::unexpected(tree.error());
  std::optional<facts::FilledNames> filled = facts::fill_identifiers(*tree, context.parameters);
  if (!filled) {
    return std::unexpected(
        error_at(Node(*tree), fmt::format("the limit is {} MiB for all names that parameters fill in: split it",
                                          facts::kMaxFilledBytes >> 20U)));
  }
  // The facts are read from a text that has the names which ClickHouse will use.
  std::vector<Edit> edits = std::move(filled->edits);
  edits.append_range(facts::spell_out_distinct(*tree));
  std::string spelled_out;
  if (!edits.empty()) {
    spelled_out = apply_edits(tree->sql, std::move(edits)).value();  // No two edit the same token.
    tree = syntax::Tree();                                           // Frees it first.
    tree = syntax::parse_tree(spelled_out, context.budget, context.safeguards);
    if (!tree) return std::unexpected(tree.error());
  }
  const Node root = *Node(*tree).first_child();
  if (const auto next = std::next(Node(*tree).children().begin()); next != Node(*tree).children().end()) {
    return std::unexpected(error_at(*next, "PARALLEL WITH joins several statements: send one at a time"));
  }
  try {
    Statement statement = read_statement(root, context);
    statement.placeholders.append_range(filled->placeholders);
    return statement;
  } catch (const facts::WalkStopped& stopped) {
    if (stopped.cause == facts::WalkStopped::Cause::OutOfBudget) return std::unexpected(syntax::out_of_budget());
    return std::unexpected(
        error_at(root, "the statement names too many objects, or repeats long names too often: split it"));
  }
}

}  // namespace chgate::grammar
