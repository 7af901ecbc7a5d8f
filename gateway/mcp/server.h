#pragma once

#include "common/json_fwd.h"
#include "gateway/gate/services.h"
#include "gateway/mcp/exchange.h"
#include "gateway/mcp/message.h"

namespace chgate::mcp {

// Answers one message of kind Request or Invalid, on the calling thread, for any transport and revision. Keeps no
// state, and is safe from any thread. After `initialize`, `exchange.peer` holds what a session should remember.
Reply answer(gate::Services& services, const Json& request, Exchange& exchange);

}  // namespace chgate::mcp
