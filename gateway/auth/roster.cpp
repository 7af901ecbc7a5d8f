#include "gateway/auth/roster.h"

#include <format>
#include <utility>

#include "common/crypto.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/config/text_file.h"

namespace chgate::auth {
namespace {

std::expected<policy::PolicyFile, std::string> read_roles(const config::Config& config) {
  if (config.policy_file.empty()) {
    const std::string name(policy::kDefaultRole);
    return policy::PolicyFile{.roles = {{name, policy::make_role(name, config.policy)}}};
  }
  const auto text = config::read_text_file(config.policy_file);
  if (!text) return std::unexpected("The policy file: " + text.error());
  auto file = policy::parse_policy_file(*text, {config.ceiling, config.profile, config.variables});
  if (!file) return std::unexpected(std::format("{}, {}", config.policy_file.string(), file.error()));
  return file;
}

std::string hash_of(const policy::PolicyFile& file) {
  JsonWriter out;
  out.begin_array();
  for (const auto& [name, role] : file.roles) out.value(name).value(role->hash);
  for (const policy::Identity& identity : file.identities) {
    out.begin_array().value(identity.name).value(identity.token_sha256).value(identity.claim).value(identity.value);
    out.value(identity.role->name).end_array();
  }
  return sha256_hex(out.end_array().take()).substr(0, 16);
}

// Having no way at all is left to the caller: a reload may well withdraw the last identity.
std::expected<void, std::string> check_ways_in(const Roster& roster, const config::Authentication& settings) {
  std::vector<std::string> ways;
  if (!settings.token.empty()) ways.emplace_back("CLICKHOUSE_MCP_AUTH_TOKEN");
  if (settings.disabled) ways.emplace_back("CLICKHOUSE_MCP_AUTH_DISABLED");
  if (settings.oauth) {
    ways.push_back(settings.oauth->variable);
  } else if (!roster.role_by_identity.empty()) {
    ways.emplace_back("the identities of CHGATE_POLICY");
  }
  if (ways.size() > 1) {
    return std::unexpected("More than one way to authenticate is set up; keep one of " + join(ways, ", "));
  }
  if (!roster.by_claim.empty() && !settings.oauth) {
    return std::unexpected(
        std::format("The identity {} is known by a claim, which needs CHGATE_OAUTH_ISSUER", roster.by_claim[0].name));
  }
  if ((!settings.token.empty() || settings.disabled) && !roster.role(policy::kDefaultRole)) {
    return std::unexpected(
        std::format("With {}, callers get the role named default, which CHGATE_POLICY lacks", ways[0]));
  }
  return {};
}

}  // namespace

std::expected<std::shared_ptr<const Roster>, std::string> Roster::load(const config::Config& config) {
  auto file = read_roles(config);
  if (!file) return std::unexpected(file.error());
  auto roster = std::make_shared<Roster>();
  roster->hash = hash_of(*file);
  roster->roles = std::move(file->roles);
  for (const policy::Identity& identity : file->identities) {
    roster->role_by_identity.emplace(identity.name, identity.role);
    if (identity.token_sha256.empty()) {
      roster->by_claim.push_back(identity);
    } else {
      roster->by_token_hash.emplace(identity.token_sha256, identity);
    }
  }
  if (config.transport == config::Transport::Stdio) return roster;
  if (const auto sound = check_ways_in(*roster, config.authentication); !sound) return std::unexpected(sound.error());
  return roster;
}

std::shared_ptr<const policy::Role> Roster::role(std::string_view name) const {
  const auto found = roles.find(name);
  return found == roles.end() ? nullptr : found->second;
}

}  // namespace chgate::auth
