#pragma once

// Secrets among the arguments of table functions, engines, disks and ciphers.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/syntax/secret_marks.h"

namespace chgate::grammar::syntax {

// Takes a name in lower case.
bool is_address_option(std::string_view lower);

class SecretArguments {
 public:
  SecretArguments(const Tree& tree, SecretMarks& marks) : marks_(marks), places_(tree.nodes.size()) {}

  // A call can have the form of a function, and yet stand where a table function or an engine can. These three are
  // told of such places before the calls in them are read.
  void note_table_function(Node call);
  void note_database_engine(Node statement);
  void note_call_as_value(Node value);  // Such as disk(...).

  bool is_source(Node call) const {
    return call.rule() != Rule::FunctionCall || places_[call.index()] == Place::Source;
  }

  void read_call(Node node, const std::optional<std::string>& name);

 private:
  enum class Place : uint8_t { Expression, Source, DatabaseEngine };

  // `name = value`, as an argument.
  struct NamedArgument {
    std::string name;
    std::vector<Node> value;
  };

  std::optional<NamedArgument> as_named(Node argument) const;
  void read_column_lookup(const std::vector<Node>& arguments);
  void note_sources(const std::vector<Node>& arguments, bool takes_options);
  void read_credentials(const CredentialCall& call, std::vector<Node> arguments, bool is_source);
  bool ends_credentials(const std::vector<Node>& arguments, size_t at) const;
  void read_option(std::string_view name, Node value, bool is_source);

  SecretMarks& marks_;
  std::vector<Place> places_;
};

}  // namespace chgate::grammar::syntax
