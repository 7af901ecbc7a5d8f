#include <algorithm>

#include "common/crypto.h"
#include "common/text.h"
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
using syntax::Token;
using syntax::TokenKind;

constexpr size_t kFingerprintDigits = 16;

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

// ClickHouse skips the blanks after a format's name, and one line break.
std::string_view data_proper(std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\f"), rest.size()));
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  return rest;
}

class Redactor {
 public:
  Redactor(std::string_view sql, bool mask_all_literals, bool nested)
      : sql_(sql), scanner_(sql), mask_all_literals_(mask_all_literals), nested_(nested) {}

  RedactedSql redact() {
    read_tokens();
    const std::vector<Secrecy> marks = syntax::find_secret_tokens(sql_, tokens_);
    const size_t trusted = count_trusted_tokens();
    for (size_t at = 0; at < trusted; ++at) {
      if (at > 0 && tokens_[at - 1].end != tokens_[at].begin) result_.sql += ' ';
      add(at, marks[at]);
    }
    if (trusted < tokens_.size()) hide_rest(trusted, marks);
    result_.fingerprint = sha256_hex(shape_).substr(0, kFingerprintDigits);
    return std::move(result_);
  }

 private:
  std::string_view text(size_t at) const { return at < tokens_.size() ? scanner_.text(tokens_[at]) : ""; }
  std::string value(size_t at) const { return syntax::decode(tokens_[at].kind, text(at)); }

  void read_tokens() {
    InlineDataFinder finder;
    for (Token token = scanner_.next(); token.kind != TokenKind::End; token = scanner_.next()) {
      if (tokens_.size() == syntax::kMaxTokens) {
        result_.complete = false;
        return;
      }
      tokens_.push_back(token);
      const InlineDataFinder::Data data = finder.after(scanner_, token);
      if (data != InlineDataFinder::Data::None) return note_data(token.end, data);
      if (scanner_.is(token, ";")) finder = {};
    }
  }

  void note_data(size_t begin, InlineDataFinder::Data kind) {
    const std::string_view data = data_proper(sql_.substr(begin));
    result_.data_bytes = data.size();
    if (!data.empty()) result_.data_sha256 = sha256_hex(data);
    if (kind == InlineDataFinder::Data::Values && has_names(scanner_)) result_.complete = false;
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
      if (marks[at] != Secrecy::Open) add_secret(value(at));
      if (is_quoted(tokens_[at])) syntax::hide_inner_secrets(value(at), result_.secrets);
    }
  }

  void add_secret(std::string secret) {
    if (!secret.empty()) result_.secrets.push_back(std::move(secret));
  }

  void add(size_t at, Secrecy secrecy) {
    const Token& token = tokens_[at];
    if (secrecy != Secrecy::Open && text(at - 1) == "{" && text(at + 1) == ":") {
      result_.secret_parameters.push_back(value(at));
      secrecy = Secrecy::Open;
    }
    const bool unreadable_quote = token.kind == TokenKind::Bad && text(at).find_first_of("'\"`") != std::string::npos;
    if (secrecy != Secrecy::Open || unreadable_quote) {
      add_secret(value(at));
      result_.sql += quote_string(syntax::kHidden);
      if (secrecy == Secrecy::SecretArgument || !is_literal(token)) result_.complete = false;
      return add_literal_to_shape();
    }
    const std::string shown = is_quoted(token) ? without_inner_secrets(at) : std::string(text(at));
    const bool masked = mask_all_literals_ && is_literal(token);
    result_.sql += masked ? "?" : shown;
    if (masked) result_.complete = false;
    if (is_literal(token)) return add_literal_to_shape();
    add_to_shape(token.kind, shown);
  }

  std::string without_inner_secrets(size_t at) {
    const std::string original = value(at);
    const size_t known = result_.secrets.size();
    std::string shown = syntax::hide_inner_secrets(original, result_.secrets);
    if (!nested_ && original.contains('\'')) {
      // A string can hold SQL of its own.
      const std::vector<std::string> inner = Redactor(original, false, true).redact().secrets;
      if (!inner.empty()) shown = syntax::kHidden;
      result_.secrets.insert(result_.secrets.end(), inner.begin(), inner.end());
    }
    if (result_.secrets.size() == known) return std::string(text(at));
    result_.complete = false;
    return tokens_[at].kind == TokenKind::String ? quote_string(shown) : quote_name(shown);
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
  bool mask_all_literals_;
  bool nested_;
  std::vector<Token> tokens_;
  RedactedSql result_;
  std::string shape_;
  bool last_is_sign_ = false;
  bool after_operand_ = false;
};

}  // namespace

RedactedSql redact(std::string_view sql, bool mask_all_literals) {
  return Redactor(sql, mask_all_literals, false).redact();
}

}  // namespace chgate::grammar
