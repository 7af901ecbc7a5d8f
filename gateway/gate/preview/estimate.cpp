#include "gateway/gate/preview/estimate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/definition.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "grammar/outline.h"
#include "policy/guards/rules.h"

namespace chgate::preview {
namespace {

using clickhouse::Error;
using clickhouse::Query;

using Scans = std::map<Name, Scan>;

// A preview lists a result's columns up to the byte cap, or up to this much under a lower one.
constexpr uint64_t kLeastColumnBytes = uint64_t{128} << 10U;

// With a limit, ClickHouse also checks the subqueries that it runs while planning, and generators such as numbers().
std::expected<Scans, Error> explain(const Reader& reader, Query query, uint64_t limit) {
  query.sql = "EXPLAIN ESTIMATE " + query.sql;
  if (limit > 0) query.settings["max_rows_to_read"] = std::to_string(limit);
  const Answer answer = reader.run(std::move(query));
  if (!answer) return std::unexpected(answer.error());
  Scans scans;
  for (const Row& row : *answer) {
    const auto number = [&](size_t column) { return parse_number<uint64_t>(row.at(column)).value_or(0); };
    // Its figures would tell of the rows that the filter hides.
    if (policy::guards::filters_rows(reader.subject().policy, row.at(0), row.at(1))) continue;
    scans[{row.at(0), row.at(1)}] = {.rows = number(3), .parts = number(2), .marks = number(4)};
  }
  return scans;
}

Scan sum_of(const Scans& scans) {
  Scan sum;
  for (const auto& [name, scan] : scans) {
    sum.rows += scan.rows;
    sum.parts += scan.parts;
    sum.marks += scan.marks;
  }
  return sum;
}

std::string keys_of(const Reader& reader, const Name& table) {
  const Answer found =
      reader.run_own("SELECT primary_key, partition_key FROM system.tables WHERE " + condition_for(table, "name"));
  if (!found || found->empty()) return "";
  const Row& row = found->front();
  std::vector<std::string> keys;
  if (!row.at(0).empty()) keys.push_back("primary key (" + row.at(0) + ")");
  if (!row.at(1).empty()) keys.push_back("partition key (" + row.at(1) + ")");
  return keys.empty() ? "" : fmt::format(" Filter {} on its {}.", table.shown(), join(keys, " or its "));
}

std::string advice_for(const Reader& reader, const JudgedRead& read, const Scans& scans) {
  constexpr size_t kMostTables = 3;
  std::vector<Name> tables;
  for (const auto& [name, scan] : scans) tables.push_back(name);
  std::ranges::sort(tables, std::greater(), [&](const Name& name) { return scans.at(name).rows; });
  for (const grammar::Object& object : read.objects) {
    if (!scans.contains(Name::of(object))) tables.push_back(Name::of(object));
  }
  // A view can lead to tables outside the caller's scope.
  std::erase_if(
      tables, [&](const Name& name) { return name.is_database() || !reader.may_see_whole(name.database, name.table); });
  tables.resize(std::min(tables.size(), kMostTables));
  std::string advice;
  for (const Name& table : tables) advice += keys_of(reader, table);
  return advice.empty() ? " Read fewer rows." : advice;
}

std::string refusal(const Reader& reader, const JudgedRead& read, const Scans& scans) {
  const uint64_t limit = reader.subject().policy.max_scan_rows;
  const uint64_t rows = sum_of(scans).rows;
  const std::string amount = rows > limit ? fmt::format("about {} rows, which is more", rows) : "more rows";
  return fmt::format("This read would scan {} than the limit of {} (CHGATE_MAX_SCAN_ROWS).{}", amount, limit,
                     advice_for(reader, read, scans));
}

// The largest scans first. A view can lead to tables that the caller may not see, or whose figures are withheld.
std::vector<ScannedTable> scanned_tables(const Reader& reader, const Scans& scans) {
  constexpr size_t kMostTables = 5;
  std::vector<std::pair<Name, Scan>> largest(scans.begin(), scans.end());
  std::ranges::stable_sort(largest, std::greater(), [](const auto& entry) { return entry.second.rows; });
  std::vector<ScannedTable> tables;
  for (const auto& [name, scan] : largest) {
    if (tables.size() == kMostTables) break;
    if (!reader.may_see(name.database, name.table) ||
        policy::guards::is_guarded(reader.subject().policy, name.database, name.table))
      continue;
    const Answer found = reader.run_own("SELECT total_rows, primary_key, partition_key FROM system.tables WHERE " +
                                        condition_for(name, "name"));
    const Row row = found && !found->empty() ? found->front() : Row(3);
    tables.push_back({name.shown(), scan.rows, parse_number<uint64_t>(row.at(0)), row.at(1), row.at(2)});
  }
  return tables;
}

grammar::Outline outline_of(const JudgedRead& read) {
  return grammar::outline(read.query.sql).value_or(grammar::Outline());
}

Excess without_estimate(const Error& error) {
  return {.reason = "The cost of this read (CHGATE_MAX_SCAN_ROWS) could not be estimated: " + error.message};
}

Query without_guarded_rows(const JudgedRead& read) {
  Query query = read.query;
  query.sql = grammar::outline(read.guard.cost.without_rows).value_or(grammar::Outline()).executed_query;
  return query;
}

// Whether the subqueries that run during planning, or a generator, pass the limit even with the guarded tables empty.
// A scan that the plan lists is left to the real plan, in which values from those tables can narrow it.
bool exceeds_while_planning(const Reader& reader, const JudgedRead& read, uint64_t limit) {
  const Query query = without_guarded_rows(read);
  const auto limited = explain(reader, query, limit);
  if (limited || limited.error().code != clickhouse::kTooManyRows) return false;
  const auto listed = explain(reader, query, 0);
  return !listed || sum_of(*listed).rows <= limit;
}

// Neither ClickHouse's estimate nor its limit may decide here, as both follow hidden rows and the order of hidden
// columns. So the visible rows are counted, up to the limit, and the estimate is taken only for the other tables.
std::optional<Excess> excess_beside_guards(const Reader& reader, const JudgedRead& read, uint64_t limit) {
  if (grammar::outline(read.plain_text).value_or(grammar::Outline()).reads_first_rows) return std::nullopt;
  uint64_t rows = 0;
  for (const std::string& visible_rows : read.guard.cost.visible_rows) {
    Query count = read.query;
    count.sql = fmt::format("SELECT count() FROM (SELECT * FROM ({}) LIMIT {})", visible_rows, limit + 1);
    const Answer counted = reader.run(std::move(count));
    if (!counted) return without_estimate(counted.error());
    if (!counted->empty()) rows += parse_number<uint64_t>(counted->front().at(0)).value_or(0);
  }
  if (rows <= limit && !exceeds_while_planning(reader, read, limit)) {
    // A guarded view hides rows of the tables behind it, and ClickHouse gives one figure for all reads of a table.
    const auto& others = read.guard.cost.other_tables;
    auto scans = explain(reader, others ? read.query : without_guarded_rows(read), 0);
    if (!scans) return without_estimate(scans.error());
    std::erase_if(*scans, [&](const auto& entry) {
      return others && !std::ranges::contains(*others, policy::TableName{entry.first.database, entry.first.table});
    });
    if (rows + sum_of(*scans).rows <= limit) return std::nullopt;
  }
  return Excess{.reason = refusal(reader, read, {}), .is_measured = true};
}

}  // namespace

std::optional<Excess> excess_of(const Reader& reader, const JudgedRead& read) {
  const uint64_t limit = reader.subject().policy.max_scan_rows;
  if (limit == 0) return std::nullopt;
  if (!read.guard.cost.visible_rows.empty()) return excess_beside_guards(reader, read, limit);
  auto scans = explain(reader, read.query, limit);
  const int code = scans ? 0 : scans.error().code.value_or(0);
  if (code == clickhouse::kTooManyRows) {
    // Planning again without the limit gives the figure, but would run the subqueries without it too.
    const Scans figures = outline_of(read).has_subquery ? Scans() : explain(reader, read.query, 0).value_or(Scans());
    return Excess{.reason = refusal(reader, read, figures), .is_measured = true};
  }
  const bool may_set_limit = code != clickhouse::kReadonly && code != clickhouse::kSettingConstraintViolation;
  if (!may_set_limit) scans = explain(reader, read.query, 0);
  if (!scans) return without_estimate(scans.error());
  if (sum_of(*scans).rows <= limit) return std::nullopt;
  // The estimate ignores LIMIT. A table that is over the limit, and yet passed ClickHouse's own check, is read in part.
  if (may_set_limit && outline_of(read).has_limit) {
    std::erase_if(*scans, [&](const auto& entry) { return entry.second.rows > limit; });
    if (sum_of(*scans).rows <= limit) return std::nullopt;
  }
  return Excess{.reason = refusal(reader, read, *scans), .is_measured = true};
}

void estimate_read(const Reader& reader, Report& report) {
  const JudgedRead read = reader.subject_as_read();
  const grammar::Outline outline = outline_of(read);
  if (outline.executed_query != read.query.sql) {
    report.unknown["estimate"] = "only a SELECT has an estimate";
    return;
  }
  if (const auto excess = excess_of(reader, read); excess && excess->is_measured) {
    report.over_budget = reader.subject().worded(excess->reason);
    if (outline.has_subquery) {
      report.unknown["estimate"] = "planning it would run its subqueries past the scan limit";
      return;
    }
  }
  Query describe = read.query;
  describe.sql = "DESCRIBE (" + describe.sql + ")";
  if (const uint64_t cap = reader.subject().policy.max_bytes; cap != 0)
    describe.max_bytes = std::max(cap, kLeastColumnBytes);
  const Answer columns = reader.run(std::move(describe));
  if (!columns) {
    if (columns.error().kind == Error::Kind::Server) report.error = columns.error().message;
    report.unchecked = !report.error;
    report.unknown["estimate"] = report.error ? "ClickHouse refuses the query" : columns.error().message;
    return;
  }
  Estimate& estimate = report.estimate.emplace();
  for (const Row& row : *columns) estimate.columns.push_back({row.at(0), row.at(1)});
  if (!read.guard.tables.empty()) {
    report.unknown["estimate"] = "it reads a guarded table, whose size is withheld";
  } else if (const auto scans = explain(reader, read.query, 0)) {
    estimate.scan = sum_of(*scans);
    if (reader.subject().policy.profile == policy::Profile::Agent) estimate.tables = scanned_tables(reader, *scans);
  } else {
    report.unknown["estimate"] = scans.error().message;
  }
}

std::optional<std::string> refuse_costly_read(const Subject& subject) {
  if (subject.policy.max_scan_rows == 0) return std::nullopt;
  const Reader reader(subject);
  JudgedRead read = reader.subject_as_read();
  read.query.sql = outline_of(read).executed_query;
  if (read.query.sql.empty()) return std::nullopt;
  return excess_of(reader, read).transform([](const Excess& excess) { return excess.reason; });
}

}  // namespace chgate::preview
