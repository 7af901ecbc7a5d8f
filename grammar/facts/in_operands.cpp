#include "grammar/facts/in_operands.h"

#include <fmt/format.h>

#include <span>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/catalog.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

constexpr int kMaxAliasSteps = 64;

// The old analyzer expands a matcher first, and takes whatever name comes out for a table.
constexpr std::string_view kMatcherAfterIn = "a matcher after IN can turn into the name of a table. Name the column";

// As a function's argument, a name can only be a value. But an ordinary call would change the column's name, and how IN
// treats NULL. This one does not: the analyzer replaces a constant `if` by the branch that it takes, provided that the
// other does not resolve.
//
// The old analyzer takes no column after IN, but it does take an alias, and then needs both branches to resolve. It
// alone folds a condition that is no UInt8, such as 256, and so reads if(1 = 1, name, name).
std::string as_a_value(std::string_view name, bool may_be_an_alias) {
  return may_be_an_alias ? fmt::format("if(1 = 1, {0}, if(256, {0}, `not a table`))", name)
                         : fmt::format("if(1 = 1, {}, `not a table`)", name);
}

// Empty where ClickHouse can look for the table in another database.
std::string database_of_ambiguous(const Place& place) {
  return place.is_kept() || place.is_sent_as_written ? "" : std::string(place.database);
}

void collect_source_names(Node node, SourceNames& names) {
  for (const Node child : node.children()) {
    const Rule rule = child.rule();
    if (rule == Rule::Join || rule == Rule::TableExpression || rule == Rule::ArrayJoin || rule == Rule::Aliased) {
      collect_source_names(child, names);
    } else if (rule == Rule::Alias || (rule == Rule::Table && !node.child(Rule::Alias))) {
      names.given.insert(node.tree().value(child.end_token() - 1));
    } else if (rule == Rule::Table) {
      (child.token_count() == 1 ? names.replaced : names.qualified).insert(node.tree().value(child.end_token() - 1));
    }
  }
}

// The SELECT around `place` that has this WITH clause. That of an outer SELECT is in sight only under
// enable_global_with_statement = 1, which the gateway pins.
std::optional<Node> select_with(Node with, const Place& place) {
  for (const Enclosing* select = place.select ? place.withs : nullptr; select != nullptr; select = select->outer) {
    if (select->node.first_child() == with) return select->node;
  }
  return std::nullopt;
}

}  // namespace

void InOperands::read(Node operand, bool seeks_string, const Place& place) {
  const Node value = unwrap(operand);
  if (value.rule() == Rule::Asterisk) walker_.findings().unscoped(kMatcherAfterIn);
  if (const auto condition = foldable_condition(value, *place.parameters)) return prevent_folding(*condition);
  if (const std::optional<Node> name = bare_name(value)) {
    if (place.in_transformer) {
      walker_.findings().unscoped(
          "in APPLY or REPLACE, a name after IN can turn into any table. Use has() or a subquery");
    }
    Site site{*name, seeks_string, kMaxAliasSteps};
    return read_name(site, *name, place);
  }
  if (value.rule() != Rule::FunctionCall || find_function(value.value())) return;
  const std::optional<Callee> callee = find_table_function(value.value());
  if (callee && callee->shape != Shape::Format) read_table_function(walker_, value, Access::Read, place);
}

// A name on the left that is no column is opened as a table before it is rejected. That gives no rows, but a database
// that reads files as tables quotes them in its errors.
void InOperands::read_left(Node operand, const Place& place) {
  const std::optional<Node> name = bare_name(operand);
  if (!name) return;
  const std::optional<Path> path = read_path(*name, *place.parameters);
  if (path && (path->size() > 2 || path->back().find_first_of("./:") == std::string::npos)) return;
  const std::optional<Span> span = walker_.editable_span(*name);
  if (!span) return walker_.findings().unscoped("inside data or a string, a name before IN can mean a file. Use has()");
  // Both analyzers fold the `if`, so a result's columns keep their names. A table's constraints and keys do not.
  const bool is_folded = place.storage != Storage::Expression;
  walker_.add_edit({{span->begin, span->begin}, is_folded ? "if(1," : "identity(", Edit::Purpose::Qualify});
  walker_.add_edit({{span->end, span->end}, is_folded ? ", `not a table`)" : ")", Edit::Purpose::Qualify});
}

void InOperands::prevent_folding(const Condition& condition) {
  if (!walker_.editable_span(condition.conditional)) {
    return walker_.findings().unscoped(
        "inside data or a string, a branch of a conditional after IN can turn into a table. Use has()");
  }
  const size_t begin = walker_.text().printed->begin_of(condition.first_token);
  const size_t end = walker_.text().printed->end_of(condition.end_token - 1);
  walker_.add_edit({{begin, begin}, "NOT NOT (", Edit::Purpose::Qualify});
  walker_.add_edit({{end, end}, ")", Edit::Purpose::Qualify});
}

// `name` is the site itself, or what an alias there stands for.
void InOperands::read_name(Site& site, Node name, const Place& place) {
  Findings& findings = walker_.findings();
  const std::optional<Path> path = read_path(name, *place.parameters);
  if (!path) return findings.unbound_name();
  const std::string dotted = join(*path, ".");
  if (name != site.node) findings.charge(dotted.size());
  const bool bare = path->size() == 1;
  const Aliases::Definitions* alias = walker_.aliases().find(dotted);
  if (alias != nullptr && alias->by_replace)
    findings.unscoped("after IN, a name that REPLACE defines can turn into any table. Use has() or a subquery");
  if (bare && name == site.node && walker_.common_tables().refer(name, dotted, CommonTables::Use::In, place)) return;

  for (const Node meaning : alias != nullptr ? std::span(alias->names) : std::span<const Node>()) {
    if (--site.steps_left < 0)
      return findings.unfixed("the aliases after IN run in a circle or too far. Use has(array, x)");
    if (read_path(meaning, *place.parameters) != path) read_name(site, meaning, place);
  }
  if (alias != nullptr && unfolded_aliases_.insert(alias).second) {
    for (const Condition& condition : alias->conditions) prevent_folding(condition);
  }
  if (alias != nullptr && alias->matcher) findings.unscoped(kMatcherAfterIn);
  if (!bare) read_shorter_names(site.node, *path, place);
  if (bare && name != site.node) {
    add_ambiguous(site.node, {database_of_ambiguous(place), dotted}, false);
  } else if (bare && alias != nullptr) {
    read_alias(site.node, dotted, *alias, place);
  } else if (path->size() <= 2) {
    read_column_or_table(site, name, *path, place);
  }
}

// The old analyzer first takes a source's name off the front of a column, and then reads the rest as a table.
void InOperands::read_shorter_names(Node site, const Path& path, const Place& place) {
  if (path.size() == 2 && !may_qualify_a_column(path.front(), place)) return;
  if (path.size() > 2) add_ambiguous(site, {path.end()[-2], path.back()}, false);
  add_ambiguous(site, {database_of_ambiguous(place), path.back()}, false);
}

// An alias becomes the table of the same name where it is out of scope, and while it is being resolved itself. So it is
// edited, unless its only definition is an earlier item of a WITH. Under the old analyzer an edit would change that
// usual form: a subquery would be no set, and a column would get another name.
void InOperands::read_alias(Node site, const std::string& name, const Aliases::Definitions& alias, const Place& place) {
  // In a stored expression it can be a function's parameter, and so stand for any table.
  const bool is_earlier_item = alias.count == 1 && alias.names.empty() && alias.with_item &&
                               alias.with_item->end_token <= site.first_token() &&
                               !walker_.aliases().names_a_source(name) && place.storage != Storage::Expression;
  const std::optional<Node> owner = is_earlier_item ? select_with(alias.with_item->with, place) : std::nullopt;
  Object table{database_of_ambiguous(place), name};
  if (!owner || (place.is_kept() && owner != place.select) || may_be_pasted_elsewhere(place, *owner) ||
      place.aliased_from > owner->first_token()) {
    return add_ambiguous(site, std::move(table), false);
  }
  // Some releases qualify any name after IN when they store a query.
  if (place.is_stored() && !walker_.in_string()) return add_ambiguous(site, {std::string(place.database), name}, false);
  if (place.cte_from > owner->first_token()) {
    walker_.findings().charge(sizeof(UseInCte) + table.database.size() + name.size());
    uses_in_ctes_.push_back({site, std::move(table), place.outermost_cte_from});
  }
}

void InOperands::read_column_or_table(const Site& site, Node name, const Path& path, const Place& place) {
  const bool bare = path.size() == 1;
  Object table{bare ? std::string(place.database) : path.front(), path.back()};
  // People look for a column's value in a table, and for a constant in an array such as the Nested `items.sku`.
  const Rule statement = place.statement->rule();
  const bool mutates = statement == Rule::AlterTable || statement == Rule::Update || statement == Rule::Delete;
  const bool may_be_nested = !bare && site.seeks_string && (place.sources != nullptr || mutates);
  // In what it stores, ClickHouse takes a bare name for a table.
  const bool may_be_a_column = bare ? !place.is_kept() && place.sources != nullptr
                                    : place.storage != Storage::Expression && names_a_source(path.front(), place);
  if (may_be_a_column && bare && place.is_sent_as_written) table.database.clear();
  if (may_be_nested || may_be_a_column) return add_ambiguous(site.node, std::move(table), true);
  if (!bare || place.sources != nullptr) walker_.findings().add_possible_column(std::move(table));
  walker_.read_table(name, path, TableReference::Position::In, place);
}

const SourceNames& InOperands::source_names(Node from) {
  const auto [entry, added] = source_names_.try_emplace(from.index());
  if (added) collect_source_names(from, entry->second);
  return entry->second;
}

bool InOperands::names_a_source(const std::string& name, const Place& place) {
  for (const Enclosing* from = place.sources; from != nullptr; from = from->outer) {
    if (source_names(from->node).given.contains(name)) return true;
  }
  return false;
}

bool InOperands::may_qualify_a_column(const std::string& name, const Place& place) {
  for (const Enclosing* from = place.sources; from != nullptr; from = from->outer) {
    const SourceNames& names = source_names(from->node);
    if (names.given.contains(name) || names.replaced.contains(name) || names.qualified.contains(name)) return true;
  }
  return name == place.statement->target.name;
}

void InOperands::add_ambiguous(Node site, Object table, bool by_schema) {
  // In a dictionary's query a bare name is far more often a table than a column, and then has to be qualified.
  const std::optional<Span> span = by_schema ? walker_.forwarded_span(site) : walker_.editable_span(site);
  if (!span) {
    walker_.add_reference(site, std::move(table), TableReference::Position::In, {});
    return;
  }
  const std::string name = walker_.text().printed->piece(site.first_token(), site.end_token(), {});
  const bool may_be_an_alias = walker_.aliases().find(site.value()) != nullptr || site.starts_with("{");
  const size_t index = walker_.findings().add_ambiguous_name(std::move(table), by_schema);
  walker_.add_edit({*span, as_a_value(name, may_be_an_alias), Edit::Purpose::RuleOutTable, index});
}

void InOperands::finish() {
  for (UseInCte& use : uses_in_ctes_) {
    if (walker_.common_tables().may_be_read_by_an_alias(use.cte_from))
      add_ambiguous(use.site, std::move(use.table), false);
  }
}

}  // namespace chgate::grammar::facts
