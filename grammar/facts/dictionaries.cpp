// A dictionary's source. ClickHouse pastes several of its options into the query that loads the dictionary.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

constexpr std::array kLocalOptions{"DB",           "TABLE",      "QUERY", "WHERE",   "INVALIDATE_QUERY",
                                   "UPDATE_FIELD", "UPDATE_LAG", "USER",  "PASSWORD"};

// A comment in one piece would swallow the start of the next.
bool may_hold_comment(std::string_view text) {
  return text.contains("--") || text.contains("//") || text.contains("/*") || text.contains('#');
}

}  // namespace

void Walker::visit_dictionary_source(Node source, const Place& place) {
  const std::string name = to_upper(source.first_child()->value());
  const std::vector<Node> options = source.children(Rule::DictionaryOption);
  if (source.rule() == Rule::DictionaryLayout) {
    const auto is_path = [](Node option) { return equals_ignoring_case(option.value(), "PATH"); };
    if (std::ranges::any_of(options, is_path)) add_reach(Reach::Kind::Outside, "dictionary layout", name);
    return;
  }
  const std::optional<Callee> callee = find_dictionary_source(name);
  if (!callee) return add_reach(Reach::Kind::Unknown, "dictionary source", name);
  if (callee->shape == Shape::Outside) return add_reach(Reach::Kind::Outside, "dictionary source", name);
  if (callee->shape == Shape::Local) return;

  std::map<std::string, std::string, std::less<>> values;
  for (const Node option : options) {
    const std::string key = to_upper(option.value());
    if (!std::ranges::contains(kLocalOptions, key)) add_reach(Reach::Kind::Outside, "remote dictionary source", name);
    const std::optional<Node> value = option.child(Rule::DictionaryValue);
    const Argument argument = read_argument(value ? *value->first_child() : option, place);
    if (argument.kind == Argument::Kind::Computed || !values.emplace(key, argument.text).second) {
      note(out_.unfixed, "the dictionary option " + abbreviate(key, 100) + " is repeated or computed. Give one string");
    }
    if (key == "QUERY" || key == "INVALIDATE_QUERY") read_dictionary_sql("", argument.text);
    if (key == "WHERE" || key == "UPDATE_FIELD") read_dictionary_sql("SELECT 1 WHERE ", argument.text);
  }
  if (!values["TABLE"].empty()) add_object({values["DB"].empty() ? home_ : values["DB"], values["TABLE"]});
  // With DB '' it is the server that picks the database.
  const auto empty_database = [&](Node option) { return equals_ignoring_case(option.value(), "DB"); };
  if (values["DB"].empty() && std::ranges::any_of(options, empty_database)) add_object({"", values["TABLE"]});
}

void Walker::visit_dictionary_attribute(Node attribute, const Place& place) {
  for (const Node child : attribute.children(Rule::Expression)) {
    if (!attribute.tree().is(child.first_token() - 1, "EXPRESSION")) continue;
    const Argument argument = read_argument(child, place);
    if (argument.kind == Argument::Kind::Text) {
      read_dictionary_sql("SELECT ", argument.text);
    } else if (argument.node.rule() == Rule::ColumnReference && !bare_name(argument.node)) {
      open_parameter();
    }
  }
}

void Walker::read_dictionary_sql(std::string_view prefix, std::string text) {
  if (text.empty()) return;
  constexpr std::string_view kPlaceholder = "{condition}";
  if (const size_t at = text.find(kPlaceholder); at != std::string::npos) text.replace(at, kPlaceholder.size(), "(1)");
  const bool is_piece = !prefix.empty();
  if ((is_piece && may_hold_comment(text)) || !embed(std::string(prefix) + text, Rule::Query, "")) {
    note(out_.unfixed, "SQL in a dictionary's definition must be one SELECT, or an expression without comments");
  }
}

}  // namespace chgate::grammar::facts
