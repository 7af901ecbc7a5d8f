#include "gateway/gate/wording.h"

#include <fmt/format.h>

#include <array>
#include <string_view>
#include <utility>

namespace chgate::gate {
namespace {

// A longer phrase stands before the shorter ones that it holds.
constexpr auto kRolePhrases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"CLICKHOUSE_ALLOW_WRITE_ACCESS=true and CLICKHOUSE_ALLOW_DROP=true", "a role in admin mode that may delete"},
    {"CLICKHOUSE_MODE=admin and CLICKHOUSE_ALLOW_DELETE=true", "a role in admin mode that may delete"},
    {"CLICKHOUSE_MODE=admin", "a role in admin mode"},
    {"CLICKHOUSE_ALLOW_WRITE_ACCESS=true", "a role in read-write mode"},
    {"CLICKHOUSE_MODE=read-write", "a role in read-write mode"},
    {"CLICKHOUSE_DATABASE_ALLOWLIST or the role", "your role"},
    {"(CLICKHOUSE_PROTECTED_DATABASES)", "for your role"},
    {"CLICKHOUSE_DRY_RUN is set", "Your role is in dry-run"},
    {"CLICKHOUSE_REQUIRE_HUMAN_APPROVAL is on", "your role requires human approval"},
    {"the operator's CHGATE_URL_PREFIXES", "your role's url_prefixes"},
    {"CHGATE_FILE_ROOTS", "your role's file_roots"},
    {"CHGATE_ALLOW_FUNCTIONS", "your role's allow_functions"},
    {"CHGATE_ALLOW_SETTINGS", "your role's allow_settings"},
    {"CHGATE_MAX_SCAN_ROWS", "your role's max_scan_rows"},
});

}  // namespace

std::string worded_for(const identity::Caller& caller, std::string reason) {
  if (caller.address.empty() && caller.role->name == policy::kDefaultRole) return reason;
  bool reworded = false;
  for (const auto& [of_variable, of_role] : kRolePhrases) {
    for (size_t at = reason.find(of_variable); at != std::string::npos; at = reason.find(of_variable, at)) {
      reason.replace(at, of_variable.size(), of_role);
      reworded = true;
    }
  }
  return reworded ? fmt::format("{} Your role is {}.", reason, caller.role->name) : reason;
}

}  // namespace chgate::gate
