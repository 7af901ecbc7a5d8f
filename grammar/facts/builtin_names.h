#pragma once

#include <string_view>

namespace chgate::grammar::facts {

// Whether ClickHouse reads a call of this name as something built in, although CREATE FUNCTION would accept the name:
// an aggregate with a combinator (sumIf), another case of a function that takes any (SUM), or a special form (untuple).
bool is_builtin_spelling(std::string_view name);

// Whether it names an aggregate or window function, with or without combinators.
bool is_aggregate_spelling(std::string_view name);

}  // namespace chgate::grammar::facts
