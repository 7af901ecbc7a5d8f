#pragma once

// To use an index, ClickHouse converts a constant to the column's type, and is stricter with text than a comparison is.
// It asks an index only if rows are left, hidden ones too, so a failure there would tell of those.

#include <string_view>

#include "grammar/reads/conditions.h"

namespace chgate::policy::guards {

// Whether no constant is text, unless the column is, or that text is the plain spelling of one of its values.
bool suits_indexes(const grammar::reads::Comparison& comparison, std::string_view column_type);

}  // namespace chgate::policy::guards
