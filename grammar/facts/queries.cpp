// Queries: which CTEs, aliases and sources are in sight at each place.

#include <algorithm>
#include <array>

#include "grammar/facts/identifier_parameters.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

const Parameters kNoParameters;

CteScope cte_scope_of(Node owner, Node with, const Place& place) {
  CteScope scope{.outer = place.ctes, .owner = owner, .recursive = with.has("RECURSIVE")};
  for (const Node item : with.children()) {
    if (item.rule() == Rule::CommonTable) scope.tables.emplace(item.value(), item);
  }
  return scope;
}

// A table with an engine such as View keeps its query, as a view does.
bool keeps_its_query(Node create_table) {
  const syntax::Tree& tree = create_table.tree();
  for (uint32_t index = create_table.index(); index < tree.nodes[create_table.index()].end_node; ++index) {
    const Node node(tree, index);
    if (node.rule() == Rule::Engine && node.first_child()->value().ends_with("View")) return true;
  }
  return false;
}

// The place of a query whose parent defines something by it.
Place inside_definition(Node parent, Place place) {
  if (parent.rule() == Rule::ModifyQuery) {
    place.trigger_of = "";
    place.in_modify_query = true;
  } else if (parent.rule() == Rule::TableSource) {
    place.storage = keeps_its_query(place.statement->node) ? Storage::View : Storage::Copy;
  } else if (parent.rule() == Rule::CreateView) {
    place.storage = Storage::View;
    const bool continuous = !is_plain_view(parent);
    if (continuous && !parent.child(Rule::Refresh)) place.trigger_of = "";
    // A plain view keeps its placeholders, and whoever reads it fills them.
    if (!continuous) place.parameters = &kNoParameters;
  }
  return place;
}

// The first branch of a UNION lends its CTEs to each later branch that has no WITH of its own.
void walk_branches(Walker& walker, Node query, const Place& place, const CteScope* lent) {
  std::optional<CteScope> own;
  bool first = true;
  for (const Node branch : query.children()) {
    if (branch.rule() == Rule::SetOperator) {
      const std::optional<Node> with = first ? first_select(query).child(Rule::WithClause) : std::nullopt;
      if (with) lent = &own.emplace(cte_scope_of(first_select(query), *with, place));
      first = false;
    } else if (const std::optional<Node> inner = branch.child(Rule::Query)) {
      walk_branches(walker, *inner, place, lent);
    } else {
      Place borrowing = place;
      if (lent != nullptr && !branch.child(Rule::WithClause)) borrowing.ctes = lent;
      walker.visit(branch, query, borrowing);
    }
  }
}

void walk_common_table(Walker& walker, Node table, CteScope& scope, Place place) {
  const std::string name = table.value();
  if (place.trigger_of) place.trigger_of = name;
  place.cte_from = table.first_token();
  if (place.outermost_cte_from == 0) place.outermost_cte_from = place.cte_from;
  scope.defining = table;
  walker.visit_children(table, place);
  scope.defining.reset();
}

// Whether a string or a parameter stands on the left of this IN.
bool follows_a_string(Node in_operand) {
  const syntax::Tree& tree = in_operand.tree();
  uint32_t token = in_operand.first_token() - 2;
  if (token > 0 && tree.is(token, "NOT")) --token;
  return tree.tokens[token].kind == syntax::TokenKind::String || tree.is(token, "}");
}

}  // namespace

void walk_query(Walker& walker, Node node, Node parent, const Place& place) {
  constexpr std::array kOwners{Rule::Statement, Rule::Insert, Rule::TableSource, Rule::CreateView, Rule::ModifyQuery};
  Place inner = inside_definition(parent, place);
  if (std::ranges::contains(kOwners, parent.rule()) && !walker.in_string()) inner.in_whole_query = true;
  walk_branches(walker, node, inner, nullptr);
}

// Also walks an INSERT, which can start with a WITH.
void walk_select(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  Place inner = place;
  const bool is_select = node.rule() == Rule::Select;
  inner.select = is_select ? std::optional(node) : std::nullopt;
  inner.in_table_arguments = false;
  std::optional<Enclosing> sources;
  if (const std::optional<Node> from = node.child(Rule::FromClause)) {
    inner.sources = &sources.emplace(Enclosing{*from, place.sources});
  }
  const std::optional<Node> with = node.child(Rule::WithClause);
  if (!with) return walker.visit_children(node, inner);

  const Enclosing withs{node, place.withs};
  if (is_select) inner.withs = &withs;
  CteScope ctes = cte_scope_of(node, *with, place);
  inner.ctes = &ctes;
  for (const Node item : with->children()) {
    item.rule() == Rule::CommonTable ? walk_common_table(walker, item, ctes, inner) : walker.visit(item, *with, inner);
  }
  for (const Node clause : node.children()) {
    if (clause != *with) walker.visit(clause, node, inner);
  }
}

void walk_subquery(Walker& walker, Node node, Node parent, const Place& place) {
  Place inner = place;
  inner.select.reset();
  if (node.has("VALUES")) inner.in_table_arguments = inner.is_sent_as_written = true;
  // It becomes the table function viewExplain().
  if (node.child(Rule::Explain)) inner.is_sent_as_written = true;
  // ClickHouse has no correlated subqueries after IN.
  if (parent.rule() == Rule::InOperand) inner.sources = nullptr;
  walker.visit_children(node, inner);
}

// Only the first source triggers a materialized view.
void walk_from(Walker& walker, Node node, Node parent, const Place& place) {
  Place inner = place;
  // Joins in brackets are a subquery to ClickHouse.
  if (parent.rule() == Rule::TableExpression) inner.select.reset();
  for (const Node source : node.children()) {
    walker.visit(source, node, inner);
    inner.trigger_of.reset();
  }
}

// ClickHouse makes a subquery of a VALUES table. The old analyzer makes subqueries of joins, and reads INTERPOLATE
// alone.
void walk_apart_from_select(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  Place inner = place;
  inner.select.reset();
  if (node.rule() == Rule::ValuesTable) inner.in_table_arguments = inner.is_sent_as_written = true;
  walker.visit_children(node, inner);
}

void walk_aliased(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  // An alias can lead into a named window, just as it can into another alias.
  const bool has_alias = node.rule() == Rule::WindowClause || node.child(Rule::Alias);
  if (!has_alias && !place.trigger_of) return walker.visit_children(node, place);
  Place inner = place;
  if (has_alias) inner.aliased_from = node.first_token();
  inner.trigger_of.reset();
  walker.visit_children(node, inner);
}

void walk_transformer(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  Place inner = place;
  inner.aliased_from = node.first_token();
  inner.in_transformer = true;
  inner.rebindable = true;
  walker.visit_children(node, inner);
}

void check_alias(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  if (node.child(Rule::Parameter) && !read_path(node, *place.parameters)) walker.findings().unbound_name();
}

// In `SELECT t.id FROM t AS u` the CTE's own name still qualifies its columns, so it has to be renamed with the CTE.
void read_qualifier(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  if (place.ctes == nullptr || place.sources == nullptr || node.token_count() < 3) return;
  const std::optional<Node> first = node.first_child();
  if (!first || first->rule() != Rule::Name || !node.tree().is(node.first_token() + 1, ".")) return;
  // After IN the whole name can be a table, or be replaced by another edit.
  if (node.first_token() > 0 && node.tree().is(node.first_token() - 1, "IN")) return;
  const std::string name = first->value();
  for (const Enclosing* from = place.sources; from != nullptr; from = from->outer) {
    const SourceNames& names = walker.in_operands().source_names(from->node);
    if (names.given.contains(name)) return;
    if (!names.replaced.contains(name)) continue;
    walker.common_tables().refer(*first, name, CommonTables::Use::Qualifier, place);
    return;
  }
}

// ClickHouse's parser makes IN of `= ANY (...)` and `!= ALL (...)`.
void read_left_of_in(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  std::optional<Node> left;
  for (const Node part : node.children()) {
    if (left && (part.rule() == Rule::InOperand || part.starts_with("ANY") || part.starts_with("SOME") ||
                 part.starts_with("ALL")))
      walker.in_operands().read_left(*left, place);
    left = part;
  }
}

void read_in_operand(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  walker.in_operands().read(node, follows_a_string(node), place);
}

}  // namespace chgate::grammar::facts
