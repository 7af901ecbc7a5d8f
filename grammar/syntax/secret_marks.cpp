#include "grammar/syntax/secret_marks.h"

#include <algorithm>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/catalog.h"
#include "grammar/facts/identifier_parameters.h"
#include "grammar/facts/names.h"
#include "grammar/syntax/operands.h"

namespace chgate::grammar::syntax {

SecretMarks::SecretMarks(const Tree& tree, const Parameters& parameters)
    : tree_(tree), parameters_(&parameters), marks_(tree.tokens.size(), Secrecy::Name), is_hidden_(tree.nodes.size()) {
  for (size_t token = 0; token < marks_.size(); ++token) {
    if (tree_.tokens[token].kind == TokenKind::String) marks_[token] = Secrecy::Open;
  }
  // Past this limit the statement is refused, and looking up its names would only take long.
  size_t name_bytes = 0;
  for (uint32_t index = 0; index < tree.nodes.size() && !parameters.empty(); ++index) {
    const Node node(tree, index);
    if (node.rule() != Rule::Parameter || !facts::has_type(node, "Identifier")) continue;
    const auto given = parameters.find(node.first_child()->value());
    if (given == parameters.end()) continue;
    name_bytes += given->second.size();
    given_names_.emplace(node.end_token(), &given->second);
  }
  if (name_bytes <= facts::kMaxFilledBytes) return;
  static const Parameters kNone;
  parameters_ = &kNone;
  given_names_.clear();
}

std::string SecretMarks::last_word(Node node) const {
  const auto given = given_names_.find(node.end_token());
  return given == given_names_.end() ? tree_.value(node.end_token() - 1) : *given->second;
}

std::string SecretMarks::spelling_of(Node expression) const {
  const Node node = facts::unwrap(expression);
  return node.rule() == Rule::ColumnReference || node.rule() == Rule::Literal ? to_lower(last_word(node)) : "";
}

std::optional<std::string> SecretMarks::name_of(Node call) const {
  const Node name = *call.first_child();
  if (name.token_count() == 1) return to_lower(name.value());
  return facts::read_path(name, *parameters_).transform([](const auto& path) { return to_lower(join(path, ".")); });
}

void SecretMarks::read_address(Node address, bool word_is_value) {
  if (address.rule() == Rule::Literal) return;
  if (address.rule() != Rule::ColumnReference) return hide(address, Secrecy::SecretArgument);
  if (word_is_value) mark(address.first_token() + (address.starts_with("{") ? 1 : 0), Secrecy::Open);
  wanted_addresses_.push_back(address);
}

void SecretMarks::hide_value(Node value, Secrecy secrecy) {
  hide(value, secrecy);
  const Node word = value.rule() == Rule::DictionaryValue ? *value.first_child() : facts::unwrap(value);
  if (word.rule() != Rule::ColumnReference && word.rule() != Rule::SettingValue) return;
  for (const Node part : word.children()) {
    if (part.rule() == Rule::Name) mark(part.first_token(), secrecy);
    if (part.rule() == Rule::Parameter) mark(part.first_token() + 1, secrecy);
  }
}

void SecretMarks::hide(Node node, Secrecy secrecy) {
  if (is_hidden_[node.index()]) return;
  is_hidden_[node.index()] = true;
  switch (node.rule()) {
    case Rule::Literal:
      if (const uint32_t last = node.end_token() - 1; tree_.tokens[last].kind != TokenKind::Word) mark(last, secrecy);
      return;
    case Rule::Parameter:
      if (!facts::has_type(node, "Identifier")) mark(node.first_token() + 1, secrecy);
      return;
    case Rule::DataType:
      return;
    case Rule::ColumnReference:
      wanted_values_.push_back(node);
      break;
    case Rule::Expression:
      return hide_operands(node, secrecy);
    case Rule::FunctionCall:
      return hide_arguments(node);
    case Rule::Select:
      if (const std::optional<Node> list = node.child(Rule::SelectClause)) hide(*list, secrecy);
      return;
    default:
      break;
  }
  for (const Node child : node.children()) hide(child, secrecy);
}

void SecretMarks::hide_operands(Node expression, Secrecy secrecy) {
  // An operand is a value unless a comparison stands on either side of it.
  std::vector<Node> value;
  const auto hide_all = [&] { std::ranges::for_each(value, [&](Node part) { hide(part, secrecy); }); };
  for (Operand operand : operands_of(expression)) {
    if (operand.link == Link::Logic) hide_all();
    value = operand.link == Link::Logic ? std::move(operand.parts) : std::vector<Node>();
  }
  hide_all();
}

// The arguments of dictGet(), file() and their kin say what is read.
void SecretMarks::hide_arguments(Node call) {
  using enum facts::Shape;
  const facts::Shape shape = facts::find_function(call.value()).value_or(facts::Callee()).shape;
  if (shape == In || shape == ColumnLookup) return;
  const std::vector<Node> arguments = arguments_of(call);
  for (size_t at = shape == Qualified || shape == File ? 1 : 0; at < arguments.size(); ++at) {
    hide(arguments[at], Secrecy::SecretArgument);
  }
}

void SecretMarks::add_alias(const std::string& name, Node value) {
  aliases_.emplace_back(std::hash<std::string>()(name), value.index());
}

// `read` can want more names. Each alias is read once.
void SecretMarks::follow(std::vector<Node>& wanted, const auto& read) {
  std::vector<bool> was_read(aliases_.size());
  while (!wanted.empty()) {
    const std::optional<facts::Path> path = facts::read_path(wanted.back(), *parameters_);
    wanted.pop_back();
    // In `a.b` the alias can be either: a tuple's or a column's.
    for (const std::string& part : path.value_or(facts::Path())) {
      const size_t name = std::hash<std::string>()(part);
      size_t at = std::ranges::lower_bound(aliases_, NamedValue(name, 0)) - aliases_.begin();
      for (; at < aliases_.size() && aliases_[at].first == name && !was_read[at]; ++at) {
        was_read[at] = true;
        read(Node(tree_, aliases_[at].second));
      }
    }
  }
}

std::vector<Secrecy> SecretMarks::finish() {
  std::ranges::sort(aliases_);
  follow(wanted_addresses_, [&](Node value) { read_address(facts::unwrap(value), false); });
  follow(wanted_values_, [&](Node value) { hide(value, Secrecy::SecretArgument); });
  return std::move(marks_);
}

}  // namespace chgate::grammar::syntax
