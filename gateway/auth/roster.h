#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gateway/config/config.h"
#include "policy/roles/policy_file.h"

namespace chgate::auth {

// The roles and identities in force between two reloads.
struct Roster {
  // From the policy file; without one, the role that the variables make. On a network transport, it fails unless that
  // makes exactly one way to authenticate.
  static std::expected<std::shared_ptr<const Roster>, std::string> load(const config::Config& config);

  // Null if there is none.
  std::shared_ptr<const policy::Role> role(std::string_view name) const;

  std::map<std::string, std::shared_ptr<const policy::Role>, std::less<>> roles;
  std::unordered_map<std::string, policy::Identity> by_token_hash;
  std::vector<policy::Identity> by_claim;  // The first that matches counts.
  std::map<std::string, std::shared_ptr<const policy::Role>, std::less<>> role_by_identity;
  std::string hash;
};

}  // namespace chgate::auth
