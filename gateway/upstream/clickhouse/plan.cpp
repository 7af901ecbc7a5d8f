#include "gateway/upstream/clickhouse/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.h"
#include "gateway/upstream/clickhouse/limits.h"

namespace chgate::clickhouse {
namespace {

// The server's own timer is for when the gateway is gone, so ours must come first.
constexpr uint64_t kTimerSlackSeconds = 2;

// The values that the gateway's own queries are written for. Others stay as the profile has them, since a preview must
// read a caller's expression as the real statement will. tests/e2e/profiles.test.mjs finds what is missing here.
constexpr auto kOwnSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"limit", "0"},
    {"offset", "0"},
    {"max_result_rows", "0"},
    {"max_result_bytes", "0"},
    {"max_columns_to_read", "0"},
    {"max_temporary_columns", "0"},
    {"max_temporary_non_const_columns", "0"},
    {"additional_result_filter", ""},
    {"select", ""},
    {"filter", ""},
    {"order", ""},
    {"sort", ""},
    {"use_query_cache", "0"},
    {"skip_unavailable_shards", "0"},
    {"aggregate_functions_null_for_empty", "0"},
    {"empty_result_for_aggregation_by_empty_set", "0"},
    {"convert_query_to_cnf", "0"},
    {"enforce_strict_identifier_format", "0"},
    {"force_primary_key", "0"},
    {"force_index_by_date", "0"},
    {"force_optimize_projection", "0"},
    {"force_data_skipping_indices", ""},
    {"print_pretty_type_names", "1"},
    {"describe_compact_output", "0"},
    {"describe_include_subcolumns", "0"},
    {"describe_include_virtual_columns", "0"},
    {"show_table_uuid_in_table_create_query_if_not_nil", "0"},
});

// For its own queries the gateway raises lower limits to these. Any catalogue fits, and a large table still does not.
constexpr uint64_t kCatalogueRows = 10'000'000;
constexpr uint64_t kCatalogueBytes = uint64_t{1} << 30U;

// It tells a text format how to write values. The gateway gets them in binary, and writes them itself.
bool is_about_text_output(std::string_view name) {
  return name.starts_with("output_format_") || name.ends_with("_output_format") || name.starts_with("bool_") ||
         name == "extremes" || name == "exact_rows_before_limit" || name == "rows_before_aggregation";
}

// As a filter, "0" is a condition that no row meets.
bool leaves_rows_out(std::string_view name, std::string_view value) {
  return name.ends_with("filter") ? !value.empty() : !is_off(value);
}

class Planner {
 public:
  Planner(const Query& query, const Profile& profile, const Names& dropped)
      : query_(query), profile_(profile), dropped_(dropped) {}

  std::expected<Plan, Error> plan() && {
    plan_.replica = profile_.replica;
    plan_.is_change = query_.effect == Query::Effect::Change;
    choose_database();
    for (const auto& [name, text] : query_.pinned) {
      if (!profile_.lacks(name)) require(name, text);
    }
    for (const auto& [name, text] : query_.settings) {
      if (!query_.pinned.contains(name)) require(name, text);
    }
    if (!value("dialect").empty() && value("dialect") != "clickhouse") require("dialect", "clickhouse");
    if (query_.facts.needs_whole_subqueries) forbid_partial_subqueries();
    if (error_) return std::unexpected(std::move(*error_));
    for (const auto& [name, text] : query_.preferred) prefer(name, text);
    if (query_.own) undo_profile();
    plan_.is_change ? plan_change() : plan_read();
    // Its headers would fix the status before the outcome is known.
    if (value("send_progress_in_http_headers") == "1") offer("send_progress_in_http_headers", "0");
    plan_rows();
    if (!query_.own) add_notices();
    for (const auto& [name, text] : query_.parameters) plan_.parameters.emplace("param_" + name, text);
    return std::move(plan_);
  }

 private:
  void choose_database() {
    const std::string& database = query_.database.empty() ? profile_.server.default_database : query_.database;
    plan_.parameters.emplace("database", database);
    if (database == profile_.users_database) return;
    plan_.essential.emplace_back("database");
    if (dropped_.contains("database")) refuse_dropped("database", "Make it the ClickHouse user's default database");
  }

  // The limits on a result do not apply to a subquery.
  void forbid_partial_subqueries() {
    for (const Limit& each : kLimits) {
      if (each.mode != "result_overflow_mode" && !throws(value(each.mode))) require(std::string(each.mode), "throw");
    }
  }

  void undo_profile() {
    for (const auto& [name, text] : kOwnSettings) prefer(name, text);
    for (const Limit& each : kLimits) {
      prefer(each.mode, "throw");
      const uint64_t limit = plan_.number(each.limit, profile_);
      const uint64_t least = each.unit == Limit::Unit::Rows ? kCatalogueRows : kCatalogueBytes;
      if (each.unit != Limit::Unit::Seconds && limit != 0 && limit < least) prefer(each.limit, std::to_string(least));
    }
  }

  void plan_change() {
    // The status and the summary then tell of the whole statement.
    plan_.parameters.emplace("wait_end_of_query", "1");
    if (query_.data_bytes == 0) return;
    // Otherwise a failed insert would be reported as done.
    prefer("wait_for_async_insert", "1");
    if (!is_off(stated("async_insert")) && stated("wait_for_async_insert") == "0") {
      add_notice("ClickHouse has only queued these rows, and may still reject them: wait_for_async_insert is 0.");
    }
  }

  void plan_read() {
    if (value("readonly") == "0") make_read_only();
    offer("output_format_parallel_formatting", "0");
    offer("cancel_http_readonly_queries_on_client_close", "1");
    // With any other mode, the server's timer would end the query with a partial answer.
    if (query_.timeout.count() <= 0 || silent_mode("timeout_overflow_mode")) return;
    const auto seconds =
        static_cast<uint64_t>(std::chrono::ceil<std::chrono::seconds>(query_.timeout).count()) + kTimerSlackSeconds;
    const double own = parse_number<double>(value("max_execution_time")).value_or(0);
    if (own == 0 || own > static_cast<double>(seconds)) offer("max_execution_time", std::to_string(seconds));
  }

  void make_read_only() {
    if (!dropped_.contains("readonly")) return prefer("readonly", query_.effect == Query::Effect::Read ? "1" : "2");
    plan_.by_get = !dropped_.contains(kGetMethod);
    if (plan_.by_get) {
      plan_.essential.emplace_back(kGetMethod);
    } else if (!query_.own) {
      add_notice("This read ran without ClickHouse's readonly setting, which a proxy on the way drops.");
    }
  }

  // The cap is not sent as max_result_rows with `break`: a shard would apply that to its operand of an EXCEPT too.
  void plan_rows() {
    prefer("output_format_binary_encode_types_in_binary_format", "0");
    prefer("output_format_binary_write_json_as_string", "0");
    plan_.rows = {
        .shape = query_.shape,
        .style = {.session_zone = Zone(is_off(stated("session_timezone")) ? profile_.zone : stated("session_timezone")),
                  .zone_offsets = query_.shape == RowShape::Arrays,
                  .objects_as_text = value("output_format_binary_write_json_as_string") == "1",
                  .escaped_dots = !is_off(stated("json_type_escape_dots_in_keys"))},
        .binary_types = value("output_format_binary_encode_types_in_binary_format") == "1",
        .shorten_names = !query_.own,
        .max_cell_bytes = query_.abridging.max_cell_bytes,
        .respellings = query_.respellings};
    if (plan_.is_change) {
      // ON CLUSTER gives a row for each host, and all are needed. KILL gives as many as its condition makes.
      constexpr uint64_t kLeastForChange = uint64_t{4} << 20U;
      if (query_.max_bytes != 0) plan_.rows.max_bytes = std::max(query_.max_bytes, kLeastForChange);
      return;
    }
    const uint64_t result_rows = throws(value("result_overflow_mode")) ? 0 : plan_.number("max_result_rows", profile_);
    plan_.silent_row_limit = lower_limit(result_rows, plan_.number("limit", profile_));
    plan_.rows.max_rows = lower_limit(query_.max_rows, plan_.silent_row_limit);
    plan_.rows.max_bytes = query_.max_bytes;
  }

  void add_notices() {
    if (profile_.may_cut_silently || !query_.settings.empty() || !query_.facts.settings.empty()) warn_of_limits();
    if (plan_.is_change) return;
    for (const auto& [name, text] : query_.facts.settings) {
      if (!is_about_text_output(name) || plan_.notice.contains(name)) continue;
      add_notice(fmt::format("The setting {} does not change how this result is written.", name));
    }
  }

  void warn_of_limits() {
    for (const Limit& each : kLimits) {
      const auto mode = silent_mode(each.mode);
      const std::string_view limit = stated(each.limit);
      // The profile's limit on rows marks only a result that reaches it.
      const bool is_marked = each.limit == "max_result_rows" && limit == value(each.limit) && !throws(value(each.mode));
      if (!mode || is_off(limit) || is_marked) continue;
      add_notice(fmt::format("This answer may be partial: it ran with {}={} and {}='{}'.", each.limit,
                             abbreviate(limit, 40), each.mode, abbreviate(*mode, 40)));
    }
    if (!is_off(stated("limit")) && cuts_views(query_.sql, stated("allow_experimental_analyzer"))) {
      add_notice("This answer may be partial: with the old analyzer, the setting limit also cuts what a view gives.");
    }
    for (const std::string_view name : kRowFilters) {
      // Whoever writes an offset expects it.
      if (!leaves_rows_out(name, name == "offset" ? value(name) : stated(name))) continue;
      add_notice(fmt::format("This answer may be partial: it ran with the setting {}.", name));
    }
  }

  std::string_view value(std::string_view name) const { return plan_.value(name, profile_); }

  // The same, unless the statement has its own value.
  std::string_view stated(std::string_view name) const {
    for (const auto& [given, text] : query_.facts.settings) {
      if (given == name) return plain_value(text);
    }
    return value(name);
  }

  // An overflow mode other than 'throw', of any part of the statement.
  std::optional<std::string_view> silent_mode(std::string_view name) const {
    for (const auto& [given, text] : query_.facts.settings) {
      if (given == name && !throws(plain_value(text))) return plain_value(text);
    }
    return throws(value(name)) ? std::nullopt : std::optional(value(name));
  }

  bool has(std::string_view name, std::string_view text) const {
    const auto found = profile_.server.settings.find(name);
    if (found == profile_.server.settings.end()) return false;
    std::string_view own = plain_value(found->second);
    // As in max_threads.
    if (own.starts_with("auto(") && own.ends_with(')')) own = own.substr(5, own.size() - 6);
    return own == plain_value(text);
  }

  // The query does not run without it. ClickHouse itself refuses a value that the user may not set, and names it.
  void require(const std::string& name, const std::string& text) {
    // Also if the profile has that value, as the profile may have changed since it was read.
    plan_.parameters.emplace(name, text);
    if (has(name, text)) return;
    plan_.essential.push_back(name);
    if (dropped_.contains(name)) refuse_dropped(name, "Put the setting in the ClickHouse user's profile");
  }

  // Sent where it can be. The rest of the plan goes by whether it was.
  void prefer(std::string_view name, std::string_view text) {
    if (!profile_.server.settings.contains(name) || has(name, text) || dropped_.contains(name)) return;
    if (offer(name, text)) plan_.essential.emplace_back(name);
  }

  // Sent if the user may set it. Nothing depends on whether it arrives.
  bool offer(std::string_view name, std::string_view text) {
    const bool is_free = profile_.server.settings.contains(name) && profile_.may_set(name, text) &&
                         !query_.pinned.contains(name) && !query_.settings.contains(std::string(name));
    return is_free && plan_.parameters.emplace(name, text).second;
  }

  void refuse_dropped(std::string_view name, std::string_view remedy) {
    error_ = {.kind = Error::Kind::Connection,
              .message = fmt::format("The statement was not sent: it needs {}={}, and a proxy on the way to ClickHouse "
                                     "drops that URL parameter. {}, or connect without the proxy.",
                                     name, value(name), remedy)};
  }

  void add_notice(std::string_view sentence) { plan_.notice.append(plan_.notice.empty() ? "" : " ").append(sentence); }

  const Query& query_;
  const Profile& profile_;
  const Names& dropped_;
  Plan plan_;
  std::optional<Error> error_;
};

}  // namespace

std::string_view Plan::value(std::string_view name, const Profile& profile) const {
  const auto found = parameters.find(name);
  return found != parameters.end() ? plain_value(found->second) : profile.value(name);
}

uint64_t Plan::number(std::string_view name, const Profile& profile) const {
  return parse_number<uint64_t>(value(name, profile)).value_or(0);
}

std::expected<Plan, Error> make_plan(const Query& query, const Profile& profile, const Names& dropped) {
  return Planner(query, profile, dropped).plan();
}

bool has_silent_setting(const Profile& profile) {
  return !is_off(profile.value("limit")) ||
         std::ranges::any_of(kLimits, [&](const Limit& each) { return !throws(profile.value(each.mode)); }) ||
         std::ranges::any_of(kRowFilters,
                             [&](std::string_view name) { return leaves_rows_out(name, profile.value(name)); });
}

}  // namespace chgate::clickhouse
