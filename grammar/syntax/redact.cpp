#include <algorithm>
#include <optional>
#include <set>

#include "common/crypto.h"
#include "common/text.h"
#include "grammar/syntax/dictionary_condition.h"
#include "grammar/syntax/inline_data.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/secrets.h"
#include "grammar/syntax/vocabulary.h"
#include "grammar/text.h"

namespace chgate::grammar {
namespace {

using syntax::InlineDataFinder;
using syntax::Scanner;
using syntax::Secrecy;
using syntax::Secrets;
using syntax::Token;
using syntax::TokenKind;

constexpr size_t kFingerprintDigits = 16;
// A text with fewer tokens is redacted whatever the budget says, so that a call that timed out is still on record.
constexpr size_t kShortTextTokens = 1'024;

bool is_quoted(const Token& token) { return token.kind == TokenKind::String || token.kind == TokenKind::QuotedName; }
bool is_literal(const Token& token) { return token.kind == TokenKind::String || token.kind == TokenKind::Number; }

// Whether rows hold more than constants.
bool has_names(Scanner scanner) {
  for (Token token = scanner.next(); token.kind != TokenKind::End; token = scanner.next()) {
    if (token.kind == TokenKind::Symbol || is_literal(token)) continue;
    if (!scanner.is(token, "NULL") && !scanner.is(token, "TRUE") && !scanner.is(token, "FALSE")) return true;
  }
  return false;
}

bool starts_query(std::string_view text) {
  Scanner scanner(text);
  Token first = scanner.next();
  while (scanner.is(first, "(")) first = scanner.next();
  return scanner.is(first, "SELECT") || scanner.is(first, "WITH") || scanner.is(first, "FROM");
}

// ClickHouse skips the blanks after a format's name, and one line break.
std::string_view data_proper(std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\f"), rest.size()));
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  return rest;
}

std::string without_secrets(std::string_view value, int depth, Secrets& secrets, const Budget& budget);

class Redactor {
 public:
  struct Options {
    bool mask_all_literals = false;
    int depth = 0;  // How many strings the text lies in.
    size_t max_tokens = syntax::kMaxTokens;
  };

  Redactor(std::string_view sql, Options options, Secrets& secrets, const Budget& budget)
      : sql_(sql), scanner_(sql), options_(options), secrets_(secrets), budget_(budget) {}

  // Each of these two gives nothing once the budget is spent.
  std::optional<RedactedSql> redact_statement(const syntax::Tree& tree, const Parameters& parameters) {
    const std::vector<Secrecy> marks = syntax::find_secrets(tree, parameters);
    const size_t head_end = tree.data_begin.value_or(sql_.size());
    is_parsed_ = true;
    tokens_ = tree.tokens;
    const size_t head = std::ranges::lower_bound(tokens_, head_end, {}, &Token::begin) - tokens_.begin();
    // Rows of VALUES are not shown, but their parameters are.
    for (size_t at = head; at < tokens_.size(); ++at) {
      if (!note_parameter(at, marks[at]) && is_secret(marks[at])) add_secret(value(at));
    }
    tokens_ = tokens_.first(head);
    if (tree.data_begin) {
      scanner_.seek(head_end);
      note_data(head_end, equals_ignoring_case(text(head - 1), "VALUES"));
    }
    return write(marks);
  }

  std::optional<RedactedSql> redact_words() {
    if (!read_tokens()) return std::nullopt;
    tokens_ = scanned_;
    const auto marks = syntax::guess_secrets(sql_, tokens_, budget_);
    return marks ? write(*marks) : std::nullopt;
  }

 private:
  std::optional<RedactedSql> write(const std::vector<Secrecy>& marks) {
    const size_t trusted = count_trusted_tokens();
    for (size_t at = 0; at < trusted; ++at) {
      if (out_of_budget(at)) return std::nullopt;
      if (at > 0 && tokens_[at - 1].end != tokens_[at].begin) result_.sql += ' ';
      add(at, marks[at]);
    }
    if (trusted < tokens_.size()) hide_rest(trusted, marks);
    if (options_.depth == 0) result_.fingerprint = sha256_hex(shape_).substr(0, kFingerprintDigits);
    result_.secret_parameters.assign(secret_parameters_.begin(), secret_parameters_.end());
    result_.naming_parameters.assign(naming_parameters_.begin(), naming_parameters_.end());
    return std::move(result_);
  }

  std::string_view text(size_t at) const { return at < tokens_.size() ? scanner_.text(tokens_[at]) : ""; }
  std::string value(size_t at) const { return syntax::decode(tokens_[at].kind, text(at)); }
  bool out_of_budget(size_t at) const { return at % kShortTextTokens == kShortTextTokens - 1 && budget_.spent(); }

  bool read_tokens() {
    if (sql_.size() >= syntax::kLargeTextBytes) scanned_.reserve(std::min(sql_.size(), options_.max_tokens));
    InlineDataFinder finder;
    for (Token token = scanner_.next(); token.kind != TokenKind::End; token = scanner_.next()) {
      if (out_of_budget(scanned_.size())) return false;
      if (scanned_.size() == options_.max_tokens) {
        result_.complete = false;
        break;
      }
      scanned_.push_back(token);
      const InlineDataFinder::Data data = finder.after(scanner_, token);
      if (data != InlineDataFinder::Data::None) {
        note_data(token.end, data == InlineDataFinder::Data::Values);
        // The parser refuses such a statement. With the fault among the data, a replay could not tell why.
        if (!finder.fault(scanner_).empty()) result_.complete = false;
        break;
      }
      if (scanner_.is(token, ";")) finder = InlineDataFinder();
    }
    return true;
  }

  void note_data(size_t begin, bool is_values) {
    const std::string_view data = data_proper(sql_.substr(begin));
    result_.data_bytes = data.size();
    if (!data.empty()) result_.data_sha256 = sha256_hex(data);
    if (is_values && has_names(scanner_)) result_.complete = false;
  }

  // With a quote left open, any quote before it can be the stray one, and strings look like code and code like strings.
  size_t count_trusted_tokens() const {
    if (tokens_.empty() || tokens_.back().kind != TokenKind::Bad || tokens_.back().end != sql_.size()) {
      return tokens_.size();
    }
    const auto first_quoted = std::ranges::find_if(tokens_, is_quoted);
    return std::min<size_t>(first_quoted - tokens_.begin(), tokens_.size() - 1);
  }

  // The open quote keeps the text from parsing, like the original.
  void hide_rest(size_t first, const std::vector<Secrecy>& marks) {
    result_.sql.append(result_.sql.empty() ? "'" : " '").append(syntax::kHidden);
    result_.complete = false;
    for (size_t at = first; at < tokens_.size(); ++at) {
      if (is_secret(marks[at])) add_secret(value(at));
      if (is_quoted(tokens_[at])) syntax::hide_inner_secrets(value(at), secrets_, budget_);
    }
  }

  void add_secret(std::string_view secret) {
    if (!secret.empty()) secrets_.add(secret);
  }

  // Whether the token is a parameter's name.
  bool note_parameter(size_t at, Secrecy secrecy) {
    if (text(at - 1) != "{" || text(at + 1) != ":" || is_literal(tokens_[at])) return false;
    if (is_secret(secrecy)) secret_parameters_.insert(value(at));
    if (secrecy == Secrecy::Name) naming_parameters_.insert(value(at));
    return true;
  }

  void add(size_t at, Secrecy secrecy) {
    const Token& token = tokens_[at];
    if (note_parameter(at, secrecy)) secrecy = Secrecy::Name;
    const bool unreadable_quote = token.kind == TokenKind::Bad && text(at).find_first_of("'\"`") != std::string::npos;
    if (is_secret(secrecy) || unreadable_quote) {
      add_secret(value(at));
      result_.sql += quote_string(syntax::kHidden);
      if (secrecy == Secrecy::SecretArgument || !is_literal(token)) result_.complete = false;
      return add_literal_to_shape();
    }
    const std::string shown =
        is_quoted(token) && secrecy == Secrecy::Open ? without_inner_secrets(at) : std::string(text(at));
    const bool masked = options_.mask_all_literals && is_value(token, secrecy);
    result_.sql += masked ? "?" : shown;
    if (masked) result_.complete = false;
    if (is_literal(token)) return add_literal_to_shape();
    add_to_shape(token.kind, shown);
  }

  // A string can be a user's name, and a quoted name can be a dictionary's query. Only a parsed text tells.
  bool is_value(const Token& token, Secrecy secrecy) const {
    return is_parsed_ && is_quoted(token) ? secrecy != Secrecy::Name : is_literal(token);
  }

  std::string without_inner_secrets(size_t at) {
    Secrets found;
    std::string shown = without_secrets(value(at), options_.depth + 1, found, budget_);
    if (found.count > 0 || starts_query(value(at))) shown = as_statement(at, found).value_or(shown);
    if (found.count == 0 || shown == value(at)) return std::string(text(at));
    for (const std::string& secret : found.kept) secrets_.add(secret);
    result_.complete = false;
    return tokens_[at].kind == TokenKind::String ? quote_string(shown) : quote_name(shown);
  }

  // A statement in a string loses only values too. A dictionary's QUERY is one that runs.
  std::optional<std::string> as_statement(size_t at, Secrets& found) const {
    if (options_.depth > 0 || budget_.spent()) return std::nullopt;
    const std::string sql = syntax::with_parsable_condition(value(at));
    const auto tree = syntax::parse_tree(sql, budget_.inside_string());
    if (!tree) return std::nullopt;
    auto redacted = Redactor(sql, {.depth = 1}, found, budget_).redact_statement(*tree, {});
    return redacted ? std::optional(syntax::with_written_condition(std::move(redacted->sql))) : std::nullopt;
  }

  // A sign, and the length of a list of literals, are no part of the shape.
  void add_literal_to_shape() {
    if (last_is_sign_) shape_.resize(shape_.size() - std::string_view("- ").size());
    if (shape_.ends_with("? , ")) shape_.resize(shape_.size() - std::string_view("? , ").size());
    shape_ += "? ";
    last_is_sign_ = false;
    after_operand_ = true;
  }

  void add_to_shape(TokenKind kind, std::string_view shown) {
    if (shown == ";") return;
    const bool keyword = kind == TokenKind::Word && syntax::type_of(kind, shown) != syntax::type_named("WORD");
    shape_.append(keyword ? to_upper(shown) : std::string(shown)).append(" ");
    last_is_sign_ = shown == "-" && !after_operand_;
    after_operand_ = kind == TokenKind::Symbol ? shown == ")" || shown == "]" : !keyword;
  }

  std::string_view sql_;
  Scanner scanner_;
  Options options_;
  Secrets& secrets_;
  const Budget& budget_;
  std::set<std::string> secret_parameters_;
  std::set<std::string> naming_parameters_;
  std::vector<Token> scanned_;
  std::span<const Token> tokens_;
  RedactedSql result_;
  std::string shape_;
  bool is_parsed_ = false;
  bool last_is_sign_ = false;
  bool after_operand_ = false;
};

std::string without_secrets(std::string_view value, int depth, Secrets& secrets, const Budget& budget) {
  std::string shown = syntax::hide_inner_secrets(value, secrets, budget);
  const bool may_hold_string = value.find_first_of("'$") != std::string_view::npos || value.contains("\u2018");
  if (depth > syntax::kMaxStringDepth || !may_hold_string) return shown;
  const size_t known = secrets.count;
  if (!Redactor(value, {.depth = depth}, secrets, budget).redact_words()) secrets.add(syntax::kHidden);
  return secrets.count == known ? shown : std::string(syntax::kHidden);
}

// A parameter's value is escaped: as a whole if it is text, and else in each of its strings.
bool has_escaped_secret(std::string_view value, const Budget& budget) {
  const auto holds_secret = [&](std::string_view quoted) {
    const std::string plain = syntax::decode(TokenKind::String, quoted);
    return budget.spent() || redact_value(plain, budget) != plain;
  };
  std::string whole = "'";
  for (const char c : value) whole.append(c == '\'' ? 2 : 1, c);
  if (holds_secret(whole + "'")) return true;
  Scanner scanner(value);
  for (Token token = scanner.next(); token.kind != TokenKind::End; token = scanner.next()) {
    if (token.kind == TokenKind::String && holds_secret(scanner.text(token))) return true;
  }
  return false;
}

}  // namespace

bool RedactedSql::names_something(std::string_view parameter) const {
  return std::ranges::binary_search(naming_parameters, parameter);
}

std::string RedactedSql::shown_value(std::string_view parameter, std::string_view value, const Budget& budget) const {
  // Else a second use of the parameter, as a key, would hide a table's name.
  if (names_something(parameter)) return std::string(value);
  if (std::ranges::binary_search(secret_parameters, parameter)) return std::string(syntax::kHidden);
  const std::string shown = redact_value(value, budget);
  const bool hides_one = shown == value && value.contains('\\') && has_escaped_secret(value, budget);
  return hides_one ? std::string(syntax::kHidden) : shown;
}

RedactedSql redact(std::string_view sql, bool mask_all_literals, const Budget& budget, const Parameters& parameters) {
  Secrets secrets;
  const auto tree = syntax::parse_tree(sql, budget);
  Redactor::Options options{.mask_all_literals = mask_all_literals || (!tree && tree.error().out_of_budget)};
  Redactor redactor(sql, options, secrets, budget);
  auto redacted = tree ? redactor.redact_statement(*tree, parameters) : redactor.redact_words();
  if (!redacted) {
    // What marks a literal as a secret can stand in the part that is cut off.
    options.mask_all_literals = true;
    options.max_tokens = kShortTextTokens - 2;
    redacted = Redactor(sql, options, secrets, budget).redact_words();
  }
  RedactedSql result = std::move(redacted).value_or(RedactedSql{.complete = false});
  result.secrets = std::move(secrets.kept);
  return result;
}

std::string redact_value(std::string_view value, const Budget& budget) {
  Secrets secrets;
  return without_secrets(value, 1, secrets, budget);
}

}  // namespace chgate::grammar
