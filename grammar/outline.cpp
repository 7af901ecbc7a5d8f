#include "grammar/outline.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/text.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar {
namespace {

using syntax::Node;
using syntax::Rule;
using syntax::TokenKind;
using syntax::Tree;

// Collects replacements of tokens, and applies them to the text.
class Editor {
 public:
  explicit Editor(const Tree& tree) : tree_(tree) {}

  void replace(size_t first_token, size_t end_token, std::string text) {
    edits_.push_back({tree_.tokens[first_token].begin, tree_.tokens[end_token - 1].end, std::move(text)});
  }
  void replace(Node node, std::string text) { replace(node.first_token(), node.end_token(), std::move(text)); }
  void insert_before(size_t token, std::string text) {
    edits_.push_back({tree_.tokens[token].begin, tree_.tokens[token].begin, std::move(text)});
  }

  std::string text() {
    std::ranges::stable_sort(edits_, {}, &Edit::begin);
    std::string edited;
    size_t copied = 0;
    for (const Edit& edit : edits_) {
      if (edit.begin < copied) continue;
      edited.append(tree_.sql.substr(copied, edit.begin - copied)).append(" " + edit.text + " ");
      copied = edit.end;
    }
    return edited.append(tree_.sql.substr(copied));
  }

 private:
  struct Edit {
    size_t begin;
    size_t end;
    std::string text;
  };
  const Tree& tree_;
  std::vector<Edit> edits_;
};

std::vector<Node> all_of(const Tree& tree, Rule rule) {
  std::vector<Node> nodes;
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    if (tree.nodes[index].rule == rule) nodes.emplace_back(tree, index);
  }
  return nodes;
}

bool holds(const Tree& tree, Rule rule) { return std::ranges::contains(tree.nodes, rule, &Tree::Entry::rule); }

void make_engine_plain(Node engine, bool of_database, Editor& editor, Outline& outline) {
  const Node name = *engine.child(Rule::Name);
  const std::string written = name.value();
  std::string_view plain = written;
  for (const std::string_view prefix : {"Replicated", "Shared"}) {
    if (plain.starts_with(prefix)) plain.remove_prefix(prefix.size());
  }
  if (plain.size() == written.size()) return;
  if (of_database) plain = "Atomic";
  outline.adaptations.push_back(written + " as " + std::string(plain));
  editor.replace(name, std::string(plain));

  const auto arguments = engine.child(Rule::Arguments);
  if (!arguments) return;
  // The path in Keeper and the replica's name come first, if they are given.
  const Tree& tree = engine.tree();
  const size_t path = arguments->first_token() + 1;
  const bool names_replica = arguments->token_count() >= 5 && tree.tokens[path].kind == TokenKind::String &&
                             tree.tokens[path + 2].kind == TokenKind::String;
  if (of_database || (names_replica && arguments->token_count() == 5)) {
    editor.replace(*arguments, "");
  } else if (names_replica) {
    editor.replace(path, path + 4, "");
  }
}

void drop_disk_settings(Node clause, Editor& editor, Outline& outline) {
  const std::vector<Node> settings = clause.children(Rule::Setting);
  std::vector<std::string> kept;
  for (const Node setting : settings) {
    if (setting.value() != "disk" && setting.value() != "storage_policy") kept.emplace_back(setting.source());
  }
  if (kept.size() == settings.size()) return;
  editor.replace(clause, kept.empty() ? "" : "SETTINGS " + join(kept, ", "));
  outline.adaptations.emplace_back("no storage policy");
}

void adapt_storage(Node statement, Editor& editor, Outline& outline) {
  const Tree& tree = statement.tree();
  for (const Node storage : all_of(tree, Rule::Storage)) {
    for (const Node engine : storage.children(Rule::Engine)) {
      make_engine_plain(engine, statement.rule() == Rule::CreateDatabase, editor, outline);
    }
    for (const Node clause : storage.children(Rule::SettingsClause)) drop_disk_settings(clause, editor, outline);
  }
  for (const Node action : all_of(tree, Rule::TtlAction)) {
    if (!action.starts_with("TO") || action.token_count() != 3) continue;
    editor.insert_before(action.end_token() - 1, "IF EXISTS");
    outline.adaptations.emplace_back("IF EXISTS for the disks and volumes of a TTL");
  }
}

void leave_table_empty(Node create, Editor& editor, Outline& outline) {
  const auto source = create.child(Rule::TableSource);
  if (!source) return;
  outline.copies_definition = source->child(Rule::Table).has_value();
  if (source->starts_with("CLONE")) outline.uncounted_command = "CLONE AS";
  if (!source->child(Rule::Query) || source->starts_with("EMPTY")) return;
  // ClickHouse reads EMPTY only after a storage clause.
  editor.insert_before(source->first_token(), create.child(Rule::Storage) ? "EMPTY" : "ENGINE = MergeTree EMPTY");
}

void leave_view_empty(Node create, Editor& editor) {
  if (!create.has("POPULATE")) return;
  const auto query = create.child(Rule::Query);
  for (size_t token = query ? query->first_token() : create.end_token(); token-- > create.first_token();) {
    if (create.tree().is(token, "POPULATE")) return editor.replace(token, token + 1, "");
  }
}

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
    case Rule::CreateDatabase:
    case Rule::DropTable:
    case Rule::DropDatabase:
      return !statement.starts_with("ATTACH") && !statement.starts_with("DETACH") && !statement.has("LIVE") &&
             !statement.has("WINDOW");
    case Rule::AlterTable:
    case Rule::CreateIndex:
    case Rule::DropIndex:
    case Rule::TruncateTable:
    case Rule::Rename:
    case Rule::Optimize:
    case Rule::Insert:
    case Rule::Update:
    case Rule::Delete:
      return true;
    default:
      return false;
  }
}

void read_commands(Node statement, Outline& outline) {
  const Tree& tree = statement.tree();
  for (const Node wrapper : statement.children(Rule::AlterCommand)) {
    const Node command = *wrapper.first_child();
    if (!is_rehearsable_command(command)) outline.can_be_rehearsed = false;
    if (command.starts_with("DETACH")) outline.detaches = true;
    if (outline.uncounted_command.empty() && changes_uncounted_rows(command)) {
      const size_t first = command.first_token();
      outline.uncounted_command = to_upper(tree.text(first)) + " " + to_upper(tree.text(first + 1));
    }
  }
  if (std::ranges::any_of(all_of(tree, Rule::Partition), [](Node part) { return part.starts_with("PART"); })) {
    outline.can_be_rehearsed = false;
  }
  if (statement.rule() == Rule::Optimize) outline.uncounted_command = "OPTIMIZE";
}

void read_queries(Node statement, Outline& outline) {
  const Tree& tree = statement.tree();
  const std::vector<Node> queries = all_of(tree, Rule::Query);
  outline.has_subquery = all_of(tree, Rule::Select).size() > 1;
  for (size_t token = 0; token < tree.tokens.size(); ++token) {
    if (tree.is(token, "LIMIT") || tree.is(token, "TOP") || tree.is(token, "FETCH")) outline.has_limit = true;
  }
  if (statement.rule() == Rule::Query) {
    outline.executed_query = tree.sql;
    return;
  }
  const size_t second = statement.first_token() + 1;
  const bool only_parses = tree.is(second, "AST") || tree.is(second, "SYNTAX");
  const bool runs = tree.is(second, "ANALYZE") || (outline.has_subquery && !only_parses);
  if (runs && !queries.empty()) outline.executed_query = queries.front().source();
}

bool holds_word(std::string_view text, std::string_view word) {
  const auto continues = [&](size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !continues(at - 1)) && !continues(at + word.size())) return true;
  }
  return false;
}

}  // namespace

std::optional<Outline> outline(std::string_view sql) {
  const auto tree = syntax::parse_tree(sql);
  if (!tree) return std::nullopt;
  const Node statement = *Node(*tree).first_child()->first_child();
  Outline found;
  found.refreshes = holds(*tree, Rule::Refresh);
  found.can_be_rehearsed = is_rehearsable(statement) && !found.refreshes;
  found.detaches = statement.starts_with("DETACH");
  found.has_view_target = statement.child(Rule::ViewTarget).has_value();
  found.filters_tables = statement.child(Rule::LikeClause).has_value();
  found.only_if_absent = statement.child(Rule::IfNotExists).has_value();
  read_commands(statement, found);
  read_queries(statement, found);

  Editor editor(*tree);
  for (const Node cluster : all_of(*tree, Rule::OnCluster)) editor.replace(cluster, "");
  for (const Node security : statement.children(Rule::SqlSecurity)) {
    editor.replace(security, "");
    found.adaptations.emplace_back("no DEFINER or SQL SECURITY");
  }
  adapt_storage(statement, editor, found);
  if (statement.rule() == Rule::CreateTable) leave_table_empty(statement, editor, found);
  if (statement.rule() == Rule::CreateView) leave_view_empty(statement, editor);
  found.rehearsal_sql = editor.text();
  return found;
}

std::string without_source(std::string_view create_dictionary) {
  const auto tree = syntax::parse_tree(create_dictionary);
  if (!tree) return "";
  Editor editor(*tree);
  for (const Node source : all_of(*tree, Rule::DictionarySource)) editor.replace(source, "SOURCE(NULL())");
  return editor.text();
}

bool mentions(std::string_view sql, std::string_view name) {
  const auto tree = syntax::parse_tree(sql);
  if (!tree) return holds_word(sql, name);
  const bool names_it = std::ranges::any_of(all_of(*tree, Rule::Name), [&](Node node) { return node.value() == name; });
  if (names_it) return true;
  for (size_t token = 0; token < tree->tokens.size(); ++token) {
    if (tree->tokens[token].kind == TokenKind::String && holds_word(tree->value(token), name)) return true;
  }
  const size_t dot = name.find('.');
  return dot != std::string_view::npos && mentions(sql, name.substr(0, dot)) && mentions(sql, name.substr(dot + 1));
}

}  // namespace chgate::grammar
