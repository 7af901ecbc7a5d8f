#pragma once

#include <optional>

#include "common/json_fwd.h"
#include "gateway/http/visit.h"
#include "gateway/mcp/message.h"

namespace chgate::http {

// Whether the request is of the kind that came with 2026-07-28, which has no session.
bool is_stateless(const Visit& visit, const Json& request);

// The error, for a 400, if the MCP headers name an unknown revision or do not say what the body says.
std::optional<mcp::Reply> check_headers(const Visit& visit, const Json& request);

}  // namespace chgate::http
