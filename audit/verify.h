#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "audit/seal.h"

namespace chgate::audit {

struct VerifyOptions {
  Key key;
  std::vector<std::string> expected_heads;  // Hashes of records that must be there. Later ones may follow.
  bool partial = false;                     // A chain may lack its beginning.
};

struct Fault {
  std::string file;  // Empty if no one line is to blame.
  uint64_t line = 0;
  std::string what;
};

struct Verification {
  std::optional<Fault> fault;  // The first one.
  uint64_t records = 0;
  // The last hash of each chain that no other continues, oldest first. One file and its rotations have one.
  std::vector<std::string> heads;
  std::vector<std::string> notes;  // What is no fault, but an auditor should know.
};

// Fails if the files cannot be read, or need a key that was not given.
std::expected<Verification, std::string> verify(const std::vector<std::string>& files, const VerifyOptions& options);

}  // namespace chgate::audit
