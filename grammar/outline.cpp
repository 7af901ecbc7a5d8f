#include "grammar/outline.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "grammar/facts/names.h"
#include "grammar/tree_search.h"

namespace chgate::grammar {
namespace {

using syntax::Node;
using syntax::Rule;
using syntax::Tree;

// Beyond its type, which is all that a count of lost values looks at.
bool changes_what_column_holds(Node definition) {
  const auto source = definition.child(Rule::ColumnDefault);
  return definition.has("NULL") || (source && (source->starts_with("ALIAS") || source->starts_with("EPHEMERAL")));
}

bool changes_uncounted_rows(Node command) {
  switch (command.rule()) {
    case Rule::MaterializeColumn:
    case Rule::MaterializeTtl:
    case Rule::DropDetachedPartition:
    case Rule::ExecuteCommand:
      return true;
    case Rule::AttachPartition:
      return !command.child(Rule::Table);
    case Rule::MovePartition:
      return command.has("SHARD");
    case Rule::ModifyColumn:
      return std::ranges::any_of(command.children(Rule::ColumnDefinition), changes_what_column_holds);
    default:
      return false;
  }
}

// Those that need the real server's parts, disks, replicas or users are not.
bool is_rehearsable_command(Node command) {
  switch (command.rule()) {
    case Rule::DropDetachedPartition:
    case Rule::ForgetPartition:
    case Rule::FetchPartition:
    case Rule::Freeze:
    case Rule::Unfreeze:
    case Rule::UnlockSnapshot:
    case Rule::ExecuteCommand:
    case Rule::ModifySecurity:
      return false;
    case Rule::MovePartition:
    case Rule::AttachPartition:
      return command.child(Rule::Table).has_value();
    default:
      return true;
  }
}

bool is_rehearsable(Node statement) {
  switch (statement.rule()) {
    case Rule::CreateTable:
    case Rule::CreateView:
    case Rule::CreateDictionary:
      // The short form of ATTACH names an object and nothing else.
      if (statement.starts_with("ATTACH")) {
        return !statement.child(Rule::TableElements) && !statement.child(Rule::Storage) &&
               !statement.child(Rule::Query) && !statement.child(Rule::DictionaryAttribute) &&
               !statement.child(Rule::AttachAs) && !statement.child(Rule::AttachFrom);
      }
      return !statement.has("LIVE") && !statement.has("WINDOW");
    case Rule::CreateDatabase:
    case Rule::DropDatabase:
      return !statement.starts_with("ATTACH") && !statement.starts_with("DETACH");
    case Rule::CreateFunction:
      return !statement.child(Rule::ModuleFunction);
    case Rule::DropFunction:
    case Rule::DropTable:
    case Rule::AlterTable:
    case Rule::CreateIndex:
    case Rule::DropIndex:
    case Rule::TruncateTable:
    case Rule::Rename:
    case Rule::RenameDatabase:
    case Rule::Optimize:
    case Rule::Insert:
    case Rule::Update:
    case Rule::Delete:
    case Rule::Query:
      return true;
    default:
      return false;
  }
}

// Whether a query that reads the table can tell that the command has run, other than by its rows.
bool changes_interface(Node command) {
  return std::ranges::contains(std::array{Rule::AddColumn, Rule::DropColumn, Rule::RenameColumn, Rule::ModifyColumn,
                                          Rule::ModifyQuery, Rule::RemoveProperty},
                               command.rule());
}

bool rewrites_parts(Node command) {
  return std::ranges::contains(
      std::array{Rule::MaterializeColumn, Rule::MaterializeDerived, Rule::MaterializeTtl, Rule::ApplyPending},
      command.rule());
}

std::string first_words(Node command) {
  const size_t first = command.first_token();
  return to_upper(command.tree().text(first)) + " " + to_upper(command.tree().text(first + 1));
}

std::string dotted_name(Node column) {
  std::vector<std::string> parts;
  for (const Node part : column.children()) parts.push_back(part.value());
  return join(parts, ".");
}

// A Nested column becomes one column for each of its members.
std::vector<std::string> stored_names(Node definition) {
  std::vector<std::string> names{dotted_name(*definition.first_child())};
  const std::optional<Node> type = definition.child(Rule::DataType);
  if (!type || !equals_ignoring_case(type->value(), "Nested")) return names;
  for (const Node member : type->children(Rule::DataType))
    names.push_back(names.front() + "." + member.tree().value(member.first_token() - 1));
  return names;
}

std::vector<Outline::Assignment> assignments_of(Node update) {
  std::vector<Outline::Assignment> assignments;
  for (const Node assignment : update.children(Rule::Assignment)) {
    const Node column = *assignment.first_child();
    assignments.push_back({dotted_name(column), source_from(assignment, column.end_token() + 1)});
  }
  return assignments;
}

void read_commands(Node statement, Outline& outline) {
  const std::vector<Node> commands = statement.children(Rule::AlterCommand);
  outline.keeps_definition = !commands.empty();
  for (const Node wrapper : commands) {
    const Node command = *wrapper.first_child();
    (is_rehearsable_command(command) ? outline.keeps_definition : outline.can_be_rehearsed) = false;
    if (command.starts_with("DETACH")) outline.detaches = true;
    if (changes_interface(command)) outline.can_break_others = true;
    if (outline.uncounted_command.empty() && changes_uncounted_rows(command))
      outline.uncounted_command = first_words(command);
    if (rewrites_parts(command)) outline.rewriting_command = first_words(command);
    if (command.rule() == Rule::AlterUpdate) outline.updates.push_back(assignments_of(command));
    if (command.rule() == Rule::AddColumn)
      outline.new_column_names.append_range(stored_names(*command.child(Rule::ColumnDefinition)));
    if (command.rule() == Rule::RenameColumn)
      outline.new_column_names.push_back(dotted_name(command.children(Rule::ColumnName).back()));
    if (command.rule() == Rule::MaterializeColumn)
      outline.materialized_columns.push_back(dotted_name(*command.child(Rule::ColumnName)));
  }
  if (statement.rule() == Rule::Update) outline.updates.push_back(assignments_of(statement));
  const auto is_part = [](Node partition) { return partition.starts_with("PART"); };
  if (std::ranges::any_of(all_of(statement.tree(), Rule::Partition), is_part)) outline.can_be_rehearsed = false;
  if (statement.rule() == Rule::Optimize) outline.uncounted_command = outline.rewriting_command = "OPTIMIZE";
}

void read_columns(Node statement, Outline& outline) {
  const Node elements = statement.child(Rule::TableElements).value_or(statement);
  for (const Node definition : elements.children(Rule::ColumnDefinition)) {
    Outline::Column& column = outline.columns.emplace_back(dotted_name(*definition.first_child()));
    if (const auto type = definition.child(Rule::DataType)) column.type = type->source();
    const auto source = definition.child(Rule::ColumnDefault);
    if (!source) continue;
    column.is_stored = !source->starts_with("ALIAS") && !source->starts_with("EPHEMERAL");
    if (source->token_count() > 1) column.expression = source_from(*source, source->first_token() + 1);
  }
}

void read_engine(Node engine, Outline& outline) {
  outline.engine = engine.child(Rule::Name)->value();
  const std::optional<Node> arguments = engine.child(Rule::Arguments);
  if (!arguments) return;
  for (const Node argument : arguments->children())
    outline.engine_arguments.push_back(facts::is_string(argument) ? argument.value() : "");
}

void read_storage(Node statement, Outline& outline) {
  const Tree& tree = statement.tree();
  for (const Node storage : statement.children(Rule::Storage)) {
    const std::optional<Node> engine = storage.child(Rule::Engine);
    if (engine && outline.engine.empty()) read_engine(*engine, outline);
  }
  for (const Node key : all_of(tree, Rule::SampleBy)) outline.sampling_key = key.first_child()->source();
  outline.has_partition_key = !all_of(tree, Rule::PartitionBy).empty();
  for (const Node setting : all_of(tree, Rule::Setting)) {
    if (setting.value() == "storage_policy" && setting.token_count() == 3)
      outline.storage.policy = tree.value(setting.end_token() - 1);
    if (setting.value() == "disk") outline.storage.has_own_disk = true;
    if (setting.value() == "table_disk") outline.storage.has_fixed_path = true;
  }
  for (const Node action : all_of(tree, Rule::TtlAction)) {
    if (!action.starts_with("TO") || action.child(Rule::IfExists)) continue;
    auto& names = action.has("DISK") ? outline.storage.ttl_disks : outline.storage.ttl_volumes;
    names.push_back(tree.value(action.end_token() - 1));
  }
}

void read_definition(Node statement, Outline& outline) {
  outline.refreshes = !all_of(statement.tree(), Rule::Refresh).empty();
  outline.has_view_target = statement.child(Rule::ViewTarget).has_value();
  outline.only_if_absent = statement.child(Rule::IfNotExists).has_value();
  outline.is_dictionary = statement.rule() == Rule::CreateDictionary;
  if (statement.rule() == Rule::CreateFunction || statement.rule() == Rule::DropFunction)
    outline.function = statement.child(Rule::Name)->value();
  if (const auto source = statement.child(Rule::TableSource)) {
    outline.copies_definition = source->child(Rule::Table).has_value();
    if (source->starts_with("CLONE")) outline.uncounted_command = "CLONE AS";
  }
  read_columns(statement, outline);
  read_storage(statement, outline);
}

void read_queries(Node statement, Outline& outline) {
  const Tree& tree = statement.tree();
  const std::vector<Node> queries = all_of(tree, Rule::Query);
  outline.has_subquery = all_of(tree, Rule::Select).size() > 1;
  for (size_t token = 0; token < tree.tokens.size(); ++token) {
    if (tree.is(token, "LIMIT") || tree.is(token, "TOP") || tree.is(token, "FETCH")) outline.has_limit = true;
  }
  if (statement.rule() == Rule::Query) {
    const auto holds = [&](std::string_view word) {
      return std::ranges::any_of(std::views::iota(size_t{0}, tree.tokens.size()),
                                 [&](size_t token) { return tree.is(token, word); });
    };
    outline.reads_first_rows =
        outline.has_limit && !outline.has_subquery &&
        std::ranges::none_of(std::array{"(", "BY", "DISTINCT", "WHERE", "PREWHERE", "JOIN", "OFFSET"}, holds) &&
        all_of(tree, Rule::Table).size() == 1;
    outline.executed_query = tree.sql;
    return;
  }
  const size_t second = statement.first_token() + 1;
  const bool only_parses = tree.is(second, "AST") || tree.is(second, "SYNTAX");
  const bool runs = tree.is(second, "ANALYZE") || (outline.has_subquery && !only_parses);
  if (runs && !queries.empty()) outline.executed_query = queries.front().source();
}

}  // namespace

std::optional<Outline> outline(std::string_view sql) {
  const auto tree = syntax::parse_tree(sql);
  if (!tree) return std::nullopt;
  const Node statement = first_statement(*tree);
  Outline found;
  found.can_be_rehearsed = is_rehearsable(statement);
  found.can_break_others = std::ranges::contains(
      std::array{Rule::DropTable, Rule::DropDatabase, Rule::Rename, Rule::RenameDatabase}, statement.rule());
  found.detaches = statement.starts_with("DETACH");
  found.filters_tables = statement.child(Rule::LikeClause).has_value();
  read_definition(statement, found);
  read_commands(statement, found);
  read_queries(statement, found);
  // Only the first of statements that are joined by PARALLEL WITH is outlined.
  if (Node(*tree).children(Rule::Statement).size() > 1) {
    found.can_break_others = true;
    found.can_be_rehearsed = found.keeps_definition = false;
  }
  return found;
}

std::optional<Outline> outline_engine(std::string_view engine_with_clauses) {
  return outline("CREATE TABLE t ENGINE = " + std::string(engine_with_clauses));
}

}  // namespace chgate::grammar
