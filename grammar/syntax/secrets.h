#pragma once

// Where passwords, keys and tokens stand in SQL.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/parse_options.h"
#include "grammar/syntax/token.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {

inline constexpr std::string_view kHidden = "[HIDDEN]";

enum class Secrecy : uint8_t {
  Name,  // Shown as it is, whatever it holds.
  Open,  // Shown without the secrets inside it.
  Secret,
  SecretArgument,  // Among a function's arguments, where a decision can rest on it.
};

inline bool is_secret(Secrecy secrecy) { return secrecy >= Secrecy::Secret; }

// The secrets that were taken out of one text. It counts all, but a text can hold millions, so it keeps only the first.
struct Secrets {
  static constexpr size_t kMaxKept = 1'000;

  void add(std::string_view secret) {
    if (++count <= kMaxKept) kept.emplace_back(secret);
  }

  std::vector<std::string> kept;
  size_t count = 0;
};

// Takes a name in lower case.
bool is_secret_name(std::string_view lower);

// A function, engine or backup location that takes credentials.
struct CredentialCall {
  enum class Kind : uint8_t {
    Server,  // The first argument is an address.
    Store,   // The same, and the credentials end at the name of a format.
    Remote,  // The same, and its table takes one argument or two.
    Pairs,   // Each argument is `name = secret`.
    Cipher,  // A bare word is a column or an alias.
  };
  Kind kind = Kind::Server;
  // The arguments from `first` up to `end` are credentials.
  size_t first = 0;
  size_t end = 0;
  size_t address = 0;
};

// By its whole name, in lower case. `rule` is TableFunction, Engine, or CreateDatabase for a database's engine.
std::optional<CredentialCall> find_credential_call(std::string_view lower, Rule rule);

// Also NOSIGN. These stand among credentials, and readers of the trail want to see them.
bool is_format_name(std::string_view value);

// One entry for each token. It marks literals and parameters, and a word only where ClickHouse reads it as a
// credential.
std::vector<Secrecy> find_secrets(const Tree& tree, const Parameters& parameters);

// For text that does not parse, and so never runs. It goes by words, and hides too much rather than too little.
// One entry for each token, or nothing once the budget is spent.
std::optional<std::vector<Secrecy>> guess_secrets(std::string_view sql, std::span<const Token> tokens,
                                                  const Budget& budget);

// Hides the secrets inside a string's value, such as a URL or a connection string, and adds them to `secrets`.
// Once the budget is spent, it hides the rest of a long value.
std::string hide_inner_secrets(std::string_view value, Secrets& secrets, const Budget& budget);

}  // namespace chgate::grammar::syntax
