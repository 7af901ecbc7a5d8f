// Finds each function, table function and engine in the catalog, and reads its arguments.

#include "grammar/facts/calls.h"

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "grammar/facts/builtin_names.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

constexpr int kMaxCallsLookedAt = 8;

// A word or a call can mean something that the statement does not show. A dictionary's name is forwarded as a
// string instead.
bool may_be_rebound(const Argument& argument, const Invocation& call, const Place& place) {
  if (argument.kind == Argument::Kind::Word) {
    const bool may_be_a_column = call.construct == Construct::Function && call.callee.shape == Shape::Structure;
    return may_be_a_column || (place.rebindable && call.callee.shape != Shape::Qualified);
  }
  return place.rebindable && argument.node.rule() != Rule::ColumnReference && argument.node.token_count() > 1;
}

bool is_assignment(Node argument) {
  const Node expression = unwrap(argument);
  const std::optional<Node> name = expression.first_child();
  return expression.rule() == Rule::Expression && name && name->rule() == Rule::ColumnReference &&
         expression.tree().is(name->end_token(), "=");
}

bool names_nothing(Shape shape) { return shape == Shape::Local || shape == Shape::Structure || shape == Shape::Format; }

void read_call(Walker& walker, Node node, Invocation call, const Place& place) {
  if (call.callee.shape == Shape::Local || call.callee.shape == Shape::Query) return;
  const std::vector<Node> lists = node.children(Rule::Arguments);
  if (lists.size() > 1) walker.findings().unfixed(call.name + " has two lists of arguments. Write one");
  for (const Node child : lists.size() == 1 ? lists.front().children() : Node::Children{}) {
    if (child.rule() == Rule::SettingsClause) continue;
    Argument& argument = call.arguments.emplace_back(read_argument(walker, child, place));
    if (may_be_rebound(argument, call, place)) argument = {.node = argument.node};
  }
  // Only in these does the number of arguments decide what a computed one means.
  const bool counted = call.callee.shape == Shape::Format || call.callee.shape == Shape::ColumnLookup;
  const auto may_expand = [&](const Argument& argument) {
    return expands(argument.node) || (counted && argument.kind == Argument::Kind::Computed &&
                                      (place.rebindable || walker.aliases().hide_a_list()));
  };
  if (std::ranges::any_of(call.arguments, may_expand)) {
    walker.findings().unfixed("an argument of " + call.name + " can expand into several. Write each as a string");
  }
  follow_arguments(walker, call, place);
}

// A bare name in place of the lambda calls the function of that name.
void read_higher_order(Walker& walker, Node arguments, const Callee& caller, const Place& place) {
  const std::optional<Node> first = arguments.first_child();
  const std::optional<Node> name = first ? bare_name(*first) : std::nullopt;
  if (!name || first->end_token() + 1 == arguments.end_token()) return;
  const std::optional<Path> path = read_path(*name, *place.parameters);
  if (!path) return walker.findings().unbound_name();
  const std::string function = join(*path, ".");
  const Aliases::Definitions* alias = walker.aliases().find(function);
  // Such as the count of arrayPartialSort(k, array): with a function there, the array would be missing.
  const bool is_count = std::cmp_less_equal(std::ranges::distance(arguments.children()), caller.trailing + 1) &&
                        std::ranges::none_of(arguments.children(), expands) && !walker.aliases().hide_a_list();
  const bool can_be_renamed = !is_count && place.is_reached_by_renames(*name);
  // In a SQL function any name can be the parameter of another that calls it.
  if (place.in_sql_function || can_be_renamed ||
      (alias != nullptr && !alias->names.empty() && (!is_count || place.rebindable))) {
    walker.findings().unfixed(abbreviate(function, 100) + " can stand for any function. Write a lambda in its place");
  }
  const std::optional<Callee> callee = find_function(function);
  if (callee && callee->shape != Shape::HigherOrder)
    follow_arguments(walker, {Construct::Function, function, *callee}, place);
}

// A matcher can fill the second place, or match nothing and so move a later argument into it.
void read_in_function(Walker& walker, Node arguments, const Place& place) {
  for (const Node argument : arguments.children()) {
    if (argument != arguments.first_child() || unwrap(argument).rule() == Rule::Asterisk) {
      walker.in_operands().read(argument, false, place);
    } else {
      walker.in_operands().read_left(argument, place);
    }
  }
}

// No format has such a name, so this call can only be the scalar function.
bool formats_a_pattern(Walker& walker, Node call, const Place& place) {
  const std::optional<Node> arguments = call.child(Rule::Arguments);  // After APPLY there may be none.
  if (!arguments || std::ranges::distance(arguments->children()) < 2 ||
      std::ranges::any_of(arguments->children(), expands))
    return false;
  const Argument first = read_argument(walker, *arguments->first_child(), place);
  return first.kind == Argument::Kind::Text && first.text.contains('{');
}

// ClickHouse runs a table function that stands among another's arguments. In stored code, a SQL function can move any
// call there. Elsewhere its name is refused too, in case ClickHouse takes the place for a table's. False if the call is
// only a scalar one.
bool read_as_table_function(Walker& walker, Node node, std::string_view name, const Place& place) {
  const std::optional<Callee> callee = find_table_function(name);
  if (!callee || (callee->shape == Shape::Format && formats_a_pattern(walker, node, place))) return false;
  const bool is_scalar_too = callee->shape == Shape::Format || name == "file" || name == "fuzzQuery";
  if (is_scalar_too && !place.in_table_arguments && !place.is_stored()) return false;
  if (walker.table_calls().contains(node.index())) return true;
  if (callee->shape == Shape::Format || callee->shape == Shape::File) {
    read_table_function(walker, node, Access::Read, place);
  } else if (name != "fuzzQuery") {
    walker.findings().unfixed(std::string(name) + "() is a table function, and cannot be a value. Select from it");
  }
  return true;
}

void read_function(Walker& walker, Node node, const Place& place) {
  const syntax::Tree& tree = node.tree();
  std::optional<Path> decoded;
  if (tree.tokens[node.first_token()].kind != syntax::TokenKind::Word) {
    decoded = read_path(*node.first_child(), *place.parameters);
    if (!decoded) return walker.findings().unbound_name();
  }
  const std::string_view name = decoded ? decoded->front() : tree.text(node.first_token());
  if (read_as_table_function(walker, node, name, place)) return;
  const std::optional<Callee> callee = find_function(name);
  if (!callee) return;
  if (callee->shape != Shape::HigherOrder && callee->shape != Shape::In) {
    return read_call(walker, node, {Construct::Function, std::string(name), *callee}, place);
  }
  // To ClickHouse f()(a) is f(a).
  for (const Node arguments : node.children(Rule::Arguments)) {
    callee->shape == Shape::In ? read_in_function(walker, arguments, place)
                               : read_higher_order(walker, arguments, *callee, place);
  }
}

// A bare `name(a = 1)` is qualified, since it could else be a table function that the catalog lacks.
void read_view_call(Walker& walker, Node node, const Path& path, const Place& place) {
  if (place.in_expanding_explain && !walker.aliases().empty()) {
    walker.findings().unfixed(
        "this EXPLAIN lets an alias change the query of a parameterized view. Use EXPLAIN QUERY TREE");
  }
  Object view = split_name(join(path, "."), place.database);
  if (path.size() > 1 && path.front().contains('.')) return walker.findings().unbound_name();
  // ClickHouse can split the name again, and takes `v.` for `v`.
  if (view.name.contains('.'))
    return walker.findings().unfixed("the name of a parameterized view cannot hold a dot. Rename the view");
  if (path.size() == 1 && !path.front().contains('.')) {
    const Node arguments = *node.child(Rule::Arguments);
    const std::optional<Span> span = walker.forwarded_span(*node.first_child());
    if (!span || !arguments.first_child() || !std::ranges::all_of(arguments.children(), is_assignment)) {
      return walker.findings().add_external(ExternalAccess::Kind::Unknown, Construct::TableFunction, path.front());
    }
    walker.add_edit({*span, qualified_sql(view)});
  }
  walker.add_reference(*node.first_child(), std::move(view), TableReference::Position::Argument, place);
}

void read_known_table_function(Walker& walker, Node node, Invocation call, Place place) {
  if (!works_under_readonly_1(call.name)) walker.findings().statement().needs_readonly_2 = true;
  // The function after ELSE would get the rows, and is judged as a read.
  if (call.callee.shape == Shape::Query && call.access == Access::Write) {
    walker.findings().unfixed(call.name + "() can only be read. Write to a table");
  }
  place.database = walker.context().default_database;
  place.is_sent_as_written = true;
  read_call(walker, node, std::move(call), place);
}

std::optional<Invocation> known_table_function(Node node, Access access, const Place& place) {
  std::optional<Path> path = read_path(*node.first_child(), *place.parameters);
  const std::optional<Callee> callee = path && path->size() == 1 ? find_table_function(path->front()) : std::nullopt;
  if (!callee) return std::nullopt;
  return Invocation{Construct::TableFunction, std::move(path->front()), *callee, access};
}

// A named cluster is the operator's own, and reading system tables through it is how one reads its logs. Any other use
// reaches outside this server.
void walk_cluster_function(Walker& walker, Node node, const Invocation& call, Place place) {
  Findings& findings = walker.findings();
  // A bare name must not pass for a system table, since each server of the cluster has a default database of its own.
  if (walker.context().default_database == "system") {
    place.database = {};
    place.storage = std::max(place.storage, Storage::Copy);
  }
  const Findings::Mentions before = findings.mentions();
  read_known_table_function(walker, node, call, place);
  walker.visit_children(node, place);
  const Findings::Mentions after = findings.mentions();
  if (call.access != Access::Read || after.in_system == before.in_system || after.elsewhere != before.elsewhere) {
    findings.add_external(ExternalAccess::Kind::Outside, Construct::TableFunction, call.name);
  }
  findings.note_cluster_function(call.name);
}

}  // namespace

void walk_call(Walker& walker, Node node, Node parent, const Place& place) {
  if (is_lambda(node)) return walk_lambda(walker, node, parent, place);
  read_function(walker, node, place);
  const Enclosing call{node, place.calls};
  Place inner = place;
  inner.calls = &call;
  if (walker.table_calls().contains(node.index())) inner.in_table_arguments = inner.is_sent_as_written = true;
  if (is_call_of(node, "viewExplain")) inner.in_expanding_explain = true;
  walker.visit_children(node, inner);
}

bool may_be_pasted_elsewhere(const Place& place, Node select) {
  int steps_left = kMaxCallsLookedAt;
  for (const Enclosing* call = place.calls; call != nullptr && call->node.index() > select.index();
       call = call->outer) {
    if (--steps_left < 0 || !is_builtin_spelling(call->node.value())) return true;
  }
  return false;
}

void walk_lambda(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  // Collecting the aliases refuses a lambda that is named like a function on which the gateway relies.
  walker.aliases();
  Place inner = place;
  inner.rebindable = true;
  walker.visit_children(node, inner);
}

void walk_table_function(Walker& walker, Node node, Node parent, const Place& place) {
  const bool written = parent.rule() == Rule::Insert && walker.findings().changes_something();
  std::optional<Invocation> call = known_table_function(node, written ? Access::Write : Access::Read, place);
  // An alias in its arguments can be out of sight. So can a CTE, but for the subqueries of a generator.
  Place inner = place;
  inner.select.reset();
  inner.withs = nullptr;
  inner.in_table_arguments = inner.is_sent_as_written = true;
  if (!call) {
    read_table_function(walker, node, Access::Read, inner);
    return walker.visit_children(node, inner);
  }
  if (!names_nothing(call->callee.shape)) inner.ctes = nullptr;
  if (call->name == "viewExplain") inner.in_expanding_explain = true;
  // Anyone can write later into a table that is made of a table function.
  if (parent.rule() == Rule::TableSource) call->access = call->callee.access;
  // It would pass an ALTER on to the real table, whose columns the catalogue does not show for it.
  if (parent.rule() == Rule::TableSource && call->access == Access::Write && call->callee.shape == Shape::Table)
    walker.findings().unfixed("a table cannot be made of " + call->name + "(). Create a view of it");
  if (call->callee.shape == Shape::Cluster) return walk_cluster_function(walker, node, *call, inner);
  read_known_table_function(walker, node, std::move(*call), inner);
  walker.visit_children(node, inner);
}

void read_table_function(Walker& walker, Node node, Access access, const Place& place) {
  walker.table_calls().insert(node.index());
  if (std::optional<Invocation> call = known_table_function(node, access, place)) {
    if (call->callee.shape == Shape::Cluster) call->callee.shape = Shape::Remote;
    return read_known_table_function(walker, node, std::move(*call), place);
  }
  const std::optional<Path> path = read_path(*node.first_child(), *place.parameters);
  path ? read_view_call(walker, node, *path, place) : walker.findings().unbound_name();
}

void read_engine(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const std::string name = node.first_child()->value();
  const bool of_database = place.statement->rule() == Rule::CreateDatabase;
  const Construct construct = of_database ? Construct::DatabaseEngine : Construct::TableEngine;
  const std::optional<Callee> callee = of_database ? find_database_engine(name) : find_table_engine(name);
  if (!callee) return walker.findings().add_external(ExternalAccess::Kind::Unknown, construct, name);
  Place inner = place;
  if (callee->shape == Shape::Table) inner.database = place.statement->target.database;
  const Access access = walker.findings().changes_something() ? callee->access : Access::Read;
  read_call(walker, node, {construct, name, *callee, access}, inner);
}

bool is_current_database(Node node) {
  if (node.rule() != Rule::FunctionCall || node.token_count() != 3) return false;
  const std::string name = node.value();
  return name == "currentDatabase" || equals_ignoring_case(name, "current_database") ||
         equals_ignoring_case(name, "database");
}

Argument read_argument(Walker& walker, Node node, const Place& place) {
  Argument argument{.node = unwrap(node)};
  const Node value = argument.node;
  std::optional<std::string> text;
  if (value.rule() == Rule::Literal) {
    argument.kind = Argument::Kind::Constant;
    if (is_string(value)) text = value.value();
  } else if (is_current_database(value)) {
    if (!walker.context().default_database.empty()) text = walker.context().default_database;
  } else if (value.rule() == Rule::ColumnReference && !bare_name(value)) {
    const Node parameter = *value.first_child();
    if (has_type(parameter, "String")) text = walker.value_of(parameter, place);
  } else if (value.rule() == Rule::ColumnReference) {
    const std::optional<Path> path = read_path(value, *place.parameters);
    // The joined parts are split again at the first dot.
    const bool splits_alike = path && (path->size() == 1 || !path->front().contains('.'));
    if (splits_alike && !walker.aliases().find(path->front()) && !walker.aliases().find(join(*path, "."))) {
      return {Argument::Kind::Word, join(*path, "."), value};
    }
  }
  return text ? Argument{Argument::Kind::Text, std::move(*text), value} : argument;
}

}  // namespace chgate::grammar::facts
