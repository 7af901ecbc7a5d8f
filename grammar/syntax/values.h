#pragma once

// VALUES data. ClickHouse reads it with several readers, of which only the last resort is its SQL parser.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "grammar/syntax/scanner.h"

namespace chgate::grammar::syntax {

// After the bracket that opens a row, moves `scanner` over all following rows that hold literals alone, and returns
// where they end. Returns 0 if the first row holds more. It asks `must_stop` before each value.
uint32_t skip_plain_rows(Scanner& scanner, const std::function<bool()>& must_stop);

// Printed data, with each comma and bracket inside quotes written as \xNN. The reader of a column's type can end a
// string elsewhere than SQL does: DateTime's takes any ten bytes for a date. ClickHouse goes on only if a comma or a
// bracket follows, and would run the rest of the string as SQL.
std::string without_quoted_separators(std::string_view data);

// Empty, unless a reader could find rows where SQL has a comment or a quoted token. `token` is the last that `scanner`
// read, inside `depth` brackets.
std::string_view values_fault(const Scanner& scanner, const Token& token, size_t depth);

}  // namespace chgate::grammar::syntax
