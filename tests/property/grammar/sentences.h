#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace chgate::testing {

// A random walk through the grammar itself, with keywords among its names. It takes about `detours` optional parts.
std::string generate_statement(uint64_t seed, size_t detours);

// The statement with other comments, case, quoting, escapes and white space, and with `token_edits` tokens dropped,
// doubled, swapped or replaced by keywords.
std::string disguise(std::string_view sql, uint64_t seed, size_t token_edits);

}  // namespace chgate::testing
