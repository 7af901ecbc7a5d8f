#pragma once

#include <stop_token>
#include <string>

#include "gateway/gate/services.h"

namespace chgate::stdio {

// Serves MCP on standard input and output, as the caller of `role`, until the input ends or `stop`.
void serve(gate::Services& services, const std::string& role, const std::stop_token& stop);

}  // namespace chgate::stdio
