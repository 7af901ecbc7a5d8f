#include "grammar/syntax/values.h"

namespace chgate::grammar::syntax {
namespace {

// The next token, or a Bad one if it, or the gap before it, would be printed in another spelling.
Token next_plain(Scanner& scanner) {
  const Token token = scanner.next();
  const bool other_quotes = token.kind == TokenKind::String && !scanner.text(token).starts_with('\'');
  return is_plain_gap(scanner.gap()) && !other_quotes ? token : Token{.kind = TokenKind::Bad};
}

// Reads the rest of a row such as (-1, 'a', NULL), and returns where it ends. Any other row gives 0.
uint32_t end_of_plain_row(Scanner& scanner, const std::function<bool()>& must_stop) {
  while (!must_stop()) {
    Token value = next_plain(scanner);
    if (scanner.text(value) == "-") value = next_plain(scanner);
    if (value.kind != TokenKind::Number && value.kind != TokenKind::String && !scanner.is(value, "NULL")) return 0;
    const Token separator = next_plain(scanner);
    if (scanner.text(separator) != ",") return scanner.text(separator) == ")" ? separator.end : 0;
  }
  return 0;
}

bool has_nested_comment(std::string_view gap) {
  for (size_t opening = gap.find("/*"); opening != std::string_view::npos;) {
    const size_t closing = gap.find("*/", opening + 2);
    opening = gap.find("/*", opening + 2);
    if (opening < closing) return true;
  }
  return false;
}

}  // namespace

uint32_t skip_plain_rows(Scanner& scanner, const std::function<bool()>& must_stop) {
  uint32_t end_of_rows = 0;
  Scanner ahead = scanner;
  while (const uint32_t end = end_of_plain_row(ahead, must_stop)) {
    end_of_rows = end;
    scanner = ahead;
    Token next = next_plain(ahead);
    if (ahead.text(next) == ",") next = next_plain(ahead);
    if (ahead.text(next) != "(") break;
  }
  return end_of_rows;
}

std::string without_quoted_separators(std::string_view data) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  text.reserve(data.size());
  char quote = 0;
  bool escaped = false;
  for (const char c : data) {
    if (quote != 0 && (c == ',' || c == '(' || c == ')' || c == '[' || c == ']' || c == '{' || c == '}')) {
      // A backslash before one of these stands for itself.
      if (escaped) text += '\\';
      const auto code = static_cast<size_t>(static_cast<unsigned char>(c));
      text += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    } else {
      text += c;
    }
    if (quote == 0 && (c == '\'' || c == '`')) {
      quote = c;
    } else if (c == quote && !escaped) {
      quote = 0;
    }
    escaped = quote != 0 && c == '\\' && !escaped;
  }
  return text;
}

std::string_view values_fault(const Scanner& scanner, const Token& token, size_t depth) {
  const std::string_view gap = scanner.gap();
  // Between rows, a comment ends at the first */.
  if (has_nested_comment(gap)) return "comments do not nest in VALUES data: remove the inner /*";

  // A row can be matched against an earlier row's expression, and then -- is two minus signs.
  if (depth > 0 && gap.contains("--") && gap.find_first_of("(),'") != std::string_view::npos) {
    return "inside a row of VALUES, a -- comment cannot hold brackets, commas or quotes: put it between rows";
  }

  // For some column types a bracketed value is skipped by counting the brackets outside single quotes.
  constexpr std::string_view kCounted = "()[]{}'";
  const std::string_view text = scanner.text(token);
  const bool other_quotes =
      token.kind == TokenKind::QuotedName || (token.kind == TokenKind::String && !text.ends_with('\''));
  if (depth > 1 && (gap.find_first_of(kCounted) != std::string_view::npos ||
                    (other_quotes && text.find_first_of(kCounted) != std::string_view::npos))) {
    return "inside a value's brackets, only a string in single quotes can hold brackets or quotes";
  }
  return {};
}

}  // namespace chgate::grammar::syntax
