#pragma once

// Marks the tokens of a value that was found to be secret, wherever its parts stand.

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "grammar/syntax/secrets.h"

namespace chgate::grammar::syntax {

class SecretMarks {
 public:
  SecretMarks(const Tree& tree, const Parameters& parameters);

  // A name that a parameter gives counts like one that is written.
  std::string last_word(Node node) const;

  // The last part of a name, or a string, in lower case. Empty for any other expression.
  std::string spelling_of(Node expression) const;

  // In lower case. Nothing if a parameter without a value gives it.
  std::optional<std::string> name_of(Node call) const;

  void set(uint32_t token, Secrecy secrecy) { marks_[token] = secrecy; }

  // Never makes a token less secret.
  void mark(uint32_t token, Secrecy secrecy) { marks_[token] = std::max(marks_[token], secrecy); }

  // Hides the constants that the node's value is made of. Conditions, types and what it reads from are not among them.
  void hide(Node node, Secrecy secrecy);

  // Also hides a lone word, which ClickHouse reads as a string where something is configured.
  void hide_value(Node value, Secrecy secrecy);

  // An address that is put together from pieces can have a password as one of them.
  void read_address(Node address, bool word_is_value);

  void add_alias(const std::string& name, Node value);

  // Follows the aliases: in `WITH 'a' AS p SELECT ... mysql(..., p)` the secret stands far from the call.
  std::vector<Secrecy> finish();

 private:
  // The hash of an alias, and the node of its value. A statement can have a million, and a collision only masks more.
  using NamedValue = std::pair<size_t, uint32_t>;

  void hide_operands(Node expression, Secrecy secrecy);
  void hide_arguments(Node call);
  void follow(std::vector<Node>& wanted, const auto& read);

  const Tree& tree_;
  const Parameters* parameters_;
  std::map<uint32_t, const std::string*> given_names_;  // By the token after the parameter that gives each.
  std::vector<Secrecy> marks_;
  std::vector<bool> is_hidden_;
  std::vector<NamedValue> aliases_;
  std::vector<Node> wanted_values_;
  std::vector<Node> wanted_addresses_;
};

}  // namespace chgate::grammar::syntax
