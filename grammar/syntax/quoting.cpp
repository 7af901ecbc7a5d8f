// Between bytes and the quoted tokens that mean them.

#include <fmt/format.h>

#include "grammar/syntax/token.h"
#include "grammar/text.h"

namespace chgate::grammar {
namespace {

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20; }

// ClickHouse does not check the digits of \xHH: any other character counts as 255.
unsigned digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return 0xFF;
}

// Digits fill bytes from the right.
std::string decode_digits(std::string_view digits, unsigned bits_per_digit) {
  const size_t per_byte = 8 / bits_per_digit;
  std::string bytes;
  unsigned byte = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    byte = (byte << bits_per_digit) + digit_value(digits[i]);
    if ((digits.size() - 1 - i) % per_byte != 0) continue;
    bytes += static_cast<char>(byte);
    byte = 0;
  }
  return bytes;
}

void append_escaped(std::string& bytes, char letter) {
  constexpr std::string_view kLetters = "abefnrtv0";
  constexpr std::string_view kMeanings("\a\b\x1B\f\n\r\t\v\0", kLetters.size());
  if (letter == 'N') return;
  if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
    bytes += kMeanings[known];
    return;
  }
  if (!std::string_view("\\'\"`/=").contains(letter) && !is_control(letter)) bytes += '\\';
  bytes += letter;
}

std::string decode_escapes(std::string_view body, char quote) {
  std::string bytes;
  bytes.reserve(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i] != '\\') {
      bytes += body[i];
      if (body[i] == quote) ++i;
    } else if (i + 3 < body.size() && body[i + 1] == 'x') {
      bytes += decode_digits(body.substr(i + 2, 2), 4);
      i += 3;
    } else if (++i < body.size()) {
      append_escaped(bytes, body[i]);
    }
  }
  return bytes;
}

std::string quote(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char c : text) {
    // A dollar sign could close a heredoc that a bare name such as $a$ seems to open earlier in the statement.
    if (is_control(c) || c == '$') {
      quoted += fmt::format("\\x{:02X}", static_cast<int>(c));
      continue;
    }
    if (c == mark || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + mark;
}

}  // namespace

std::string unquote_name(std::string_view quoted) { return syntax::decode(syntax::TokenKind::QuotedName, quoted); }

std::string quote_name(std::string_view name) { return quote(name, '`'); }
std::string quote_string(std::string_view text) { return quote(text, '\''); }

std::string syntax::decode(TokenKind kind, std::string_view text) {
  if (kind != TokenKind::String && kind != TokenKind::QuotedName) return std::string(text);
  const auto inside = [text](size_t opening, size_t closing) {
    return text.substr(opening, text.size() - opening - closing);
  };
  switch (text.front()) {
    case '\'':
    case '"':
    case '`':
      return decode_escapes(inside(1, 1), text.front());
    case '$': {
      const size_t tag = text.find('$', 1) + 1;
      return std::string(inside(tag, tag));
    }
    case 'x':
    case 'X':
      return decode_digits(inside(2, 1), 4);
    case 'b':
    case 'B':
      return decode_digits(inside(2, 1), 1);
    default:  // Curly quotes.
      return std::string(inside(3, 3));
  }
}

}  // namespace chgate::grammar
