#pragma once

#include "grammar/syntax/tree.h"

namespace chgate::grammar::facts {

class Walker;

// ClickHouse prints a statement and parses that text again: to run SHOW, to ask a shard, and to store a definition.
// Some names lose their quotes on the way, and would then be SQL. This refuses such a name, or notes
// `reading_may_differ` if ordinary columns have it too.
void check_unquoted_names(Walker& walker, syntax::Node node);

}  // namespace chgate::grammar::facts
