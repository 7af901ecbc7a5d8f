#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/json_fwd.h"
#include "gateway/http/calls.h"
#include "gateway/http/visit.h"
#include "gateway/mcp/exchange.h"

namespace chgate::http {

constexpr std::string_view kMessagesPath = "/messages/";

// The HTTP+SSE transport of 2024-11-05: one GET carries every reply to the messages that are POSTed beside it. Safe
// from any thread.
class Sse {
 public:
  Sse(Calls& calls, size_t max_streams, std::stop_token draining);

  // Returns when the stream has ended.
  void stream(Visit& visit, const auth::Caller& caller);
  void post(Visit& visit, mcp::Exchange& exchange);

  size_t sessions() const;

 private:
  struct Channel;

  std::shared_ptr<Channel> find(const std::string& id, const auth::Caller& caller) const;
  void answer(Visit& visit, const Json& request, mcp::Exchange& exchange, Channel& channel);

  Calls& calls_;
  size_t max_streams_;
  std::stop_token draining_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Channel>> channels_;
};

}  // namespace chgate::http
