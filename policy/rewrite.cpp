#include "policy/rewrite.h"

#include <fmt/format.h>

#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::policy {
namespace {

// What a SHOW lists, as a query of what the caller may see.
std::string visible_rows(const grammar::Listing& listing, const Policy& policy) {
  using enum grammar::Listing::Kind;
  // The body of a SQL function can name any table.
  if (listing.kind == Functions) return "SELECT * REPLACE ('' AS create_query) FROM system.functions";
  if (listing.kind == Databases)
    return "SELECT * FROM system.databases WHERE " + visibility_condition(policy, "name", "");
  // Dependencies, a view's target and the hints in a dictionary's last error name objects in any database.
  return fmt::format("SELECT * EXCEPT ('dependen|target_|exception') FROM system.{} WHERE database = {} AND {}",
                     listing.kind == Tables ? "tables" : "dictionaries", grammar::quote_string(listing.database),
                     visibility_condition(policy, "database", "name"));
}

// Turns SHOW into the SELECT that ClickHouse would make of it, over the visible rows only. The inner LIMIT keeps the
// caller's condition from being pushed down to the hidden ones, where an error would name them. Inside view() the
// caller's aliases cannot replace a function.
void filter_listing(const grammar::Listing& listing, const Policy& policy, std::vector<grammar::Edit>& edits) {
  if (!listing.database.empty() && !listing.has_expressions && !hides_tables(policy)) return;
  const std::string head = fmt::format(
      "SELECT {}{} FROM view({} LIMIT 1000000000){}", listing.kind == grammar::Listing::Kind::Functions ? "*" : "name",
      listing.with_engine ? ", engine" : "", visible_rows(listing, policy), listing.has_like ? " WHERE name" : "");
  edits.push_back({{0, listing.filter.begin}, head});
  edits.push_back({{listing.filter.end, listing.filter.end}, "ORDER BY name"});
}

bool is_needed(const grammar::Edit& edit, const grammar::Statement& statement, const Policy& policy) {
  using enum grammar::Edit::Purpose;
  if (edit.purpose == RuleOutTable) return must_rule_out(statement.ambiguous_names[edit.ambiguous_name], policy);
  // A dictionary can only be moved to a database in scope, so only single hidden tables are at risk.
  if (edit.purpose == FixSource) return hides_tables(policy);
  if (edit.purpose == FixDictionary) return guards::has_restrictions(policy);
  return edit.purpose == Qualify ? hides_objects(policy) : edit.purpose != Preview;
}

}  // namespace

bool must_rule_out(const grammar::AmbiguousName& name, const Policy& policy) {
  // Any table may lead to a guarded one, and giving a CTE another name costs nothing.
  if (!name.by_schema && guards::has_restrictions(policy)) return true;
  return hides_objects(policy) && (name.table.database.empty() || check_visible(name.table, policy) ||
                                   reveals_denied_tables(name.table, policy));
}

std::expected<std::string, Refusal> rewrite(const grammar::Statement& statement, const Policy& policy,
                                            std::vector<grammar::Edit> edits) {
  for (const grammar::Edit& edit : statement.edits) {
    if (is_needed(edit, statement, policy)) edits.push_back(edit);
  }
  if (statement.listing && hides_objects(policy)) filter_listing(*statement.listing, policy, edits);
  return grammar::apply_edits(statement.forward, std::move(edits)).transform_error([&](grammar::Span overlap) {
    return Refusal{Rule::Rewrite,
                   fmt::format("{} can be read in two ways here, and the gateway cannot spell out both. Write it as "
                               "database.table, or give it another name.",
                               shown(overlap.in(statement.forward)))};
  });
}

}  // namespace chgate::policy
