#include "gateway/mcp/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/json.h"
#include "common/text.h"
#include "common/thread.h"
#include "gateway/gate/record_refusal.h"

namespace chgate::mcp {
namespace {

constexpr size_t kLookupWorkers = 4;
constexpr size_t kMaxOpenQuestions = 256;

std::unexpected<Overload> busy(std::string reason) { return std::unexpected(Overload{.reason = std::move(reason)}); }

}  // namespace

Scheduler::Cancellation::Cancellation(Session* session, const Json& request)
    : session_(is_tool_call(request) ? session : nullptr), id_(member(request, "id")) {
  if (session_ != nullptr) session_->begin_call(id_, source);
}

Scheduler::Cancellation::~Cancellation() {
  if (session_ != nullptr) session_->end_call(id_);
}

Scheduler::Scheduler(const Server& server, Options options, std::stop_token draining)
    : server_(server), options_(std::move(options)), draining_(std::move(draining)) {}

// A call that has no route is refused as soon as it runs, so any workers will do.
tools::Route Scheduler::route_of(const Json& request, const identity::Caller& caller) const {
  return server_.tools.route_of(caller.role, member(request, "params"))
      .value_or(tools::Route{&server_.tools.main_target(), caller.role});
}

Workers& Scheduler::workers_for(const Json& request, const upstream::Target* target) {
  const tools::Queue queue = server_.tools.queue_of(string_member(member(request, "params"), "name"));
  const size_t count =
      queue == tools::Queue::Lookups ? std::min(options_.max_workers, kLookupWorkers) : options_.max_workers;
  const std::scoped_lock lock(mutex_);
  return workers_.try_emplace({target, queue}, count, options_.max_queue).first->second;
}

size_t Scheduler::sum_over_workers(size_t (Workers::*count)() const) const {
  const std::scoped_lock lock(mutex_);
  size_t sum = 0;
  for (const auto& [key, workers] : workers_) sum += (workers.*count)();
  return sum;
}

// One record a second for each identity: a caller who is past a limit must not be able to fill the disk.
std::unexpected<Overload> Scheduler::refuse(const Json& request, const gate::RequestContext& context,
                                            Overload overload) {
  std::unique_lock lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= recorded_since_ + std::chrono::seconds(1)) {
    recorded_since_ = now;
    recorded_.clear();
  }
  const bool is_first = recorded_.insert(context.caller.identity).second;
  lock.unlock();
  if (is_first) {
    const std::string_view tool = string_member(member(request, "params"), "name");
    gate::record_refusal({server_.services, context, request, tool, *route_of(request, context.caller).target},
                         {policy::Rule::Budget, overload.reason});
  }
  return std::unexpected(std::move(overload));
}

void Scheduler::record_oversize(const gate::RequestContext& context, const std::string& reason) {
  if (limiter_.admit(context.caller)) {
    gate::record_refusal({server_.services, context, Json(), {}, server_.tools.main_target()},
                         {policy::Rule::Budget, reason});
  } else {
    refuse(Json(), context, {.reason = reason});
  }
}

Overload Scheduler::queue_is_full() const {
  return {.reason = fmt::format("Every worker is busy and {} calls are waiting (CHGATE_MAX_QUEUE). Try again shortly.",
                                options_.max_queue)};
}

std::expected<void, Overload> Scheduler::take_place(Ticket& ticket, const Json& request,
                                                    const identity::Caller& caller) {
  if (!is_tool_call(request)) return {};
  const tools::Route route = route_of(request, caller);
  auto permit = limiter_.admit(caller);
  if (permit && route.role->name != caller.role->name) {
    ticket.permits.push_back(std::move(*permit));
    permit = limiter_.admit({caller.identity + "\n" + route.target->connection, route.role});
  }
  if (!permit) {
    return std::unexpected(Overload{Overload::Cause::IdentityLimit, permit.error().reason, permit.error().retry_after});
  }
  ticket.permits.push_back(std::move(*permit));
  ticket.place = workers_for(request, route.target).join(caller.identity);
  if (!ticket.place) return std::unexpected(queue_is_full());
  return {};
}

std::expected<Scheduler::Ticket, Overload> Scheduler::admit(const Json& message, const gate::RequestContext& context,
                                                            Session* session) {
  Ticket ticket;
  if (is_batch(message)) {
    for (const Json& each : message) ticket.cancellations.emplace_back(session, each);
    return ticket;
  }
  if (auto placed = take_place(ticket, message, context.caller); !placed)
    return refuse(message, context, std::move(placed.error()));
  ticket.cancellations.emplace_back(session, message);
  return ticket;
}

std::expected<Reply, Overload> Scheduler::run(Ticket ticket, const Json& request, gate::RequestContext& context,
                                              const ClientAccess& client) {
  // Given up on return, before the reply is sent: a parameter can live longer.
  const Ticket held = std::move(ticket);
  return answer_in_turn(held.place.get(), held.cancellations.front().source, request, context, client)
      .or_else([&](Overload overload) -> std::expected<Reply, Overload> {
        return refuse(request, context, std::move(overload));
      });
}

std::optional<std::string> Scheduler::run_batch(Ticket ticket, const Json& batch, gate::RequestContext& context,
                                                const ClientAccess& client) {
  std::string replies;
  for (const Json& message : batch) {
    if (!wants_reply(message)) {
      if (client.session != nullptr) client.session->receive(message);
    } else {
      Ticket own;
      auto reply = take_place(own, message, context.caller).and_then([&] {
        return answer_in_turn(own.place.get(), ticket.cancellations.front().source, message, context, client);
      });
      if (!reply) reply = refuse(message, context, std::move(reply.error()));
      replies += replies.empty() ? '[' : ',';
      replies += reply ? reply->text : options_.overload_reply(message, reply.error()).text;
    }
    ticket.cancellations.pop_front();
  }
  if (replies.empty()) return std::nullopt;
  return std::move(replies) + ']';
}

std::expected<Reply, Overload> Scheduler::answer_in_turn(Workers::Place* place, std::stop_source cancel,
                                                         const Json& request, gate::RequestContext& context,
                                                         const ClientAccess& client) {
  const std::stop_callback cancel_if_abandoned(client.abandoned, [&cancel] { cancel.request_stop(); });
  context.cancelled = cancel.get_token();
  context.ask_client = nullptr;
  if (place == nullptr) return answer(server_, request, context);

  using State = Workers::Place::State;
  const auto longest_wait =
      options_.limit_waiting ? route_of(request, context.caller).role->policy.timeout : std::chrono::milliseconds();
  const State state = place->await_turn(context.cancelled, longest_wait);
  if (cancel.stop_requested()) return busy("The call was cancelled before it started");
  if (state == State::Dropped) return std::unexpected(queue_is_full());
  if (state != State::Running) return busy("No worker came free within the query timeout. Try again shortly.");
  if (client.session != nullptr && client.send) context.ask_client = asker(*place, client, context.cancelled);
  return answer(server_, request, context);
}

// A human may take minutes, so the call lends out its worker meanwhile.
gate::AskClient Scheduler::asker(Workers::Place& place, const ClientAccess& client, const std::stop_token& cancelled) {
  return [this, &place, &client, &cancelled](std::string_view method, std::string_view params,
                                             std::chrono::milliseconds timeout) -> std::expected<Json, std::string> {
    const Thread keeper = client.keep_open ? Thread("Keeping a stream open", client.keep_open) : Thread();
    if (++questions_ > kMaxOpenQuestions) {
      --questions_;
      return std::unexpected(fmt::format("{} calls already wait for a human", kMaxOpenQuestions));
    }
    // A draining gateway takes no new request, so the answer could not arrive.
    std::stop_source give_up;
    const auto stop_waiting = [&give_up] { give_up.request_stop(); };
    const std::stop_callback when_cancelled(cancelled, stop_waiting);
    const std::stop_callback when_draining(draining_, stop_waiting);

    place.leave();
    auto response = client.session->asker(client.send, give_up.get_token())(method, params, timeout);
    --questions_;
    place.rejoin();
    if (place.await_turn(cancelled, {}) != Workers::Place::State::Running) {
      return std::unexpected(cancelled.stop_requested() ? "the call was cancelled" : "the queue was full");
    }
    if (!response && draining_.stop_requested()) return std::unexpected("the gateway is shutting down");
    return response;
  };
}

}  // namespace chgate::mcp
