#include "gateway/auth/directory.h"

#include <format>
#include <mutex>
#include <utility>

#include "common/crypto.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/auth/claims.h"
#include "gateway/auth/roster.h"
#include "gateway/auth/token_verifier.h"
#include "gateway/config/address.h"

namespace chgate::auth {
namespace {

// Empty if the header holds none.
std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  authorization = trim(authorization);
  if (!equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme)) return {};
  return trim(authorization.substr(kScheme.size()));
}

bool publishes_metadata(const std::optional<config::OAuth>& oauth) {
  return oauth && !oauth->resource.empty() && !oauth->issuers.empty();
}

// Beside the endpoint, so that it is still found behind a reverse proxy that adds a path.
std::string metadata_url(const std::string& resource) {
  const config::Url url = config::parse_url(resource).value();
  std::string_view folder = url.path;
  if (folder.ends_with('/')) folder.remove_suffix(1);
  if (folder.ends_with("/mcp") || folder.ends_with("/sse")) folder.remove_suffix(4);
  return std::format("{}{}/.well-known/oauth-protected-resource", url.origin(), folder);
}

// What every challenge tells an OAuth client about where to get a token.
std::vector<std::string> directions(const std::optional<config::OAuth>& oauth) {
  std::vector<std::string> parameters;
  if (publishes_metadata(oauth))
    parameters.push_back(std::format("resource_metadata=\"{}\"", metadata_url(oauth->resource)));
  if (oauth && !oauth->scopes_to_request.empty()) {
    parameters.push_back(std::format("scope=\"{}\"", join(oauth->scopes_to_request, " ")));
  }
  return parameters;
}

std::string error_body(std::string_view error, std::string_view description) {
  return JsonWriter().begin_object().field("error", error).field("error_description", description).end_object().take();
}

std::expected<std::unique_ptr<TokenVerifier>, std::string> make_verifier(const config::Config& config) {
  const config::OAuth& oauth = *config.authentication.oauth;
  KeyRing::Keys fixed;
  if (!oauth.key.empty()) {
    const auto key = make_key(oauth.key, oauth.algorithms.front());
    if (!key) return std::unexpected("FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY " + key.error());
    fixed = std::make_shared<const std::vector<SigningKey>>(1, *key);
  }
  return std::make_unique<TokenVerifier>(oauth, config.variables, std::move(fixed));
}

}  // namespace

struct Directory::State {
  config::Config config;
  std::unique_ptr<TokenVerifier> verifier;  // Null without OAuth.
  std::mutex reloading;
  std::mutex roster_mutex;
  std::shared_ptr<const Roster> current_roster;

  std::shared_ptr<const Roster> roster() {
    const std::scoped_lock lock(roster_mutex);
    return current_roster;
  }

  // RFC 6750 gives a challenge no error when the request had no token.
  std::unexpected<Rejection> challenge(int status, std::string_view error, const std::string& description,
                                       bool had_token = true) const {
    std::vector<std::string> parameters = directions(config.authentication.oauth);
    if (had_token && verifier) {
      parameters.insert(parameters.begin(), std::format(R"(error="{}", error_description="{}")", error, description));
    }
    const std::string header = parameters.empty() ? "Bearer" : "Bearer " + join(parameters, ", ");
    return std::unexpected(Rejection{status, header, error_body(error, description), description});
  }

  std::unexpected<Rejection> reject(const TokenFault& fault) const {
    if (fault.kind == TokenFault::Kind::Invalid) return challenge(401, "invalid_token", fault.description);
    if (fault.kind == TokenFault::Kind::MissingScope) return challenge(403, "insufficient_scope", fault.description);
    return std::unexpected(Rejection{.status = 503,
                                     .body = error_body("temporarily_unavailable", fault.description),
                                     .reason = fault.description + ": " + fault.detail});
  }

  std::expected<Caller, Rejection> by_oauth(std::string_view token, const std::string& hash) {
    const auto claims = verifier->verify(token, hash);
    if (!claims) return reject(claims.error());
    // Tokens that name nobody must still not share a session or an approval.
    const std::string_view named = subject_of(**claims);
    const std::string subject = named.empty() ? sha256_hex(hash).substr(0, 16) : std::string(named);

    // Taken only now, as a reload may have come while the keys were fetched.
    const auto known = roster();
    if (config.policy_file.empty()) return Caller{"oauth:" + subject, known->role(policy::kDefaultRole)};
    for (const policy::Identity& identity : known->by_claim) {
      if (claim_holds(**claims, identity.claim, identity.value))
        return Caller{identity.name + ":" + subject, identity.role};
    }
    return std::unexpected(Rejection{.status = 403,
                                     .body = error_body("access_denied", "The token is valid, but matches no identity"),
                                     .reason = "No identity matches the subject " + abbreviate(subject, 200)});
  }
};

Directory::Directory(std::unique_ptr<State> state) : state_(std::move(state)) {}
Directory::~Directory() = default;

std::expected<std::unique_ptr<Directory>, std::string> Directory::open(const config::Config& config) {
  auto roster = Roster::load(config);
  if (!roster) return std::unexpected(roster.error());
  auto state = std::make_unique<State>(config);
  state->current_roster = *roster;

  const config::Authentication& settings = config.authentication;
  if (config.transport != config::Transport::Stdio) {
    if ((*roster)->role_by_identity.empty() && settings.token.empty() && !settings.disabled) {
      if (!settings.oauth) {
        return std::unexpected(
            "Authentication is required on the network. Set one of CLICKHOUSE_MCP_AUTH_TOKEN, CHGATE_OAUTH_ISSUER, "
            "FASTMCP_SERVER_AUTH and CHGATE_POLICY with identities, or for development "
            "CLICKHOUSE_MCP_AUTH_DISABLED=true");
      }
      if (!config.policy_file.empty()) {
        return std::unexpected("CHGATE_POLICY has no [[identities]], so every OAuth caller would be refused");
      }
    }
    if (settings.oauth) {
      auto verifier = make_verifier(config);
      if (!verifier) return std::unexpected(verifier.error());
      state->verifier = std::move(*verifier);
    }
  }
  return std::unique_ptr<Directory>(new Directory(std::move(state)));
}

std::expected<Caller, std::string> Directory::local_caller(std::string_view role) const {
  const auto roster = state_->roster();
  if (auto found = roster->role(role.empty() ? policy::kDefaultRole : role)) return Caller{"local", std::move(found)};
  if (state_->config.policy_file.empty()) {
    return std::unexpected(std::format("There is no role {}, as CHGATE_POLICY is not set", role));
  }
  std::vector<std::string> names;
  names.reserve(roster->roles.size());
  for (const auto& entry : roster->roles) names.push_back(entry.first);
  return std::unexpected(std::format("The policy file has no role {}: pass --role with one of {}",
                                     role.empty() ? "named default" : role, join(names, ", ")));
}

std::shared_ptr<const policy::Role> Directory::role_of(std::string_view identity) const {
  const auto roster = state_->roster();
  const auto found = roster->role_by_identity.find(identity.substr(0, identity.find(':')));
  return found == roster->role_by_identity.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<const policy::Role>> Directory::roles() const {
  const auto roster = state_->roster();
  std::vector<std::shared_ptr<const policy::Role>> all;
  all.reserve(roster->roles.size());
  for (const auto& entry : roster->roles) all.push_back(entry.second);
  return all;
}

std::expected<Caller, Rejection> Directory::authenticate(std::string_view authorization) {
  const config::Authentication& settings = state_->config.authentication;
  const auto roster = state_->roster();
  if (settings.disabled) return Caller{"anonymous", roster->role(policy::kDefaultRole)};
  const std::string_view token = bearer_token(authorization);
  if (token.empty()) return state_->challenge(401, "invalid_token", "The request has no bearer token", false);
  if (!settings.token.empty() && equals_in_constant_time(token, settings.token)) {
    return Caller{"token", roster->role(policy::kDefaultRole)};
  }
  // The time of a look-up by hash tells nothing about a token.
  const std::string hash = sha256_hex(token);
  if (const auto found = roster->by_token_hash.find(hash); found != roster->by_token_hash.end()) {
    return Caller{found->second.name, found->second.role};
  }
  if (state_->verifier) return state_->by_oauth(token, hash);
  return state_->challenge(401, "invalid_token", "The token is not known");
}

std::optional<std::string> Directory::resource_metadata() const {
  const auto& oauth = state_->config.authentication.oauth;
  if (!publishes_metadata(oauth)) return std::nullopt;
  JsonWriter out;
  const auto list = [&](std::string_view key, const std::vector<std::string>& items) {
    out.key(key).begin_array();
    for (const std::string& item : items) out.value(item);
    out.end_array();
  };
  out.begin_object().field("resource", oauth->resource);
  list("authorization_servers", oauth->issuers);
  if (!oauth->scopes_to_request.empty()) list("scopes_supported", oauth->scopes_to_request);
  list("bearer_methods_supported", {"header"});
  return out.end_object().take();
}

std::expected<void, std::string> Directory::reload() {
  const std::scoped_lock one_at_a_time(state_->reloading);
  auto roster = Roster::load(state_->config);
  if (!roster) return std::unexpected(roster.error());
  const std::scoped_lock lock(state_->roster_mutex);
  state_->current_roster.swap(*roster);
  return {};
}

std::string Directory::policy_hash() const { return state_->roster()->hash; }

}  // namespace chgate::auth
