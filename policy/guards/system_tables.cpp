#include "policy/guards/system_tables.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "common/text.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::policy::guards {
namespace {

using SystemKind = SystemTable::Kind;

struct SystemGroup {
  SystemTable table;
  std::string_view names;  // Separated by spaces.
};

constexpr std::array kSystemGroups{
    SystemGroup{{},
                "one numbers numbers_mt zeros zeros_mt primes latency_buckets disks storage_policies macros dashboards "
                "settings settings_changes merge_tree_settings replicated_merge_tree_settings "
                "aggregate_function_combinators build_options codecs collations contributors data_type_families "
                "database_engines documentation formats keywords licenses privileges table_engines table_functions "
                "time_zones"},
    SystemGroup{{SystemKind::Counters},
                "events metric_log transposed_metric_log histogram_metrics latency_log jemalloc_bins"},
    SystemGroup{{SystemKind::Gauges}, "metrics asynchronous_metrics asynchronous_metric_log"},
    SystemGroup{{SystemKind::Clusters}, "clusters"},
    SystemGroup{{SystemKind::FunctionBodies}, "functions"},
    SystemGroup{{SystemKind::Databases, "name"}, "databases"},
    SystemGroup{{SystemKind::Tables, "database", "name"}, "tables"},
    SystemGroup{{SystemKind::Columns, "database", "table", "name"}, "columns"},
    SystemGroup{{SystemKind::Storage, "database", "table"},
                "parts parts_columns projection_parts projection_parts_columns detached_parts part_log merges moves "
                "mutations replicas replication_queue replicated_fetches distribution_queue data_skipping_indices "
                "projections constraints detached_tables dropped_tables dropped_tables_parts kafka_consumers "
                "asynchronous_inserts asynchronous_insert_log rocksdb"},
    SystemGroup{{SystemKind::Loaded, "database", "name"}, "dictionaries"},
    SystemGroup{{SystemKind::Loaded, "database", "view"}, "view_refreshes"},
    SystemGroup{{SystemKind::Queries}, "query_log processes query_thread_log query_metric_log"},
};

constexpr std::array kInformationSchemaGroups{
    SystemGroup{{}, "character_sets collations engines"},
    SystemGroup{{SystemKind::Databases, "schema_name"}, "schemata"},
    SystemGroup{{SystemKind::Tables, "table_schema", "table_name"}, "tables views"},
    SystemGroup{{SystemKind::Tables, "constraint_schema", "table_name"}, "referential_constraints"},
    SystemGroup{{SystemKind::Columns, "table_schema", "table_name", "column_name"},
                "columns key_column_usage statistics"},
};

std::optional<SystemTable> find_in(std::span<const SystemGroup> groups, std::string_view table) {
  for (const SystemGroup& group : groups) {
    for (const auto name : std::views::split(group.names, ' ')) {
      if (std::string_view(name) == table) return group.table;
    }
  }
  return std::nullopt;
}

bool counts_rows(const SystemTable& table) {
  return table.kind == SystemKind::Counters || table.kind == SystemKind::Gauges;
}

}  // namespace

std::optional<SystemTable> find_system_table(std::string_view database, std::string_view table) {
  if (!is_system_database(database)) return std::nullopt;
  if (database != "system") return find_in(kInformationSchemaGroups, to_lower(table));
  const std::string_view unnumbered = table.substr(0, table.find_last_not_of("0123456789") + 1);
  const bool renamed = unnumbered != table && unnumbered.ends_with("_log_");
  return find_in(kSystemGroups, renamed ? unnumbered.substr(0, unnumbered.size() - 1) : table);
}

std::vector<std::string> scoped_system_tables() {
  std::vector<std::string> names;
  for (const SystemGroup& group : kSystemGroups) names.append_range(split_list(group.names, ' '));
  return names;
}

bool is_impersonal(const Policy& policy, std::string_view database, std::string_view table) {
  const std::optional<SystemTable> form = find_system_table(database, table);
  if (!form || !counts_rows(*form)) return form && form->kind == SystemKind::Impersonal;
  return std::ranges::all_of(policy.table_rules,
                             [](const TableRule& rule) { return rule.rows.empty() && rule.masks.empty(); }) ||
         !rules_for(policy, database, table).empty();
}

bool is_closed_counter(const Policy& policy, std::string_view database, std::string_view table) {
  const std::optional<SystemTable> form = find_system_table(database, table);
  return form && form->kind == SystemKind::Counters && !is_impersonal(policy, database, table);
}

bool matches_counters(const TableName& pattern) {
  return std::ranges::any_of(scoped_system_tables(), [&](const std::string& name) {
    return matches(pattern, "system", name) && counts_rows(*find_system_table("system", name));
  });
}

bool is_scoped(const Policy& policy, std::string_view database) {
  if (!policy.scoped_system_tables || !is_system_database(database)) return false;
  return hides_tables(policy) || !policy.databases || !std::ranges::contains(*policy.databases, database);
}

}  // namespace chgate::policy::guards
