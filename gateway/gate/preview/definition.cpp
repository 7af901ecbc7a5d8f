#include "gateway/gate/preview/definition.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "common/json.h"
#include "common/text.h"
#include "grammar/rehearsal_text.h"

namespace chgate::preview {
namespace {

using grammar::quote_string;

Definitions read_table_rows(const RunSql& run, std::string_view laid_out, const std::string& condition) {
  const Answer found = run(fmt::format(
      "SELECT database, name, if(empty(uuid), toString(metadata_modification_time), toString(uuid)), engine, "
      "create_table_query, {}, partition_key, loading_dependent_database, loading_dependent_table "
      "FROM system.tables WHERE {} ORDER BY database, name",
      laid_out, condition));
  if (!found) return std::unexpected(found.error());
  std::vector<Definition> tables;
  for (const Row& row : *found) {
    Definition& table =
        tables.emplace_back(Name{row.at(0), row.at(1)}, row.at(2), row.at(3), row.at(4), row.at(5), row.at(6));
    const Json databases = parse_json(row.at(7)).value_or(Json::array());
    const Json names = parse_json(row.at(8)).value_or(Json::array());
    for (size_t i = 0; i < std::min(databases.size(), names.size()); ++i)
      table.loading_dependents.push_back({databases[i].get<std::string>(), names[i].get<std::string>()});
  }
  return tables;
}

}  // namespace

const Uses& Definition::uses() const {
  if (parsed_uses) return *parsed_uses;
  Uses& found = parsed_uses.emplace();
  const auto statement = grammar::parse(create, {.default_database = name.database});
  if (!statement) return found;
  for (const grammar::Object& object : statement->objects) {
    if (Name::of(object) != name && !object.name.empty()) found.objects.push_back(Name::of(object));
  }
  found.patterns = statement->table_patterns;
  found.is_known = true;
  return found;
}

const grammar::Outline& Definition::outline() const {
  if (!parsed_outline) parsed_outline = grammar::outline(create).value_or(grammar::Outline());
  return *parsed_outline;
}

bool Definition::mentions(std::string_view other_name) const {
  if (!parsed_mentions) parsed_mentions.emplace(create);
  return parsed_mentions->has(other_name);
}

std::optional<grammar::Outline::Column> Definition::column(const std::string& column_name) const {
  const std::vector<grammar::Outline::Column>& columns = outline().columns;
  const auto found = std::ranges::find(columns, column_name, &grammar::Outline::Column::name);
  return found == columns.end() ? std::nullopt : std::optional(*found);
}

std::vector<Name> Definition::destinations() const {
  if (engine == "Distributed" || engine == "Buffer" || engine == "Alias") return uses().objects;
  const auto view = engine == "MaterializedView" ? grammar::view_parts(create) : std::nullopt;
  if (!view || !view->target) return {};
  return {{view->target->database.empty() ? name.database : view->target->database, view->target->name}};
}

bool Definition::is_local_database() const {
  return std::ranges::contains(std::array{"Atomic", "Ordinary", "Memory", "Lazy", "Shared", "Replicated", "Overlay"},
                               engine);
}

std::string show_create(const Name& name) {
  return (name.is_database() ? "SHOW CREATE DATABASE " : "SHOW CREATE TABLE ") + name.sql();
}

std::string condition_for(const Name& name, std::string_view table_column) {
  std::string condition = "database = " + quote_string(name.database);
  if (!name.is_database()) condition.append(" AND ").append(table_column).append(" = " + quote_string(name.table));
  return condition;
}

std::string condition_for_any(const std::vector<Name>& tables) {
  std::set<std::string> databases;
  std::set<std::string> names;
  for (const Name& table : tables) {
    databases.insert(quote_string(table.database));
    names.insert(quote_string(table.table));
  }
  return fmt::format("database IN ({}) AND name IN ({})", join({databases.begin(), databases.end()}, ", "),
                     join({names.begin(), names.end()}, ", "));
}

Definitions read_tables(const RunSql& run, const std::string& condition) {
  return read_table_rows(run, "''", condition);
}

Definitions read_tables_laid_out(const RunSql& run, const std::string& condition) {
  return read_table_rows(run, "ifNull(formatQueryOrNull(create_table_query), create_table_query)", condition);
}

Definitions read_databases(const RunSql& run, const std::string& condition) {
  const Answer found =
      run("SELECT name, toString(uuid), engine FROM system.databases WHERE " + condition + " ORDER BY name");
  if (!found) return std::unexpected(found.error());
  std::vector<Definition> databases;
  for (const Row& row : *found) databases.push_back({.name = {row.at(0), ""}, .uuid = row.at(1), .engine = row.at(2)});
  return databases;
}

Definitions read_object(const RunSql& run, const Name& name) {
  return name.is_database() ? read_databases(run, "name = " + quote_string(name.database))
                            : read_tables(run, condition_for(name, "name"));
}

}  // namespace chgate::preview
