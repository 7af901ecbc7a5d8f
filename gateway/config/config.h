#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/trail.h"
#include "gateway/clickhouse/connection.h"
#include "gateway/config/authentication.h"
#include "gateway/engine/engine.h"
#include "policy/policy.h"
#include "policy/roles/roles.h"

namespace chgate::config {

using Variables = std::map<std::string, std::string, std::less<>>;

// The process's variables over those of `env_file`, if one is named.
std::expected<Variables, std::string> read_variables(const std::filesystem::path& env_file);

enum class Transport { Stdio, Http, Sse };

struct Network {
  std::string bind_host = "127.0.0.1";
  uint16_t bind_port = 8000;               // 0 lets the system choose.
  std::vector<std::string> allowed_hosts;  // Lower case, with the defaults filled in. "name:*" matches any port.
  std::vector<std::string> allowed_origins;
  std::vector<std::string> trusted_proxies;         // Addresses or CIDR ranges, already checked.
  std::filesystem::path tls_certificate;            // CHGATE_TLS_CERT
  std::filesystem::path tls_key;                    // CHGATE_TLS_KEY
  uint32_t max_queue = 256;                         // CHGATE_MAX_QUEUE: calls that may wait for a worker.
  uint32_t max_connections = 4096;                  // CHGATE_MAX_CONNECTIONS
  std::chrono::milliseconds drain_timeout{30'000};  // CHGATE_DRAIN_TIMEOUT_MS
};

struct Config {
  Variables variables;  // What it was made from.
  policy::Profile profile = policy::Profile::Tiered;

  // The main tools use `remote` if it is set, else the embedded engine.
  std::optional<clickhouse::Connection> remote;
  // Set when the official variables lack one that is required. That fails calls, not startup.
  std::string remote_fault;
  bool main_tools = true;  // CLICKHOUSE_ENABLED
  bool chdb_tool = false;  // CHDB_ENABLED
  engine::Options engine;
  std::string database;  // CLICKHOUSE_DATABASE, or its profile's default. Empty if the server must be asked.

  policy::Policy policy;  // From the variables alone.
  policy::Terms ceiling;  // The policy variables that are set: no role gets more.
  std::filesystem::path policy_file;

  Transport transport = Transport::Stdio;
  Network network;
  Authentication authentication;
  uint32_t max_workers = 10;                    // CLICKHOUSE_MCP_MAX_WORKERS: queries that run at once.
  size_t max_message_bytes = size_t{16} << 20;  // CHGATE_MAX_MESSAGE_BYTES

  audit::Options audit;
  std::string hook_url;
  std::chrono::milliseconds hook_timeout{2'000};
  std::string approval_key;  // From CHGATE_APPROVAL_KEY_FILE, which replicas share. Empty for a random one.
  std::chrono::milliseconds approval_timeout{300'000};  // CHGATE_APPROVAL_TIMEOUT_MS

  std::vector<std::string> warnings;  // To log at startup.
};

// Fails with a message that names the variable.
std::expected<Config, std::string> load(Variables variables);

}  // namespace chgate::config
