#include "tools/cli/doctor_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/json.h"
#include "common/text.h"
#include "gateway/gate/catalog/catalog.h"
#include "policy/decide.h"
#include "policy/guards/dependencies.h"
#include "policy/guards/masking.h"
#include "policy/guards/rules.h"

namespace chgate::cli {
namespace {

namespace guards = policy::guards;
using policy::TableName;

std::string title_of(const TableName& table) { return policy::shown(table.database) + "." + policy::shown(table.name); }

class RuleReview {
 public:
  RuleReview(clickhouse::Client& client, const clickhouse::Account& account, policy::Policy policy)
      : client_(client), base_{.account = account, .own = true}, policy_(std::move(policy)) {
    policy_.schema = catalog::schema_of(client, base_);
  }

  std::vector<RuleFinding> run() && {
    for (const TableName& pattern : policy_.deny_tables) tables_matching(pattern, "deny_tables");
    for (const TableName& pattern : policy_.allow_tables.value_or(std::vector<TableName>())) {
      tables_matching(pattern, "allow_tables");
    }
    for (const policy::TableRule& rule : policy_.table_rules) review(rule);
    if (guards::has_restrictions(policy_)) review_materialized_views();
    return std::move(findings_);
  }

 private:
  void say(std::string text, bool closes_table = false) {
    if (!std::ranges::contains(findings_, text, &RuleFinding::text))
      findings_.push_back({std::move(text), closes_table});
  }

  template <typename Value>
  Value or_nothing(std::expected<Value, std::string> answer) {
    if (!answer) say("The table rules were not checked. " + answer.error());
    return std::move(answer).value_or(Value());
  }

  std::expected<clickhouse::Result, clickhouse::Error> ask(std::string sql, grammar::Parameters parameters = {}) {
    clickhouse::Query query = base_;
    query.sql = std::move(sql);
    query.parameters = std::move(parameters);
    return client_.run(query);
  }

  static std::string sql_name(const TableName& table) {
    return grammar::quote_name(table.database) + "." + grammar::quote_name(table.name);
  }

  std::vector<TableName> tables_matching(const TableName& pattern, std::string_view key) {
    std::vector<TableName> tables;
    std::string hint;
    for (const std::string& name : or_nothing(policy_.schema->names(pattern.database, ""))) {
      if (guards::matches(pattern.name, name)) tables.push_back({pattern.database, name});
      if (guards::matches(to_lower(pattern.name), to_lower(name))) {
        hint = fmt::format(" Names are case-sensitive, and there is {}.", title_of({pattern.database, name}));
      }
    }
    // Grants can keep a denied table out of the user's sight, and then ClickHouse refuses this question.
    if (tables.empty() && (key != "deny_tables" || ask("EXISTS TABLE " + sql_name(pattern)))) {
      say(fmt::format("{} holds {}, but no such table exists, or the user may not see it.{}", key, title_of(pattern),
                      hint));
    }
    return tables;
  }

  void review(const policy::TableRule& rule) {
    guards::TableInfos tables = or_nothing(policy_.schema->tables(tables_matching(rule.match, "match")));
    std::erase(tables, nullptr);
    for (const auto& table : tables) review(*table);
    std::vector<std::string> columns = rule.hide;
    for (const policy::Mask& mask : rule.masks) columns.push_back(mask.column);
    for (const std::string& pattern : columns) {
      const auto has_it = [&](const auto& table) {
        return std::ranges::any_of(table->columns,
                                   [&](const auto& column) { return guards::matches_column(pattern, column.name); });
      };
      const bool has_pattern = pattern.contains('*') || rule.match.name.contains('*');
      if (has_pattern && !tables.empty() && std::ranges::none_of(tables, has_it)) {
        say(fmt::format("The rule for {} names {}, but no such column exists, or the user may not see it.",
                        title_of(rule.match), policy::shown(pattern)));
      }
    }
  }

  void review(const guards::TableInfo& table) {
    if (!guards::is_guarded(policy_, table.name.database, table.name.name) || !is_visible(table.name)) return;
    const std::vector<std::string> missing = guards::missing_columns(table, policy_);
    for (const std::string& column : missing) {
      say(fmt::format("{} is closed: its rule names {}, but no such column exists, or the user may not see it.",
                      title_of(table.name), policy::shown(column)),
          true);
    }
    if (missing.empty()) try_reading(table.name);
    review_bases(table);
    if (const auto withheld = guards::withheld_columns(table, {}, policy_);
        guards::uses_any(table.sorting_key, withheld) || guards::uses_any(table.partition_key, withheld)) {
      say(fmt::format("{} is sorted by a hidden or masked column, so the order of its rows tells about that column.",
                      title_of(table.name)));
    }
    for (const guards::ColumnInfo& column : table.columns) {
      const auto& [database, name] = table.name;
      if ((column.type.contains("JSON") || column.type.contains("Dynamic")) &&
          guards::filters_rows(policy_, database, name) &&
          !guards::hides_column(policy_, database, name, column.name) &&
          !guards::mask_of(policy_, database, name, column.name)) {
        say(fmt::format("The column {} of {} can show the paths and types of hidden rows.", policy::shown(column.name),
                        title_of(table.name)));
      }
    }
    for (const TableName& base : table.definition.tables) {
      if (guards::passes_rows_on(table.engine) && is_open(base)) {
        say(fmt::format("{} is guarded, but its rows can be read in {}. Guard or deny that too.", title_of(table.name),
                        title_of(base)));
      }
    }
  }

  void review_bases(const guards::TableInfo& table) {
    guards::Dependencies dependencies(policy_, *policy_.schema);
    if (dependencies.load({table.name}) || !dependencies.find(table.name)) return;
    guards::TableInfos levels = dependencies.bases_of(table);
    if (!guards::knows_bases(table, levels)) {
      const bool closes = guards::may_compute_unseen(table, levels, policy_);
      say(fmt::format("{} {}, as the table that holds its rows is out of sight. Create that table on this server too, "
                      "with the same definition. It can stay empty. Grant SHOW COLUMNS on it.",
                      title_of(table.name), closes ? "is closed" : "gets no index for the caller's conditions"),
          closes);
    }
    const auto& [database, name] = table.name;
    const auto combines = [](const auto& level) {
      return std::ranges::any_of(std::array{"Summing", "Aggregating", "Coalescing", "Graphite"},
                                 [&](const char* kind) { return level->engine.contains(kind); });
    };
    levels.push_back(dependencies.find(table.name));
    if (guards::filters_rows(policy_, database, name) && std::ranges::any_of(levels, combines)) {
      say(fmt::format(
          "{} combines rows with the same sorting key, hidden ones too. Filter it only on columns of that key.",
          title_of(table.name)));
    }
  }

  // A table whose filter needs an identity's attributes is not tried.
  void try_reading(const TableName& table) {
    const std::string sql = fmt::format("SELECT * FROM {} LIMIT 0", sql_name(table));
    const policy::Decision decision = policy::parse_and_decide({sql}, policy_).decision;
    if (decision.verdict != policy::Verdict::Allow) return;
    const auto result = ask(decision.forward, decision.guard.parameters);
    if (result) return;
    say(fmt::format("{} cannot be read under its rules: {}", title_of(table),
                    policy::filter_error(result.error().message, policy_, decision.forward)),
        true);
  }

  void review_materialized_views() {
    const auto result =
        ask("SELECT database, name FROM system.tables WHERE engine = 'MaterializedView' ORDER BY database, name");
    std::vector<TableName> views;
    for (const Json& row : Json::parse(result ? result->rows : "[]")) views.push_back({row.at(0), row.at(1)});
    const auto is_guarded = [this](const TableName& table) {
      return guards::is_guarded(policy_, table.database, table.name);
    };
    for (const auto& view : or_nothing(policy_.schema->tables(views))) {
      if (!view || !view->definition.target || !is_open(*view->definition.target)) continue;
      const auto source = std::ranges::find_if(view->definition.tables, is_guarded);
      if (source == view->definition.tables.end()) continue;
      say(fmt::format("{} is guarded, but {} copies from it into {}, which no rule matches.", title_of(*source),
                      title_of(view->name), title_of(*view->definition.target)));
    }
  }

  bool is_visible(const TableName& table) const {
    return policy::decide_lookup(table.database, table.name, policy_).verdict == policy::Verdict::Allow;
  }
  bool is_open(const TableName& table) const {
    return is_visible(table) && guards::rules_for(policy_, table.database, table.name).empty();
  }

  clickhouse::Client& client_;
  clickhouse::Query base_;
  policy::Policy policy_;
  std::vector<RuleFinding> findings_;
};

}  // namespace

std::vector<RuleFinding> review_table_rules(clickhouse::Client& client, const clickhouse::Account& account,
                                            const policy::Policy& policy) {
  return RuleReview(client, account, policy).run();
}

}  // namespace chgate::cli
