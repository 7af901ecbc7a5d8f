#include "grammar/reads/columns.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "common/text.h"
#include "grammar/facts/names.h"
#include "grammar/reads/nodes.h"
#include "grammar/reads/usage.h"
#include "grammar/syntax/secrets.h"

namespace chgate::grammar::reads {
namespace {

// A record is written for every statement, so this must stay cheap.
constexpr uint64_t kMaxNamingWork = 1'000'000;
constexpr size_t kMaxNamedBytes = 64 * size_t{1024};
constexpr size_t kMaxNamedTables = 64;
constexpr uint64_t kMaxComparisons = 10'000'000;

// For each table, each column is compared with every source, and with every alias or parameter of its name.
uint64_t comparisons_for(const syntax::Tree& tree, size_t tables) {
  uint64_t columns = 0;
  uint64_t sources = 0;
  uint64_t most_definitions = 0;
  std::map<std::string, uint64_t> definitions;
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    const Node node(tree, index);
    const Rule rule = node.rule();
    if (rule == Rule::ColumnReference || rule == Rule::Asterisk) ++columns;
    if (rule == Rule::TableExpression) ++sources;
    if (rule != Rule::Alias && rule != Rule::LambdaParameters && rule != Rule::ColumnTransformer) continue;
    for (const Node name : node.children()) most_definitions = std::max(most_definitions, ++definitions[name.value()]);
  }
  return tables * columns * (sources + most_definitions);
}

size_t bytes_filled_in(const syntax::Tree& tree, const Parameters& parameters) {
  size_t bytes = 0;
  for (const Node parameter : descendants(Node(tree), Rule::Parameter)) {
    if (facts::has_type(parameter, "Identifier"))
      bytes += facts::parameter_value(parameter, parameters).value_or("").size();
  }
  return bytes;
}

// Where the words begin that ClickHouse reads as credentials, or as addresses that can hold them. They look like
// columns.
using Secrets = std::set<size_t>;

Secrets secrets_in(const syntax::Tree& tree, const Parameters& parameters) {
  Secrets secrets;
  for (const auto [token, secrecy] : std::views::zip(tree.tokens, syntax::find_secrets(tree, parameters))) {
    const bool is_address = secrecy == syntax::Secrecy::Open && token.kind != syntax::TokenKind::String;
    if (is_secret(secrecy) || is_address) secrets.insert(token.begin);
  }
  return secrets;
}

bool holds_one(const Secrets& secrets, Span span) {
  const auto next = secrets.lower_bound(span.begin);
  return next != secrets.end() && *next < span.end;
}

void add_source(const Usage& usage, const Source& source, const Secrets& secrets, std::set<std::string>& columns) {
  if (!source.stars.empty() || source.uses_every_column) columns.insert("*");
  for (const Mention& mention : source.mentions) {
    if (holds_one(secrets, mention.span)) continue;
    if (mention.is_own && (mention.is_qualified || !usage.stands_for_expression(mention))) {
      columns.insert(join(mention.parts, "."));
    }
  }
}

// The columns that an INSERT lists, or that a change names outside its subqueries.
void add_target(Node node, const Parameters& parameters, const Secrets& secrets, std::set<std::string>& columns) {
  if (node.rule() == Rule::ColumnReference || node.rule() == Rule::ColumnName) {
    const auto path = facts::read_path(node, parameters);
    if (path && !holds_one(secrets, span_of(node))) columns.insert(join(*path, "."));
  } else if (node.rule() == Rule::Asterisk) {
    columns.insert("*");
  } else if (node.rule() != Rule::Query && node.rule() != Rule::ValuesData && node.rule() != Rule::WithClause) {
    for (const Node child : node.children()) add_target(child, parameters, secrets, columns);
  }
}

}  // namespace

NamedColumns named_columns(const Statement& statement, const Parameters& parameters) {
  const std::string_view head =
      std::string_view(statement.forward).substr(0, statement.forward.size() - statement.data_bytes);
  if (statement.references.empty() || head.size() > kMaxNamedBytes || statement.references.size() > kMaxNamedTables)
    return {};
  const auto tree = syntax::parse_tree(head);
  // A view's query keeps its placeholders, and the value of each would be copied for every table.
  if (!tree || head.size() + bytes_filled_in(*tree, parameters) > kMaxNamedBytes) return {};
  if (comparisons_for(*tree, statement.references.size()) > kMaxComparisons) return {};
  const Usage usage(*tree, statement, parameters);
  if (!usage.is_whole() || usage.work() > kMaxNamingWork) return {};
  const Node body = *Node(*tree).first_child()->first_child();

  const Secrets secrets = secrets_in(*tree, parameters);
  NamedColumns named;
  std::set<NamedColumns::key_type> unknown;
  for (const TableReference& reference : statement.references) {
    const NamedColumns::key_type table{reference.table.database, reference.table.name};
    const std::optional<Node> node = reference.embedded ? std::nullopt : usage.table_at(reference.name.begin);
    const bool is_changed =
        node && usage.parent(*node) == body &&
        std::ranges::contains(std::array{Rule::Insert, Rule::AlterTable, Rule::Update, Rule::Delete}, body.rule());
    if (const std::optional<Source> source = node ? usage.source(*node) : std::nullopt) {
      add_source(usage, *source, secrets, named[table]);
    } else if (is_changed) {
      add_target(body, parameters, secrets, named[table]);
      if (body.rule() == Rule::Insert && !body.child(Rule::InsertColumns)) named[table].insert("*");
    } else if (reference.position == TableReference::Position::In) {
      named[table].insert("*");
    } else {
      unknown.insert(table);
    }
  }
  std::erase_if(named, [&](const auto& entry) { return unknown.contains(entry.first); });
  return named;
}

}  // namespace chgate::grammar::reads
