#include "policy/guards/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "grammar/reads/expression.h"
#include "grammar/reads/nodes.h"
#include "grammar/statement.h"
#include "grammar/syntax/tree.h"
#include "grammar/tree_search.h"
#include "policy/setting_lists.h"

namespace chgate::policy::guards {
namespace {

using grammar::reads::descendants;
using grammar::syntax::Node;

std::vector<std::string> names_in_definition(const grammar::syntax::Tree& tree) {
  using grammar::syntax::TokenKind;
  std::set<std::string> names;
  size_t token = 0;
  while (token < tree.tokens.size() && !tree.is(token, "AS")) ++token;
  for (; token < tree.tokens.size(); ++token) {
    const TokenKind kind = tree.tokens[token].kind;
    if (kind == TokenKind::Word || kind == TokenKind::QuotedName) names.insert(tree.value(token));
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> names_in_expressions(const grammar::syntax::Tree& tree, std::set<std::string> names) {
  using Part = grammar::syntax::Rule;
  for (const Part part : {Part::ColumnReference, Part::FunctionName, Part::ColumnTransformer}) {
    for (const Node node : descendants(Node(tree), part)) {
      for (const Node name : node.children(Part::Name)) names.insert(name.value());
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> strings_in(const grammar::syntax::Tree& tree) {
  std::set<std::string> strings;
  for (size_t token = 0; token < tree.tokens.size(); ++token) {
    if (tree.tokens[token].kind == grammar::syntax::TokenKind::String) strings.insert(tree.value(token));
  }
  return {strings.begin(), strings.end()};
}

bool columns_read_tables(Node root) {
  return std::ranges::any_of(descendants(root, grammar::syntax::Rule::TableElements), [](Node elements) {
    const auto table =
        grammar::parse(fmt::format("CREATE TABLE t {} ENGINE = Memory", elements.source()), {.default_database = "d"});
    return !table || table->objects.size() > 1 || !table->ambiguous_names.empty() || !table->table_patterns.empty();
  });
}

// ClickHouse adds the database to a table's name when it stores a definition, but not to most functions' arguments.
bool reads_default_database(const std::string& sql, const grammar::Statement& statement) {
  if (!std::ranges::contains(statement.edits, grammar::Edit::Purpose::Qualify, &grammar::Edit::purpose)) return false;
  const std::string other = "_chgate_reader";
  const auto elsewhere = grammar::parse(sql, {.default_database = other});
  return !elsewhere || std::ranges::contains(elsewhere->objects, other, &grammar::Object::database);
}

// Such as additional_table_filters. A list of words, or a known label or delimiter, is no SQL.
bool may_hold_sql(const grammar::Setting& setting) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_.,-").contains(static_cast<char>(c));
  };
  return (setting.is_kept || setting.name.starts_with("additional_")) && !setting_lists().text.contains(setting.name) &&
         !std::ranges::all_of(setting.value.value_or(""), is_plain);
}

std::vector<ColumnInfo> declared_columns(Node root) {
  using Part = grammar::syntax::Rule;
  std::vector<ColumnInfo> columns;
  for (const Node column : descendants(root, Part::ColumnDefinition)) {
    const auto expression = column.child(Part::ColumnDefault).and_then([](Node node) { return node.first_child(); });
    columns.push_back({.name = column.first_child()->value(),
                       .default_expression = std::string(expression ? expression->source() : "")});
  }
  return columns;
}

// SELECT a, b FROM table [FINAL]
bool is_plain_select(Node root) {
  using Part = grammar::syntax::Rule;
  const std::vector<Node> selects = descendants(root, Part::Select);
  if (selects.size() != 1) return false;
  const std::optional<Node> list = selects.front().child(Part::SelectClause);
  const std::vector<Node> tables = descendants(selects.front(), Part::Table);
  if (!list || tables.size() != 1 || list->first_token() != selects.front().first_token()) return false;
  const grammar::syntax::Tree& tree = root.tree();
  const uint32_t end = tables.front().end_token() + (tree.is(tables.front().end_token(), "FINAL") ? 1 : 0);
  const auto is_bare = [](Node item) { return item.token_count() == 1; };
  return list->end_token() + 1 == tables.front().first_token() && end == selects.front().end_token() &&
         list->first_child()->first_token() == list->first_token() + 1 &&
         std::ranges::all_of(list->children(), is_bare);
}

}  // namespace

void mark_computed_columns(TableInfo& table) {
  std::set<std::string> in_keys;
  for (const std::string& key : {table.sorting_key, table.partition_key}) {
    const auto parsed = grammar::reads::parse_expression("tuple(" + key + ")");
    for (const auto& name : parsed ? parsed->names : std::vector<grammar::reads::Name>()) {
      if (name.parts.size() == 1) in_keys.insert(name.parts.front());
    }
  }
  for (ColumnInfo& column : table.columns) {
    // Every part stores the columns of its keys.
    if (column.default_expression.empty() || in_keys.contains(column.name)) continue;
    const auto parsed = grammar::reads::parse_expression(column.default_expression);
    column.may_be_computed = column.default_kind == "ALIAS" || !parsed || !parsed->names.empty();
  }
}

Definition read_definition(const std::string& sql, const std::string& database, const std::string& name) {
  const auto statement = grammar::parse(sql, {.default_database = database});
  const auto tree = grammar::syntax::parse_tree(sql);
  if (!statement || !tree) return {.understood = false};

  Definition definition{.understood = statement->unfixed.empty() && statement->unscoped.empty() &&
                                      std::ranges::none_of(statement->settings, may_hold_sql),
                        .query_names = names_in_definition(*tree),
                        .strings = strings_in(*tree),
                        .possible_functions = names_in_expressions(*tree, statement->names_in_strings),
                        .columns = declared_columns(Node(*tree)),
                        .reads_default_database = !database.empty() && reads_default_database(sql, *statement),
                        .has_totals = statement->has_totals,
                        .has_scalar_subquery = !grammar::scalar_subqueries(Node(*tree)).empty(),
                        .is_plain_select = is_plain_select(Node(*tree))};
  const auto add = [&](const grammar::Object& object) {
    const bool is_itself = object.database == database && object.name == name;
    if (object.name.empty() || is_itself) return;
    definition.tables.push_back({object.database, object.name});
    if (object.access == grammar::Access::Write) definition.target = definition.tables.back();
  };
  std::ranges::for_each(statement->objects, add);
  for (const grammar::AmbiguousName& ambiguous : statement->ambiguous_names) {
    const grammar::Object& table = ambiguous.table;
    // In a function it can be a parameter, for which the caller may give any table.
    if (database.empty() && table.database.empty()) definition.understood = false;
    if (ambiguous.by_schema) definition.possible_tables.push_back({table.database, table.name});
  }
  for (const grammar::TablePattern& pattern : statement->table_patterns) {
    definition.patterns.push_back({pattern.database, pattern.pattern});
  }
  const bool reads = definition.reads_tables() || !definition.possible_tables.empty();
  definition.columns_read_tables = reads && columns_read_tables(Node(*tree));
  return definition;
}

}  // namespace chgate::policy::guards
