#pragma once

// The lists that an expression, a call and a SELECT are made of.

#include <generator>
#include <vector>

#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {

// How an operand is joined to the one before it.
enum class Link : uint8_t { Arithmetic, Logic, Order, Equality };

// What stands between two comparisons or logical operators: children of an Expression.
struct Operand {
  Link link;
  std::vector<Node> parts;
};

// One at a time, as an expression can have a million.
std::generator<Operand> operands_of(Node expression);

// To ClickHouse f()(a) is f(a), and a SETTINGS clause takes no argument's place.
std::vector<Node> arguments_of(Node call);

// Of `(a, b)`. Nothing for any other expression.
std::vector<Node> elements_of(Node expression);

// Without the items of DISTINCT ON (...), which come first.
std::vector<Node> selected_columns(Node clause);

}  // namespace chgate::grammar::syntax
