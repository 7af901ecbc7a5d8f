#include "gateway/http/streamable.h"

#include <format>
#include <string>
#include <utility>
#include <vector>

#include "common/json.h"
#include "common/text.h"
#include "gateway/http/header_rules.h"
#include "gateway/http/messages.h"

namespace chgate::http {
namespace {

const std::string kSessionHeader = "Mcp-Session-Id";
constexpr std::string_view kLastRevisionWithBatches = "2025-03-26";
constexpr size_t kMaxBatch = 32;

Refusal no_such_session() { return {404, "Session not found. Send initialize without Mcp-Session-Id for a new one."}; }

// Takes the message if it is of a kind that gets no reply.
bool take_silently(const Json& message, mcp::Session* session) {
  const mcp::MessageKind kind = mcp::classify(message);
  if (kind == mcp::MessageKind::Request || kind == mcp::MessageKind::Invalid) return false;
  if (session != nullptr) session->receive(message);
  return true;
}

int status_of(const Visit& visit, const Json& request, const mcp::Reply& reply) {
  switch (reply.error_code.value_or(0)) {
    case mcp::kInvalidRequest:
      // The hook's refusals have this code too, and clients show their text only with a 200.
      return mcp::classify(request) == mcp::MessageKind::Invalid ? 400 : 200;
    case mcp::kMissingCapability:
    case mcp::kUnsupportedRevision:
      return 400;
    case mcp::kMethodNotFound:
      // In the older revisions 404 says that the session has ended.
      return is_stateless(visit, request) ? 404 : 200;
    default:
      return 200;
  }
}

// The response is an event stream only if the client had to be asked something on the way.
void deliver(Visit& visit, EventStream& events, int status, std::string reply) {
  if (events.started()) {
    events.send(reply);
    events.close();
  } else {
    visit.respond(status, std::move(reply), kJsonType);
  }
}

}  // namespace

void Streamable::post(Visit& visit, mcp::Exchange& exchange) {
  if (!visit.accepts(kJsonType) || !visit.accepts(kEventStreamType)) {
    return refuse(visit, {}, {406, "Not Acceptable: Accept must list application/json and text/event-stream"});
  }
  const std::optional<Json> message = read_message(visit);
  if (!message) return;
  if (auto fault = check_headers(visit, *message)) return visit.respond(400, std::move(fault->text), kJsonType);

  std::shared_ptr<mcp::Session> session;
  if (!is_stateless(visit, *message) && string_member(*message, "method") != "initialize") {
    if (const std::string_view id = visit.header(kSessionHeader); !id.empty()) {
      session = sessions_.join(exchange.caller.identity, id);
      if (!session) return refuse(visit, *message, no_such_session());
      exchange.peer = session->peer();
    }
    if (exchange.peer.revision.empty()) exchange.peer.revision = visit.header("MCP-Protocol-Version");
  }

  EventStream events(visit);
  const Link link{session.get(), events, visit.abandoned()};
  if (message->is_array() && !message->empty()) return answer_batch(visit, *message, exchange, link);
  if (take_silently(*message, link.session)) return visit.respond(202);
  answer_one(visit, *message, exchange, link);
}

std::expected<mcp::Reply, Refusal> Streamable::call(const Json& request, mcp::Exchange& exchange, const Link& link) {
  auto ticket = calls_.admit(request, exchange.caller);
  if (!ticket) return std::unexpected(std::move(ticket.error()));
  return calls_.run(std::move(*ticket), request, exchange, link);
}

void Streamable::answer_one(Visit& visit, const Json& request, mcp::Exchange& exchange, const Link& link) {
  auto reply = call(request, exchange, link);
  if (!reply) return refuse(visit, request, reply.error());
  if (!reply->error_code && string_member(request, "method") == "initialize") {
    visit.set_header(kSessionHeader, Sessions::issue(exchange.caller.identity, exchange.peer));
  }
  const int status = status_of(visit, request, *reply);
  deliver(visit, link.events, status, std::move(reply->text));
}

void Streamable::answer_batch(Visit& visit, const Json& batch, mcp::Exchange& exchange, const Link& link) {
  if (exchange.peer.revision > kLastRevisionWithBatches) {
    return refuse(
        visit, {},
        {400, std::format("MCP {} has no batches: send each message in a POST of its own", exchange.peer.revision)});
  }
  if (batch.size() > kMaxBatch)
    return refuse(visit, {}, {413, std::format("A batch holds {} messages at most", kMaxBatch)});
  for (const Json& message : batch) {
    if (auto fault = check_headers(visit, message)) return visit.respond(400, std::move(fault->text), kJsonType);
    if (string_member(message, "method") == "initialize") {
      return refuse(visit, message, {400, "initialize cannot be part of a batch"});
    }
  }
  std::vector<std::string> replies;
  for (const Json& message : batch) {
    if (take_silently(message, link.session)) continue;
    auto reply = call(message, exchange, link);
    replies.push_back(reply ? std::move(reply->text) : refusal_reply(message, reply.error()).text);
  }
  if (replies.empty()) return visit.respond(202);
  deliver(visit, link.events, 200, std::format("[{}]", join(replies, ",")));
}

void Streamable::end_session(Visit& visit, const auth::Caller& caller) {
  const std::string_view id = visit.header(kSessionHeader);
  if (id.empty()) return refuse(visit, {}, {400, "DELETE ends a session, and needs its Mcp-Session-Id"});
  const std::shared_ptr<mcp::Session> session = sessions_.join(caller.identity, id);
  if (!session) return refuse(visit, {}, no_such_session());
  sessions_.end(caller.identity, id);
  session->cancel_all();
  visit.respond(200);
}

}  // namespace chgate::http
