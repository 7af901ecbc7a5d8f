#pragma once

// What the two network transports share: a JSON-RPC message in a POST, and refusals as JSON-RPC errors.

#include <optional>

#include "common/json_fwd.h"
#include "gateway/http/visit.h"
#include "gateway/mcp/message.h"

namespace chgate::http {

// On failure the visit has been answered.
std::optional<Json> read_message(Visit& visit);

// The id of `message` if a reply can repeat it, else null.
const Json& reply_id(const Json& message);

mcp::Reply refusal_reply(const Json& message, const Refusal& refusal);
void refuse(Visit& visit, const Json& message, const Refusal& refusal);

}  // namespace chgate::http
