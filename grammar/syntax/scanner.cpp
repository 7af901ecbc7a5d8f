#include "grammar/syntax/scanner.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/text.h"

namespace chgate::grammar::syntax {
namespace {

// Each heredoc that is never closed costs a search to the end. Together they may search the text this many times.
constexpr size_t kMaxFailedSearches = 4;

constexpr auto kLongSymbols =
    std::to_array<std::string_view>({"<=>", "<=", "<>", ">=", "!=", "==", "->", "::", "||", "@@", "\u2212"});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_hex_digit(char c) { return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'f'); }
bool is_word_character(char c) { return is_digit(c) || c == '_' || (lower(c) >= 'a' && lower(c) <= 'z'); }

// The length of the non-ASCII space that starts `text`, else 0.
size_t wide_space_length(std::string_view text) {
  if (text.starts_with("\xC2\x85") || text.starts_with("\xC2\xA0")) return 2;
  if (utf8_character_length(text) != 3) return 0;
  const auto bits = [&](size_t index, unsigned mask) { return static_cast<unsigned char>(text[index]) & mask; };
  const unsigned code = bits(0, 0x0F) << 12U | bits(1, 0x3F) << 6U | bits(2, 0x3F);
  constexpr auto kOthers = std::to_array<unsigned>({0x180E, 0x2028, 0x2029, 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF});
  return (code >= 0x2000 && code <= 0x200D) || std::ranges::contains(kOthers, code) ? 3 : 0;
}

}  // namespace

Token Scanner::next() {
  gap_begin_ = position_;
  skip_gap();
  const auto begin = static_cast<uint32_t>(position_);
  const TokenKind kind = position_ < text_.size() ? scan() : TokenKind::End;
  previous_ = {.begin = begin, .end = static_cast<uint32_t>(position_), .kind = kind};
  return previous_;
}

bool Scanner::is(const Token& token, std::string_view spelling) const {
  return token.end - token.begin == spelling.size() &&
         (token.kind == TokenKind::Word || token.kind == TokenKind::Symbol) &&
         equals_ignoring_case(text(token), spelling);
}

TokenKind Scanner::bad(std::string_view fault, size_t end) {
  fault_ = fault;
  position_ = end;
  return TokenKind::Bad;
}

void Scanner::skip_gap() {
  while (true) {
    const char c = peek();
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      ++position_;
    } else if (((c == '-' || c == '/') && peek(1) == c) || (c == '#' && (peek(1) == ' ' || peek(1) == '!'))) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && peek(1) == '*') {
      if (!skip_block_comment()) return;
    } else {
      const size_t length = static_cast<unsigned char>(c) < 0x80 ? 0 : wide_space_length(text_.substr(position_));
      if (length == 0) return;
      position_ += length;
    }
  }
}

bool Scanner::skip_block_comment() {
  size_t depth = 0;
  for (size_t at = position_; at + 1 < text_.size(); ++at) {
    if (text_[at] == '/' && text_[at + 1] == '*') {
      ++depth;
      ++at;
    } else if (text_[at] == '*' && text_[at + 1] == '/') {
      ++at;
      if (--depth > 0) continue;
      position_ = at + 1;
      return true;
    }
  }
  return false;
}

TokenKind Scanner::scan() {
  const char c = peek();
  if (is_digit(c)) return scan_number();
  if (is_word_character(c)) {
    const bool has_digits = peek(1) == '\'' && (lower(c) == 'x' || lower(c) == 'b');
    return has_digits ? scan_digit_string(lower(c) == 'x') : scan_word();
  }
  if (c == '\'' || c == '"' || c == '`') return scan_quoted(c);
  if (c == '.') return scan_dot();
  if (c == '$') return scan_dollar();
  return scan_symbol();
}

// An underscore counts only between two digits.
void Scanner::skip_digits(bool hex, bool after_digit) {
  const auto fits = [hex](char c) { return hex ? is_hex_digit(c) : is_digit(c); };
  while (fits(peek()) || (after_digit && peek() == '_' && fits(peek(1)))) {
    ++position_;
    after_digit = true;
  }
}

void Scanner::skip_exponent(char letter) {
  if (lower(peek()) != letter || position_ + 1 == text_.size()) return;
  ++position_;
  if ((peek() == '+' || peek() == '-') && position_ + 1 < text_.size()) ++position_;
  skip_digits(false, false);
}

TokenKind Scanner::scan_number() {
  const size_t begin = position_;
  if (text(previous_) == ".") {
    // So that t.1.2 is two accesses.
    skip_digits(false, false);
  } else {
    const bool hex = peek() == '0' && lower(peek(1)) == 'x' && is_hex_digit(peek(2));
    const bool binary = peek() == '0' && lower(peek(1)) == 'b' && (peek(2) == '0' || peek(2) == '1');
    if (hex || binary) position_ += 2;
    skip_digits(hex, false);
    if (peek() == '.') {
      ++position_;
      skip_digits(hex, false);
    }
    skip_exponent(hex ? 'p' : 'e');
  }
  if (!is_word_character(peek())) return TokenKind::Number;

  while (is_word_character(peek())) ++position_;
  if (std::ranges::all_of(text_.substr(begin, position_ - begin), is_word_character)) return TokenKind::Word;
  return bad("a number runs into a word", position_);
}

TokenKind Scanner::scan_dot() {
  const TokenKind before = previous_.kind;
  const bool after_operand = before == TokenKind::Word || before == TokenKind::QuotedName ||
                             before == TokenKind::Number || text(previous_) == ")" || text(previous_) == "]";
  ++position_;
  if (after_operand || !is_digit(peek())) return TokenKind::Symbol;
  skip_digits(false, false);
  skip_exponent('e');
  return TokenKind::Number;
}

TokenKind Scanner::scan_word() {
  while (is_word_character(peek()) || peek() == '$') ++position_;
  return TokenKind::Word;
}

TokenKind Scanner::scan_dollar() {
  size_t length = 1;
  while (is_word_character(peek(length))) ++length;
  if (peek(length) == '$') {
    if (searched_in_vain_ > kMaxFailedSearches * text_.size())
      return bad("too many heredocs are never closed", text_.size());
    const std::string_view tag = text_.substr(position_, length + 1);
    const std::string_view rest = text_.substr(position_ + tag.size());
    // find() would stop at every dollar sign.
    if (const void* closing = memmem(rest.data(), rest.size(), tag.data(), tag.size())) {
      position_ = static_cast<size_t>(static_cast<const char*>(closing) - text_.data()) + tag.size();
      return TokenKind::String;
    }
    searched_in_vain_ += rest.size();
  }
  return length > 1 ? scan_word() : bad("a dollar sign starts no closed heredoc", position_ + 1);
}

TokenKind Scanner::scan_quoted(char quote) {
  const size_t begin = position_++;
  bool broken_escape = false;
  for (; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    if (c == '\\') {
      // ClickHouse would take these for hex digits, and lose track of where the token ends.
      const auto disturbs = [quote](char digit) { return digit == quote || digit == '\\'; };
      broken_escape = broken_escape || (peek(1) == 'x' && (disturbs(peek(2)) || disturbs(peek(3))));
      ++position_;
    } else if (c == quote && peek(1) == quote) {
      ++position_;
    } else if (c == quote) {
      ++position_;
      if (broken_escape) return bad("\\x needs two hex digits", position_);
      if (quote == '\'') return TokenKind::String;
      const bool empty = decode(TokenKind::QuotedName, text_.substr(begin, position_ - begin)).empty();
      return empty ? bad("a quoted name is empty (strings take single quotes)", position_) : TokenKind::QuotedName;
    }
  }
  return bad(quote == '\'' ? "a string is never closed" : "a quoted name is never closed", text_.size());
}

TokenKind Scanner::scan_curly_quoted(std::string_view closing, TokenKind kind) {
  const size_t begin = position_ + closing.size();
  const size_t end = text_.find(closing, begin);
  if (end == std::string_view::npos) return bad("a curly quote is never closed", text_.size());
  position_ = end + closing.size();
  return end == begin && kind == TokenKind::QuotedName ? bad("a quoted name is empty", position_) : kind;
}

TokenKind Scanner::scan_digit_string(bool hex) {
  position_ += 2;
  while (hex ? is_hex_digit(peek()) : peek() == '0' || peek() == '1') ++position_;
  if (peek() != '\'') return bad("x'...' takes only hex digits, and b'...' only 0 and 1", text_.size());
  ++position_;
  return TokenKind::String;
}

TokenKind Scanner::scan_symbol() {
  const char c = peek();
  for (const std::string_view symbol : kLongSymbols) {
    if (symbol.front() != c || !looking_at(symbol)) continue;
    position_ += symbol.size();
    return TokenKind::Symbol;
  }
  if (c == '/' && peek(1) == '*') return bad("a comment is never closed (comments nest)", text_.size());
  if (std::string_view(",()=*+-/<>[]{};:?%^@").contains(c)) {
    ++position_;
    return TokenKind::Symbol;
  }
  if (looking_at("\u2018")) return scan_curly_quoted("\u2019", TokenKind::String);
  if (looking_at("\u201C")) return scan_curly_quoted("\u201D", TokenKind::QuotedName);
  const size_t end = position_ + std::max<size_t>(1, utf8_character_length(text_.substr(position_)));
  return bad(c == '#' ? "# starts a comment only before a space" : "this character can only stand inside quotes", end);
}

}  // namespace chgate::grammar::syntax
