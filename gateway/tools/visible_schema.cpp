#include "gateway/tools/visible_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <tuple>

#include "common/text.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/near_names.h"
#include "grammar/outline.h"
#include "policy/guards/masking.h"
#include "policy/guards/rules.h"

namespace chgate::tools {
namespace {

using policy::TableName;

constexpr std::chrono::milliseconds kNoticeTimeout{3000};

std::string did_you_mean(const std::vector<std::string>& names) {
  return names.empty() ? "" : fmt::format("Did you mean {}?", join(names, " or "));
}

// The tables that `wanted` could be a slip for. Those of its own database win a tie.
std::vector<std::string> near_tables(const TableName& wanted, const std::vector<TableName>& names) {
  std::vector<std::tuple<int, bool, std::string>> found;
  for (const TableName& name : names) {
    if (name.name.empty() || name.name.starts_with(".inner")) continue;
    if (policy::is_system_database(name.database) && name.database != wanted.database) continue;
    if (const int distance = name_distance(wanted.name, name.name); distance >= 0) {
      found.emplace_back(distance, name_distance(wanted.database, name.database) < 0,
                         sql_name(name.database, name.name));
    }
  }
  std::ranges::sort(found);
  return found | std::views::take(kMaxNearNames) | std::views::elements<2> | std::ranges::to<std::vector>();
}

std::vector<std::string> near_databases(std::string_view wanted, const std::vector<TableName>& names) {
  std::vector<std::string> databases;
  for (const TableName& name : names) {
    if (name.name.empty()) databases.push_back(sql_name(name.database));
  }
  return near_names(wanted, databases);
}

}  // namespace

std::string sql_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return c == '_' || (c < 128 && std::isalnum(c) != 0); };
  const bool is_bare =
      !name.empty() && (name.front() < '0' || name.front() > '9') && std::ranges::all_of(name, is_plain);
  return is_bare ? std::string(name) : grammar::quote_name(name);
}

std::string sql_name(std::string_view database, std::string_view table) {
  return sql_name(database) + "." + sql_name(table);
}

VisibleSchema::VisibleSchema(const gate::CallContext& call, const clickhouse::Query& base)
    : call_(call),
      policy_(policy_of(call)),
      base_{.account = base.account,
            .timeout = base.timeout.count() == 0 ? kNoticeTimeout : std::min(base.timeout, kNoticeTimeout),
            .cancelled = base.cancelled} {}

std::vector<VisibleSchema::Table> VisibleSchema::tables(std::vector<TableName> names) const {
  std::erase_if(names, [&](const TableName& name) { return !may_see(policy_, name.database, name.name); });
  if (names.empty()) return {};
  auto found = call_.services.catalogs->schema(call_.target, base_)->tables(names).value_or(std::vector<Table>());
  std::erase(found, nullptr);
  return found;
}

VisibleSchema::Table VisibleSchema::storage_of(const Table& table) const {
  if (table->engine != "Distributed") return table;
  // ClickHouse stores the cluster, the database and the table as string literals.
  const auto outline = grammar::outline_engine(table->engine_full);
  if (!outline || outline->engine_arguments.size() < 3) return table;
  const auto local = tables({{outline->engine_arguments[1], outline->engine_arguments[2]}});
  return local.empty() ? table : local.front();
}

std::vector<policy::Mask> VisibleSchema::masks(const TableName& name) const {
  std::vector<policy::Mask> masks;
  if (!policy::guards::is_guarded(policy_, name.database, name.name)) return masks;
  for (const Table& table : tables({name})) {
    const auto withheld = policy::guards::withheld_columns(*table, {storage_of(table)}, policy_);
    for (const policy::guards::ColumnInfo& column : table->columns) {
      if (!withheld.contains(column.name) || column.default_kind == "EPHEMERAL" ||
          policy::guards::hides_column(policy_, name.database, name.name, column.name))
        continue;
      masks.push_back(
          policy::guards::mask_of(policy_, name.database, name.name, column.name).value_or(policy::Mask{column.name}));
    }
  }
  return masks;
}

std::vector<TableName> VisibleSchema::visible_names() const {
  return call_.services.catalogs->visible_names(call_.target, base_, policy_).value_or(std::vector<TableName>());
}

std::string VisibleSchema::missing_object_notice(std::string_view database, std::string_view table) const {
  const auto known = call_.services.catalogs->visible_names(call_.target, base_, policy_);
  const TableName wanted{std::string(database), std::string(table)};
  if (!known || std::ranges::contains(*known, wanted)) return {};
  const bool has_database =
      std::ranges::contains(*known, TableName{wanted.database, ""}) || policy::is_system_database(database);
  if (has_database && table.empty()) return {};
  std::vector<std::string> near = table.empty() ? std::vector<std::string>() : near_tables(wanted, *known);
  if (near.empty() && !has_database) near = near_databases(database, *known);
  const std::string missing = has_database ? "table " + sql_name(database, table) : "database " + sql_name(database);
  return std::string(trim(fmt::format("There is no {}. {}", missing, did_you_mean(near))));
}

std::string VisibleSchema::near_tables_notice(std::string_view table) const {
  return did_you_mean(near_tables({"", std::string(table)}, visible_names()));
}

std::string VisibleSchema::near_columns_notice(std::string_view column, std::span<const Table> tables) const {
  std::vector<std::string> names;
  for (const Table& table : tables) {
    const auto& [database, name] = table->name;
    const bool is_guarded = policy::guards::is_guarded(policy_, database, name);
    for (const policy::guards::ColumnInfo& candidate : table->columns) {
      // A column that is computed from a hidden one is hidden too.
      if (is_guarded && !candidate.default_expression.empty()) continue;
      if (!policy::guards::hides_column(policy_, database, name, candidate.name))
        names.push_back(sql_name(candidate.name));
    }
  }
  return did_you_mean(near_names(column, names));
}

}  // namespace chgate::tools
