#pragma once

#include <span>
#include <vector>

#include "grammar/facts/forward.h"
#include "grammar/facts/names.h"
#include "grammar/statement.h"

namespace chgate::grammar::facts {

// Takes the first child of a Statement node, and edits, sorted by offset, that qualify its bare tables.
std::vector<Change> changes_of(Node statement, const Context& context, const Forward& forward,
                               std::span<const Edit> qualifiers);

}  // namespace chgate::grammar::facts
