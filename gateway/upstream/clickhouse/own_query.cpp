#include "gateway/upstream/clickhouse/own_query.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/crypto.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "gateway/upstream/clickhouse/limits.h"

namespace chgate::clickhouse {
namespace {

// Under a limit on bytes, pages start at this many rows and are halved until they fit.
constexpr uint64_t kLongestPage = 1024;

std::unexpected<Error> hindered(std::string_view setting, std::string_view value) {
  return fail(Error::Kind::Server,
              fmt::format("The ClickHouse user's profile has {}={}, which could change the result of a query of the "
                          "gateway's own. Take it out of the profile, or let the user change it.",
                          setting, abbreviate(value, 100)));
}

// The query cache refuses a query that names a system table, but only if it says `system`.
std::string without_system_names(std::string_view sql) {
  constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz_0123456789`";
  std::string text;
  bool in_string = false;
  while (!sql.empty()) {
    const bool at_table = !in_string && (text.ends_with("FROM ") || text.ends_with("JOIN "));
    if (at_table && (sql.starts_with("system.") || sql.starts_with("`system`."))) {
      sql.remove_prefix(sql.find('.') + 1);
      std::string name(sql.substr(0, sql.find_first_not_of(kNameCharacters)));
      sql.remove_prefix(name.size());
      std::erase(name, '`');
      text += fmt::format("`{}`", name);
      continue;
    }
    if (sql.front() == '\'') in_string = !in_string;
    const std::string_view piece = sql.substr(0, sql.front() == '\\' ? 2 : 1);
    text += piece;
    sql.remove_prefix(piece.size());
  }
  return text;
}

class OwnQuery {
 public:
  OwnQuery(const Query& query, const Plan& plan, const Profile& profile, Call& call)
      : query_(query), plan_(plan), profile_(profile), call_(call) {}

  Outcome run(const std::string& id) const {
    const bool is_paged = page_rows() != 0 || number("offset") != 0 || !is_off(value("use_query_cache"));
    if (!is_select(query_.sql)) return send_whole(id);
    for (const std::string_view name : {"additional_result_filter", "filter"}) {
      if (!value(name).empty()) return hindered(name, value(name));
    }
    for (const std::string_view name : {"limit", "offset"}) {
      if (number(name) != 0 && cuts_views(query_.sql, value("allow_experimental_analyzer")))
        return hindered(name, value(name));
    }
    // With these, ClickHouse 26.7 drops all of a WHERE that contradicts itself, and a listing would show hidden names.
    for (const std::string_view name :
         {"optimize_using_constraints", "optimize_substitute_columns", "optimize_append_index"}) {
      if (!is_off(value("convert_query_to_cnf")) && !is_off(value(name)))
        return hindered("convert_query_to_cnf", fmt::format("1 with {}", name));
    }
    return is_paged ? send_in_pages(id) : send_whole(id);
  }

 private:
  std::string_view value(std::string_view name) const { return plan_.value(name, profile_); }
  uint64_t number(std::string_view name) const { return plan_.number(name, profile_); }

  // Zero if any number of rows may come at once.
  uint64_t page_rows() const {
    return lower_limit(lower_limit(number("limit"), number("max_result_rows")),
                       number("max_result_bytes") != 0 ? kLongestPage : 0);
  }

  Outcome send_whole(const std::string& id) const {
    Plan plan = plan_;
    plan.rows.max_rows = query_.max_rows;
    Outcome outcome = send(query_.sql, plan, id);
    // ClickHouse answers most kinds of SHOW with a SELECT of its own, but never SHOW CREATE.
    const bool is_limited = query_.sql.starts_with("SHOW ") && !query_.sql.starts_with("SHOW CREATE ");
    if (outcome && is_limited && plan.silent_row_limit != 0 && outcome->row_count >= plan.silent_row_limit) {
      return hindered("a limit on rows", std::to_string(plan.silent_row_limit));
    }
    return outcome;
  }

  Outcome send_in_pages(const std::string& id) const {
    const std::string sql = is_off(value("use_query_cache")) ? query_.sql : without_system_names(query_.sql);
    // A page can then be short without being the last.
    const bool breaks_at_bytes = number("max_result_bytes") != 0 && !throws(value("result_overflow_mode"));
    uint64_t size = page_rows();
    Result whole{.query_id = id};
    for (int request = 1;; ++request) {
      Outcome page = send(page_sql(sql, size, whole.row_count), plan_for_rest(whole, sql != query_.sql),
                          request == 1 ? id : fmt::format("{}-page-{}", id, request));
      if (!page && page.error().code == kTooManyRowsOrBytes && size > 1) {
        size /= 2;
        continue;
      }
      if (!page) return page;
      const bool is_last = size == 0 || page->row_count == 0 || (page->row_count < size && !breaks_at_bytes);
      if (query_.max_rows != 0 && whole.row_count == query_.max_rows && page->row_count > 0) {
        whole.cut = Result::Cut::AtRows;
      } else {
        append(whole, std::move(*page));
      }
      if (is_last || whole.cut != Result::Cut::No) return whole;
    }
  }

  std::string page_sql(std::string_view sql, uint64_t size, uint64_t start) const {
    std::string page = fmt::format("SELECT * FROM (\n{}\n)", sql);
    if (size != 0) page += fmt::format(" LIMIT {} OFFSET {}", size, start);
    // The profile's offset takes the copies of the first row.
    if (const uint64_t offset = number("offset"); offset != 0) {
      page = fmt::format(
          "SELECT * EXCEPT chgate_row FROM (SELECT *, row_number() OVER () AS chgate_row FROM ({})) "
          "ARRAY JOIN range(if(chgate_row = 1, {}, 1)) AS chgate_copy",
          page, offset + 1);
    } else {
      page = fmt::format("SELECT * FROM ({})", page);
    }
    // The query cache must not know the query, and it ignores comments.
    return fmt::format("{} WHERE notEmpty('{}')", page, random_hex(8));
  }

  // With what is left of the caps.
  Plan plan_for_rest(const Result& whole, bool in_system) const {
    Plan plan = plan_;
    if (in_system) plan.parameters["database"] = "system";
    plan.rows.max_rows = query_.max_rows != 0 ? query_.max_rows - whole.row_count : 0;
    // Joining two arrays saves a byte.
    if (query_.max_bytes != 0 && whole.row_count > 0) plan.rows.max_bytes = query_.max_bytes - whole.rows.size() + 1;
    return plan;
  }

  static void append(Result& whole, Result page) {
    if (whole.row_count == 0) {
      whole.rows = std::move(page.rows);
      whole.columns = std::move(page.columns);
    } else if (page.row_count > 0) {
      whole.rows.back() = ',';
      whole.rows.append(page.rows, 1);
    }
    whole.row_count += page.row_count;
    whole.cut = page.cut;
    whole.rows_read += page.rows_read;
    whole.bytes_read += page.bytes_read;
    whole.elapsed_seconds += page.elapsed_seconds;
    if (whole.notice.empty()) whole.notice = std::move(page.notice);
  }

  // Fails if the query read enough to reach a limit that gives no error.
  Outcome send(std::string_view sql, const Plan& plan, const std::string& id) const {
    Outcome outcome = call_.send_statement(uncached(sql), plan, id);
    if (!outcome || !profile_.may_cut_silently) return outcome;
    for (const Limit& each : kLimits) {
      const double limit = parse_number<double>(value(each.limit)).value_or(0);
      if (limit == 0 || throws(value(each.mode)) || each.mode == "result_overflow_mode") continue;
      const uint64_t amount = each.unit == Limit::Unit::Rows ? outcome->rows_read : outcome->bytes_read;
      const double used = each.unit == Limit::Unit::Seconds ? outcome->elapsed_seconds : static_cast<double>(amount);
      if (used >= limit)
        return hindered(each.limit, fmt::format("{} with {}='{}'", limit, each.mode, value(each.mode)));
    }
    return outcome;
  }

  const Query& query_;
  const Plan& plan_;
  const Profile& profile_;
  Call& call_;
};

}  // namespace

Outcome run_own_query(const Query& query, const Plan& plan, const Profile& profile, Call& call, const std::string& id) {
  return OwnQuery(query, plan, profile, call).run(id);
}

bool is_select(std::string_view sql) {
  const std::string start = to_upper(trim(sql).substr(0, 6));
  return start == "SELECT" || start.starts_with("WITH") || start.starts_with("FROM") || start.starts_with('(');
}

}  // namespace chgate::clickhouse
