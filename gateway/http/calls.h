#pragma once

#include <atomic>
#include <expected>
#include <memory>
#include <stop_token>
#include <string_view>

#include "common/json_fwd.h"
#include "gateway/auth/limiter.h"
#include "gateway/gate/services.h"
#include "gateway/http/event_stream.h"
#include "gateway/http/visit.h"
#include "gateway/http/workers.h"
#include "gateway/mcp/exchange.h"
#include "gateway/mcp/message.h"
#include "gateway/mcp/session.h"

namespace chgate::http {

// How a request's client can be reached while it runs.
struct Link {
  mcp::Session* session;  // Without one, the client can neither cancel by message nor be asked.
  EventStream& events;
  std::stop_token abandoned;
};

// Admits requests and runs them, for both network transports. Only tool calls are limited. Safe from any thread.
class Calls {
 public:
  struct Ticket {
    auth::Limiter::Permit permit;
    std::unique_ptr<Workers::Place> place;
  };

  Calls(gate::Services& services, std::stop_token draining);

  // Never waits.
  std::expected<Ticket, Refusal> admit(const Json& request, const auth::Caller& caller);
  // Waits for the ticket's turn, then answers on this thread.
  std::expected<mcp::Reply, Refusal> run(Ticket ticket, const Json& request, mcp::Exchange& exchange, const Link& link);

  size_t running() const { return queries_.running() + listings_.running(); }
  size_t queued() const { return queries_.queued() + listings_.queued(); }

 private:
  mcp::AskClient asker(Workers::Place& place, const Link& link, const std::stop_token& cancelled);

  gate::Services& services_;
  std::stop_token draining_;
  auth::Limiter limiter_;
  Workers queries_;
  Workers listings_;  // Their own few, so that an agent can look around while slow queries hold the rest.
  std::atomic<size_t> questions_ = 0;
};

}  // namespace chgate::http
