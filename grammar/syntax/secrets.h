#pragma once

// Where passwords, keys and tokens stand in SQL. It goes by tokens alone, so it covers text that does not parse, and
// it hides too much rather than too little.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/syntax/token.h"

namespace chgate::grammar::syntax {

inline constexpr std::string_view kHidden = "[HIDDEN]";

enum class Secrecy : uint8_t {
  Open,
  Secret,
  SecretArgument,  // Among a function's arguments, where a decision can rest on it.
};

// One entry for each token.
std::vector<Secrecy> find_secret_tokens(std::string_view sql, std::span<const Token> tokens);

// Hides the secrets inside a string's value, such as a URL or a connection string, and adds them to `secrets`.
std::string hide_inner_secrets(std::string_view value, std::vector<std::string>& secrets);

}  // namespace chgate::grammar::syntax
