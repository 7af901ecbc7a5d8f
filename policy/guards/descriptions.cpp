#include "policy/guards/descriptions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "common/words.h"
#include "grammar/mentions.h"
#include "grammar/reads/nodes.h"
#include "grammar/text.h"
#include "grammar/tree_search.h"
#include "policy/guards/masking.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::policy::guards {
namespace {

std::set<std::string> hidden_columns(const TableInfo& table, const VisibleTable& visible) {
  std::set<std::string> hidden;
  for (const std::string& name : visible.withheld) {
    if (std::ranges::contains(table.columns, name, &ColumnInfo::name) && visible.find(name) == nullptr)
      hidden.insert(name);
  }
  return hidden;
}

std::vector<ColumnInfo> shown_columns(const TableInfo& table, const VisibleTable& visible) {
  const std::set<std::string> hidden = hidden_columns(table, visible);
  std::vector<ColumnInfo> columns;
  for (ColumnInfo column : table.columns) {
    const VisibleColumn* seen = visible.find(column.name);
    if (seen == nullptr) continue;
    column.type = seen->type;
    if (uses_any(column.default_expression, hidden)) column.default_expression.clear();
    columns.push_back(std::move(column));
  }
  return columns;
}

// One row for each column. Only the server knows the type of a `sql` mask's expression, so that is asked of it.
std::string values_sql(std::string_view structure, const std::vector<std::string>& rows, const VisibleTable& visible) {
  const std::string_view name = structure.substr(0, structure.find(' '));
  std::string types;
  for (const Mask& mask : visible.masks) {
    if (mask.kind != Mask::Kind::Sql) continue;
    const VisibleColumn& column = *visible.find(mask.column);
    types += fmt::format("{} = {}, assumeNotNull((SELECT toTypeName(any({})) FROM {})), ", name,
                         grammar::quote_string(column.name), grammar::quote_name(column.name),
                         stand_in(visible, {.columns = {column}, .conditions = {"0"}}));
  }
  return fmt::format("SELECT *{} FROM values('{}', ({}))",
                     types.empty() ? "" : fmt::format(" REPLACE (multiIf({}type) AS type)", types), structure,
                     join(rows, "), ("));
}

std::string describe_sql(const TableInfo& table, const VisibleTable& visible) {
  using grammar::quote_string;
  std::vector<std::string> rows;
  for (const ColumnInfo& column : shown_columns(table, visible)) {
    rows.push_back(fmt::format("{}, {}, {}, {}, {}, '', ''", quote_string(column.name), quote_string(column.type),
                               quote_string(column.default_kind), quote_string(column.default_expression),
                               quote_string(column.comment)));
  }
  return values_sql(
      "name String, type String, default_type String, default_expression String, comment String, "
      "codec_expression String, ttl_expression String",
      rows, visible);
}

// Without its ORDER BY.
std::string show_columns_sql(const TableInfo& table, const VisibleTable& visible) {
  using grammar::quote_string;
  std::vector<std::string> rows;
  for (const ColumnInfo& column : shown_columns(table, visible)) {
    rows.push_back(fmt::format("{}, {}, '{}', '{}', {}, ''", quote_string(column.name), quote_string(column.type),
                               column.type.contains("Nullable(") ? "YES" : "NO",
                               uses_any(table.sorting_key, {column.name}) ? "PRI SOR" : "",
                               column.default_kind.empty() ? "NULL" : quote_string(column.default_expression)));
  }
  return values_sql("field String, type String, `null` String, key String, default Nullable(String), extra String",
                    rows, visible);
}

std::string show_create_sql(const TableInfo& table, const VisibleTable& visible) {
  std::vector<std::string> lines;
  for (const ColumnInfo& column : shown_columns(table, visible)) {
    std::string line = fmt::format("    {} {}", grammar::quote_name(column.name), column.type);
    if (!column.default_expression.empty())
      line += fmt::format(" {} {}", column.default_kind, column.default_expression);
    if (!column.comment.empty()) line += " COMMENT " + grammar::quote_string(column.comment);
    lines.push_back(std::move(line));
  }
  std::string text =
      fmt::format("CREATE TABLE {}\n(\n{}\n)\nENGINE = {}", visible.from, join(lines, ",\n"), table.engine);
  const std::set<std::string> hidden = hidden_columns(table, visible);
  for (const auto& [clause, key] :
       {std::pair{"PARTITION BY", table.partition_key}, std::pair{"ORDER BY", table.sorting_key},
        std::pair{"SAMPLE BY", table.sampling_key}}) {
    if (!key.empty() && !uses_any(key, hidden)) text += fmt::format("\n{} ({})", clause, key);
  }
  if (!table.comment.empty()) text += "\nCOMMENT " + grammar::quote_string(table.comment);
  text += "\n-- This is the table as your role sees it, not its whole definition.";
  return fmt::format("SELECT {} AS statement", grammar::quote_string(text));
}

}  // namespace

std::expected<std::optional<grammar::Edit>, Refusal> description_edit(grammar::syntax::Node root,
                                                                      grammar::syntax::Node last_name,
                                                                      const ReachedTables::Table& table) {
  using Part = grammar::syntax::Rule;
  const TableInfo& info = *table.info;
  const grammar::Span whole = grammar::reads::span_of(*root.first_child());
  const grammar::syntax::Node body = *root.first_child()->first_child();
  // The definition of a view can name another table's hidden columns, or spell its own rows.
  const bool hides =
      table.hides_names || info.engine_full.empty() || (info.definition.reads_tables() && !passes_rows_on(info.engine));
  if (!hides && (body.rule() == Part::ShowCreate || table.visible.masks.empty())) return std::nullopt;
  if (body.rule() == Part::ShowCreate) return grammar::Edit{whole, show_create_sql(info, table.visible)};
  if (body.rule() != Part::ShowColumns) return grammar::Edit{whole, describe_sql(info, table.visible)};

  const std::optional<grammar::syntax::Node> like = body.child(Part::LikeClause);
  if ((!body.has("COLUMNS") && !body.has("FIELDS")) || like.value_or(last_name).end_token() != body.end_token()) {
    return std::unexpected(Refusal{
        Rule::GuardedTable, fmt::format("{} is guarded. Use DESCRIBE or SHOW CREATE TABLE to see its columns and keys.",
                                        shown_table({info.name.database, info.name.name}))});
  }
  const std::string filter = like ? fmt::format(" WHERE field {}", like->source()) : "";
  return grammar::Edit{grammar::reads::span_of(body),
                       show_columns_sql(info, table.visible) + filter + " ORDER BY field"};
}

bool reads_hidden_things(const Definition& definition, const Policy& policy) {
  if (!definition.reads_tables()) return false;
  const auto is_hidden = [&](const TableName& table) {
    return check_visible({table.database, table.name}, policy).has_value();
  };
  const auto spells_hidden = [&](const TableName& pattern) {
    return is_hidden({pattern.database, ""}) || std::ranges::any_of(words_of(pattern.name), [&](std::string_view word) {
             return is_hidden({pattern.database, std::string(word)});
           });
  };
  // Through other views, a column can come from any table.
  const auto is_named = [&](const std::string& hidden) {
    const auto fits = [&](std::string_view name) {
      return matches_column(hidden, name) || hidden.starts_with(std::string(name) + ".");
    };
    return std::ranges::any_of(definition.query_names, fits) ||
           std::ranges::any_of(definition.strings, [&](const std::string& text) {
             return grammar::holds_word(text, hidden) || std::ranges::any_of(words_of(text), fits);
           });
  };
  return std::ranges::any_of(definition.tables, is_hidden) || std::ranges::any_of(definition.patterns, spells_hidden) ||
         std::ranges::any_of(policy.table_rules,
                             [&](const TableRule& rule) { return std::ranges::any_of(rule.hide, is_named); });
}

bool names_hidden_things(std::string_view definition, const Policy& policy) {
  const auto statement = grammar::parse(definition, {});
  const auto tree = grammar::syntax::parse_tree(definition);
  if (!statement || !tree) return true;
  const grammar::Object own = statement->changes.empty() ? grammar::Object() : statement->changes.front().target;
  if (reads_hidden_things(read_definition(std::string(definition), own.database, own.name), policy)) return true;
  const std::vector<grammar::syntax::Node> names = grammar::all_of(*tree, grammar::syntax::Rule::Name);
  return std::ranges::any_of(statement->objects, [&](const grammar::Object& table) {
    const auto is_hidden = [&](grammar::syntax::Node name) {
      return hides_column(policy, table.database, table.name, name.value());
    };
    return (!table.database.empty() && check_visible(table, policy)) || std::ranges::any_of(names, is_hidden);
  });
}

}  // namespace chgate::policy::guards
