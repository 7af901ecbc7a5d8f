// CREATE DICTIONARY. ClickHouse pastes several of its options into the query that loads it, and runs that query as a
// user of its own choice. So only plain forms pass, and SQL in them is printed anew.

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/embedded_sql.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"
#include "grammar/syntax/dictionary_condition.h"
#include "grammar/syntax/scanner.h"

namespace chgate::grammar::facts {
namespace {

enum class OptionValue { Name, Query, Expression, Any };

// The options of a CLICKHOUSE source that keep it on this server.
const std::map<std::string_view, OptionValue> kLocalOptions{
    {"DB", OptionValue::Name},          {"TABLE", OptionValue::Name},
    {"QUERY", OptionValue::Query},      {"INVALIDATE_QUERY", OptionValue::Query},
    {"WHERE", OptionValue::Expression}, {"UPDATE_FIELD", OptionValue::Expression},
    {"UPDATE_LAG", OptionValue::Any},   {"USER", OptionValue::Any},
    {"PASSWORD", OptionValue::Any},
};

// Keys that are pasted into a string or a comment would become SQL.
bool has_condition_only_as_one(std::string_view text) {
  constexpr std::array kBeforeCondition{"WHERE", "PREWHERE", "HAVING", "AND", "OR"};
  size_t placeholder = text.find(syntax::kWrittenCondition);
  bool expects_condition = false;
  syntax::Scanner scanner(text);
  for (syntax::Token token = scanner.next(); token.kind != syntax::TokenKind::End; token = scanner.next()) {
    if (token.begin == placeholder && expects_condition) placeholder = text.find(syntax::kWrittenCondition, token.end);
    if (!scanner.is(token, "(")) {
      expects_condition =
          std::ranges::any_of(kBeforeCondition, [&](const char* word) { return scanner.is(token, word); });
    }
  }
  return placeholder == std::string_view::npos;
}

bool is_query(Node statement) { return statement.rule() == Rule::Query; }

// Whether it is `SELECT (expression)` and nothing more.
bool is_bracketed_expression(Node statement) {
  const std::optional<Node> select = statement.sole_child();
  const std::optional<Node> clause = select ? select->sole_child() : std::nullopt;
  std::optional<Node> item = clause ? clause->first_child() : std::nullopt;
  if (!item || item->token_count() + 1 != statement.token_count()) return false;
  while (item && item->rule() != Rule::Parenthesized) item = item->sole_child();
  return item && item->first_child() && item->first_child()->token_count() + 2 == item->token_count();
}

std::optional<std::string> rebuild_query(Walker& walker, std::string query, const Place& place) {
  if (!has_condition_only_as_one(query) || query.contains(syntax::kParsableCondition)) return std::nullopt;
  return rebuild_embedded(walker, {syntax::with_parsable_condition(std::move(query)), is_query}, place)
      .transform(syntax::with_written_condition);
}

// ClickHouse puts it in brackets in some places, where a bare SELECT would be a subquery.
std::optional<std::string> rebuild_expression(Walker& walker, const std::string& expression, const Place& place) {
  const std::optional<std::string> rebuilt =
      rebuild_embedded(walker, {"SELECT (" + expression + ")", is_bracketed_expression}, place);
  if (!rebuilt) return std::nullopt;
  const size_t begin = rebuilt->find('(') + 1;
  return rebuilt->substr(begin, rebuilt->rfind(')') - begin);
}

bool differ_only_in_layout(std::string_view left, std::string_view right) {
  const auto printing = std::views::filter([](char c) { return !std::string_view(" \t\r\n").contains(c); });
  return std::ranges::equal(left | printing, right | printing);
}

void read_sql(Walker& walker, const Argument& sql, OptionValue form, const Place& place) {
  // The audit trail masks a parameter as a value, and so could lose all of the query.
  if (sql.node.child(Rule::Parameter))
    return walker.findings().unfixed("a dictionary's SQL cannot be a parameter. Write it as a string");
  if (sql.text.empty()) return;
  const std::optional<std::string> rebuilt =
      form == OptionValue::Query ? rebuild_query(walker, sql.text, place) : rebuild_expression(walker, sql.text, place);
  // Printing decodes escapes, and so could spell a placeholder.
  if (!rebuilt || !has_condition_only_as_one(*rebuilt) || rebuilt->contains("${")) {
    return walker.findings().unfixed(
        "a dictionary's QUERY must be one SELECT, and its WHERE or EXPRESSION one expression. {condition} can only "
        "stand as a condition, and no name can start with $");
  }
  const std::optional<Span> span = walker.forwarded_span(sql.node);
  if (span && !differ_only_in_layout(sql.text, *rebuilt)) walker.add_edit({*span, quote_string(*rebuilt)});
}

void read_local_source(Walker& walker, Node source, const Place& place) {
  Findings& findings = walker.findings();
  std::map<std::string, Argument, std::less<>> values;
  for (const Node option : source.children(Rule::DictionaryOption)) {
    const std::string key = to_upper(option.value());
    const auto known = kLocalOptions.find(key);
    if (known == kLocalOptions.end()) {
      findings.add_external(ExternalAccess::Kind::Outside, Construct::RemoteDictionarySource, "CLICKHOUSE");
    }
    const OptionValue form = known == kLocalOptions.end() ? OptionValue::Any : known->second;
    const std::optional<Node> value = option.child(Rule::DictionaryValue);
    const Argument argument = read_argument(walker, value ? *value->first_child() : option, place);
    // ClickHouse takes a number for a name too.
    const bool plain = form == OptionValue::Any ? argument.kind != Argument::Kind::Computed : argument.is_fixed_text();
    if (!plain || !values.emplace(key, argument).second) {
      findings.unfixed("the dictionary option " + abbreviate(key, 100) + " is repeated or no string. Give one string");
    } else if (form == OptionValue::Query || form == OptionValue::Expression) {
      read_sql(walker, argument, form, place);
    } else if (argument.node.rule() == Rule::FunctionCall) {
      walker.qualify(argument.node, quote_string(argument.text));
    }
  }
  // With DB '' it is the server that picks the database.
  const auto database = values.find("DB");
  const auto table = values.find("TABLE");
  if (table == values.end() || table->second.text.empty()) return;
  const Object read{database == values.end() ? place.statement->target.database : database->second.text,
                    table->second.text};
  const std::optional<Span> first = walker.forwarded_span(*source.child(Rule::DictionaryOption));
  if (first && database == values.end()) {
    walker.add_edit({{first->begin, first->begin}, "DB " + quote_string(read.database), Edit::Purpose::FixSource});
  }
  // The old analyzer takes the source's name off the front of a name, and reads the rest as a table.
  const auto loses_its_database = [&](const TableReference& reference) {
    return reference.position == TableReference::Position::In && reference.table.database == read.name;
  };
  findings.charge(findings.statement().references.size());  // A statement can repeat its SOURCE.
  if (std::ranges::any_of(findings.statement().references, loses_its_database)) {
    findings.unfixed("a database after IN has the name of the dictionary's table. Write IN (SELECT * FROM ...)");
  }
  walker.add_reference(table->second.node, read, TableReference::Position::Argument, place);
}

}  // namespace

// ClickHouse keeps the definition as a configuration, and there ${key} stands for the value of another key, such as the
// comment.
void check_dictionary(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const syntax::Tree& tree = node.tree();
  bool refers = false;
  for (uint32_t token = node.first_token(); token < node.end_token(); ++token) {
    refers = refers || tree.value(token).contains("${");
  }
  for (const std::string& value : *place.parameters | std::views::values) {
    walker.findings().charge(value.size());
    refers = refers || value.contains("${");
  }
  if (refers)
    walker.findings().unfixed("in a dictionary, ClickHouse replaces ${...} with other text. Write the value itself");
}

void read_dictionary_source(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const std::string name = to_upper(node.first_child()->value());
  const std::optional<Callee> callee = find_dictionary_source(name);
  if (!callee || callee->shape == Shape::Outside) {
    walker.findings().add_external(callee ? ExternalAccess::Kind::Outside : ExternalAccess::Kind::Unknown,
                                   Construct::DictionarySource, name);
  } else if (callee->shape != Shape::Local) {
    read_local_source(walker, node, place);
  }
}

void read_dictionary_layout(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  const auto is_path = [](Node option) { return equals_ignoring_case(option.value(), "PATH"); };
  if (std::ranges::any_of(node.children(Rule::DictionaryOption), is_path)) {
    walker.findings().add_external(ExternalAccess::Kind::Outside, Construct::DictionaryLayout,
                                   to_upper(node.first_child()->value()));
  }
}

void walk_dictionary_attribute(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  for (const Node child : node.children(Rule::Expression)) {
    if (!node.tree().is(child.first_token() - 1, "EXPRESSION")) continue;
    const Argument argument = read_argument(walker, child, place);
    if (argument.kind == Argument::Kind::Text && argument.node.rule() != Rule::FunctionCall) {
      read_sql(walker, argument, OptionValue::Expression, place);
    } else if (argument.node.rule() == Rule::ColumnReference && !bare_name(argument.node)) {
      walker.findings().unbound_name();
    }
  }
  Place pasted = place;
  pasted.rebindable = true;
  walker.visit_children(node, pasted);
}

}  // namespace chgate::grammar::facts
