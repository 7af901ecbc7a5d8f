#pragma once

#include "grammar/statement.h"
#include "policy/guards/reached_tables.h"

namespace chgate::policy::guards {

// Refuses a statement that still reaches a guarded table, now that its replaced references are taken out.
Objection check_unreplaced(const grammar::Statement& rest, const ReachedTables& tables, const Policy& policy);

// Whether an edited statement reaches nothing but what the original does, and system.one.
bool names_no_more(const grammar::Statement& edited, const grammar::Statement& original);

}  // namespace chgate::policy::guards
