#include "gateway/upstream/clickhouse/killer.h"

#include <spdlog/spdlog.h>

#include <system_error>

#include "gateway/upstream/clickhouse/error_codes.h"
#include "gateway/upstream/clickhouse/result_receiver.h"
#include "grammar/text.h"

namespace chgate::clickhouse {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeLimit = 3s;

}  // namespace

Killer::~Killer() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  closing_changed_.notify_all();
  running_.clear();
}

void Killer::kill(Target target) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(running_, [](const std::future<void>& job) { return job.wait_for(0s) == std::future_status::ready; });
  try {
    // An exception in that thread stays in its future.
    running_.push_back(std::async(std::launch::async, [this, target = std::move(target)] { keep_trying(target); }));
  } catch (const std::system_error& error) {
    spdlog::warn("Could not start a thread to stop a query: {}", error.what());
  }
}

void Killer::keep_trying(const Target& target) {
  if (try_once(target) || !target.persist) return;
  for (const auto pause : {20ms, 50ms, 100ms, 300ms, 1000ms}) {
    if (std::unique_lock lock(mutex_); closing_changed_.wait_for(lock, pause, [this] { return closing_; })) return;
    if (try_once(target)) return;
  }
}

// Whether there is no more to do.
bool Killer::try_once(const Target& target) {
  const auto killed = send(target, "KILL QUERY WHERE query_id = " + grammar::quote_string(target.query_id), {});
  if (!killed) return true;
  if (*killed) return !(*killed)->rows.empty();
  if (killed->error().code != kAccessDenied) return true;
  // KILL reads system.processes. A user without that grant can still replace its own query with an empty one.
  const auto replaced = send(target, "SELECT 1", {{"query_id", target.query_id}, {"replace_running_query", "1"}});
  return !replaced || !*replaced;
}

std::optional<std::expected<Result, Error>> Killer::send(const Target& target, std::string_view sql,
                                                         const UrlParameters& parameters) {
  const Request request{.sql = sql,
                        .parameters = parameters,
                        .account = target.account,
                        .format = kTextFormat,
                        .deadline = Clock::now() + kTimeLimit};
  ResultReceiver answer({}, true);
  return answer.conclude(pool_.send_to(target.replica, request, answer), target.account);
}

}  // namespace chgate::clickhouse
