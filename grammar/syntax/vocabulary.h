#pragma once

// The grammar's token types and rules, by the numbers that ANTLR gave them.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string_view>

#include "grammar/syntax/automaton_data.h"
#include "grammar/syntax/token.h"

namespace chgate::grammar::syntax {

using TokenType = uint16_t;

inline constexpr size_t kTokenTypes = std::size(kTokenNames);
inline constexpr TokenType kEndType = 0;

// Takes a name as the grammar writes it: `WORD` or `'SELECT'`.
consteval TokenType type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTokenNames, name);
  if (found == std::end(kTokenNames)) throw std::invalid_argument("the grammar has no such token");
  return static_cast<TokenType>(found - std::begin(kTokenNames));
}

consteval uint16_t rule_named(std::string_view name) {
  const auto* found = std::ranges::find(kGrammarRules, name, &GrammarRule::name);
  if (found == std::end(kGrammarRules)) throw std::invalid_argument("the grammar has no such rule");
  return static_cast<uint16_t>(found - std::begin(kGrammarRules));
}

// The type of a token, whatever surrounds it.
TokenType type_of(TokenKind kind, std::string_view text);

}  // namespace chgate::grammar::syntax
