#pragma once

// docs/grammar.md states these limits.

#include <cstddef>

namespace chgate::grammar::syntax {

inline constexpr size_t kMaxBytes = size_t{16} << 20;
inline constexpr size_t kMaxTokens = 4'000'000;
inline constexpr size_t kMaxBracketDepth = 200;
inline constexpr size_t kMaxDepth = 2'000;  // Of the tree.

// Work on lookahead, in tokens read ahead and in configurations that ANTLR computes when its cache has no answer.
inline constexpr size_t kMaxLookahead = 5 * kMaxTokens;
inline constexpr size_t kMaxConfigurations = 1'500'000;
// ANTLR recurses over the rules that one lookahead has entered.
inline constexpr size_t kMaxUncachedSteps = 1'000;

// A cache that has grown past this is replaced by an empty one.
inline constexpr size_t kCacheBytes = size_t{16} << 20;

}  // namespace chgate::grammar::syntax
