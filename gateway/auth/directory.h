#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/auth/caller.h"
#include "gateway/config/config.h"

namespace chgate::auth {

// An HTTP answer to a request that was not let in.
struct Rejection {
  int status = 401;              // 401; 403 for a missing scope or no matching identity; 503 if the issuer is away.
  std::string www_authenticate;  // The header's value.
  std::string body;              // JSON: {"error", "error_description"}
  std::string reason;            // For the audit trail. Never holds the token.
};

// Knows the roles, and who gets which. Safe from any thread.
class Directory {
 public:
  // Loads the policy file. On a network transport, fails unless authentication is set up.
  static std::expected<std::unique_ptr<Directory>, std::string> open(const config::Config& config);
  ~Directory();

  // The caller on stdio and on the command line. `role` is --role, or empty for the one named "default".
  std::expected<Caller, std::string> local_caller(std::string_view role) const;

  // The role that the policy file now gives to a Caller::identity. Null if it has no identity of that name, as for
  // "local" (stdio), "token" (the static token), "anonymous" and "oauth:SUBJECT" (OAuth without a policy file).
  std::shared_ptr<const policy::Role> role_of(std::string_view identity) const;

  // Every role, by name.
  std::vector<std::shared_ptr<const policy::Role>> roles() const;

  // `authorization` is that header's value, or empty. The caller's address is left for the transport to fill in.
  // With OAuth, it may wait some seconds for the issuer's keys.
  std::expected<Caller, Rejection> authenticate(std::string_view authorization);

  // The body of /.well-known/oauth-protected-resource, if OAuth is on.
  std::optional<std::string> resource_metadata() const;

  // Reads the policy file again. A bad file keeps the old policy.
  std::expected<void, std::string> reload();

  // 16 hex digits over all roles and identities.
  std::string policy_hash() const;

 private:
  struct State;
  explicit Directory(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace chgate::auth
