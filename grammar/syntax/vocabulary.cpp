#include "grammar/syntax/vocabulary.h"

#include <array>
#include <unordered_map>

namespace chgate::grammar::syntax {
namespace {

constexpr size_t kLongestSpelling = std::ranges::max(kTokenNames, {}, &std::string_view::size).size();

// Keywords in upper case, and symbols.
const std::unordered_map<std::string_view, TokenType>& spellings() {
  static const auto* const table = [] {
    auto* types = new std::unordered_map<std::string_view, TokenType>{
        {"==", type_named("'='")}, {"<>", type_named("'!='")}, {"\u2212", type_named("'-'")}};
    for (size_t type = 0; type < kTokenTypes; ++type) {
      const std::string_view name = kTokenNames[type];
      if (name.starts_with('\'')) types->emplace(name.substr(1, name.size() - 2), static_cast<TokenType>(type));
    }
    return types;
  }();
  return *table;
}

TokenType spelled_type(std::string_view text, TokenType otherwise) {
  if (text.size() > kLongestSpelling) return otherwise;
  std::array<char, kLongestSpelling> upper{};
  std::ranges::transform(text, upper.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  const auto found = spellings().find({upper.data(), text.size()});
  return found == spellings().end() ? otherwise : found->second;
}

}  // namespace

TokenType type_of(TokenKind kind, std::string_view text) {
  switch (kind) {
    case TokenKind::Word:
      return spelled_type(text, type_named("WORD"));
    case TokenKind::Symbol:
      return spelled_type(text, type_named("BAD"));
    case TokenKind::QuotedName:
      return type_named("QUOTED_NAME");
    case TokenKind::Number:
      return type_named("NUMBER");
    case TokenKind::String:
      return type_named("STRING");
    case TokenKind::Data:
      return type_named("DATA");
    case TokenKind::End:
      return kEndType;
    case TokenKind::Bad:
      break;
  }
  return type_named("BAD");
}

}  // namespace chgate::grammar::syntax
