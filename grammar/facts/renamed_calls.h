#pragma once

// ClickHouse's parser makes DISTINCT, FILTER and, in some releases, RESPECT NULLS a part of the function's name:
// f(DISTINCT x) calls fDistinct, which can be the caller's lambda. Other checks go by the name as it is written, so
// only aggregate functions, whose names no check relies on, may keep those words.

#include <vector>

#include "grammar/edit.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::facts {

class Walker;

// Turns array(DISTINCT x) into arrayDistinct(x). The edits apply to the tree's own text.
std::vector<Edit> spell_out_distinct(const syntax::Tree& tree);

// Refuses such a call that is left.
void check_renamed_call(Walker& walker, syntax::Node call);

}  // namespace chgate::grammar::facts
