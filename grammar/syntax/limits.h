#pragma once

// docs/grammar.md states these limits.

#include <cstddef>

namespace chgate::grammar::syntax {

inline constexpr size_t kMaxBytes = size_t{16} << 20;
inline constexpr size_t kMaxTokens = 4'000'000;
inline constexpr size_t kMaxBracketDepth = 200;
inline constexpr size_t kMaxDepth = 2'000;      // Of the tree.
inline constexpr size_t kMaxNameBytes = 1'024;  // With all its dotted parts.

// The memory for tokens and nodes that each byte of a text adds to the budget's.
inline constexpr size_t kTreeBytesPerByte = 10;

// For a text this large, room for the worst case is reserved at once. Untouched pages cost nothing, while a vector that
// doubles holds its contents twice for a moment.
inline constexpr size_t kLargeTextBytes = size_t{256} << 10;

// Work on lookahead, in tokens read ahead and in configurations that ANTLR computes when its cache has no answer.
inline constexpr size_t kMaxLookahead = 5 * kMaxTokens;
inline constexpr size_t kMaxConfigurations = 1'500'000;
// ANTLR recurses over the rules that one lookahead has entered.
inline constexpr size_t kMaxUncachedSteps = 1'000;

// A cache that has grown past this is replaced by an empty one. One parse may add as much.
inline constexpr size_t kCacheBytes = size_t{16} << 20;

// SQL is read, and its secrets are masked, inside this many levels of strings.
constexpr int kMaxStringDepth = 2;

}  // namespace chgate::grammar::syntax
