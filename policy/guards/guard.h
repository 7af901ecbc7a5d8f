#pragma once

// Puts a query of what the caller may see in the place of each guarded table that a statement reads. Whatever still
// names a guarded table after that is refused.

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/statement.h"
#include "policy/policy.h"
#include "policy/refusal.h"

namespace chgate::policy::guards {

// What applied to one table.
struct GuardedTable {
  TableName name;
  bool scoped = false;  // A system table. The rest is for the others.
  bool filtered = false;
  std::vector<std::string> hidden;  // As the rules write them.
  std::vector<Mask> masks;
};

// What the cost guard needs of a statement that reads tables with rules.
struct CostQueries {
  std::vector<std::string> visible_rows;  // For each such read, a SELECT with one row for each row that it gives.
  std::string without_rows;               // The statement, in which each such table is empty and reads no table.
  // The tables without a rule that it names, and those that they lead to. Unset if a guarded read leads to one too.
  std::optional<std::vector<TableName>> other_tables;
};

// All empty for a statement that reads no guarded table.
struct Guard {
  std::vector<GuardedTable> tables;
  grammar::Parameters parameters;  // To send with the text, in place of any of the same names.
  std::string notice;              // For the caller.
  // The text before its tables were replaced. It can be parsed and judged again, and must never be run.
  std::string original;
  bool rules_run_query = false;  // If ClickHouse cut that short, a filter such as NOT IN would let more rows through.
  CostQueries cost;              // Only under `max_scan_rows`.
};

struct Guarded {
  std::string sql;
  Guard guard;
};

// Whether the policy needs `Policy::schema`.
bool needs_schema(const Policy& policy);

// `sql` is the text that would otherwise be sent for `statement`. Without `Policy::schema`, this checks what it can
// and gives no text to send.
std::expected<Guarded, Refusal> guard(const grammar::Statement& statement, std::string sql,
                                      const grammar::Context& context, const Policy& policy);

// The same for SQL that the gateway wrote for a listing, which picks the visible objects itself.
std::expected<Guarded, Refusal> guard_listing(std::string sql, const grammar::Context& context, const Policy& policy);

// One line for each rule that applied, such as "shop.customers: mask email (hash)".
std::vector<std::string> describe(const Guard& guard);

// An error of ClickHouse about `sql`, without what the guards added to it and without figures about hidden rows.
std::string without_guard_details(std::string_view message, std::string_view sql, const Policy& policy);

}  // namespace chgate::policy::guards
