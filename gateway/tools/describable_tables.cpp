#include "gateway/tools/describable_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "common/json.h"
#include "common/text.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/visible_schema.h"
#include "gateway/upstream/clickhouse/error_codes.h"

namespace chgate::tools {
namespace {

constexpr int kMaxProbes = 200;
constexpr size_t kMaxNamedTables = 20;

bool may_be_one_tables_fault(const clickhouse::Error& error) {
  return error.kind == clickhouse::Error::Kind::Server &&
         (error.code == clickhouse::kTooDeepRecursion || error.message.contains("While executing Tables"));
}

// Ranges of names, and not a list of the faulty ones: that would put a hidden table's name in the query log.
// ClickHouse skips a table before describing it only by a condition on its name alone.
struct NameRange {
  std::string first_hex;
  std::string last_hex;

  std::string condition(std::string_view column) const {
    return fmt::format("({0} >= unhex('{1}') AND {0} <= unhex('{2}'))", column, first_hex, last_hex);
  }
};

// Halves the names until each part can be described, or is one name.
class Bisection {
 public:
  Bisection(const gate::Catalogue& catalogue, const TableScope& scope) : catalogue_(catalogue), scope_(scope) {}

  // False if it gave up.
  bool run() {
    const auto result =
        ask(fmt::format("SELECT hex(name) AS key, any(name), groupArray(database) FROM system.tables WHERE {} "
                        "GROUP BY key ORDER BY key",
                        scope_.condition));
    if (!result || result->row_count == 0) return false;
    const Json rows = Json::parse(result->rows);
    return divide(rows.get_ref<const Json::array_t&>());
  }

  std::string condition(std::string_view column) const {
    std::vector<std::string> terms{"0"};
    for (const NameRange& range : sound_) terms.push_back(range.condition(column));
    return fmt::format("({})", join(terms, " OR "));
  }

  std::string notice() const {
    if (left_out_.empty()) return {};
    auto names = left_out_ | std::views::take(kMaxNamedTables) | std::ranges::to<std::vector>();
    if (left_out_.size() > names.size()) names.push_back(fmt::format("and {} more", left_out_.size() - names.size()));
    return fmt::format("Left out, because ClickHouse fails to describe a table of that name: {}. DESCRIBE shows why.",
                       join(names, ", "));
  }

 private:
  std::expected<clickhouse::Result, clickhouse::Error> ask(std::string sql) const {
    return catalogue_({.sql = std::move(sql),
                       .parameters = scope_.parameters,
                       .max_bytes = 0,
                       .with_data_lakes = scope_.with_data_lakes});
  }

  bool divide(std::span<const Json> rows) {
    if (++probes_ > kMaxProbes) return false;
    NameRange range{rows.front().at(0).get<std::string>(), rows.back().at(0).get<std::string>()};
    const auto probe = ask(fmt::format(
        "SELECT max(total_rows), max(total_bytes), max(length(create_table_query)) FROM system.tables WHERE {} AND {}",
        scope_.condition, range.condition("name")));
    if (probe) {
      sound_.push_back(std::move(range));
      return true;
    }
    if (!may_be_one_tables_fault(probe.error())) return false;
    if (rows.size() > 1) return divide(rows.first(rows.size() / 2)) && divide(rows.subspan(rows.size() / 2));
    for (const Json& database : rows.front().at(2)) {
      left_out_.push_back(sql_name(database.get<std::string>(), rows.front().at(1).get<std::string>()));
    }
    return true;
  }

  const gate::Catalogue& catalogue_;
  const TableScope& scope_;
  int probes_ = 0;
  std::vector<NameRange> sound_;
  std::vector<std::string> left_out_;
};

}  // namespace

gate::Listed list_describable(const gate::Catalogue& catalogue, const TableScope& scope,
                              const std::function<gate::Listed(const NameFilter&)>& list) {
  gate::Listed whole = list([](std::string_view /*column*/) { return "1"; });
  if (whole || !may_be_one_tables_fault(whole.error())) return whole;
  Bisection bisection(catalogue, scope);
  if (!bisection.run()) return whole;
  gate::Listed rest = list([&](std::string_view column) { return bisection.condition(column); });
  if (rest) append_sentence(rest->notice, bisection.notice());
  return rest;
}

}  // namespace chgate::tools
