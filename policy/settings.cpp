#include "policy/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "policy/decide.h"
#include "policy/setting_lists.h"

namespace chgate::policy {
namespace {

using grammar::Setting;

constexpr std::array kHarmlessWhenOn{
    "enable_analyzer", "allow_experimental_analyzer", "enable_global_with_statement",
    "log_queries",     "check_table_dependencies",    "check_referential_table_dependencies"};

// With these the server stops a drop that is too large, or that would break another object.
constexpr std::array kSafetyCatches{"max_table_size_to_drop", "max_partition_size_to_drop", "check_table_dependencies",
                                    "check_referential_table_dependencies"};

// ClickHouse calls whatever function count_distinct_implementation names, file() included.
constexpr std::array kDistinctCounters{"uniq", "uniqCombined", "uniqCombined64", "uniqExact", "uniqHLL12", "uniqTheta"};

// The most that a limit may be. Zero for any. The gateway keeps time and counts rows itself, so a higher value of those
// lifts only the server's limit, which is there for when the gateway is gone.
double ceiling_of(std::string_view name, const Policy& policy) {
  constexpr double kSeconds = 3600;
  constexpr double kRows = 1e6;
  const auto at_least = [](double own, double least) { return own == 0 ? 0 : std::max(own, least); };
  if (name == "max_execution_time") return at_least(std::chrono::duration<double>(policy.timeout).count(), kSeconds);
  if (name == "max_result_rows" || name == "limit") return at_least(static_cast<double>(policy.max_rows), kRows);
  if (name == "max_rows_to_read") return static_cast<double>(policy.max_scan_rows);
  return 0;
}

Objection check_limit(const Setting& setting, const Policy& policy) {
  std::string text = setting.value.value_or("");
  std::erase(text, '_');
  const double ceiling = ceiling_of(setting.name, policy);
  // A size can have a unit, as in '10G'.
  if (ceiling == 0) text.erase(text.find_last_not_of("kKMGTiB ") + 1);
  const double value = parse_number<double>(text).value_or(0);
  const double least = setting.name.ends_with("_time") ? 0.001 : 1;
  if (value >= least && value <= (ceiling == 0 ? 1e18 : ceiling)) return std::nullopt;
  return Refusal{Rule::Setting,
                 fmt::format("This value of {} would lift a limit. Leave it out, or give a number above 0{}.",
                             shown(setting.name), ceiling == 0 ? "" : fmt::format(" and at most {:.0f}", ceiling))};
}

// Values that lift nothing that the gateway relies on.
bool is_harmless_value(const Setting& setting, const Policy& policy) {
  const std::string value = to_lower(setting.value.value_or(""));
  if (std::ranges::contains(kHarmlessWhenOn, setting.name)) return value == "1" || value == "true";
  if (setting.name == "result_overflow_mode" || setting.name == "timeout_overflow_mode")
    return value == "break" || value == "throw";
  return setting.name == "read_overflow_mode" && (value == "throw" || policy.max_scan_rows == 0);
}

bool is_removable_readonly(const Setting& setting, const grammar::Statement& statement) {
  return setting.name == "readonly" && (setting.value == "1" || setting.value == "2") && setting.removal.has_value() &&
         statement.statement_class == grammar::StatementClass::Read;
}

Objection check_distinct_counter(const Setting& setting) {
  if (std::ranges::contains(kDistinctCounters, setting.value.value_or(""))) return std::nullopt;
  return Refusal{Rule::Setting, fmt::format("{} must be one of {}.", setting.name,
                                            join({kDistinctCounters.begin(), kDistinctCounters.end()}, ", "))};
}

// The reader of Bool steps over this text, and so could step over part of a row of VALUES.
Objection check_bool_word(const Setting& setting) {
  if (setting.value.value_or("").find_first_of("'\\,()[]{}") == std::string::npos) return std::nullopt;
  return Refusal{Rule::Setting, fmt::format("{} cannot hold quotes, backslashes, commas or brackets.", setting.name)};
}

bool is_listed(const Setting& setting) {
  const SettingLists& lists = setting_lists();
  return lists.query.contains(setting.name) || lists.text.contains(setting.name) ||
         (setting.scope == Setting::Scope::Table && lists.table.contains(setting.name)) ||
         (setting.scope == Setting::Scope::Account && lists.account.contains(setting.name));
}

// A setting in stored code, such as a SQL function, can come to stand around a later statement's file or URL.
bool may_meet_outside_data(const grammar::Statement& statement) {
  const bool runs_once =
      statement.statement_class == grammar::StatementClass::Read || statement.kind.verb == grammar::Verb::Insert;
  return !runs_once || !statement.external_accesses.empty();
}

Objection check_setting(const Setting& setting, bool reads_outside, const Policy& policy) {
  const std::string& name = setting.name;
  if (std::ranges::contains(policy.allow_settings, name) || is_harmless_value(setting, policy)) return std::nullopt;
  if (name == "count_distinct_implementation") return check_distinct_counter(setting);
  if (name == "bool_true_representation" || name == "bool_false_representation") return check_bool_word(setting);
  if (name == "optimize_using_constraints" && hides_objects(policy) && setting.value != "0") {
    return Refusal{Rule::Setting,
                   fmt::format("{} can make ClickHouse drop a filter that hides rows. Leave it out.", name)};
  }
  // With these, a file's content could run as SQL.
  const bool lifts_a_fence =
      reads_outside && setting.scope != Setting::Scope::Account && name.starts_with("input_format_values_");
  if (is_listed(setting) && !lifts_a_fence) return std::nullopt;
  if (setting_lists().limits.contains(name)) return check_limit(setting, policy);
  const std::string_view fault = std::ranges::contains(kSafetyCatches, name)
                                     ? "overrides a safety catch of the server"
                                     : "is not among those known to be harmless";
  return Refusal{Rule::Setting,
                 fmt::format("The setting {} {}. Leave it out, or have the operator add it to CHGATE_ALLOW_SETTINGS.",
                             shown(name), fault)};
}

}  // namespace

bool needs_local_insert(const grammar::Statement& statement) {
  return statement.kind.verb == grammar::Verb::Insert &&
         std::ranges::any_of(statement.ambiguous_names, &grammar::AmbiguousName::by_schema);
}

Objection check_settings(const grammar::Statement& statement, const Policy& policy) {
  for (const Setting& setting : statement.settings) {
    if (is_removable_readonly(setting, statement)) continue;
    if (setting.name == "parallel_distributed_insert_select" && setting.value != "0" && hides_objects(policy) &&
        needs_local_insert(statement)) {
      return Refusal{Rule::Setting,
                     fmt::format("With {}, a shard could take a name after IN for a table of its own. Write "
                                 "IN (SELECT ...), or has() for a column.",
                                 setting.name)};
    }
    if (Objection objection = check_setting(setting, may_meet_outside_data(statement), policy)) return objection;
  }
  return std::nullopt;
}

std::vector<grammar::Edit> readonly_removals(const grammar::Statement& statement) {
  std::vector<grammar::Edit> edits;
  for (const Setting& setting : statement.settings) {
    if (setting.removal && is_removable_readonly(setting, statement)) edits.push_back({*setting.removal, " "});
  }
  return edits;
}

}  // namespace chgate::policy
