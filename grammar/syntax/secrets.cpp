// Secrets in a statement that parses. The caller chooses every name, so a name can make no more than a value secret.

#include "grammar/syntax/secrets.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/names.h"
#include "grammar/syntax/operands.h"
#include "grammar/syntax/secret_arguments.h"
#include "grammar/syntax/secret_marks.h"

namespace chgate::grammar::syntax {
namespace {

using facts::unwrap;

class SecretFinder {
 public:
  SecretFinder(const Tree& tree, const Parameters& parameters)
      : tree_(tree), marks_(tree, parameters), arguments_(tree, marks_) {}

  std::vector<Secrecy> find() {
    for (uint32_t index = 0; index < tree_.nodes.size(); ++index) visit(Node(tree_, index));
    return marks_.finish();
  }

 private:
  bool is_key_of_secret(Node expression) const {
    return unwrap(expression).rule() == Rule::Literal && is_secret_name(marks_.spelling_of(expression));
  }

  // `password`, `t.password`, `m['password']` or `'password'`.
  bool names_secret(const Operand& operand) const {
    const Node last = operand.parts.back();
    if (last.rule() == Rule::CastSuffix && operand.parts.size() == 2)
      return is_secret_name(marks_.spelling_of(operand.parts[0]));
    if (last.rule() == Rule::Subscript) return last.first_child() && is_key_of_secret(*last.first_child());
    return operand.parts.size() == 1 && is_secret_name(marks_.spelling_of(last));
  }

  // For each of a list of names, whether it is that of a secret.
  std::vector<bool> secret_places(const auto& names) const {
    const auto is_secret = [this](Node name) {
      return unwrap(name).rule() != Rule::Literal && is_secret_name(to_lower(marks_.last_word(name)));
    };
    return names | std::views::transform(is_secret) | std::ranges::to<std::vector>();
  }

  void visit(Node node) {
    switch (node.rule()) {
      case Rule::Table:
      case Rule::AccessName:
        for (const uint32_t token : {node.first_token(), node.end_token() - 1}) {
          if (tree_.tokens[token].kind == TokenKind::String) marks_.set(token, Secrecy::Name);
        }
        return;
      case Rule::Parameter:
        if (!facts::has_type(node, "Identifier")) marks_.mark(node.first_token() + 1, Secrecy::Open);
        return;
      case Rule::CreateDatabase:
        return arguments_.note_database_engine(node);
      case Rule::Authentication:
        return visit_authentication(node);
      case Rule::CollectionEntry:
        arguments_.note_call_as_value(*node.child(Rule::SettingValue));
        return marks_.hide_value(*node.child(Rule::SettingValue), Secrecy::Secret);
      case Rule::Setting:
        return visit_setting(node);
      case Rule::DictionarySource:
        return visit_dictionary_options(node);
      case Rule::StoredSetting:
        // A string without an equals sign before it names a profile.
        if (!node.child(Rule::Literal)) marks_.set(node.end_token() - 1, Secrecy::Name);
        return visit_definition(node);
      case Rule::Assignment:
      case Rule::ColumnDefinition:
      case Rule::DictionaryAttribute:
        return visit_definition(node);
      case Rule::Aliased:
        return visit_alias(node);
      case Rule::ColumnTransformer:
      case Rule::SpecialCall:
        return visit_named_values(node);
      case Rule::CaseExpression:
        return visit_case(node);
      case Rule::TableExpression:
        return fill_columns(node.child(Rule::ColumnNames), node);
      case Rule::Expression:
        return visit_comparisons(node);
      case Rule::InOperand:
        return arguments_.note_table_function(unwrap(node));
      case Rule::Map:
        return hide_after_secret_keys(node.children());
      case Rule::Insert:
        return fill_columns(node.child(Rule::InsertColumns), node);
      case Rule::TableFunction:
      case Rule::Engine:
      case Rule::BackupLocation:
      case Rule::FunctionCall:
        return visit_call(node);
      default:
        return;
    }
  }

  // A server's name, a certificate's and a public key tell who can sign in, and are no secrets.
  void visit_authentication(Node method) {
    for (uint32_t token = method.first_token() + 1; token < method.end_token(); ++token) {
      if (!tree_.is(token - 1, "BY") && !tree_.is(token - 1, "SALT")) continue;
      if (tree_.tokens[token].kind == TokenKind::String) marks_.mark(token, Secrecy::Secret);
      if (tree_.is(token, "{")) marks_.mark(token + 1, Secrecy::Secret);
    }
  }

  void visit_setting(Node setting) {
    const std::optional<Node> value = setting.child(Rule::SettingValue);
    if (!value) return;
    const std::string name = to_lower(marks_.last_word(*setting.first_child()));
    arguments_.note_call_as_value(*value);
    // `param_p` gives the value of a parameter, which can stand anywhere.
    if (is_secret_name(name) || name.starts_with("param_")) return marks_.hide_value(*value, Secrecy::Secret);
  }

  // VALUE is that of an HTTP header.
  void visit_dictionary_options(Node parent) {
    for (const Node option : parent.children(Rule::DictionaryOption)) {
      const std::string name = to_lower(option.value());
      const std::optional<Node> value = option.child(Rule::DictionaryValue);
      if (!value) {
        visit_dictionary_options(option);
      } else if (is_secret_name(name) || name == "value" || name == "key") {
        marks_.hide_value(*value, Secrecy::Secret);
      } else if (is_address_option(name)) {
        marks_.read_address(value->sole_child().value_or(*value), true);
      } else if (value->token_count() == 1) {
        // ClickHouse reads a quoted name as a string, such as a QUERY, and a string as a table's name.
        marks_.set(value->first_token(), name == "db" || name == "table" ? Secrecy::Name : Secrecy::Open);
      }
    }
  }

  // A name, and then what it is set to.
  void visit_definition(Node definition) {
    bool is_named_secret = false;
    for (const Node part : definition.children()) {
      const Rule rule = part.rule();
      if (rule == Rule::Name || rule == Rule::ColumnName) {
        is_named_secret = is_secret_name(to_lower(marks_.last_word(part)));
      } else if (is_named_secret &&
                 (rule == Rule::Literal || rule == Rule::Expression || rule == Rule::ColumnDefault)) {
        marks_.hide(part, Secrecy::Secret);
      }
    }
  }

  void visit_alias(Node aliased) {
    const std::optional<Node> alias = aliased.child(Rule::Alias);
    if (!alias) return;
    name_value(*aliased.first_child(), marks_.last_word(*alias));
  }

  void name_value(Node value, const std::string& name) {
    if (is_secret_name(to_lower(name))) marks_.hide(value, Secrecy::Secret);
    marks_.add_alias(name, value);
  }

  // As in REPLACE ('a' AS password) and CAST('a' AS password, 'String').
  void visit_named_values(Node parent) {
    std::optional<Node> value;
    for (const Node part : parent.children()) {
      const bool is_name = part.rule() == Rule::Name || part.rule() == Rule::Alias;
      if (value && is_name) name_value(*value, marks_.last_word(part));
      value = part.rule() == Rule::Expression ? std::optional(part) : std::nullopt;
    }
  }

  // CASE password WHEN 'a' THEN ...
  void visit_case(Node expression) {
    if (tree_.is(expression.first_token() + 1, "WHEN") || !names_secret({.parts = {*expression.first_child()}})) return;
    for (const Node part : expression.children()) {
      if (tree_.is(part.first_token() - 1, "WHEN")) marks_.hide(part, Secrecy::Secret);
    }
  }

  void visit_comparisons(Node expression) {
    if (expression.sole_child()) return;
    Operand left{};
    for (Operand right : operands_of(expression)) {
      if (right.link == Link::Equality) compare(left, right);
      left = std::move(right);
    }
  }

  // In `kind = 'password'` the string is a value, and names nothing.
  void compare(const Operand& left, const Operand& right) {
    if (names_secret(left)) {
      for (const Node part : right.parts) hide_compared(part);
    } else if (names_secret(right) && !is_key_of_secret(right.parts.back())) {
      for (const Node part : left.parts) hide_compared(part);
    } else if (left.parts.size() == 1 && right.parts.size() == 1) {
      compare_tuples(left.parts.front(), right.parts.front());
      compare_tuples(right.parts.front(), left.parts.front());
    }
  }

  // `values` is one tuple, or after IN a list of them.
  void compare_tuples(Node names, Node values) {
    const std::vector<bool> secret = secret_places(elements_of(names));
    if (!std::ranges::contains(secret, true)) return;
    const std::vector<Node> elements = elements_of(values);
    if (elements.empty() || elements_of(elements.front()).empty()) return hide_places(secret, elements);
    for (const Node row : elements) hide_places(secret, elements_of(row));
  }

  void hide_compared(Node part) {
    if (part.rule() != Rule::Subscript) marks_.hide(part, Secrecy::Secret);
  }

  // Keys and values take turns.
  void hide_after_secret_keys(const auto& items) {
    bool is_key = true;
    bool after_secret_key = false;
    for (const Node item : items) {
      if (after_secret_key) marks_.hide(item, Secrecy::Secret);
      after_secret_key = is_key && is_key_of_secret(item);
      is_key = !is_key;
    }
  }

  void hide_places(const std::vector<bool>& secret, const auto& values) {
    size_t place = 0;
    for (const Node value : values) {
      if (place < secret.size() && secret[place]) marks_.hide(value, Secrecy::Secret);
      ++place;
    }
  }

  // The rows or the query inside `parent` give the values of these columns, in their order.
  void fill_columns(std::optional<Node> columns, Node parent) {
    if (!columns) return;
    const std::vector<bool> secret = secret_places(columns->children());
    if (std::ranges::contains(secret, true)) hide_in_rows(secret, parent);
  }

  void hide_in_rows(const std::vector<bool>& secret, Node parent) {
    constexpr std::array kHoldRows{Rule::ValuesData, Rule::Query, Rule::Subquery, Rule::Select};
    for (const Node child : parent.children()) {
      if (child.rule() == Rule::ValuesRow) hide_places(secret, child.children());
      if (child.rule() == Rule::SelectClause) hide_places(secret, selected_columns(child));
      if (std::ranges::contains(kHoldRows, child.rule())) hide_in_rows(secret, child);
    }
  }

  void visit_call(Node call) {
    const std::optional<std::string> name = marks_.name_of(call);
    if (name == "map") return hide_after_secret_keys(arguments_of(call));
    if (arguments_.is_source(call) || (name != "equals" && name != "notequals"))
      return arguments_.read_call(call, name);
    if (const std::vector<Node> sides = arguments_of(call); sides.size() == 2)
      compare({Link::Logic, {sides[0]}}, {Link::Equality, {sides[1]}});
  }

  const Tree& tree_;
  SecretMarks marks_;
  SecretArguments arguments_;
};

}  // namespace

std::vector<Secrecy> find_secrets(const Tree& tree, const Parameters& parameters) {
  return SecretFinder(tree, parameters).find();
}

}  // namespace chgate::grammar::syntax
