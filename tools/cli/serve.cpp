#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "audit/log.h"
#include "gateway/gate/services.h"
#include "gateway/http/server.h"
#include "gateway/stdio/server.h"
#include "grammar/text.h"
#include "tools/cli/commands.h"

namespace chgate::cli {
namespace {

using Event = audit::LifecycleRecord::Event;

constexpr int kExitFailure = 1;
constexpr unsigned kSecondsToStopAfterDraining = 10;

int fail(std::string_view message) {
  audit::log_error(message);
  return kExitFailure;
}

audit::Trail::Written record(gate::Services& services, Event event, std::string detail, std::string error = {}) {
  return services.trail->write(
      audit::LifecycleRecord{event, services.directory->policy_hash(), std::move(detail), std::move(error)});
}

void reload(gate::Services& services) {
  if (const auto reopened = services.trail->reopen(); !reopened) audit::log_error(reopened.error());
  const auto reloaded = services.directory->reload();
  if (!reloaded) audit::log_error("The old policy stays in force: " + reloaded.error());
  if (const auto written = record(services, Event::Reload, "SIGHUP", reloaded.error_or("")); !written) {
    audit::log_error(written.error());
  }
}

void handle_signals(const std::stop_token& finished, const sigset_t& signals, gate::Services& services,
                    std::stop_source& stop) {
  const std::stop_callback wake(finished, [thread = pthread_self()] { pthread_kill(thread, SIGHUP); });
  int number = 0;
  while (sigwait(&signals, &number) == 0 && !finished.stop_requested()) {
    if (number == SIGHUP) {
      reload(services);
    } else if (stop.request_stop()) {
      // A peer that has stopped reading must not keep the process alive.
      const auto draining = std::chrono::ceil<std::chrono::seconds>(services.config.network.drain_timeout);
      alarm(static_cast<unsigned>(draining.count()) + kSecondsToStopAfterDraining);
    }
  }
}

}  // namespace

sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

int serve(config::Config config, const std::string& role) {
  const sigset_t signals = block_signals();
  const auto opened = gate::Services::open(std::move(config));
  if (!opened) return fail(opened.error());
  gate::Services& services = **opened;

  const bool on_stdio = services.config.transport == config::Transport::Stdio;
  if (on_stdio) {
    if (const auto caller = services.directory->local_caller(role); !caller) return fail(caller.error());
  } else if (!role.empty()) {
    return fail("--role is for stdio. On the network, the policy file's identities choose each caller's role.");
  }
  for (const std::string& warning : services.config.warnings) audit::log_warning(warning);
  if (services.config.main_tools && services.main_upstream() == policy::Upstream::Embedded) {
    audit::log_info(
        "No server is configured (CLICKHOUSE_URL or CLICKHOUSE_HOST), so queries run on the embedded engine.");
  }
  if (const auto written = record(services, Event::Start, on_stdio ? "stdio" : "http"); !written) {
    return fail("The audit trail cannot be written: " + written.error());
  }

  std::stop_source stop;
  std::expected<void, std::string> served;
  {
    const std::jthread warming(grammar::warm_up);
    const std::jthread signal_handler(
        [&](const std::stop_token& finished) { handle_signals(finished, signals, services, stop); });
    if (on_stdio) {
      stdio::serve(services, role, stop.get_token());
    } else {
      served = http::serve(services, stop.get_token());
    }
  }
  const auto written =
      record(services, Event::Stop, stop.stop_requested() ? "signal" : (served ? "end of input" : "failure"));
  if (!served) return fail(served.error());
  return written ? 0 : fail(written.error());
}

}  // namespace chgate::cli
