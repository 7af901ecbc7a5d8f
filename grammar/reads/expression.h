#pragma once

// An expression that stands alone: an operator's row filter or mask, or a column's default from the catalogue.

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/edit.h"

namespace chgate::grammar::reads {

// A dotted name in an expression.
struct Name {
  std::vector<std::string> parts;  // Decoded.
  Span span;
  // False where it need not be a column of the table: in a subquery, after IN, or as a lambda's parameter.
  bool is_column = true;
};

struct Placeholder {
  std::string name;
  std::string type;
  Span span;  // Of the name alone.
  Span whole;
};

struct Expression {
  std::string text;  // In the spelling that is forwarded. The spans refer to it.
  std::vector<Name> names;
  std::vector<Placeholder> placeholders;
  std::vector<std::string> functions;
  std::vector<std::string> aliases;
  bool has_query = false;  // A subquery, or a table after IN.
  bool has_scalar_subquery = false;
  bool has_window = false;      // Outside its subqueries.
  bool has_bare_table = false;  // It reads a table whose database the caller's default would decide.
};

// Fails with the cause.
std::expected<Expression, std::string> parse_expression(std::string_view sql);

}  // namespace chgate::grammar::reads
