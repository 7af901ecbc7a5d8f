#pragma once

#include <memory>

#include "common/json_fwd.h"
#include "gateway/http/calls.h"
#include "gateway/http/sessions.h"
#include "gateway/http/visit.h"
#include "gateway/mcp/exchange.h"

namespace chgate::http {

// The Streamable HTTP transport, in every revision. Safe from any thread.
class Streamable {
 public:
  explicit Streamable(Calls& calls) : calls_(calls) {}

  void post(Visit& visit, mcp::Exchange& exchange);
  void end_session(Visit& visit, const auth::Caller& caller);

  size_t sessions() const { return sessions_.size(); }

 private:
  std::expected<mcp::Reply, Refusal> call(const Json& request, mcp::Exchange& exchange, const Link& link);
  void answer_one(Visit& visit, const Json& request, mcp::Exchange& exchange, const Link& link);
  void answer_batch(Visit& visit, const Json& batch, mcp::Exchange& exchange, const Link& link);

  Calls& calls_;
  Sessions sessions_;
};

}  // namespace chgate::http
