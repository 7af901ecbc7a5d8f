#pragma once

#include "grammar/statement.h"
#include "policy/policy.h"
#include "policy/refusal.h"

namespace chgate::policy {

Objection check_settings(const grammar::Statement& statement, const Policy& policy);

}  // namespace chgate::policy
