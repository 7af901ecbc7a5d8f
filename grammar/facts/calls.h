#pragma once

// Calls of functions, table functions and engines, with their arguments as far as the text fixes them.

#include <string>
#include <vector>

#include "grammar/facts/catalog.h"
#include "grammar/facts/place.h"

namespace chgate::grammar::facts {

class Walker;

struct Argument {
  enum class Kind {
    Text,      // A string, or a parameter with one.
    Word,      // A bare name that is no alias.
    Constant,  // Any other literal.
    Computed,
  };
  Kind kind = Kind::Computed;
  std::string text;
  Node node;

  bool is_fixed_text() const { return kind == Kind::Text || kind == Kind::Word; }
};

struct Invocation {
  Construct construct = Construct::Function;
  std::string name;
  Callee callee;
  Access access = Access::Read;
  std::vector<Argument> arguments;

  bool is_engine() const { return construct == Construct::TableEngine || construct == Construct::DatabaseEngine; }
};

// A call of currentDatabase(), by any of its names.
bool is_current_database(Node node);

Argument read_argument(Walker& walker, Node node, const Place& place);

// Whether the place is in an argument of what could be a SQL function, called within this SELECT. The function's body
// can put its argument into a subquery, out of sight of the SELECT's aliases and CTEs.
bool may_be_pasted_elsewhere(const Place& place, Node select);

// Takes a table function, or a call that ClickHouse reads as one. Walks none of its children.
void read_table_function(Walker& walker, Node node, Access access, const Place& place);

// Records what the arguments name, by the shape of the call. It is in arguments.cpp.
void follow_arguments(Walker& walker, const Invocation& call, const Place& place);

}  // namespace chgate::grammar::facts
