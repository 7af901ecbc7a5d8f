// SHOW, which reads system tables that it does not name.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/builtin_names.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

// The system table behind a SHOW, if it holds names or queries from any database.
std::string_view revealing_table(Node show) {
  if (show.rule() == Rule::ShowAccess) return show.has("PRIVILEGES") ? "" : "grants";
  if (show.has("PROCESSLIST")) return "processes";
  if (show.has("MERGES")) return "merges";
  return show.has("FILESYSTEM") ? "filesystem_cache_settings" : "";
}

// Some versions paste these strings into a query of their own without escaping them.
bool has_quote_in_string(Node node) {
  const syntax::Tree& tree = node.tree();
  const uint32_t last = node.end_token() - 1;
  const std::string text = tree.tokens[last].kind == syntax::TokenKind::String ? tree.value(last) : "";
  const bool escapes_closing_quote = (text.size() - (text.find_last_not_of('\\') + 1)) % 2 == 1;
  return text.contains('\'') || escapes_closing_quote;
}

// ClickHouse pastes the condition of SHOW COLUMNS or SHOW INDEX into a query over all tables. A term on the names of
// the database and the table runs on every table, and its error quotes them. An alias can replace those columns, and a
// matcher or a SQL function can reach them without naming them.
bool only_uses_listed_columns(Node node) {
  constexpr std::array kColumns{"field",        "type",    "null",       "key",         "default",    "extra",
                                "collation",    "comment", "privileges", "non_unique",  "key_name",   "pk_col",
                                "seq_in_index", "visible", "index_type", "column_name", "expression", "index_comment"};
  constexpr std::array kTextTests{"like",  "ilike",    "match",     "startsWith", "endsWith",
                                  "empty", "notEmpty", "isNotNull", "multiIf"};
  switch (node.rule()) {
    case Rule::Alias:
    case Rule::Asterisk:
    case Rule::Select:  // It can become a join, which runs before the filter on the table.
      return false;
    case Rule::ColumnReference:
      return !bare_name(node) || (node.token_count() == 1 && std::ranges::contains(kColumns, node.value()));
    case Rule::FunctionName:
      return is_builtin_spelling(node.value()) || std::ranges::contains(kTextTests, node.value());
    default:
      return std::ranges::all_of(node.children(), only_uses_listed_columns);
  }
}

Listing::Kind listing_kind(Node show) {
  if (show.rule() == Rule::ShowDatabases) return Listing::Kind::Databases;
  if (show.rule() == Rule::ShowServer) return Listing::Kind::Functions;
  return show.has("TABLES") ? Listing::Kind::Tables : Listing::Kind::Dictionaries;
}

void read_listing(Walker& walker, Node show, const std::string& database) {
  const Listing::Kind kind = listing_kind(show);
  const bool of_one_database = show.rule() == Rule::ShowTables;
  if (of_one_database) walker.findings().add_object({database, ""});
  if (walker.in_string() || show != *walker.statement().first_child()) return;
  const std::optional<Node> like = show.child(Rule::LikeClause);
  const std::optional<Node> where = show.child(Rule::WhereClause);
  const std::optional<Node> limit = show.child(Rule::Aliased);
  const std::optional<Node> filter = like ? like : where;
  const uint32_t filter_end = limit ? limit->first_token() - 1 : show.end_token();
  const Forward& printed = *walker.text().printed;
  walker.findings().statement().listing = Listing{
      .kind = kind,
      .database = of_one_database ? database : "",
      .with_engine = kind == Listing::Kind::Tables && show.has("FULL"),
      .has_like = like.has_value(),
      .has_expressions = where || limit,
      .filter = {printed.end_of((filter ? filter->first_token() : filter_end) - 1), printed.end_of(filter_end - 1)},
  };
}

}  // namespace

void walk_show(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const std::optional<Node> database_node = node.child(Rule::Database);
  const std::optional<Object> named = database_node ? read_object(*database_node, "", *place.parameters) : std::nullopt;
  if (database_node && !named) return walker.findings().unbound_name();
  const std::string& database = named ? named->database : walker.context().default_database;
  const bool temporary = node.has("TEMPORARY");

  if (node.rule() == Rule::ShowColumns) {
    std::optional<Object> table = read_object(*node.child(Rule::Table), database, *place.parameters);
    if (!table) return walker.findings().unbound_name();
    const bool names_another = named && named->database != table->database;
    // Older releases join the name's parts, split them again at each dot, and take the first two.
    const std::string joined = join(*read_path(*node.child(Rule::Table), *place.parameters), ".");
    Object split = split_name(joined, database);
    split.name = split.name.substr(0, split.name.find('.'));
    if (!split.database.empty() && !split.name.empty()) walker.findings().add_object(std::move(split));
    walker.add_reference(*node.child(Rule::Table), std::move(*table), TableReference::Position::Target, place);
    if (names_another) walker.findings().add_object(*named);
  } else if (node.rule() == Rule::ShowDatabases || node.has("FUNCTIONS") ||
             (node.rule() == Rule::ShowTables && !temporary)) {
    read_listing(walker, node, database);
  } else if (const std::string_view table = revealing_table(node); !table.empty()) {
    walker.findings().add_object({"system", std::string(table)});
  }

  if (node.has("SETTING") && node.tree().value(node.end_token() - 1).find_first_of("'\\") != std::string::npos) {
    walker.findings().unfixed("a quote in the name of a setting can turn into SQL. Leave it out");
  }
  for (const Node child : node.children()) {
    if (child.rule() == Rule::LikeClause && has_quote_in_string(child)) {
      walker.findings().unfixed(
          "a quote or a last backslash in the pattern of SHOW can turn into SQL. Match it with _");
    }
    const bool is_expression = child.rule() == Rule::WhereClause || child.rule() == Rule::Aliased;
    if (temporary && (is_expression || child.rule() == Rule::LikeClause))
      walker.findings().unscoped("ClickHouse tries this condition on the tables of every database. Leave it out");
    if (!is_expression) continue;
    // ClickHouse prints the expression into a SELECT of its own.
    walker.findings().statement().reading_may_differ = true;
    if (node.rule() == Rule::ShowColumns && !only_uses_listed_columns(child)) {
      walker.findings().unscoped("this condition can run on other tables too. Only compare the columns of the result");
    }
    if (node.rule() == Rule::ShowColumns && contains(walker.statement(), Rule::SettingsClause))
      walker.findings().unscoped("a setting can make this condition run on other tables too. Leave SETTINGS out");
    walker.visit(child, node, place);
  }
}

}  // namespace chgate::grammar::facts
