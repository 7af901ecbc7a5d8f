#include "gateway/http/sse.h"

#include <atomic>
#include <chrono>
#include <format>
#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "gateway/http/messages.h"

namespace chgate::http {

struct Sse::Channel {
  Channel(Visit& visit, std::string owner) : identity(std::move(owner)), events(visit) {}

  const std::string identity;
  EventStream events;
  mcp::Session session;
  std::atomic<size_t> in_flight = 0;
  std::stop_source over;  // Ends the stream, and cancels its calls.
};

Sse::Sse(Calls& calls, size_t max_streams, std::stop_token draining)
    : calls_(calls), max_streams_(max_streams), draining_(std::move(draining)) {}

size_t Sse::sessions() const {
  const std::lock_guard lock(mutex_);
  return channels_.size();
}

void Sse::stream(Visit& visit, const auth::Caller& caller) {
  const std::string id = random_hex(16);
  const auto channel = std::make_shared<Channel>(visit, caller.identity);
  std::unique_lock lock(mutex_);
  if (channels_.size() >= max_streams_) {
    return refuse(visit, {}, {503, "Event streams hold half of CHGATE_MAX_CONNECTIONS", std::chrono::seconds(1)});
  }
  channels_.emplace(id, channel);
  lock.unlock();

  const std::stop_callback when_abandoned(visit.abandoned(), [&] { channel->over.request_stop(); });
  const std::stop_callback when_draining(draining_, [&] {
    if (channel->in_flight == 0) channel->over.request_stop();
  });
  channel->events.send(std::format("{}?session_id={}", kMessagesPath, id), "endpoint");
  channel->events.keep_open_until(channel->over.get_token());
  channel->events.close();
  channel->over.request_stop();
  lock.lock();
  channels_.erase(id);
  lock.unlock();
}

std::shared_ptr<Sse::Channel> Sse::find(const std::string& id, const auth::Caller& caller) const {
  const std::lock_guard lock(mutex_);
  const auto found = channels_.find(id);
  return found != channels_.end() && found->second->identity == caller.identity ? found->second : nullptr;
}

void Sse::post(Visit& visit, mcp::Exchange& exchange) {
  const std::string id = visit.parameter("session_id");
  if (id.empty()) return refuse(visit, {}, {400, "session_id is missing: POST to the endpoint that GET /sse names"});
  const std::shared_ptr<Channel> channel = find(id, exchange.caller);
  if (!channel) return refuse(visit, {}, {404, "Session not found: its stream has ended, or is on another replica"});
  const std::optional<Json> message = read_message(visit);
  if (!message) return;

  const mcp::MessageKind kind = mcp::classify(*message);
  if (kind == mcp::MessageKind::Invalid) return refuse(visit, *message, {400, "This is not one JSON-RPC 2.0 message"});
  if (kind != mcp::MessageKind::Request) {
    channel->session.receive(*message);
    return visit.respond(202);
  }
  ++channel->in_flight;
  answer(visit, *message, exchange, *channel);
  if (--channel->in_flight == 0 && draining_.stop_requested()) channel->over.request_stop();
}

void Sse::answer(Visit& visit, const Json& request, mcp::Exchange& exchange, Channel& channel) {
  if (channel.over.stop_requested()) return refuse(visit, request, {404, "Session not found: its stream has ended"});
  auto ticket = calls_.admit(request, exchange.caller);
  if (!ticket) return refuse(visit, request, ticket.error());
  if (ticket->place) {
    // The call keeps this thread, so the client's next message needs another connection.
    visit.set_header("Content-Length", "0");
    visit.start_response(202);
    visit.end_response();
  } else {
    visit.respond(202);
  }
  exchange.peer = channel.session.peer();
  const Link link{&channel.session, channel.events, channel.over.get_token()};
  const auto reply = calls_.run(std::move(*ticket), request, exchange, link);
  if (!reply) {
    channel.events.send(refusal_reply(request, reply.error()).text);
    return;
  }
  if (!reply->error_code && string_member(request, "method") == "initialize") channel.session.set_peer(exchange.peer);
  channel.events.send(reply->text);
}

}  // namespace chgate::http
