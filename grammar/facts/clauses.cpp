// A statement's own clauses: its targets, its settings, and what reaches outside the server by its syntax alone.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/classify.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

// The rules whose table or database is only looked at, even in a statement that changes something.
bool only_reads(Rule parent) {
  switch (parent) {
    case Rule::TableSource:
    case Rule::AttachPartition:
    case Rule::ReplacePartition:
    case Rule::RefreshDependencies:
    case Rule::UserStatement:
      return true;
    default:
      return false;
  }
}

// Whether a statement about a database reaches the tables in it.
bool covers_every_table(Node parent) {
  switch (parent.rule()) {
    case Rule::CreateDatabase:
      return parent.starts_with("ATTACH");
    case Rule::AlterDatabase:
    case Rule::ShowCreate:
    case Rule::Exists:
    case Rule::UserStatement:
      return false;
    default:
      return true;
  }
}

// Here ClickHouse looks for bare names in the database of the statement's table, not in the default one.
bool resolves_beside_target(Rule statement) {
  return statement == Rule::AlterTable || statement == Rule::Update || statement == Rule::Delete ||
         statement == Rule::CreateIndex;
}

bool is_policy(Rule statement) {
  return statement == Rule::RowPolicyStatement || statement == Rule::MaskingPolicyStatement;
}

bool stores_expressions(Rule statement) {
  return statement == Rule::CreateTable || statement == Rule::CreateView || statement == Rule::CreateDictionary ||
         statement == Rule::CreateFunction || is_policy(statement) || resolves_beside_target(statement);
}

void read_source(Walker& walker, Node table, Node source, const Place& place) {
  const std::optional<Path> path = read_path(table, *place.parameters);
  if (!path) return walker.findings().unbound_name();
  const std::optional<Node> alias = source.child(Rule::Alias);
  const CommonTables::Use use = alias ? CommonTables::Use::AliasedSource : CommonTables::Use::Source;
  if (path->size() == 1 && walker.common_tables().refer(table, path->front(), use, place)) return;

  TableReference* reference = walker.read_table(table, *path, TableReference::Position::From, place);
  if (reference == nullptr) return;
  const std::optional<Node> sample = source.child(Rule::SampleClause);
  reference->whole = walker.forwarded_span(source).value_or(Span{});
  if (alias) reference->alias = read_path(*alias, *place.parameters).value_or(Path{""}).front();
  reference->is_final = source.has("FINAL");
  if (sample) reference->sample = walker.forwarded_span(*sample).value_or(Span{});
  reference->has_other_modifiers =
      source.has("STREAM") || source.child(Rule::TableUuid) || source.child(Rule::ColumnNames);
}

// Empty if this use of the rule stays within the server's tables.
std::string_view forbidden_form(Node node) {
  switch (node.rule()) {
    case Rule::IntoOutfile:
      return "INTO OUTFILE";
    case Rule::FromInfile:
      return "FROM INFILE";
    case Rule::MovePartition:
      return node.has("SHARD") ? "MOVE ... TO SHARD" : "";
    case Rule::ModuleFunction:
      return "LANGUAGE or ENGINE of a function";
    default:
      return node.has("FROM") && !node.child(Rule::Table) ? "ATTACH ... FROM a path" : "";
  }
}

// The setting with one of its commas, or the whole clause if it has no other.
std::optional<Span> removal_of(const Walker& walker, Node setting, Node clause) {
  std::optional<Span> span = walker.forwarded_span(setting);
  if (!span || clause.rule() != Rule::SettingsClause) return std::nullopt;
  const Forward& printed = *walker.text().printed;
  if (setting.end_token() < clause.end_token()) return Span{span->begin, printed.end_of(setting.end_token())};
  // The token before it is a comma, or SETTINGS.
  return Span{printed.begin_of(setting.first_token() - 1), span->end};
}

// The place of SQL that ClickHouse reads apart from the query around it.
Place without_outer_query(Place place) {
  place.ctes = nullptr;
  place.withs = nullptr;
  place.select.reset();
  return place;
}

}  // namespace

void walk_statement(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  const Node body = *node.first_child();
  StatementScope scope{.node = body};
  Place inner = place;
  inner.statement = &scope;
  // SQL in a string is wrapped in a made-up statement, which stores nothing.
  if (!walker.in_string() && stores_expressions(body.rule())) {
    const std::optional<Node> table = body.child(Rule::Table);
    const std::optional<Object> target = table ? read_object(*table, place.database, *place.parameters) : std::nullopt;
    scope.target = target.value_or(Object{std::string(place.database), ""});
    if (resolves_beside_target(body.rule())) inner.database = scope.target.database;
    inner.storage = Storage::Expression;
    inner.rebindable = place.rebindable || is_policy(body.rule());
  }
  walker.visit_children(node, inner);
}

void walk_explain(Walker& walker, Node node, Node parent, const Place& place) {
  if (place.in_sql_function) walker.findings().unfixed("a SQL function cannot hold an EXPLAIN. Run that on its own");
  if (parent.rule() == Rule::Subquery) {
    walker.findings().statement().needs_readonly_2 = true;
    if (class_of(node) != StatementClass::Read) {
      walker.findings().unfixed("this EXPLAIN prepares a change for real. Use EXPLAIN AST without options");
    }
  }
  Place inner = without_outer_query(place);
  const std::optional<Node> kind = node.child(Rule::ExplainKind);
  inner.in_expanding_explain = place.in_expanding_explain || (kind && (kind->has("SYNTAX") || kind->has("AST")));
  walker.visit_children(node, inner);
}

// The rows of an asynchronous insert are read later, without the request's default database. A table's own setting can
// make any insert such a one.
void walk_values(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  Place inner = without_outer_query(place);
  inner.is_sent_as_written = true;
  walker.visit_children(node, inner);
}

void read_table_name(Walker& walker, Node node, Node parent, const Place& place) {
  (parent.rule() == Rule::TableExpression ? read_source : read_target)(walker, node, parent, place);
}

// A table or database that a statement names as its own, not in a FROM clause.
void read_target(Walker& walker, Node node, Node parent, const Place& place) {
  // The made-up statement around SQL in a string has a made-up table.
  if (walker.in_string() && parent == *walker.statement().first_child()) return;
  Findings& findings = walker.findings();
  std::optional<Object> object = read_object(node, walker.context().default_database, *place.parameters);
  if (!object) return findings.unbound_name();
  if (findings.changes_something() && !only_reads(parent.rule())) object->access = Access::Write;
  if (node.rule() == Rule::Database && covers_every_table(parent)) findings.add_pattern(object->database, "");

  // A materialized view keeps its rows in a table such as `.inner_id.<uuid>`, and a refresh replaces all of them.
  StatementClass& statement_class = findings.statement().statement_class;
  if (parent.rule() == Rule::RenamePair && object->name.starts_with('.') && statement_class == StatementClass::Admin) {
    statement_class = StatementClass::Destructive;
  }
  // Releases differ on whether these lie in the default database or beside the statement's first table.
  const bool is_second_table = parent.rule() == Rule::TimeSeriesTarget ||
                               (place.statement->rule() == Rule::AlterTable && parent.rule() != Rule::AlterTable);
  if (is_second_table && node.rule() == Rule::Table && node.sole_child()) walker.qualify(node, qualified_sql(*object));
  walker.add_reference(node, std::move(*object), TableReference::Position::Target, place);
}

void read_setting(Walker& walker, Node node, Node parent, const Place& place) {
  const std::optional<Path> name = read_path(*node.first_child(), *place.parameters);
  Setting setting{.name = name ? join(*name, ".") : "",
                  .is_kept = place.storage == Storage::View,
                  .removal = removal_of(walker, node, parent)};
  const Rule statement = place.statement->rule();
  const bool of_definition =
      statement == Rule::CreateTable || statement == Rule::CreateView || statement == Rule::CreateDatabase;
  if (of_definition || parent.rule() != Rule::SettingsClause) setting.scope = Setting::Scope::Table;
  const std::optional<Node> value = node.child(Rule::SettingValue);
  const std::optional<Node> inner = value ? value->sole_child() : std::nullopt;
  if (!value) {
    setting.value = "1";
  } else if (inner && inner->rule() == Rule::Parameter) {
    setting.value = walker.value_of(*inner, place);
  } else if (inner && inner->rule() == Rule::FunctionCall) {
    walker.findings().add_external(ExternalAccess::Kind::Outside, Construct::SettingValue, inner->value());
  } else if (!value->has("DEFAULT")) {
    setting.value = value->token_count() == 1 ? value->value() : std::string(value->source());
  }
  walker.findings().add_setting(std::move(setting));
  walker.findings().statement().needs_readonly_2 = true;
}

// The same as giving each the value DEFAULT.
void read_reset_settings(Walker& walker, Node node, Node /*parent*/, const Place& place) {
  for (const Node name : node.children()) {
    walker.findings().add_setting(
        {.name = join(read_path(name, *place.parameters).value_or(Path()), "."), .scope = Setting::Scope::Table});
  }
}

// A setting stored with the gateway's own user would apply to every later statement.
void read_stored_setting(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  const std::optional<Node> value = node.child(Rule::Literal);
  const std::optional<Node> name = node.child(Rule::Name);
  const bool is_profile = !name || node.has("PROFILE") || node.has("INHERIT");
  // MIN and MAX can have an equals sign too.
  if (is_profile || !node.tree().is(node.children(Rule::Name).back().end_token(), "=")) return;
  walker.findings().add_setting({name->value(), value ? value->value() : "", Setting::Scope::Account});
}

void note_uuid(Walker& walker, Node node, Node parent, const Place& /*place*/) {
  constexpr std::string_view kReason = "a UUID can pick any table, whatever the name says. Leave it out";
  if (!node.has("UUID")) return;
  parent.rule() == Rule::TableExpression ? walker.findings().unfixed(kReason) : walker.findings().server_wide(kReason);
}

void note_check(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  if (node.has("ALL")) walker.findings().unscoped("CHECK ALL TABLES covers every database. Use CHECK TABLE");
}

void note_forbidden_clause(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  const std::string_view form = forbidden_form(node);
  if (!form.empty()) walker.findings().add_external(ExternalAccess::Kind::Forbidden, Construct::Clause, form);
}

void note_forbidden_command(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  walker.findings().add_external(ExternalAccess::Kind::Forbidden, Construct::Command, to_upper(node.value()));
}

// Changing one would redirect every table and dictionary that uses it.
void note_named_collection(Walker& walker, Node /*node*/, Node /*parent*/, const Place& /*place*/) {
  walker.findings().add_external(ExternalAccess::Kind::Outside, Construct::NamedCollection, "NAMED COLLECTION");
}

// ClickHouse makes a path of a projection's name without escaping it, and older releases of an index's name too.
void check_file_name(Walker& walker, Node node, Node /*parent*/, const Place& /*place*/) {
  const std::optional<Node> name = node.child(Rule::Name);
  if (name && name->value().find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    walker.findings().unfixed("the name of a projection or an index becomes a file's name. Leave the slash out");
  }
}

}  // namespace chgate::grammar::facts
