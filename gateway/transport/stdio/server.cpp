#include "gateway/transport/stdio/server.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "common/json.h"
#include "common/text.h"
#include "common/thread.h"
#include "gateway/mcp/scheduler.h"
#include "gateway/mcp/session.h"
#include "gateway/transport/stdio/lines.h"
#include "gateway/transport/stdio/output.h"

namespace chgate::stdio {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A script that pipes its requests in still wants the answers; a client that went away wants its queries killed.
constexpr auto kGraceAfterInputEnds = 5s;
constexpr auto kTimeToReportCancellation = 2s;

// An admitted message.
struct Job {
  Json message;
  gate::RequestContext context;
  mcp::Scheduler::Ticket ticket;
};

// The id of a message that is too large or malformed, so that the client's call fails instead of hanging. Clients put
// it before or after `params`.
Json id_beside_params(std::string_view text) {
  const auto id_in = [](const std::string& object) { return Json(member(parse_json(object).value_or(Json()), "id")); };
  const std::string_view start = text.substr(0, LineReader::kKeptBytes);
  const std::string_view end = text.substr(text.size() - start.size());
  Json id = id_in(fmt::format("{}\"params\":0}}", start.substr(0, start.find("\"params\""))));
  const size_t last_id = end.rfind("\"id\"");
  return id.is_null() && last_id != std::string_view::npos ? id_in(fmt::format("{{{}", end.substr(last_id))) : id;
}

mcp::Reply overload_reply(const Json& request, const mcp::Overload& overload) {
  return mcp::error_reply(member(request, "id"), mcp::kInternalError, overload.reason);
}

// Threads take turns to read. The one that reads a call runs it, after handing the input on, so that no call waits for
// a thread to wake.
class Server {
 public:
  Server(const mcp::Server& server, const identity::RoleStore& roles, const transport::Options& options,
         const std::string& role, const std::stop_token& stop)
      : roles_(roles),
        options_(options),
        role_(role),
        stop_(stop),
        // A script may pipe in more calls than can start within one timeout.
        scheduler_(server,
                   {.max_workers = options.max_workers,
                    .max_queue = options.network.max_queue,
                    .limit_waiting = false,
                    .overload_reply = overload_reply},
                   stop),
        client_{.session = &session_,
                .send = [this](std::string_view text) { return output_.write_line(text); },
                .abandoned = closing_.get_token()},
        input_(STDIN_FILENO, options.max_message_bytes, stop) {}

  void run() {
    std::unique_lock lock(mutex_);
    add_thread();
    changed_.wait(lock, stop_, [&] { return input_ended_; });
    const auto all_ended = [&] { return ended_ == threads_.size(); };
    const auto deadline = Clock::now() + kGraceAfterInputEnds;
    while (!all_ended() && Clock::now() < deadline && !stop_.stop_requested() && Output::has_reader()) {
      changed_.wait_for(lock, 10ms);
    }
    lock.unlock();
    closing_.request_stop();
    lock.lock();
    if (!changed_.wait_for(lock, kTimeToReportCancellation, all_ended)) output_.discard();
    changed_.wait(lock, all_ended);
  }

 private:
  void add_thread() {
    threads_.emplace_back("Serving stdio", [this] { work(); });
    ++idle_;
  }

  void work() {
    for (;;) {
      input_.await_turn();
      std::unique_lock turn(input_mutex_);
      std::unique_ptr<Job> job;
      while (!run_or_log("Reading a message", [&] { job = read_job(); })) report_failure({});
      if (job) {
        const std::scoped_lock lock(mutex_);
        // Without another thread, the next message is read when a call ends.
        if (--idle_ == 0) run_or_log("Starting a thread", [this] { add_thread(); });
      }
      input_.pass_turn();
      turn.unlock();
      if (!job) break;
      if (!run_or_log("A request", [&] { perform(*job); })) report_failure(member(job->message, "id"));
      const std::scoped_lock lock(mutex_);
      ++idle_;
    }
    const std::scoped_lock lock(mutex_);
    input_ended_ = true;
    ++ended_;
    changed_.notify_all();
  }

  void report_failure(const Json& id) {
    run_or_log("Reporting a failure", [&] { output_.write_line(mcp::internal_error_reply(id).text); });
  }

  // Deals with every message that takes no time, in order, up to the next that does.
  std::unique_ptr<Job> read_job() {
    for (LineReader::Line line = input_.next(); line.kind != LineReader::Line::Kind::End; line = input_.next()) {
      std::optional<Json> message = parse(line);
      std::unique_ptr<Job> job = message ? admit(std::move(*message)) : nullptr;
      if (!job) continue;
      if (job->ticket.place || mcp::is_batch(job->message)) return job;
      perform(*job);
    }
    return nullptr;
  }

  // Nothing for a line that is blank, or has been answered with an error.
  std::optional<Json> parse(const LineReader::Line& line) {
    if (line.kind == LineReader::Line::Kind::TooLong) {
      return refuse_for_size(
          line, mcp::kInvalidRequest,
          fmt::format("The message is longer than {} bytes (CHGATE_MAX_MESSAGE_BYTES)", options_.max_message_bytes));
    }
    if (trim(line.text).empty()) return std::nullopt;
    auto message = mcp::parse_message(line.text);
    if (message) return std::move(*message);
    if (message.error().too_large) return refuse_for_size(line, mcp::kParseError, message.error().reason);
    output_.write_line(
        mcp::error_reply(id_beside_params(line.text), mcp::kParseError, "Not JSON: " + message.error().reason).text);
    return std::nullopt;
  }

  std::nullopt_t refuse_for_size(const LineReader::Line& line, int code, const std::string& reason) {
    if (auto caller = roles_.local_caller(role_)) scheduler_.record_oversize({.caller = std::move(*caller)}, reason);
    output_.write_line(mcp::error_reply(id_beside_params(line.text), code, reason).text);
    return std::nullopt;
  }

  // Null for a message that needs nothing more.
  std::unique_ptr<Job> admit(Json message) {
    if (!mcp::wants_reply(message)) {
      session_.receive(message);
      return nullptr;
    }
    // Looked up for each request, as a reload can change or remove the role.
    auto caller = roles_.local_caller(role_);
    if (!caller) {
      output_.write_line(mcp::error_reply(member(message, "id"), mcp::kInvalidRequest, caller.error()).text);
      return nullptr;
    }
    auto job = std::make_unique<Job>(std::move(message), gate::RequestContext{std::move(*caller), session_.peer()});
    auto ticket = scheduler_.admit(job->message, job->context, &session_);
    if (!ticket) {
      output_.write_line(overload_reply(job->message, ticket.error()).text);
      return nullptr;
    }
    job->ticket = std::move(*ticket);
    return job;
  }

  void perform(Job& job) {
    if (mcp::is_batch(job.message)) {
      const auto replies = scheduler_.run_batch(std::move(job.ticket), job.message, job.context, client_);
      if (replies) output_.write_line(*replies);
      return;
    }
    auto reply = scheduler_.run(std::move(job.ticket), job.message, job.context, client_);
    if (!reply) reply = overload_reply(job.message, reply.error());
    if (!reply->error_code && string_member(job.message, "method") == "initialize") session_.set_peer(job.context.peer);
    // A call that the client cancelled gets no answer.
    if (!job.context.cancelled.stop_requested() || closing_.stop_requested()) output_.write_line(reply->text);
  }

  const identity::RoleStore& roles_;
  const transport::Options& options_;
  const std::string& role_;
  std::stop_token stop_;
  std::stop_source closing_;
  mcp::Session session_;
  mcp::Scheduler scheduler_;
  Output output_;
  const mcp::ClientAccess client_;

  std::mutex input_mutex_;
  LineReader input_;

  std::mutex mutex_;  // For all below.
  std::condition_variable_any changed_;
  size_t idle_ = 0;
  size_t ended_ = 0;
  bool input_ended_ = false;
  std::vector<Thread> threads_;
};

}  // namespace

void serve(const mcp::Server& server, const identity::RoleStore& roles, const transport::Options& options,
           const std::string& role, const std::stop_token& stop) {
  Server(server, roles, options, role, stop).run();
}

}  // namespace chgate::stdio
