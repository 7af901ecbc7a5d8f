// KILL and SYSTEM, which can act on more than they name.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

bool has_any(Node node, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [node](std::string_view word) { return node.has(word); });
}

// The values to which a condition of the form `... AND column = 'a' AND ...` or `column IN ('a', 'b')` holds a column.
std::vector<Node> required_values(Node where, std::string_view column) {
  const Node condition = unwrap(*where.first_child());
  const syntax::Tree& tree = where.tree();
  if (condition.rule() != Rule::Expression || contains(where, Rule::Alias)) return {};
  if (has_any(condition, {"OR", "?", "BETWEEN"})) return {};
  const auto ends_term = [&](uint32_t token) { return token == condition.end_token() || tree.is(token, "AND"); };
  std::optional<Node> left;
  for (const Node node : condition.children()) {
    if (left && node.first_token() == left->end_token() + 1 && ends_term(node.end_token())) {
      if (tree.is(left->end_token(), "=")) return {node};
      const Node list = unwrap(node);
      if (tree.is(left->end_token(), "IN") && is_string(list)) return {list};
      if (tree.is(left->end_token(), "IN") && list.rule() == Rule::Parenthesized) return list.children(Rule::Aliased);
    }
    const bool starts_term = node.first_token() == condition.first_token() || tree.is(node.first_token() - 1, "AND");
    // ClickHouse prints each term in brackets.
    if (starts_term && ends_term(node.end_token()) && node.rule() == Rule::Parenthesized && unwrap(node) != node) {
      if (std::vector<Node> values = required_values(node, column); !values.empty()) return values;
    }
    const bool is_column = node.rule() == Rule::ColumnReference && node.token_count() == 1 && node.value() == column;
    left = starts_term && is_column ? std::optional(node) : std::nullopt;
  }
  return {};
}

// As ClickHouse prints INTERVAL 1 HOUR.
bool is_interval(Node call) {
  constexpr std::array kUnits{"Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year"};
  return std::ranges::any_of(kUnits,
                             [&](const char* unit) { return call.value() == std::string("toInterval") + unit; });
}

// A matcher, or a SQL function, can reach a column without naming it.
bool is_constant(Node node) {
  if (node.rule() == Rule::ColumnReference) return !bare_name(node);
  const bool is_opaque_call = node.rule() == Rule::FunctionCall && !gives_no_string(node.value()) &&
                              !is_current_database(node) && !is_call_of(node, "currentUser") && !is_interval(node);
  return node.rule() != Rule::Asterisk && !is_opaque_call && std::ranges::all_of(node.children(), is_constant);
}

// Whether a condition only compares columns with constants. Anything else can fail on a row that another term leaves
// out, and the error tells of that row.
bool only_compares(Node where) {
  const Node condition = unwrap(where);
  if (condition.rule() == Rule::ColumnReference || is_constant(condition)) return true;
  if (condition.rule() != Rule::Expression || has_any(condition, {"IS", "?", "BETWEEN"})) return false;
  const auto is_any = [&](uint32_t token, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return condition.tree().is(token, word); });
  };
  return std::ranges::all_of(condition.children(), [&](Node operand) {
    if (is_constant(operand)) return true;
    uint32_t start = operand.first_token();
    while (start > condition.first_token() && is_any(start - 1, {"NOT"})) --start;
    if (start > condition.first_token() && !is_any(start - 1, {"AND", "OR"})) return false;
    const uint32_t next = operand.end_token();
    if (next == condition.end_token() || is_any(next, {"AND", "OR"})) return only_compares(operand);
    return operand.rule() == Rule::ColumnReference &&
           is_any(next, {"=", "==", "!=", "<>", "<", "<=", ">", ">=", "LIKE", "ILIKE", "IN", "NOT"});
  });
}

// Whether a KILL matches tells what a column holds. Texts, errors and counters can be about hidden objects.
bool only_identifies(Node node) {
  constexpr std::array kColumns{"query_id", "user",  "elapsed",     "query_kind",  "is_initial_query",
                                "database", "table", "mutation_id", "create_time", "is_done"};
  if (node.rule() != Rule::ColumnReference) return std::ranges::all_of(node.children(), only_identifies);
  return !bare_name(node) || (node.token_count() == 1 && std::ranges::contains(kColumns, node.value()));
}

}  // namespace

// KILL tells what it matched, so its condition has to keep it in bounds.
void read_kill(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const bool of_query = node.has("QUERY");
  const std::vector<Node> values = required_values(*node.child(Rule::WhereClause), of_query ? "query_id" : "database");
  bool bounded = !values.empty();
  std::vector<std::string> names;
  for (const Node value : values) {
    Argument argument = read_argument(walker, value, place);
    bounded = bounded && argument.kind == Argument::Kind::Text;
    names.push_back(std::move(argument.text));
  }
  if (bounded && !only_compares(*node.child(Rule::WhereClause)->first_child())) {
    walker.findings().unscoped("an error in this condition can show any row. Only compare columns with constants");
  }
  if (bounded && !only_identifies(*node.child(Rule::WhereClause))) {
    walker.findings().unscoped(
        "this condition tests a column that can tell of hidden objects. Pick a query by query_id and user, and a "
        "mutation by database, table and mutation_id");
  }
  if (of_query) {
    if (!bounded) walker.findings().unscoped("this KILL can match, and show, any query. Use WHERE query_id = '...'");
    return;
  }
  if (!bounded) return walker.findings().server_wide("this KILL can match any database. Add AND database = '...'");
  const std::vector<Node> tables = required_values(*node.child(Rule::WhereClause), "table");
  const Argument table = read_argument(walker, tables.size() == 1 ? tables.front() : node, place);
  for (const std::string& database : names) {
    if (table.kind != Argument::Kind::Text) walker.findings().add_pattern(database, "");
    walker.findings().add_object({database, table.kind == Argument::Kind::Text ? table.text : "", Access::Write});
  }
}

void walk_system(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  if (has_any(node, {"LISTEN", "ZKPATH", "CATALOG", "SNAPSHOT", "INSTRUMENT", "FAILPOINT", "FUZZER", "MODEL"})) {
    walker.findings().add_external(ExternalAccess::Kind::Forbidden, Construct::Command,
                                   "SYSTEM " + to_upper(node.value()) + " of this kind");
  }
  const bool named = node.child(Rule::Table) || node.child(Rule::Database);
  const bool stops_everything = node.rule() == Rule::SystemServerCommand
                                    ? has_any(node, {"SHUTDOWN", "KILL", "SUSPEND", "RESTART", "DDL", "UNREADY"})
                                    : !named && !has_any(node, {"FLUSH", "PRIMARY"});
  if (stops_everything)
    walker.findings().server_wide("this SYSTEM command acts on every database. Name a table, if it takes one");
  // These open every dictionary or table, and an error names the one that failed, and its source.
  if (!named && ((node.has("DICTIONARIES") && !node.has("EMBEDDED")) || node.has("LOAD"))) {
    walker.findings().unscoped("this SYSTEM command can fail on an object in any database, and show it. Name one");
  }
  if (!node.has("DICTIONARY")) return walker.visit_children(node, place);
  const std::optional<Path> path = read_path(*node.child(Rule::Table), *place.parameters);
  if (!path) return walker.findings().unbound_name();
  Object dictionary = split_name(join(*path, "."), walker.context().default_database);
  if (looks_like_uuid(join(*path, ".")))
    walker.findings().server_wide("a UUID can pick any dictionary. Write its name");
  dictionary.access = Access::Write;
  walker.findings().add_object(std::move(dictionary));
}

}  // namespace chgate::grammar::facts
