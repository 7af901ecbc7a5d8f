#pragma once

#include <vector>

#include "grammar/statement.h"
#include "policy/policy.h"

namespace chgate::policy {

// Whether the caller may not read the table that a doubtful name could mean.
bool must_rule_out(const grammar::Doubt& doubt, const Policy& policy);

// The edits that keep a statement to what the caller may see. None under a policy that hides nothing.
std::vector<grammar::Edit> confining_edits(const grammar::Statement& statement, const Policy& policy);

}  // namespace chgate::policy
