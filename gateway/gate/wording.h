#pragma once

#include <string>

#include "gateway/identity/caller.h"

namespace chgate::gate {

// Reasons name the variable to change, which serves whoever started the gateway, and stays so in the audit trail. A
// caller on the network can set none, and none widens a role of the policy file. Those are told about their role.
std::string worded_for(const identity::Caller& caller, std::string reason);

}  // namespace chgate::gate
