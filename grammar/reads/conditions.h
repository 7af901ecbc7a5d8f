#pragma once

// The parts of a WHERE clause that only compare columns with constants. Given columns of plain types, these cannot fail
// on one row and pass on another, so running them early tells nothing about a row that is hidden.

#include <string>
#include <string_view>
#include <vector>

#include "grammar/reads/nodes.h"

namespace chgate::grammar::reads {

struct Constant {
  enum class Kind : uint8_t {
    String,  // A literal.
    Text,    // A pattern, or text that is computed.
    Other,
  };
  Kind kind;
  std::string_view source;
};

struct Comparison {
  Span span;
  Span column;
  std::vector<std::string> name;  // The column's, as written.
  bool needs_time = false;        // It calls a date function on the column, or holds a DateTime64.
  bool needs_array = false;       // As has() does.
  bool tests_null = false;        // IS NULL or IS NOT NULL.
  // Each constant is one literal token or a list of such, which ClickHouse converts to the column's type.
  bool has_only_literals = true;
  std::vector<Constant> constants;  // A list gives one for each of its items.
  // Of a second, in the constants that look like a DateTime64. Only the server knows their types, so this can be a
  // reason to leave a comparison out, and never one to trust it.
  unsigned digits = 0;
};

// One operand of the clause's outermost AND.
struct Condition {
  Span span;
  std::vector<Comparison> comparisons;  // Empty if it does anything besides comparing.
};

// Of a WHERE or PREWHERE clause.
std::vector<Condition> conditions_of(Node clause);

// Numbers other than Decimal, text, dates and the like: no comparison with one of these converts it in a way that can
// overflow. Nullable and LowCardinality make no difference.
bool is_plain_type(std::string_view type);
bool is_time_type(std::string_view type);
// The digits of a `DateTime64(...)`, as they are written.
std::string_view scale_of(std::string_view type);
// The type inside one Array, or else the type itself.
std::string_view without_array(std::string_view type);
// The type inside Nullable and LowCardinality.
std::string_view base_type(std::string_view type);

}  // namespace chgate::grammar::reads
