#include "gateway/gate/preview/counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/error_causes.h"
#include "gateway/gate/preview/estimate.h"
#include "gateway/gate/preview/rehearsal.h"
#include "gateway/upstream/clickhouse/error_codes.h"

namespace chgate::preview {
namespace {

using Kind = Selection::Kind;

constexpr size_t kMostWorkers = 8;

std::string counting_sql(const Selection& selection) {
  if (selection.kind == Kind::Result) return "SELECT count() FROM (" + selection.sql + ")";
  // Naming the parts in the same scan saves a second one.
  const bool names_parts = selection.kind == Kind::Matching && selection.has_parts;
  return fmt::format("SELECT count(){} FROM {}{}", names_parts ? ", arrayStringConcat(groupUniqArray(_part), ',')" : "",
                     selection.origin.sql(), selection.sql.empty() ? "" : " WHERE " + selection.sql);
}

// The condition on system.parts for the counted rows. Parts that were merged since are still listed for a while.
std::expected<std::string, std::string> parts_condition(const Reader& reader, const Selection& selection,
                                                        const Row& counted) {
  if (selection.kind == Kind::Table) return "active";
  if (selection.kind == Kind::Matching) {
    return "has(splitByChar(',', " + grammar::quote_string(counted.at(1)) + "), name)";
  }
  const auto read =
      reader.judge(fmt::format("SELECT _partition_id FROM {} WHERE {} LIMIT 1", selection.origin.sql(), selection.sql),
                   selection.origin.database);
  if (!read) return std::unexpected(read.error());
  const Answer partition = reader.run(read->query);
  if (!partition) return std::unexpected(partition.error().message);
  return partition->empty() ? "0" : "active AND partition_id = " + grammar::quote_string(partition->front().at(0));
}

void measure(const Reader& reader, const Selection& selection, const Row& counted, Count& count) {
  if (selection.kind == Kind::Result) return;
  if (!selection.has_parts) {
    count.why_no_size = "only MergeTree tables have parts";
    if (selection.kind != Kind::Table) return;
    const Answer size =
        reader.run_own("SELECT total_bytes FROM system.tables WHERE " + condition_for(selection.origin, "name"));
    if (size && !size->empty()) count.bytes = parse_number<uint64_t>(size->front().at(0));
    return;
  }
  const auto parts = parts_condition(reader, selection, counted);
  if (!parts) {
    count.why_no_size = parts.error();
    return;
  }
  const Answer size = reader.run_own(fmt::format("SELECT count(), sum(bytes_on_disk) FROM system.parts WHERE {} AND {}",
                                                 condition_for(selection.origin, "table"), *parts));
  if (!size) {
    count.why_no_size = size.error().message;
    return;
  }
  // A profile with empty_result_for_aggregation_by_empty_set gives no row for none.
  count.parts = size->empty() ? 0 : parse_number<uint64_t>(size->front().at(0));
  count.bytes = size->empty() ? 0 : parse_number<uint64_t>(size->front().at(1));
}

// ClickHouse applies a row policy to reads, and not to changes. Its plan shows one to any user.
bool is_under_row_policy(const Reader& reader, const Name& table) {
  const Answer plan = reader.run_own("EXPLAIN actions = 1 SELECT materialize(1) FROM " + table.sql());
  return plan && std::ranges::any_of(*plan, [](const Row& row) {
           return row.at(0).contains("Row level filter") || row.at(0).contains("Row-level security filter");
         });
}

// Within the cost guard.
Answer run_guarded(const Reader& reader, const JudgedRead& read) {
  if (const auto excess = excess_of(reader, read)) {
    return std::unexpected(clickhouse::Error{.message = reader.subject().worded(excess->reason)});
  }
  return reader.run(read.query);
}

Count count_of(const Reader& reader, const Selection& selection, const std::vector<Row>& answer) {
  const Row counted = answer.empty() ? Row{"0", ""} : answer.front();
  Count count{.rows = parse_number<uint64_t>(counted.at(0))};
  measure(reader, selection, counted, count);
  count.is_filtered = !selection.origin.table.empty() && is_under_row_policy(reader, selection.origin);
  return count;
}

// The rows that any of several selections on one table touches.
Selection union_of(const std::vector<const Selection*>& parts) {
  Selection joined = *parts.front();
  std::vector<std::string> conditions;
  for (const Selection* part : parts) {
    if (part->kind == Kind::Table) return *part;
    if (part->kind == Kind::Known && !part->effect.count.rows) return *part;
    if (part->kind == Kind::Known) continue;
    joined = *part;
    conditions.push_back("(" + part->sql + ")");
  }
  if (conditions.empty()) return joined;
  joined.kind = Kind::Matching;
  joined.sql = join(conditions, " OR ");
  return joined;
}

size_t size_of(const std::optional<JudgedRead>& read) {
  if (!read) return 0;
  size_t bytes = read->query.sql.size();
  for (const auto& [name, value] : read->query.parameters) bytes += value.size();
  return bytes;
}

void add_to(Count& sum, const Count& count) {
  for (const auto figure : {&Count::rows, &Count::parts, &Count::bytes}) {
    sum.*figure = sum.*figure && count.*figure ? std::optional(*(sum.*figure) + *(count.*figure)) : std::nullopt;
  }
  if (sum.why_no_rows.empty()) sum.why_no_rows = count.why_no_rows;
  if (sum.why_no_size.empty()) sum.why_no_size = count.why_no_size;
}

}  // namespace

Counter::Counter(const Reader& reader, Catalog& catalog, std::vector<Selection> selections)
    : reader_(reader), selections_(std::move(selections)), own_(selections_.size()) {
  add_overlaps();
  const size_t most_bytes = reader.most_query_bytes();
  size_t kept_bytes = 0;
  for (Selection& selection : selections_) {
    const bool needs_query = selection.kind != Kind::Known && selection.kind != Kind::InlineData;
    tasks_.push_back(needs_query && kept_bytes > most_bytes ? Task{.why_incomplete = std::string(kQueriesTooLong)}
                                                            : prepare(catalog, selection));
    kept_bytes += size_of(tasks_.back().count) + size_of(tasks_.back().trial);
  }
  const auto pending =
      static_cast<size_t>(std::ranges::count_if(tasks_, [](const Task& task) { return task.count || task.trial; }));
  while (workers_.size() < std::min(pending, kMostWorkers)) {
    workers_.push_back(std::async([this] {
      for (size_t i = next_++; i < tasks_.size(); i = next_++) work(selections_[i], tasks_[i]);
    }));
  }
}

void Counter::work(Selection& selection, Task& task) const {
  Count& count = selection.effect.count;
  const Effect::Action action = selection.effect.action;
  if (task.count) {
    const Answer answer = run_guarded(reader_, *task.count);
    count = answer ? count_of(reader_, selection, *answer) : Count{.why_no_rows = answer.error().message};
    // The statement computes the same condition or query. The test for lost values is the preview's own.
    if (!answer && is_about_a_value(answer.error()) && action != Effect::Action::Convert)
      task.failure = answer.error().message;
  }
  if (task.trial && count.rows != 0 && task.failure.empty()) {
    const Answer answer = run_guarded(reader_, *task.trial);
    // A cast that no value fits can still be valid, and fail with this code on the first row.
    if (!answer && (is_about_a_value(answer.error()) || answer.error().code == clickhouse::kCannotConvertType))
      task.failure = answer.error().message;
  }
}

// A row that two commands touch counts once.
void Counter::add_overlaps() {
  std::map<Name, std::vector<const Selection*>> by_table;
  for (const Selection& selection : selections_) {
    if (!selection.adds_rows() && !selection.is_only_a_trial) by_table[selection.effect.table].push_back(&selection);
  }
  std::vector<Selection> overlaps;
  for (const auto& [table, parts] : by_table) {
    if (parts.size() > 1) overlaps.emplace_back(union_of(parts)).trial.clear();
  }
  selections_.append_range(overlaps);
}

// Fails where the server's rows are no longer those that the statement would meet.
std::expected<JudgedRead, std::string> Counter::read_for(Catalog& catalog, const Selection& selection,
                                                         const std::string& sql) const {
  if (!catalog.script().has_server) return std::unexpected(std::string(kNoServer));
  if (const auto& changed = selection.rows.changed_columns; !changed.empty()) {
    const grammar::Mentions mentions(sql);
    const auto is_used = [&](const std::string& column) { return mentions.has(column); };
    if (selection.kind == Kind::Result || std::ranges::any_of(changed, is_used))
      return std::unexpected(catalog.why_rows_unknown(selection.effect.table));
  }
  // A mutation resolves bare names in its table's database.
  const std::string& database =
      selection.origin.database.empty() ? reader_.subject().base.database : selection.origin.database;
  auto read = reader_.judge(sql, database);
  for (const grammar::Object& object : read ? read->objects : std::vector<grammar::Object>()) {
    const Name name = Name::of(object);
    if (name != selection.origin && !catalog.reads_as_on_server(name))
      return std::unexpected(catalog.why_rows_unknown(name));
  }
  return read;
}

Counter::Task Counter::prepare(Catalog& catalog, Selection& selection) const {
  Task task;
  if (selection.kind == Kind::Known || selection.kind == Kind::InlineData) return task;
  if (auto trial =
          selection.trial.empty() ? std::unexpected(std::string()) : read_for(catalog, selection, selection.trial))
    task.trial = std::move(*trial);
  if (selection.is_only_a_trial) return task;
  if (selection.rows.has_more) task.why_incomplete = catalog.why_rows_unknown(selection.effect.table);
  auto read = read_for(catalog, selection, counting_sql(selection));
  if (read) {
    task.count = std::move(*read);
  } else {
    task.why_incomplete = read.error();
  }
  return task;
}

// What is lost or changed, if anything is; else what is added.
Count Counter::total() const {
  std::map<Name, Count> touched;
  Count added{.rows = 0, .parts = 0, .bytes = 0};
  Count sum = added;
  for (const Selection& selection : selections_) {
    if (selection.is_only_a_trial) continue;
    if (selection.adds_rows()) {
      add_to(added, selection.effect.count);
    } else {
      touched[selection.effect.table] = selection.effect.count;
    }
  }
  for (const auto& [table, count] : touched) add_to(sum, count);
  return touched.empty() ? added : sum;
}

void Counter::finish(const Count& inline_rows, Report& report) {
  for (std::future<void>& worker : std::exchange(workers_, {})) worker.get();
  for (size_t i = 0; i < tasks_.size(); ++i) {
    if (!tasks_[i].why_incomplete.empty()) selections_[i].effect.count = {.why_no_rows = tasks_[i].why_incomplete};
  }
  for (size_t i = 0; i < own_; ++i) {
    Selection& selection = selections_[i];
    if (!report.error && !tasks_[i].failure.empty())
      report.error = std::string(selection.adds_rows() ? "" : kStuckMutation) + tasks_[i].failure;
    if (selection.kind == Kind::InlineData) selection.effect.count = inline_rows;
    if (!selection.is_only_a_trial) report.effects.push_back(selection.effect);
  }
  if (!report.effects.empty()) report.total = total();
}

}  // namespace chgate::preview
