#include "gateway/gate/services.h"

#include <utility>

namespace chgate::gate {

std::expected<std::unique_ptr<Services>, std::string> Services::open(config::Config config) {
  auto services = std::make_unique<Services>();
  services->config = std::move(config);
  const config::Config& settings = services->config;

  auto directory = auth::Directory::open(settings);
  if (!directory) return std::unexpected(directory.error());
  services->directory = std::move(*directory);
  auto trail = audit::Trail::open(settings.audit);
  if (!trail) return std::unexpected(trail.error());
  services->trail = std::move(*trail);

  services->metrics = std::make_unique<metrics::Metrics>();
  if (!settings.hook_url.empty()) {
    services->hook = std::make_unique<hook::Hook>(settings.hook_url, settings.hook_timeout);
  }
  services->engine = std::make_unique<engine::Engine>(settings.engine);
  services->embedded =
      std::make_unique<clickhouse::Client>([engine = services->engine.get()] { return engine->connection(); });
  if (!settings.remote_fault.empty()) {
    services->remote = std::make_unique<clickhouse::Client>(
        [fault = settings.remote_fault]() -> std::expected<clickhouse::Connection, std::string> {
          return std::unexpected(fault);
        });
  } else if (settings.remote) {
    services->remote = std::make_unique<clickhouse::Client>(*settings.remote);
  }
  services->previewer = std::make_unique<preview::Previewer>(settings.engine);
  services->approver =
      std::make_unique<approval::Approver>(*services->previewer, settings.approval_key, settings.approval_timeout);
  return services;
}

policy::Upstream main_upstream(const config::Config& config) {
  const bool has_remote = config.remote || !config.remote_fault.empty();
  return has_remote && config.main_tools ? policy::Upstream::Remote : policy::Upstream::Embedded;
}

policy::Upstream Services::main_upstream() const { return gate::main_upstream(config); }

clickhouse::Client& Services::client(policy::Upstream upstream) const {
  return upstream == policy::Upstream::Remote ? *remote : *embedded;
}

}  // namespace chgate::gate
