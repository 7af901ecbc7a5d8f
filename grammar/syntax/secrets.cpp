// Secrets in a statement that parses. The caller chooses every name, so a name can make no more than a value secret.

#include "grammar/syntax/secrets.h"

#include <algorithm>
#include <array>
#include <generator>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/catalog.h"
#include "grammar/facts/identifier_parameters.h"
#include "grammar/facts/names.h"
#include "grammar/syntax/limits.h"

namespace chgate::grammar::syntax {
namespace {

using CallKind = CredentialCall::Kind;
using facts::unwrap;

// Of a call that takes credentials, and of disk(). Any other named argument of theirs is taken for a secret.
constexpr auto kAddressOptions = std::to_array<std::string_view>(
    {"url", "uri", "endpoint", "storage_account_url", "host", "hostname", "addresses_expr"});
constexpr auto kCompressions = std::to_array<std::string_view>(
    {"auto", "none", "gzip", "gz", "deflate", "brotli", "br", "xz", "lzma", "zstd", "zst", "lz4", "bz2", "snappy"});
constexpr auto kOpenOptions = std::to_array<std::string_view>({"port",
                                                               "user",
                                                               "username",
                                                               "database",
                                                               "db",
                                                               "schema",
                                                               "table",
                                                               "collection",
                                                               "query",
                                                               "external_database",
                                                               "external_table",
                                                               "filename",
                                                               "path",
                                                               "container",
                                                               "container_name",
                                                               "blob_path",
                                                               "format",
                                                               "structure",
                                                               "compression",
                                                               "compression_method",
                                                               "method",
                                                               "http_method",
                                                               "partition_strategy",
                                                               "type",
                                                               "name",
                                                               "disk",
                                                               "max_size",
                                                               "metadata_type",
                                                               "object_storage_type"});

// How an operand is joined to the one before it.
enum class Link : uint8_t { Arithmetic, Logic, Order, Equality };

// What stands between two comparisons or logical operators: children of an Expression.
struct Operand {
  Link link;
  std::vector<Node> parts;
};

Link link_between(const Tree& tree, uint32_t begin, uint32_t end) {
  const auto has = [&](std::initializer_list<std::string_view> spellings) {
    for (uint32_t token = begin; token < end; ++token) {
      if (std::ranges::any_of(spellings, [&](std::string_view one) { return tree.is(token, one); })) return true;
    }
    return false;
  };
  if (has({"AND", "OR", "?", ":"})) return Link::Logic;
  if (has({"=", "==", "!=", "<>", "<=>", "LIKE", "ILIKE", "IN", "DISTINCT"})) return Link::Equality;
  return has({"<", ">", "<=", ">=", "REGEXP", "BETWEEN"}) ? Link::Order : Link::Arithmetic;
}

// One at a time, as an expression can have a million.
std::generator<Operand> operands_of(Node expression) {
  Operand operand{Link::Logic, {}};
  for (const Node part : expression.children()) {
    const Link link = operand.parts.empty()
                          ? Link::Arithmetic
                          : link_between(expression.tree(), operand.parts.back().end_token(), part.first_token());
    if (link != Link::Arithmetic) co_yield std::exchange(operand, {link, {}});
    operand.parts.push_back(part);
  }
  if (!operand.parts.empty()) co_yield std::move(operand);
}

// To ClickHouse f()(a) is f(a), and a SETTINGS clause takes no argument's place.
std::vector<Node> arguments_of(Node call) {
  std::vector<Node> arguments;
  for (const Node list : call.children(Rule::Arguments)) {
    for (const Node argument : list.children()) {
      if (argument.rule() != Rule::SettingsClause) arguments.push_back(argument);
    }
  }
  return arguments;
}

// Of `(a, b)`. Nothing for any other expression.
std::vector<Node> elements_of(Node expression) {
  const Node node = unwrap(expression);
  return node.rule() == Rule::Parenthesized ? node.children(Rule::Aliased) : std::vector<Node>();
}

// Without the items of DISTINCT ON (...), which come first.
std::vector<Node> selected_columns(Node clause) {
  std::vector<Node> items = clause.children(Rule::Aliased);
  if (!clause.has("ON")) return items;
  const auto last = std::ranges::find_if(items, [](Node item) { return item.tree().is(item.end_token(), ")"); });
  return {std::next(last), items.end()};
}

// `name = value`, as an argument.
struct NamedArgument {
  std::string name;
  std::vector<Node> value;
};

class SecretFinder {
 public:
  SecretFinder(const Tree& tree, const Parameters& parameters)
      : tree_(tree), parameters_(parameters), marks_(tree.tokens.size(), Secrecy::Name), notes_(tree.nodes.size()) {}

  std::vector<Secrecy> find() {
    for (size_t token = 0; token < marks_.size(); ++token) {
      if (tree_.tokens[token].kind == TokenKind::String) marks_[token] = Secrecy::Open;
    }
    for (uint32_t index = 0; index < tree_.nodes.size(); ++index) visit(Node(tree_, index));
    follow_aliases();
    return std::move(marks_);
  }

 private:
  // The hash of an alias, and the node of its value. A statement can have a million, and a collision only masks more.
  using NamedValue = std::pair<size_t, uint32_t>;

  struct Notes {
    bool hidden : 1 = false;
    bool is_source : 1 = false;  // It has the form of a function, but stands where a table function or an engine can.
    bool is_database_engine : 1 = false;
  };

  // A name that a parameter gives counts like one that is written.
  std::string last_word(Node node) const {
    const uint32_t last = node.end_token() - 1;
    const bool is_parameter = node.token_count() >= 5 && tree_.is(last, "}") && tree_.value(last - 1) == "Identifier";
    const auto given = is_parameter ? parameters_.find(tree_.value(last - 3)) : parameters_.end();
    return given == parameters_.end() ? tree_.value(last) : given->second;
  }

  // The last part of a name, or a string, in lower case. Empty for any other expression.
  std::string spelling_of(Node expression) const {
    const Node node = unwrap(expression);
    return node.rule() == Rule::ColumnReference || node.rule() == Rule::Literal ? to_lower(last_word(node)) : "";
  }

  bool is_key_of_secret(Node expression) const {
    return unwrap(expression).rule() == Rule::Literal && is_secret_name(spelling_of(expression));
  }

  // `password`, `t.password`, `m['password']` or `'password'`.
  bool names_secret(const Operand& operand) const {
    const Node last = operand.parts.back();
    if (last.rule() == Rule::CastSuffix && operand.parts.size() == 2)
      return is_secret_name(spelling_of(operand.parts[0]));
    if (last.rule() == Rule::Subscript) return last.first_child() && is_key_of_secret(*last.first_child());
    return operand.parts.size() == 1 && is_secret_name(spelling_of(last));
  }

  // For each of a list of names, whether it is that of a secret.
  std::vector<bool> secret_places(const auto& names) const {
    const auto is_secret = [this](Node name) {
      return unwrap(name).rule() != Rule::Literal && is_secret_name(to_lower(last_word(name)));
    };
    return names | std::views::transform(is_secret) | std::ranges::to<std::vector>();
  }

  std::optional<NamedArgument> as_named(Node argument) const {
    const Node node = unwrap(argument);
    if (node.rule() == Rule::FunctionCall && name_of(node) == "equals") {
      const std::vector<Node> pair = arguments_of(node);
      if (pair.size() == 2) return NamedArgument{spelling_of(pair[0]), {pair[1]}};
    }
    if (node.rule() != Rule::Expression) return std::nullopt;
    auto operands = operands_of(node) | std::views::take(3) | std::ranges::to<std::vector>();
    if (operands.size() != 2) return std::nullopt;
    const uint32_t sign = operands[0].parts.back().end_token();
    if (!node.tree().is(sign, "=") && !node.tree().is(sign, "==")) return std::nullopt;
    return NamedArgument{spelling_of(operands[0].parts.back()), std::move(operands[1].parts)};
  }

  void visit(Node node) {
    switch (node.rule()) {
      case Rule::Table:
      case Rule::AccessName:
        for (const uint32_t token : {node.first_token(), node.end_token() - 1}) {
          if (tree_.tokens[token].kind == TokenKind::String) marks_[token] = Secrecy::Name;
        }
        return;
      case Rule::Parameter:
        if (!facts::has_type(node, "Identifier")) mark(node.first_token() + 1, Secrecy::Open);
        return;
      case Rule::CreateDatabase:
        return note_database_engine(node);
      case Rule::Authentication:
        return visit_authentication(node);
      case Rule::CollectionEntry:
        note_call_as_value(*node.child(Rule::SettingValue));
        return hide_value(*node.child(Rule::SettingValue), Secrecy::Secret);
      case Rule::Setting:
        return visit_setting(node);
      case Rule::DictionarySource:
        return visit_dictionary_options(node);
      case Rule::StoredSetting:
        // A string without an equals sign before it names a profile.
        if (!node.child(Rule::Literal)) marks_[node.end_token() - 1] = Secrecy::Name;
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
        return note_table_function(unwrap(node));
      case Rule::Map:
        return hide_after_secret_keys(node.children());
      case Rule::Insert:
        return fill_columns(node.child(Rule::InsertColumns), node);
      case Rule::TableFunction:
      case Rule::Engine:
      case Rule::BackupLocation:
        return visit_call(node, true);
      case Rule::FunctionCall:
        return visit_call(node, notes_[node.index()].is_source);
      default:
        return;
    }
  }

  void note_table_function(Node call) {
    if (call.rule() == Rule::FunctionCall && facts::find_table_function(call.value()))
      notes_[call.index()].is_source = true;
  }

  void note_database_engine(Node statement) {
    const std::optional<Node> storage = statement.child(Rule::Storage);
    if (!storage) return;
    for (const Node engine : storage->children(Rule::Engine)) notes_[engine.index()].is_database_engine = true;
  }

  // A server's name, a certificate's and a public key tell who can sign in, and are no secrets.
  void visit_authentication(Node method) {
    for (uint32_t token = method.first_token() + 1; token < method.end_token(); ++token) {
      if (!tree_.is(token - 1, "BY") && !tree_.is(token - 1, "SALT")) continue;
      if (tree_.tokens[token].kind == TokenKind::String) mark(token, Secrecy::Secret);
      if (tree_.is(token, "{")) mark(token + 1, Secrecy::Secret);
    }
  }

  void visit_setting(Node setting) {
    const std::optional<Node> value = setting.child(Rule::SettingValue);
    if (!value) return;
    const std::string name = to_lower(last_word(*setting.first_child()));
    note_call_as_value(*value);
    // `param_p` gives the value of a parameter, which can stand anywhere.
    if (is_secret_name(name) || name.starts_with("param_")) return hide_value(*value, Secrecy::Secret);
  }

  // Such as disk(...).
  void note_call_as_value(Node value) {
    if (const std::optional<Node> call = value.child(Rule::FunctionCall)) notes_[call->index()].is_source = true;
  }

  // VALUE is that of an HTTP header.
  void visit_dictionary_options(Node parent) {
    for (const Node option : parent.children(Rule::DictionaryOption)) {
      const std::string name = to_lower(option.value());
      const std::optional<Node> value = option.child(Rule::DictionaryValue);
      if (!value) {
        visit_dictionary_options(option);
      } else if (is_secret_name(name) || name == "value" || name == "key") {
        hide_value(*value, Secrecy::Secret);
      } else if (std::ranges::contains(kAddressOptions, name)) {
        read_address(value->sole_child().value_or(*value), true);
      } else if (value->token_count() == 1) {
        // ClickHouse reads a quoted name as a string, such as a QUERY, and a string as a table's name.
        marks_[value->first_token()] = name == "db" || name == "table" ? Secrecy::Name : Secrecy::Open;
      }
    }
  }

  // A name, and then what it is set to.
  void visit_definition(Node definition) {
    bool is_named_secret = false;
    for (const Node part : definition.children()) {
      const Rule rule = part.rule();
      if (rule == Rule::Name || rule == Rule::ColumnName) {
        is_named_secret = is_secret_name(to_lower(last_word(part)));
      } else if (is_named_secret &&
                 (rule == Rule::Literal || rule == Rule::Expression || rule == Rule::ColumnDefault)) {
        hide(part, Secrecy::Secret);
      }
    }
  }

  void visit_alias(Node aliased) {
    const std::optional<Node> alias = aliased.child(Rule::Alias);
    if (!alias) return;
    name_value(*aliased.first_child(), last_word(*alias));
  }

  void name_value(Node value, const std::string& name) {
    if (is_secret_name(to_lower(name))) hide(value, Secrecy::Secret);
    aliases_.emplace_back(std::hash<std::string>()(name), value.index());
  }

  // As in REPLACE ('a' AS password) and CAST('a' AS password, 'String').
  void visit_named_values(Node parent) {
    std::optional<Node> value;
    for (const Node part : parent.children()) {
      const bool is_name = part.rule() == Rule::Name || part.rule() == Rule::Alias;
      if (value && is_name) name_value(*value, last_word(part));
      value = part.rule() == Rule::Expression ? std::optional(part) : std::nullopt;
    }
  }

  // CASE password WHEN 'a' THEN ...
  void visit_case(Node expression) {
    if (tree_.is(expression.first_token() + 1, "WHEN") || !names_secret({.parts = {*expression.first_child()}})) return;
    for (const Node part : expression.children()) {
      if (tree_.is(part.first_token() - 1, "WHEN")) hide(part, Secrecy::Secret);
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
    if (part.rule() != Rule::Subscript) hide(part, Secrecy::Secret);
  }

  // Keys and values take turns.
  void hide_after_secret_keys(const auto& items) {
    bool is_key = true;
    bool after_secret_key = false;
    for (const Node item : items) {
      if (after_secret_key) hide(item, Secrecy::Secret);
      after_secret_key = is_key && is_key_of_secret(item);
      is_key = !is_key;
    }
  }

  void hide_places(const std::vector<bool>& secret, const auto& values) {
    size_t place = 0;
    for (const Node value : values) {
      if (place < secret.size() && secret[place]) hide(value, Secrecy::Secret);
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

  // Nothing if a parameter without a value gives it.
  std::optional<std::string> name_of(Node call) const {
    const Node name = *call.first_child();
    if (name.token_count() == 1) return to_lower(name.value());
    return facts::read_path(name, parameters_).transform([](const auto& path) { return to_lower(join(path, ".")); });
  }

  // A misspelt or new table function or engine can take credentials after its address.
  static bool is_unknown_source(Node node) {
    if (node.first_child()->token_count() != 1) return false;
    const std::string name = node.first_child()->value();
    if (node.rule() == Rule::Engine) return !facts::find_table_engine(name) && !facts::find_database_engine(name);
    return node.rule() == Rule::TableFunction && !facts::find_table_function(name);
  }

  void visit_call(Node node, bool is_source) {
    const std::optional<std::string> name = name_of(node);
    const Rule rule = node.rule() == Rule::Engine ? Rule::Engine : Rule::TableFunction;
    std::optional<CredentialCall> call = CredentialCall{.kind = CallKind::Cipher, .first = 1, .end = kMaxTokens};
    if (name) call = find_credential_call(*name, notes_[node.index()].is_database_engine ? Rule::CreateDatabase : rule);
    if (is_source && name == "disk") call = CredentialCall();
    if (facts::find_function(node.value()).value_or(facts::Callee()).shape == facts::Shape::In) {
      for (const Node argument : arguments_of(node) | std::views::drop(1)) note_table_function(unwrap(argument));
    }
    if (name == "map") return hide_after_secret_keys(arguments_of(node));
    if (name == "hascolumnintable") return visit_column_lookup(arguments_of(node));
    if (!call && !is_source && name != "equals" && name != "notequals") return;

    const std::vector<Node> arguments = arguments_of(node);
    const bool is_cipher = call && call->kind == CallKind::Cipher;
    // A sharding or sorting key is an expression, in which `key = id` is no option.
    if (is_source && !is_cipher)
      note_sources(arguments, call || (node.rule() == Rule::Engine && name && name != "distributed" &&
                                       !name->ends_with("mergetree")));
    if (!call && is_unknown_source(node)) {
      for (const Node argument : arguments | std::views::drop(1)) {
        if (!as_named(argument)) hide(argument, Secrecy::SecretArgument);
      }
    }
    if (is_cipher) {
      // Mode, text and key can come as fewer arguments, through untuple() or an alias for it.
      const size_t first = arguments.size() < 3 || std::ranges::any_of(arguments, facts::expands) ? 0 : call->first;
      for (size_t at = first; at < arguments.size(); ++at) hide(arguments[at], Secrecy::SecretArgument);
    } else if (call) {
      read_credentials(*call, arguments, is_source);
    } else if (!is_source && arguments.size() == 2) {
      compare({Link::Logic, {arguments[0]}}, {Link::Equality, {arguments[1]}});
    }
  }

  // Older releases take a host, a user and a password before the column's three names.
  void visit_column_lookup(const std::vector<Node>& arguments) {
    if (arguments.size() > 5) hide(arguments[2], Secrecy::SecretArgument);
  }

  // As in remote('h', mysql(...)) and disk(disk = disk(...)).
  void note_sources(const std::vector<Node>& arguments, bool takes_options) {
    for (const Node argument : arguments) {
      const std::optional<NamedArgument> named = as_named(argument);
      const Node value = unwrap(named ? named->value.front() : argument);
      notes_[value.index()].is_source = true;
      if (takes_options && named && (is_secret_name(named->name) || named->name == "key"))
        hide_value(value, Secrecy::SecretArgument);
    }
  }

  void read_credentials(const CredentialCall& call, std::vector<Node> arguments, bool is_source) {
    // These can stand anywhere, and take no place among the others. They are visited as calls of their own.
    std::erase_if(arguments, [this](Node given) {
      const Node argument = unwrap(given);
      return argument.rule() == Rule::FunctionCall &&
             (name_of(argument) == "headers" || name_of(argument) == "extra_credentials");
    });
    size_t end = call.end;
    for (size_t at = 0; at < arguments.size(); ++at) {
      const Node argument = unwrap(arguments[at]);
      if (const std::optional<NamedArgument> named = as_named(argument)) {
        for (const Node part : named->value)
          read_option(call.kind == CallKind::Pairs ? "" : named->name, part, is_source);
        continue;
      }
      // A key's ID is always followed by its secret.
      const bool may_be_format = call.kind == CallKind::Store && at >= call.first && at != call.first + 1;
      if (may_be_format && ends_credentials(arguments, at)) end = 0;
      if (at == call.address && call.kind != CallKind::Pairs) read_address(argument, is_source);
      if (at < call.first || at >= end) continue;
      hide(argument, Secrecy::SecretArgument);
      if (is_source && takes_word(call, arguments, at)) hide_value(argument, Secrecy::SecretArgument);
    }
  }

  // A key's ID can spell a format too. After a real format come only a structure and a compression.
  bool ends_credentials(const std::vector<Node>& arguments, size_t at) const {
    const std::string word = spelling_of(arguments[at]);
    if (!is_format_name(word)) return false;
    const auto is_plain = [this](Node argument) { return !spelling_of(argument).empty(); };
    const auto next = arguments | std::views::drop(at + 1) | std::views::take(3);
    if (word == "nosign" || next.empty()) return true;
    const std::string after = spelling_of(next.front());
    const bool can_follow =
        as_named(next.front()) || after.contains(' ') || std::ranges::contains(kCompressions, after);
    return can_follow && std::ranges::count_if(next, is_plain) < 3;
  }

  // A word is a named collection in the place of the address, and can be a sharding key in remote().
  static bool takes_word(const CredentialCall& call, const std::vector<Node>& arguments, size_t at) {
    if (call.kind != CallKind::Remote) return at != call.address;
    const Node source = unwrap(arguments[1]);
    const bool has_whole_table =
        source.source().contains('.') || (source.rule() == Rule::FunctionCall && !facts::is_current_database(source));
    const bool has_user = !has_whole_table || facts::is_string(unwrap(arguments[2]));
    return has_user && at == (has_whole_table ? call.first : call.first + 1);
  }

  void read_option(std::string_view name, Node value, bool is_source) {
    if (std::ranges::contains(kAddressOptions, name)) return read_address(unwrap(value), is_source);
    if (std::ranges::contains(kOpenOptions, name)) return;
    is_source ? hide_value(value, Secrecy::SecretArgument) : hide(value, Secrecy::SecretArgument);
  }

  // An address that is put together from pieces can have a password as one of them.
  void read_address(Node address, bool word_is_value) {
    if (address.rule() == Rule::Literal) return;
    if (address.rule() != Rule::ColumnReference) return hide(address, Secrecy::SecretArgument);
    if (word_is_value) mark(address.first_token() + (address.starts_with("{") ? 1 : 0), Secrecy::Open);
    wanted_addresses_.push_back(address);
  }

  // Where something is configured, ClickHouse reads a lone word as a string.
  void hide_value(Node value, Secrecy secrecy) {
    hide(value, secrecy);
    const Node word = value.rule() == Rule::DictionaryValue ? *value.first_child() : unwrap(value);
    if (word.rule() != Rule::ColumnReference && word.rule() != Rule::SettingValue) return;
    for (const Node part : word.children()) {
      if (part.rule() == Rule::Name) mark(part.first_token(), secrecy);
      if (part.rule() == Rule::Parameter) mark(part.first_token() + 1, secrecy);
    }
  }

  // Hides the constants that the node's value is made of. Conditions, types and what it reads from are not among them.
  void hide(Node node, Secrecy secrecy) {
    Notes& notes = notes_[node.index()];
    if (notes.hidden) return;
    notes.hidden = true;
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

  void hide_operands(Node expression, Secrecy secrecy) {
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
  void hide_arguments(Node call) {
    using enum facts::Shape;
    const facts::Shape shape = facts::find_function(call.value()).value_or(facts::Callee()).shape;
    if (shape == In || shape == ColumnLookup) return;
    const std::vector<Node> arguments = arguments_of(call);
    for (size_t at = shape == Qualified || shape == File ? 1 : 0; at < arguments.size(); ++at) {
      hide(arguments[at], Secrecy::SecretArgument);
    }
  }

  // In `WITH 'a' AS p SELECT ... mysql(..., p)` the secret stands far from the call.
  void follow_aliases() {
    std::ranges::sort(aliases_);
    follow(wanted_addresses_, [&](Node value) { read_address(unwrap(value), false); });
    follow(wanted_values_, [&](Node value) { hide(value, Secrecy::SecretArgument); });
  }

  // `read` can want more names. Each alias is read once.
  void follow(std::vector<Node>& wanted, const auto& read) {
    std::vector<bool> was_read(aliases_.size());
    while (!wanted.empty()) {
      const std::optional<facts::Path> path = facts::read_path(wanted.back(), parameters_);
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

  void mark(uint32_t token, Secrecy secrecy) { marks_[token] = std::max(marks_[token], secrecy); }

  const Tree& tree_;
  const Parameters& parameters_;
  std::vector<Secrecy> marks_;
  std::vector<Notes> notes_;
  std::vector<NamedValue> aliases_;
  std::vector<Node> wanted_values_;
  std::vector<Node> wanted_addresses_;
};

}  // namespace

std::vector<Secrecy> find_secrets(const Tree& tree, const Parameters& parameters) {
  // Past this limit the statement is refused, and looking up its names would only take long.
  size_t name_bytes = 0;
  for (uint32_t index = 0; index < tree.nodes.size() && !parameters.empty(); ++index) {
    const Node node(tree, index);
    if (node.rule() != Rule::Parameter || !facts::has_type(node, "Identifier")) continue;
    if (const auto given = parameters.find(node.first_child()->value()); given != parameters.end())
      name_bytes += given->second.size();
  }
  const Parameters none;
  return SecretFinder(tree, name_bytes > facts::kMaxFilledBytes ? none : parameters).find();
}

}  // namespace chgate::grammar::syntax
