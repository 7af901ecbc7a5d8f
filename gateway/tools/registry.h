#pragma once

#include "common/json_writer.h"
#include "gateway/tools/tool.h"

namespace chgate::tools {

// Writes the array of the tools that a caller with this policy may use.
void write_list(JsonWriter& json, const gate::Services& services, const policy::Policy& policy);

// Checks the arguments of a tools/call request and runs its tool.
Answer call(gate::Services& services, const mcp::Exchange& exchange, const Json& request);

// Writes the members of a tools/call result.
void write_result(JsonWriter& json, const gate::Services& services, const Answer& answer);

}  // namespace chgate::tools
