#pragma once

#include <cstddef>
#include <string_view>

#include "grammar/syntax/token.h"

namespace chgate::grammar::syntax {

// Cuts bytes into tokens where ClickHouse does. It reads on after a Bad token, and ends with End for ever.
// A copy is a bookmark.
class Scanner {
 public:
  // `text` is shorter than 4 GiB.
  explicit Scanner(std::string_view text, size_t position = 0) : text_(text), position_(position) {}

  Token next();
  std::string_view text(const Token& token) const { return text_.substr(token.begin, token.end - token.begin); }
  // Whether the token is this symbol, or this unquoted word in any case.
  bool is(const Token& token, std::string_view spelling) const;
  // The white space and comments before the last token.
  std::string_view gap() const { return text_.substr(gap_begin_, previous_.begin - gap_begin_); }
  // What is wrong with the last Bad token.
  std::string_view fault() const { return fault_; }
  // A byte after the last token, or NUL past the end.
  char peek(size_t ahead = 0) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0'; }
  // Goes on from another place in the text.
  void seek(size_t position) {
    position_ = position;
    previous_ = {};
  }

 private:
  bool looking_at(std::string_view bytes) const { return text_.substr(position_).starts_with(bytes); }
  TokenKind bad(std::string_view fault, size_t end);

  void skip_gap();
  bool skip_block_comment();
  void skip_digits(bool hex, bool after_digit);
  void skip_exponent(char letter);

  TokenKind scan();
  TokenKind scan_number();
  TokenKind scan_dot();
  TokenKind scan_word();
  TokenKind scan_dollar();
  TokenKind scan_quoted(char quote);
  TokenKind scan_curly_quoted(std::string_view closing, TokenKind kind);
  TokenKind scan_digit_string(bool hex);
  TokenKind scan_symbol();

  std::string_view text_;
  size_t position_;
  size_t gap_begin_ = 0;
  Token previous_;
  size_t searched_in_vain_ = 0;  // Bytes, for the ends of heredocs.
  std::string_view fault_;
};

}  // namespace chgate::grammar::syntax
