#include "policy/rewrite.h"

#include <format>

#include "policy/decide.h"
#include "policy/scope.h"

namespace chgate::policy {
namespace {

// Turns SHOW into the SELECT that ClickHouse would make of it, over the visible rows only. The inner LIMIT keeps the
// caller's condition from being pushed down to the hidden ones, where an error would name them. Inside view() the
// caller's aliases cannot replace a function.
void filter_listing(const grammar::Listing& listing, const Policy& policy, std::vector<grammar::Edit>& edits) {
  const bool of_databases = listing.database.empty();
  if (!of_databases && !listing.has_expressions && policy.deny_tables.empty()) return;
  const std::string visible = of_databases
                                  ? visibility_condition(policy, "name", "")
                                  : std::format("database = {} AND {}", grammar::quote_string(listing.database),
                                                visibility_condition(policy, "database", "name"));
  const std::string head = std::format("SELECT name{} FROM view(SELECT * FROM system.{} WHERE {} LIMIT 1000000000){}",
                                       listing.with_engine ? ", engine" : "", listing.system_table, visible,
                                       listing.has_like ? " WHERE name" : "");
  edits.push_back({0, listing.filter_begin, head});
  edits.push_back({listing.filter_end, 0, "ORDER BY name"});
}

}  // namespace

bool must_rule_out(const grammar::Doubt& doubt, const Policy& policy) {
  return hides_objects(policy) && (doubt.table.database.empty() || check_visible(doubt.table, policy) ||
                                   reveals_denied_tables(doubt.table, policy));
}

std::vector<grammar::Edit> confining_edits(const grammar::Statement& statement, const Policy& policy) {
  if (!hides_objects(policy)) return {};
  std::vector<grammar::Edit> edits;
  for (const grammar::Doubt& doubt : statement.doubts) {
    if (must_rule_out(doubt, policy)) edits.insert(edits.end(), doubt.edits.begin(), doubt.edits.end());
  }
  edits.insert(edits.end(), statement.pins.begin(), statement.pins.end());
  if (statement.listing) filter_listing(*statement.listing, policy, edits);
  return edits;
}

}  // namespace chgate::policy
