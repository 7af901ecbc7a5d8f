#include "grammar/facts/unquoted_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/text.h"
#include "grammar/facts/walker.h"
#include "grammar/syntax/scanner.h"

namespace chgate::grammar::facts {
namespace {

// What the names directly under this rule are names of, if any release from 23.8 prints them without quotes. Empty for
// other rules. tests/property/grammar/printing_test.cpp holds this list against the embedded engine.
std::string_view unquoted_subject(Rule rule) {
  switch (rule) {
    case Rule::FunctionName:
    case Rule::ExecuteCommand:
      return "a function";
    case Rule::DataType:
      return "a type";
    case Rule::Engine:
    case Rule::BackupLocation:
      return "an engine";
    case Rule::Method:
      return "a codec or of a type of index";
    case Rule::FormatClause:
    case Rule::DataFormat:
      return "a format";
    case Rule::SettingName:
    case Rule::StoredSetting:
    case Rule::WorkloadLimit:
    case Rule::ExplainOption:
      return "a setting";
    case Rule::DictionarySource:
    case Rule::DictionaryLayout:
    case Rule::DictionaryOption:
      return "a dictionary's option";
    default:
      return {};
  }
}

// These two rules hold other names too: a type's elements, and the profile in place of a stored setting.
bool keeps_its_quotes(Node name, Node parent) {
  if (name.first_token() == parent.first_token()) return false;
  return parent.rule() == Rule::DataType ||
         (parent.rule() == Rule::StoredSetting && !name.tree().is(name.first_token() - 1, "."));
}

bool is_one_word(std::string_view name) {
  const auto is_of_a_word = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
  // A word can start with a digit, but 1e5 is a number.
  const syntax::Token token = syntax::Scanner(name).next();
  return token.kind == syntax::TokenKind::Word && token.end == name.size() && std::ranges::all_of(name, is_of_a_word);
}

// A parameterized view is called like a function, and printed as `database.view`. After FROM, a hyphen gives no SQL.
bool is_safe_view_name(std::string name) {
  if (name.contains("--")) return false;
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
  return is_one_word("_" + name);
}

// A parameter without a value fails in ClickHouse, or is filled in by whoever reads a view.
std::string value_of(const Walker& walker, Node name) {
  if (name.rule() != Rule::Parameter) return name.value();
  return has_type(name, "Identifier") ? parameter_value(name, walker.context().parameters).value_or("_") : "_";
}

// ClickHouse prints most names that are keywords without quotes too. At the start of an operand these then begin a
// form of their own, and what follows is read anew: `not` IS DISTINCT FROM t becomes NOT "IS" AS "DISTINCT" FROM t.
void check_start_of_operand(Walker& walker, Node operand) {
  constexpr std::array kOpeners{"ALL", "CASE",      "COLUMNS", "DISTINCT", "EXPLAIN",   "FROM", "INTERVAL",
                                "NOT", "RECURSIVE", "SELECT",  "TOP",      "UNBOUNDED", "WITH"};
  const std::optional<Node> name = operand.first_child();
  if (!name || name->first_token() != operand.first_token()) return;
  const std::string word = to_upper(value_of(walker, *name));
  if (!std::ranges::contains(kOpeners, word)) return;
  const bool is_call = operand.rule() == Rule::FunctionName;
  // As in GROUP BY ALL, APPLY(not), and the column of system.query_log.
  if (name->starts_with("ALL") || name->starts_with("NOT") || (word == "COLUMNS" && !is_call)) return;
  if (!is_call && word != "NOT") {
    walker.findings().statement().reading_may_differ = true;
    return;
  }
  walker.findings().unfixed(fmt::format("ClickHouse can drop the quotes around the name {}, and take it for SQL. {}",
                                        word, is_call ? "Use another name" : "Put its table's name before it"));
}

void check_name(Walker& walker, Node name, std::string_view subject, bool is_table_function = false) {
  const std::string value = value_of(walker, name);
  if (is_one_word(value) || (is_table_function && is_safe_view_name(value))) return;
  walker.findings().unfixed(fmt::format(
      "ClickHouse can drop the quotes around the name of {}, so it must be one word of ASCII letters, digits and _",
      subject));
}

}  // namespace

void check_unquoted_names(Walker& walker, Node node) {
  constexpr std::array kOperands{Rule::ColumnReference, Rule::Asterisk, Rule::FunctionName, Rule::CommonTable};
  if (std::ranges::contains(kOperands, node.rule())) check_start_of_operand(walker, node);
  if (node.rule() == Rule::InterpolateClause) {
    for (const Node column : node.children(Rule::ColumnName)) {
      for (const Node part : column.children()) check_name(walker, part, "a column in INTERPOLATE");
    }
  }
  const std::string_view subject = unquoted_subject(node.rule());
  if (subject.empty()) return;
  for (const Node child : node.children()) {
    if ((child.rule() != Rule::Name && child.rule() != Rule::Parameter) || keeps_its_quotes(child, node)) continue;
    check_name(walker, child, subject, node.tree().nodes[node.index() - 1].rule == Rule::TableFunction);
  }
}

}  // namespace chgate::grammar::facts
