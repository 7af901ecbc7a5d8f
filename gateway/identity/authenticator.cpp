#include "gateway/identity/authenticator.h"

#include <fmt/format.h>

#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/identity/claims.h"
#include "gateway/identity/matching.h"
#include "gateway/identity/role_store.h"
#include "gateway/identity/token_verifier.h"
#include "gateway/network/address.h"

namespace chgate::identity {
namespace {

// Empty if the header holds none.
std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  authorization = trim(authorization);
  if (!equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme)) return {};
  return trim(authorization.substr(kScheme.size()));
}

bool publishes_metadata(const std::optional<OAuth>& oauth) {
  return oauth && !oauth->resource.empty() && !oauth->issuers.empty();
}

// Beside the endpoint, so that it is still found behind a reverse proxy that adds a path.
std::string metadata_url(const std::string& resource) {
  const network::Url url = network::parse_url(resource).value();
  std::string_view folder = url.path;
  if (folder.ends_with('/')) folder.remove_suffix(1);
  if (folder.ends_with("/mcp") || folder.ends_with("/sse")) folder.remove_suffix(4);
  return fmt::format("{}{}/.well-known/oauth-protected-resource", url.origin(), folder);
}

// What every challenge tells an OAuth client about where to get a token.
std::vector<std::string> directions(const std::optional<OAuth>& oauth) {
  std::vector<std::string> parameters;
  if (publishes_metadata(oauth))
    parameters.push_back(fmt::format("resource_metadata=\"{}\"", metadata_url(oauth->resource)));
  if (oauth && !oauth->sign_in && !oauth->scopes_to_request.empty()) {
    parameters.push_back(fmt::format("scope=\"{}\"", join(oauth->scopes_to_request, " ")));
  }
  return parameters;
}

std::string error_body(std::string_view error, std::string_view description) {
  return JsonWriter().begin_object().field("error", error).field("error_description", description).end_object().take();
}

// Anybody can type somebody else's address into a profile.
TokenVerifier::Claims without_unverified_email(TokenVerifier::Claims claims) {
  if (!claim_holds(*claims, "email_verified", "false")) return claims;
  Json rest = *claims;
  rest.erase("email");
  return std::make_shared<const Json>(std::move(rest));
}

// Sessions and approvals are bound to this, so two people of one client must never get the same.
std::string caller_subject(const Json& claims, const std::string& token_hash) {
  if (const Json& number = member(claims, "sub"); number.is_number()) return to_text(number);
  const std::string_view named = subject_of(claims);
  if (named.empty()) return sha256_hex(token_hash).substr(0, 16);
  if (!string_member(claims, "sub").empty()) return std::string(named);
  for (const std::string_view name : {"username", "user_name", "preferred_username"}) {
    const std::string_view user = string_member(claims, name);
    if (!user.empty()) return fmt::format("{}/{}", named, user);
  }
  return std::string(named);
}

// A subject is unique only within its issuer. Google's tokens name one issuer with and without the scheme.
std::string with_issuer(const std::string& subject, const Json& claims, const OAuth& oauth) {
  if (oauth.issuers.size() < 2) return subject;
  const std::string issuer(string_member(claims, "iss"));
  const std::string& first = oauth.issuers.front();
  if (!issuer.empty() && first != issuer && first != "https://" + issuer) return issuer + "#" + subject;
  const auto passes_for = [&](const std::string& listed) { return subject.starts_with(listed + "#"); };
  return std::ranges::any_of(oauth.issuers, passes_for) ? first + "#" + subject : subject;
}

std::expected<std::unique_ptr<TokenVerifier>, std::string> make_verifier(const Options& options) {
  const OAuth& oauth = *options.authentication.oauth;
  KeyRing::Keys fixed;
  if (!oauth.key.empty()) {
    const auto key = make_key(oauth.key, oauth.algorithms.front());
    if (!key) return std::unexpected("FASTMCP_SERVER_AUTH_JWT_PUBLIC_KEY " + key.error());
    fixed = std::make_shared<const std::vector<SigningKey>>(1, *key);
  }
  return std::make_unique<TokenVerifier>(oauth, options.variables, std::move(fixed));
}

}  // namespace

struct Authenticator::State {
  Options options;
  const RoleStore& roles;
  std::unique_ptr<TokenVerifier> verifier;  // Null without OAuth.
  std::unique_ptr<broker::Broker> broker;   // Null unless the gateway signs people in.

  // RFC 6750 gives a challenge no error when the request had no token.
  std::unexpected<Rejection> challenge(int status, std::string_view error, const std::string& description,
                                       bool had_token = true) const {
    std::vector<std::string> parameters = directions(options.authentication.oauth);
    if (had_token && verifier) {
      parameters.insert(parameters.begin(), fmt::format(R"(error="{}", error_description="{}")", error, description));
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

  std::expected<TokenVerifier::Claims, TokenFault> verify(std::string_view token, const std::string& hash) const {
    const bool asks_issuer = options.authentication.oauth->accepts_issuer_tokens;
    if (!broker || (asks_issuer && !broker::Broker::may_have_issued(token))) return verifier->verify(token, hash);
    auto claims = broker->claims_of(token);
    if (!claims) return std::unexpected(TokenFault{.description = claims.error()});
    return std::make_shared<const Json>(std::move(*claims));
  }

  std::expected<Caller, Rejection> by_oauth(std::string_view token, const std::string& hash) const {
    const auto claims = verify(token, hash).transform(without_unverified_email);
    if (!claims) return reject(claims.error());
    const std::string subject = with_issuer(caller_subject(**claims, hash), **claims, *options.authentication.oauth);

    // The roles are taken only now, as a reload may have come while the keys were fetched.
    if (auto caller = match_caller(**claims, subject, *roles.current(), options)) return std::move(*caller);
    // The names show the operator what an identity could match, or that the provider left a claim out.
    std::vector<std::string> names;
    for (const auto& claim : (*claims)->items()) names.push_back(claim.key());
    return std::unexpected(Rejection{.status = 403,
                                     .body = error_body("access_denied", "The token is valid, but matches no identity"),
                                     .reason = fmt::format("No identity matches the subject {}, whose claims are {}",
                                                           abbreviate(subject, 200), join(names, ", "))});
  }
};

Authenticator::Authenticator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Authenticator::~Authenticator() = default;

std::expected<std::unique_ptr<Authenticator>, std::string> Authenticator::open(const Options& options,
                                                                               const RoleStore& roles) {
  auto state = std::make_unique<State>(options, roles);
  const Authentication& settings = options.authentication;
  if (roles.current()->role_by_identity.empty() && settings.token.empty() && !settings.disabled) {
    if (!settings.oauth) {
      return std::unexpected(
          "Authentication is required on the network. Set one of CLICKHOUSE_MCP_AUTH_TOKEN, CHGATE_OAUTH_ISSUER, "
          "FASTMCP_SERVER_AUTH and CHGATE_POLICY with identities, or for development "
          "CLICKHOUSE_MCP_AUTH_DISABLED=true");
    }
    if (!options.policy_file.empty()) {
      return std::unexpected("CHGATE_POLICY has no [[identities]], so every OAuth caller would be refused");
    }
  }
  if (settings.oauth) {
    auto verifier = make_verifier(options);
    if (!verifier) return std::unexpected(verifier.error());
    state->verifier = std::move(*verifier);
    if (settings.oauth->sign_in) state->broker = std::make_unique<broker::Broker>(*settings.oauth, options.variables);
  }
  return std::unique_ptr<Authenticator>(new Authenticator(std::move(state)));
}

std::expected<Caller, Rejection> Authenticator::authenticate(std::string_view authorization) {
  const Authentication& settings = state_->options.authentication;
  const auto role_set = state_->roles.current();
  const auto caller = [&](std::string name, std::shared_ptr<const policy::Role> role,
                          policy::Attributes attributes = {}) {
    return Caller{.identity = std::move(name),
                  .role = std::move(role),
                  .attributes = std::move(attributes),
                  .policy_hash = role_set->hash};
  };
  if (settings.disabled) return caller("anonymous", role_set->role(policy::kDefaultRole));
  const std::string_view token = bearer_token(authorization);
  if (token.empty()) return state_->challenge(401, "invalid_token", "The request has no bearer token", false);
  if (!settings.token.empty() && equals_in_constant_time(token, settings.token)) {
    return caller("token", role_set->role(policy::kDefaultRole));
  }
  // The time of a look-up by hash tells nothing about a token.
  const std::string hash = sha256_hex(token);
  if (const auto found = role_set->by_token_hash.find(hash); found != role_set->by_token_hash.end()) {
    return caller(found->second.name, found->second.role, found->second.attributes);
  }
  if (state_->verifier) return state_->by_oauth(token, hash);
  return state_->challenge(401, "invalid_token", "The token is not known");
}

broker::Broker* Authenticator::broker() const { return state_->broker.get(); }

std::optional<std::string> Authenticator::resource_metadata() const {
  const auto& oauth = state_->options.authentication.oauth;
  if (!publishes_metadata(oauth)) return std::nullopt;
  JsonWriter out;
  const auto list = [&](std::string_view key, const std::vector<std::string>& items) {
    out.key(key).begin_array();
    for (const std::string& item : items) out.value(item);
    out.end_array();
  };
  out.begin_object().field("resource", oauth->resource);
  list("authorization_servers", oauth->sign_in ? std::vector{oauth->sign_in->base_url} : oauth->issuers);
  if (!oauth->sign_in && !oauth->scopes_to_request.empty()) list("scopes_supported", oauth->scopes_to_request);
  list("bearer_methods_supported", {"header"});
  return out.end_object().take();
}

}  // namespace chgate::identity
