#pragma once

#include <vector>

#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {

// ClickHouse turns `[1,  2]::T` and `- 1::T` into a cast of the text as written, so there white space has a meaning.
// Tells for each token whether the gap before it can be part of such a text.
std::vector<bool> gaps_in_cast_text(const Tree& tree);

// The gap before a token other than the first, unless it holds more than ASCII white space.
std::optional<std::string_view> plain_gap(const Tree& tree, size_t token);

}  // namespace chgate::grammar::syntax
