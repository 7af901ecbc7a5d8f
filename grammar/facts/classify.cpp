#include "grammar/facts/classify.h"

#include <algorithm>

#include "common/text.h"
#include "grammar/facts/catalog.h"

namespace chgate::grammar::facts {
namespace {

using enum StatementClass;

constexpr std::string_view kLossyCodec = "SZ3";

// The first member of a Nested column writes the lengths of all. Once that is a new one, a merge can cut the others to
// the length of a default.
bool may_change_first_member(Node command) {
  if (!command.has("AFTER") && !command.has("FIRST")) return false;
  const std::optional<Node> definition = command.child(Rule::ColumnDefinition);
  const std::optional<std::string> prefix = nested_prefix(*definition.value_or(command).child(Rule::ColumnName));
  const std::optional<Node> type = definition ? definition->child(Rule::DataType) : std::nullopt;
  if (!prefix || (type && type->value() == "Nested")) return true;
  const bool adds_after_a_member = command.rule() == Rule::AddColumn && command.has("AFTER") &&
                                   nested_prefix(*command.child(Rule::ColumnName)) == prefix;
  return !prefix->empty() && !adds_after_a_member;
}

// ClickHouse computes a table's defaults in one list of expressions, and likewise its indexes and its constraints. So
// an alias in one of them stands in for that column in the others.
bool defines_shared_alias(Node node) {
  return node.rule() == Rule::Alias ||
         (node.rule() != Rule::Select && std::ranges::any_of(node.children(), defines_shared_alias));
}

bool can_lose_data(Node setting) {
  if (!setting.value().ends_with("_compression_codec")) return setting_removes_rows(setting.value());
  // ClickHouse parses the value, so an escape in it can spell any name.
  const std::string codecs = to_upper(setting.tree().value(setting.end_token() - 1));
  return contains(setting, Rule::Parameter) || codecs.contains(kLossyCodec) || codecs.contains('\\');
}

// Such as min_rows_to_keep. The other settings that remove rows are off by default.
bool keeps_rows_from_removal(Node name) {
  return name.value().starts_with("min_") && setting_removes_rows(name.value());
}

StatementClass class_of_column_change(Node modify) {
  if (may_change_first_member(modify)) return Destructive;
  if (const std::optional<Node> removal = modify.child(Rule::RemoveColumnProperty)) {
    if (removal->has("COMMENT")) return Write;
    // Parts that lack the column read it from its default.
    return removal->has("CODEC") || removal->has("TTL") || removal->has("SETTINGS") ? Admin : Destructive;
  }
  StatementClass worst = modify.child(Rule::AddEnumValues) ? Write : Admin;
  const std::optional<Node> definition = modify.child(Rule::ColumnDefinition);
  if (!definition) return worst;
  if (definition->has("NULL")) return Destructive;
  if (definition->child(Rule::Comment) && definition->end_token() == modify.end_token()) worst = Write;
  // Any other name can be a SQL function, whose body ClickHouse puts in its place.
  const auto is_lossy = [](Node codec) { return !is_codec(codec.value()); };
  for (const Node part : definition->children()) {
    if (part.rule() == Rule::Codec && std::ranges::any_of(part.children(), is_lossy)) return Destructive;
    if (part.rule() == Rule::Codec || part.rule() == Rule::Statistics || part.rule() == Rule::ColumnSettings) {
      worst = Admin;
    } else if (part.rule() != Rule::ColumnName && part.rule() != Rule::Comment) {
      return Destructive;
    }
  }
  return worst;
}

StatementClass class_of_command(Node command) {
  if (defines_shared_alias(command)) return Destructive;
  switch (command.rule()) {
    case Rule::AddColumn:
      return may_change_first_member(command) ? Destructive : Write;
    case Rule::AddIndex:
    case Rule::AddProjection:
    case Rule::CommentColumn:
    case Rule::ModifyComment:
    case Rule::MaterializeDerived:
      return Write;
    case Rule::AddConstraint:
    case Rule::AddStatistics:
      return command.starts_with("ADD") ? Write : Admin;
    case Rule::ResetSetting:
      return std::ranges::any_of(command.children(), keeps_rows_from_removal) ? Destructive : Admin;
    case Rule::RenameColumn:
    case Rule::RemoveProperty:
    case Rule::ModifySecurity:
    case Rule::AttachPartition:
    case Rule::FetchPartition:
    case Rule::Freeze:
      return Admin;
    case Rule::ModifyKey:
      // A shorter sorting key makes rows equal, and engines such as ReplacingMergeTree then keep only one of them.
      return command.child(Rule::SortingKey) ? Destructive : Admin;
    case Rule::ModifyColumn:
      return class_of_column_change(command);
    case Rule::ModifySetting: {
      return std::ranges::any_of(command.children(), can_lose_data) ? Destructive : Admin;
    }
    case Rule::ModifyRefresh:
      return command.first_child()->has("APPEND") ? Admin : Destructive;
    case Rule::DropPartition:
      return command.starts_with("DETACH") ? Admin : Destructive;
    case Rule::MovePartition:
      return command.child(Rule::Table) || command.has("SHARD") ? Destructive : Admin;
    case Rule::ApplyPending:
      return command.has("DELETED") ? Destructive : Admin;
    default:
      return Destructive;
  }
}

StatementClass class_of_alter(Node alter) {
  StatementClass worst = Write;
  for (const Node command : alter.children(Rule::AlterCommand)) {
    worst = std::max(worst, class_of_command(*command.first_child()));
  }
  return worst;
}

StatementClass class_of_create(Node create) {
  if (replaces(create) || overwrites_target(create)) return Destructive;
  if (!create.starts_with("ATTACH")) return Write;
  // It gives the rows of a detached table a new definition, which can have a TTL or lack a column.
  const bool redefines =
      create.rule() != Rule::CreateDatabase &&
      (create.child(Rule::TableElements) || create.child(Rule::Storage) || create.child(Rule::TableSource));
  return redefines ? Destructive : Admin;
}

// Whether it analyzes the queries inside its statement, and so opens tables and evaluates constants.
bool evaluates(Node explain) {
  const std::optional<Node> kind = explain.child(Rule::ExplainKind);
  const std::optional<Node> options = explain.child(Rule::ExplainOptions);
  const auto only_draws = [](Node option) { return option.value() == "graph"; };
  return !kind || !kind->has("AST") || (options && !std::ranges::all_of(options->children(), only_draws));
}

// Of a change, plain AST only prints, and SYNTAX analyzes its query as a read. Other forms prepare it for real. No
// form that evaluates may meet data that the gateway has not read.
StatementClass class_of_explain(Node explain) {
  const std::optional<Node> inner = explain.child(Rule::Statement);
  if (!inner || !evaluates(explain) || class_of(*inner->first_child()) == Read) return Read;
  const std::optional<Node> kind = explain.child(Rule::ExplainKind);
  return kind && kind->has("SYNTAX") && !contains(*inner, Rule::DataFormat) ? Read : Invalid;
}

Verb verb_of(Node statement) {
  if (statement.rule() == Rule::Query) return Verb::Select;
  if (statement.rule() == Rule::Insert) return Verb::Insert;
  if (statement.starts_with("REPLACE")) return Verb::Create;
  if (statement.starts_with("DESC")) return Verb::Describe;
  return statement_kind_named(to_upper(statement.value())).verb;
}

// For a rule that covers several sorts of object, the one that its own words name.
Noun noun_in(Node statement) {
  using enum Noun;
  for (const Noun noun : {Database, Dictionary, View, Workload, Resource, Policy, User, Role, Quota, Profile}) {
    if (statement.has(to_string(noun))) return noun;
  }
  return statement.has("DICTIONARIES") ? Dictionary : Table;
}

}  // namespace

std::optional<std::string> nested_prefix(Node column) {
  return read_path(column, {}).transform([](const Path& path) {
    const std::string name = join(path, ".");
    return name.substr(0, name.find('.') + 1);
  });
}

bool replaces(Node create) {
  const std::optional<Node> verb = create.child(Rule::CreateVerb);
  return create.starts_with("REPLACE") || (verb ? *verb : create).child(Rule::OrReplace);
}

bool overwrites_target(Node view) {
  const std::optional<Node> refresh = view.child(Rule::Refresh);
  return refresh && !refresh->has("APPEND") && view.child(Rule::ViewTarget);
}

StatementClass class_of(Node statement) {
  const Rule rule = statement.rule();
  const bool only_looks =
      rule == Rule::ShowTables || rule == Rule::ShowCreate || rule == Rule::Exists || rule == Rule::Describe;
  if (!only_looks && rule != Rule::Query && statement.has("TEMPORARY")) return Session;
  switch (rule) {
    case Rule::Query:
    case Rule::Describe:
    case Rule::Exists:
    case Rule::ShowAccess:
    case Rule::ShowServer:
    case Rule::ShowDatabases:
    case Rule::ShowTables:
    case Rule::ShowColumns:
    case Rule::ShowCreate:
    case Rule::Check:
    case Rule::CheckGrant:
    case Rule::Watch:
      return Read;
    case Rule::Explain:
      return class_of_explain(statement);
    case Rule::CreateIndex:
      return defines_shared_alias(statement) ? Destructive : Write;
    case Rule::Insert:
    case Rule::Copy:
      return Write;
    case Rule::CreateTable:
    case Rule::CreateView:
    case Rule::CreateDictionary:
    case Rule::CreateDatabase:
    case Rule::CreateFunction:
      return class_of_create(statement);
    case Rule::AlterTable:
    case Rule::AlterDatabase:
      return class_of_alter(statement);
    case Rule::Optimize:
      return statement.child(Rule::Deduplicate) || statement.has("CLEANUP") ? Destructive : Write;
    case Rule::DropTable:
    case Rule::DropDatabase:
      return statement.starts_with("DETACH") && !statement.has("PERMANENTLY") ? Admin : Destructive;
    case Rule::TruncateTable:
    case Rule::TruncateDatabase:
    case Rule::Update:
    case Rule::Delete:
    case Rule::DropIndex:
    case Rule::DropFunction:
    case Rule::DropAccess:
      return Destructive;
    case Rule::System:
      return statement.child(Rule::SystemReplicaCommand) ? Destructive : Admin;
    case Rule::Undrop:
    case Rule::Rename:
    case Rule::RenameDatabase:
    case Rule::Kill:
    case Rule::Backup:
    case Rule::Restore:
    case Rule::Snapshot:
    case Rule::MoveAccess:
    case Rule::Grant:
    case Rule::Revoke:
    case Rule::SetDefaultRole:
      return Admin;
    case Rule::NamedCollectionStatement:
    case Rule::WorkloadStatement:
    case Rule::UserStatement:
    case Rule::RoleStatement:
    case Rule::RowPolicyStatement:
    case Rule::MaskingPolicyStatement:
    case Rule::QuotaStatement:
    case Rule::ProfileStatement:
      return statement.starts_with("DROP") || replaces(statement) ? Destructive : Admin;
    case Rule::Use:
    case Rule::Set:
    case Rule::SetRole:
    case Rule::Transaction:
    case Rule::ExecuteAs:
    case Rule::HypotheticalIndex:
      return Session;
    default:
      return Invalid;
  }
}

StatementKind kind_of(Node statement) {
  const Verb verb = verb_of(statement);
  switch (statement.rule()) {
    case Rule::CreateTable:
    case Rule::CreateView:
    case Rule::CreateDictionary:
    case Rule::CreateDatabase:
    case Rule::AlterTable:
    case Rule::AlterDatabase:
    case Rule::DropTable:
    case Rule::DropDatabase:
    case Rule::TruncateTable:
    case Rule::Undrop:
    case Rule::Rename:
    case Rule::RenameDatabase:
    case Rule::Optimize:
    case Rule::WorkloadStatement:
    case Rule::DropAccess:
    case Rule::MoveAccess:
      return {verb, noun_in(statement)};
    case Rule::TruncateDatabase:
      return {verb, Noun::Database};
    case Rule::CreateIndex:
    case Rule::DropIndex:
      return {verb, Noun::Index};
    case Rule::CreateFunction:
    case Rule::DropFunction:
      return {verb, Noun::Function};
    case Rule::NamedCollectionStatement:
      return {verb, Noun::NamedCollection};
    case Rule::UserStatement:
      return {verb, Noun::User};
    case Rule::RoleStatement:
      return {verb, Noun::Role};
    case Rule::RowPolicyStatement:
    case Rule::MaskingPolicyStatement:
      return {verb, Noun::Policy};
    case Rule::QuotaStatement:
      return {verb, Noun::Quota};
    case Rule::ProfileStatement:
      return {verb, Noun::Profile};
    case Rule::SetDefaultRole:
      return {verb, Noun::DefaultRole};
    default:
      return {verb};
  }
}

}  // namespace chgate::grammar::facts
