#pragma once

#include <expected>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace chgate::policy {

// A policy as callers get it.
struct Role {
  std::string name;  // "default" for the one that the variables alone make.
  Policy policy;
  std::string hash;  // 16 hex digits over everything in `policy` but its password.
};

}  // namespace chgate::policy
