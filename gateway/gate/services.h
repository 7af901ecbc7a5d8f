#pragma once

#include <expected>
#include <memory>
#include <string>

#include "audit/trail.h"
#include "gateway/approval/approval.h"
#include "gateway/auth/directory.h"
#include "gateway/clickhouse/client.h"
#include "gateway/config/config.h"
#include "gateway/engine/engine.h"
#include "gateway/hook/hook.h"
#include "gateway/metrics/metrics.h"
#include "gateway/preview/preview.h"

namespace chgate::gate {

policy::Upstream main_upstream(const config::Config& config);

// The long-lived parts of one gateway. Each is safe from any thread.
struct Services {
  // Opens the trail and the policy, but connects to nothing.
  static std::expected<std::unique_ptr<Services>, std::string> open(config::Config config);

  // Where the main tools send their queries.
  policy::Upstream main_upstream() const;
  clickhouse::Client& client(policy::Upstream upstream) const;

  config::Config config;
  std::unique_ptr<audit::Trail> trail;
  std::unique_ptr<auth::Directory> directory;
  std::unique_ptr<metrics::Metrics> metrics;
  std::unique_ptr<hook::Hook> hook;  // Null without CHGATE_HOOK_URL.
  std::unique_ptr<engine::Engine> engine;
  std::unique_ptr<clickhouse::Client> embedded;
  std::unique_ptr<clickhouse::Client> remote;
  std::unique_ptr<preview::Previewer> previewer;
  std::unique_ptr<approval::Approver> approver;
};

}  // namespace chgate::gate
