#pragma once

// The settings with which ClickHouse gives a partial answer and no sign of it.

#include <array>
#include <cstdint>
#include <string_view>

namespace chgate::clickhouse {

// Reaching `limit` is an error if `mode` is 'throw'. With any other mode, the query goes on with what it has.
struct Limit {
  enum class Unit { Rows, Bytes, Seconds };
  std::string_view limit;
  std::string_view mode;
  Unit unit;
};

constexpr auto kLimits = std::to_array<Limit>({
    {"max_result_rows", "result_overflow_mode", Limit::Unit::Rows},
    {"max_result_bytes", "result_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_to_read", "read_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_to_read", "read_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_to_read_leaf", "read_overflow_mode_leaf", Limit::Unit::Rows},
    {"max_bytes_to_read_leaf", "read_overflow_mode_leaf", Limit::Unit::Bytes},
    {"max_execution_time", "timeout_overflow_mode", Limit::Unit::Seconds},
    {"max_execution_time_leaf", "timeout_overflow_mode_leaf", Limit::Unit::Seconds},
    {"max_rows_to_group_by", "group_by_overflow_mode", Limit::Unit::Rows},
    {"max_rows_to_sort", "sort_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_to_sort", "sort_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_in_distinct", "distinct_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_in_distinct", "distinct_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_in_set", "set_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_in_set", "set_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_in_join", "join_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_in_join", "join_overflow_mode", Limit::Unit::Bytes},
    {"max_rows_to_transfer", "transfer_overflow_mode", Limit::Unit::Rows},
    {"max_bytes_to_transfer", "transfer_overflow_mode", Limit::Unit::Bytes},
});

// Each of these leaves rows out as soon as it is on.
constexpr auto kRowFilters =
    std::to_array<std::string_view>({"offset", "additional_result_filter", "filter", "skip_unavailable_shards"});

constexpr bool is_off(std::string_view value) { return value.empty() || value == "0"; }
constexpr bool throws(std::string_view mode) { return mode.empty() || mode == "throw"; }

// Whether the settings `limit` and `offset` also apply inside view(), which stands in for a guarded table.
constexpr bool cuts_views(std::string_view sql, std::string_view analyzer) {
  return analyzer == "0" && sql.contains("view(");
}

// Of two limits, where zero is none.
constexpr uint64_t lower_limit(uint64_t a, uint64_t b) { return a == 0 || (b != 0 && b < a) ? b : a; }

}  // namespace chgate::clickhouse
