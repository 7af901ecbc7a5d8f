#include "grammar/facts/common_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

constexpr std::string_view kRenamedPrefix = "cte:";

// A CTE cannot see itself, but in the later branches of a recursive one.
bool is_in_sight(Node definition, Node use, const CteScope& scope) {
  if (definition != scope.defining) return true;
  return scope.recursive && use.first_token() >= first_select(*definition.child(Rule::Subquery)).end_token();
}

const CteScope* scope_that_defines(const std::string& name, Node use, const CteScope* scope) {
  for (; scope != nullptr; scope = scope->outer) {
    const auto found = scope->tables.find(name);
    if (found != scope->tables.end() && is_in_sight(found->second, use, *scope)) return scope;
  }
  return nullptr;
}

}  // namespace

bool CommonTables::refer(Node node, const std::string& name, Use use, const Place& place) {
  const CteScope* scope = scope_that_defines(name, node, place.ctes);
  if (scope == nullptr) return false;
  const Node definition = scope->tables.find(name)->second;
  const bool defined_earlier = definition.end_token() <= node.first_token();
  const bool in_alias = place.aliased_from > scope->owner.first_token();
  const bool is_self = definition == scope->defining;
  if (in_alias) last_read_by_an_alias_ = std::max(last_read_by_an_alias_, definition.first_token());
  // With a CTE that reads a later one, the order of the text no longer says which can lead to which.
  if (!defined_earlier && !is_self) last_read_by_an_alias_ = std::numeric_limits<uint32_t>::max();

  walker_.findings().charge(sizeof(NestedUse) + place.database.size());
  const auto [entry, added] = uses_.try_emplace(definition.index());
  Uses& uses = entry->second;
  // Stored code is read with the default database of whoever reads it.
  if (added) uses.table = {place.is_kept() ? "" : std::string(place.database), name};
  // A qualifier goes with the source that it names, wherever in the SELECT it stands.
  const bool in_owner = use == Use::Qualifier ? scope->owner.child(Rule::FromClause) == place.sources->node
                                              : place.select == scope->owner && !in_alias;
  // ClickHouse pastes SQL functions into a view before it stores it.
  const bool pasted = use == Use::In && place.is_kept() && may_be_pasted_elsewhere(place, scope->owner);
  // The old analyzer does not look for CTEs inside APPLY.
  if (in_owner && place.in_whole_query && !place.in_transformer && !pasted && place.storage != Storage::Expression) {
    uses.by_owner = true;
  } else {
    uses.nested.push_back({node, use, place.sources != nullptr ? place.sources->node.index() : 0});
  }

  if (place.trigger_of && (use == Use::Source || use == Use::AliasedSource)) {
    sources_[std::string(*place.trigger_of)].ctes.push_back(name);
    // When it looks for a view's source, ClickHouse knows only the earlier CTEs, and a release may skip recursive ones.
    if (!defined_earlier || scope->recursive) add_source(*place.trigger_of, {std::string(place.database), name});
  }
  return true;
}

bool CommonTables::has_the_name_of_one(const std::string& name, const Place& place) {
  const CteScope* scope = place.ctes;
  while (scope != nullptr && !scope->tables.contains(name)) scope = scope->outer;
  return scope != nullptr;
}

void CommonTables::add_source(std::string_view cte, const Object& table) {
  walker_.findings().charge(sizeof(Object) + cte.size() + table.database.size());
  sources_[std::string(cte)].tables.push_back(table);
}

void CommonTables::finish() {
  for (const auto& [definition, uses] : uses_) {
    const bool is_renamed = uses.table.name.starts_with(kRenamedPrefix);
    if (!uses.nested.empty() && !is_renamed) rename(Node(walker_.statement().tree(), definition), uses);
  }
  add_triggers();
}

void CommonTables::rename(Node definition, const Uses& uses) {
  Findings& findings = walker_.findings();
  const std::optional<Span> whole = walker_.editable_span(definition);
  if (!whole && uses.table.database.empty()) {
    return findings.unscoped("inside a string, the CTE " + abbreviate(uses.table.name, 100) +
                             " can pass for a table here. Use a subquery");
  }
  if (!whole) {
    walker_.add_reference(definition, uses.table, TableReference::Position::From, {});
    return;
  }

  const size_t index = findings.add_ambiguous_name(uses.table, false);
  const auto edit = [&](Span span, std::string text) {
    walker_.add_edit({span, std::move(text), Edit::Purpose::RuleOutTable, index});
  };
  const std::string old_name = quote_name(uses.table.name);
  const std::string new_name = quote_name(std::string(kRenamedPrefix) + uses.table.name);
  edit(*walker_.editable_span(*definition.first_child()), new_name);
  if (uses.by_owner) edit({whole->end, whole->end}, fmt::format(", {} AS (SELECT * FROM {})", old_name, new_name));
  // One FROM clause can name a CTE twice, but cannot have an alias twice.
  std::set<uint32_t> aliased_in;
  for (const NestedUse& use : uses.nested) {
    const bool needs_alias = use.use == Use::Source && aliased_in.insert(use.from_clause).second;
    edit(*walker_.editable_span(use.node), needs_alias ? fmt::format("{} AS {}", new_name, old_name) : new_name);
  }
}

// CTEs that share a name count as one.
void CommonTables::add_triggers() {
  std::vector<std::string> pending{""};
  while (!pending.empty()) {
    const auto sources = sources_.extract(pending.back());
    pending.pop_back();
    if (!sources) continue;
    for (Object& table : sources.mapped().tables) walker_.findings().add_trigger(std::move(table));
    pending.append_range(sources.mapped().ctes);
  }
}

}  // namespace chgate::grammar::facts
