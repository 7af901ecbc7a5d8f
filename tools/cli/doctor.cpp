#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <iostream>

#include "audit/seal.h"
#include "gateway/identity/authenticator.h"
#include "gateway/identity/role_store.h"
#include "gateway/transport/http/tls.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "gateway/upstream/clickhouse/http_connection.h"
#include "tools/cli/commands.h"
#include "tools/cli/connection_choice.h"
#include "tools/cli/doctor_grants.h"
#include "tools/cli/doctor_parser.h"
#include "tools/cli/doctor_rules.h"

namespace chgate::cli {
namespace {

class Report {
 public:
  static void ok(std::string_view text) { line("ok", text); }
  static void warning(std::string_view text) { line("warning", text); }
  void error(std::string_view text) {
    failed_ = true;
    line("error", text);
  }
  int status() const { return failed_ ? EXIT_FAILURE : EXIT_SUCCESS; }

 private:
  static void line(std::string_view level, std::string_view text) {
    std::cout << fmt::format("{:<8}{}\n", level, text) << std::flush;
  }

  bool failed_ = false;
};

// Says who answers, or why nobody does.
bool check_service(Report& report, clickhouse::Client& client, std::string_view label,
                   std::chrono::milliseconds timeout) {
  const clickhouse::Query query{.sql = "SELECT 1", .timeout = timeout, .own = true};
  const auto server = client.run(query).and_then([&](const auto&) { return client.server(query); });
  if (!server) {
    report.error(fmt::format("{}: {}{}", label, server.error().message,
                             server.error().code == clickhouse::kUnknownDatabase ? " Check CLICKHOUSE_DATABASE." : ""));
    return false;
  }
  Report::ok(fmt::format("{}: ClickHouse {}, user {}, database {}", label, (*server)->version, (*server)->user,
                         (*server)->default_database));
  if ((*server)->release < Release{23, 10}) {
    Report::warning(
        fmt::format("{}: This release cannot print a statement (formatQuery), so changes are not confirmed by a second "
                    "parser. Back the policy with `chgate grants`.",
                    label));
  }
  return true;
}

void check_parser(Report& report, clickhouse::Client& client, std::string_view label) {
  const auto findings = parser_disagreements(client, {});
  if (!findings)
    return Report::warning(fmt::format("{}: Its parser was not checked. {}", label, findings.error().message));
  if (findings->empty())
    return Report::ok(fmt::format("{}: finds the same tables as chgate in each test statement", label));
  for (const std::string& finding : *findings)
    report.error(fmt::format("{}: It reads SQL in another way. {}", label, finding));
}

void check_table_rules(Report& report, clickhouse::Client& client, const clickhouse::Account& account,
                       const policy::Role& role) {
  for (const RuleFinding& finding : review_table_rules(client, account, role.policy)) {
    const std::string text = fmt::format("role {}: {}", role.name, finding.text);
    finding.closes_table ? report.error(text) : Report::warning(text);
  }
}

void check_role(Report& report, clickhouse::Client& client, const policy::Role& role) {
  const policy::Policy& policy = role.policy;
  const clickhouse::Account account{policy.clickhouse_user, policy.clickhouse_password, policy.clickhouse_role};
  const std::string label = fmt::format("role {} ({})", role.name, policy::to_string(policy.mode));
  const auto warnings = client.profile_warnings({.account = account});
  if (!warnings) return report.error(fmt::format("{}: {}", label, warnings.error().message));
  for (const std::string& warning : *warnings) Report::warning(fmt::format("{}: {}", label, warning));
  if (cannot_stop_queries(client, account)) {
    Report::warning(label +
                    ": A query that times out or is cancelled cannot be stopped. Put "
                    "cancel_http_readonly_queries_on_client_close=1 in the ClickHouse user's profile.");
  }

  check_table_rules(report, client, account, role);
  const auto findings = wider_grants(client, account, policy);
  if (!findings) return Report::warning(fmt::format("{}: Grants not checked. {}", label, findings.error().message));
  if (findings->empty()) return Report::ok(label + ": found no grant wider than the policy");
  std::string text = label + ": ClickHouse's grants are wider than the policy; `chgate grants` prints narrower ones.";
  for (const std::string& finding : *findings) text += fmt::format("\n{:<8}- The user {}", "", finding);
  Report::warning(text);
}

// Each replica is asked alone, as failover would hide a bad one.
void check_remote(Report& report, const clickhouse::Connection& service, const Roles& roles,
                  std::chrono::milliseconds timeout) {
  bool roles_checked = false;
  for (const clickhouse::Endpoint& endpoint : service.endpoints) {
    const auto replica = std::make_shared<clickhouse::Connection>(service);
    replica->endpoints = {endpoint};
    clickhouse::Client client(*replica);
    const std::string address = clickhouse::Replica{replica}.address();
    if (!check_service(report, client, address, timeout)) continue;
    check_parser(report, client, address);
    if (std::exchange(roles_checked, true)) continue;
    for (const auto& role : roles) check_role(report, client, *role);
  }
}

void check_connection(Report& report, config::Config config, const std::string& name, const Roles& roles) {
  if (const auto selected = select_connection(config, name); !selected) return report.error(selected.error());
  if (!name.empty()) std::cout << fmt::format("connection {}\n", name);
  if (!config.remote_fault.empty()) return report.error("configuration: " + config.remote_fault);
  if (config.remote) check_remote(report, *config.remote, roles_on_selected(config, roles), config.policy.timeout);
}

void check_engine(Report& report, const engine::Options& options, const Roles& roles) {
  engine::Engine engine(options);
  clickhouse::Client client([&engine] { return engine.connection(); });
  const bool answers =
      check_service(report, client,
                    options.data_path.empty() ? "embedded engine (keeps nothing)"
                                              : fmt::format("embedded engine ({})", options.data_path.string()),
                    clickhouse::Query().timeout);
  for (const auto& role : answers ? roles : Roles()) check_table_rules(report, client, {}, *role);
}

// Opening the trail would write to it, and a running gateway may hold it.
void check_audit_file(Report& report, const std::filesystem::path& file) {
  std::error_code ignored;
  const auto place = std::filesystem::exists(file, ignored) ? file : std::filesystem::absolute(file).parent_path();
  if (access(place.c_str(), W_OK) == 0) return Report::ok("audit file: " + file.string());
  report.error(fmt::format("CHGATE_AUDIT_FILE: cannot write to {}: {}", place.string(), std::strerror(errno)));
}

void check_keys(Report& report, const config::Config& config) {
  if (const auto key = audit::Key::load(config.audit.key_file); !key) {
    report.error("CHGATE_AUDIT_KEY_FILE: " + key.error());
  } else if (!key->doubt().empty()) {
    Report::warning(fmt::format("CHGATE_AUDIT_KEY_FILE: {}", key->doubt()));
  }
  if (const auto tls = http::load_tls(config.network); !tls) report.error(tls.error());
}

std::expected<Roles, std::string> roles_to_check(const config::Config& config, const std::string& role) {
  const auto role_store = identity::RoleStore::open(config.identity_options());
  if (!role_store) return std::unexpected(role_store.error());
  if (config.transport != transport::Kind::Stdio) {
    const auto authenticator = identity::Authenticator::open(config.identity_options(), **role_store);
    if (!authenticator) return std::unexpected(authenticator.error());
  }
  if (role.empty()) return (*role_store)->roles();
  return (*role_store)->local_caller(role).transform([](const identity::Caller& caller) { return Roles{caller.role}; });
}

}  // namespace

int doctor(const Variables& variables, const std::string& role, const std::string& connection) {
  Report report;
  const auto config = config::load(variables);
  if (!config) {
    report.error("configuration: " + config.error());
    return report.status();
  }
  const auto roles = roles_to_check(*config, role);
  if (roles) {
    Report::ok(fmt::format("configuration: profile {}", to_string(config->profile)));
  } else {
    report.error("configuration: " + roles.error());
  }
  for (const std::string& warning : config->warnings) Report::warning("configuration: " + warning);
  if (!config->audit.file.empty()) check_audit_file(report, config->audit.file);
  check_keys(report, *config);

  for (const std::string& name : connection.empty() ? connections_of(*config) : std::vector{connection}) {
    check_connection(report, *config, name, roles.value_or(Roles()));
  }
  if (config->chdb_tool || (config->main_tools && !config->uses_remote())) {
    const Roles there = config->uses_remote() ? Roles() : roles_on_selected(*config, roles.value_or(Roles()));
    check_engine(report, config->engine, there);
  }
  return report.status();
}

}  // namespace chgate::cli
