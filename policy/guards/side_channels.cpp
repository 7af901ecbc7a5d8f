#include "policy/guards/side_channels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/names.h"
#include "grammar/reads/nodes.h"
#include "grammar/tree_search.h"
#include "policy/decide.h"
#include "policy/guards/guard.h"
#include "policy/guards/rules.h"
#include "policy/guards/visible_table.h"
#include "policy/setting_lists.h"

namespace chgate::policy::guards {
namespace {

// Their results follow the blocks that rows were read in, or a column's layout in memory, or show a query's text.
constexpr std::array kLayoutFunctions{"blockSize",
                                      "blockNumber",
                                      "blockSerializedSize",
                                      "byteSize",
                                      "rowNumberInBlock",
                                      "indexHint",
                                      "neighbor",
                                      "nowInBlock*",
                                      "runningDifference*",
                                      "runningAccumulate",
                                      "runningConcurrency",
                                      "estimateCompressionRatio*",
                                      "lowCardinalityIndices",
                                      "lowCardinalityKeys",
                                      "dumpColumnStructure",
                                      "toColumnTypeName",
                                      "isDynamicElementInSharedData",
                                      "JSONDynamicPaths*",
                                      "JSONSharedDataPaths*",
                                      "viewExplain"};

// Any other could change what a row filter means, move work through the barrier, or fail at a number of rows read.
// Those of most formats also steer functions, such as toJSONString().
constexpr std::array kSettingsBesideGuards{"max_threads",
                                           "max_execution_time",
                                           "readonly",
                                           "log_comment",
                                           "joined_subquery_requires_alias",
                                           "max_bytes_before_external_*",
                                           "optimize_read_in_order",
                                           "select_sequential_consistency",
                                           "system_events_show_zero_values",
                                           "output_format_pretty_*"};

// These change the rows that a query gives, and they reach every query of a statement, the operator's too.
constexpr std::array kSettingsOfQueries{"final",
                                        "join_use_nulls",
                                        "join_algorithm",
                                        "join_default_strictness",
                                        "group_by_use_nulls",
                                        "max_result_rows",
                                        "result_overflow_mode",
                                        "*_default_mode",
                                        "totals_mode",
                                        "enable_positional_arguments",
                                        "count_distinct_implementation",
                                        "aggregate_functions_null_for_empty",
                                        "skip_unavailable_shards"};

// These say how an INSERT's data is read and stored.
constexpr std::array kSettingsOfInserts{"input_format_*",         "format_csv_*",
                                        "format_tsv_*",           "format_custom_*",
                                        "date_time_input_format", "async_insert*",
                                        "wait_for_async_insert*", "insert_*",
                                        "deduplicate_*",          "distributed_foreground_insert",
                                        "max_insert_threads",     "throw_if_no_data_to_insert"};

bool is_of_new_table(const grammar::Setting& setting) {
  return setting.scope == grammar::Setting::Scope::Table && setting_lists().table.contains(setting.name) &&
         !setting_lists().query.contains(setting.name) && !setting_lists().limits.contains(setting.name);
}

bool is_harmless_beside_guards(const grammar::Setting& setting, bool rules_run_query, const Policy& policy) {
  const auto is_it = [&](std::string_view pattern) { return matches(pattern, setting.name); };
  return std::ranges::any_of(kSettingsBesideGuards, is_it) ||
         (!rules_run_query && std::ranges::any_of(kSettingsOfQueries, is_it)) ||
         std::ranges::contains(policy.allow_settings, setting.name);
}

// From here on, an error quotes the query or says where in the table it happened.
constexpr std::array kErrorDetails{
    "in scope",       "while processing", "while executing",        "(while reading", "in query",
    "in block",       "required columns", "there are only columns", "source columns", "encrypt(",
    "view(with 0 as", "(with 0 as",       "failed at position"};

// Their messages give the rows, bytes or memory that the query had reached.
constexpr std::array kLimitErrors{"TOO_MANY_ROWS",         "TOO_MANY_BYTES",      "TOO_SLOW",
                                  "MEMORY_LIMIT_EXCEEDED", "TOO_MANY_PARTITIONS", "QUOTA_EXCEEDED"};

// The text before the first trace of the stand-in. The caller can choose an error's text and sees where it is cut, so
// no mark may be a secret.
std::string_view before_details(std::string_view text) {
  const std::string lower = to_lower(text);
  size_t end = lower.find(kReservedPrefix);
  for (const char* mark : kErrorDetails) end = std::min(end, lower.find(mark));
  text = text.substr(0, end);
  return text.substr(0, text.find_last_not_of(" :.,\n") + 1);
}

// Such as "(UNKNOWN_IDENTIFIER)", which stands near the end.
std::string_view error_name(std::string_view message) {
  for (size_t open = message.rfind('('); open != std::string_view::npos && open > 0;
       open = message.rfind('(', open - 1)) {
    const size_t close = message.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789", open + 1);
    if (close != std::string_view::npos && close > open + 4 && message[close] == ')' && message[open + 1] >= 'A')
      return message.substr(open, close + 1 - open);
  }
  return {};
}

// Whether a subquery, or a name that IN can take for one, stands in a printed part or in an alias that one could use.
bool may_print_subquery(grammar::syntax::Node node, bool printed) {
  using Part = grammar::syntax::Rule;
  const Part part = node.rule();
  if (part == Part::FunctionCall && printed) {
    const std::string name = to_lower(node.value());
    constexpr std::array kTakeTables{"in", "notin", "nullin", "notnullin", "global*", "*ignoreset"};
    if (std::ranges::any_of(kTakeTables, [&](const char* pattern) { return matches(pattern, name); })) return true;
  }
  if (printed && (part == Part::Select || (part == Part::InOperand && grammar::facts::bare_name(node)))) return true;
  const bool is_aliased = part != Part::TableExpression && node.child(Part::Alias);
  printed = printed || part == Part::WindowDefinition || part == Part::ColumnTransformer || is_aliased;
  return std::ranges::any_of(node.children(), [&](auto child) { return may_print_subquery(child, printed); });
}

}  // namespace

Objection check_similar_subqueries(grammar::syntax::Node root, const std::vector<grammar::Span>& replaced,
                                   bool in_other_definitions) {
  bool found = in_other_definitions;
  for (std::vector pending = grammar::scalar_subqueries(root); !found && !pending.empty();) {
    const grammar::syntax::Node subquery = pending.back();
    pending.pop_back();
    const grammar::Span whole = grammar::reads::span_of(subquery);
    found =
        grammar::facts::contains(subquery, grammar::syntax::Rule::FromClause) &&
        std::ranges::none_of(replaced, [whole](grammar::Span table) { return grammar::reads::encloses(whole, table); });
    pending.append_range(grammar::scalar_subqueries(subquery));
  }
  if (!found) return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      "This reads a guarded table, and ClickHouse could give a rule's subquery the result of a similar one. Write "
      "a scalar subquery or EXISTS on another table as IN or JOIN, and read a view that has one by itself."};
}

Objection check_shared_subqueries(grammar::syntax::Node root, bool in_other_definitions) {
  const auto has_alias = [](grammar::syntax::Node subquery) {
    return grammar::facts::contains(subquery, grammar::syntax::Rule::Alias);
  };
  if (!in_other_definitions && std::ranges::none_of(grammar::scalar_subqueries(root), has_alias)) return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      "This reads a guarded table, and the server's old analyzer could give a rule's subquery the result of "
      "another. Write no alias inside a scalar subquery, and read a view that has such a subquery by itself."};
}

Objection check_printed_subqueries(grammar::syntax::Node root, const std::set<std::string>& function_names) {
  using Part = grammar::syntax::Rule;
  const bool prints =
      grammar::facts::contains(root, Part::WindowDefinition) || grammar::facts::contains(root, Part::ColumnTransformer);
  // A SQL function can put its arguments, or a CTE that it names, into a window of its own.
  const bool may_print = function_names.contains("OVER") || function_names.contains("APPLY");
  if (!may_print && (!prints || (function_names.empty() && !may_print_subquery(root, false)))) return std::nullopt;
  return Refusal{
      Rule::GuardedTable,
      "This reads a guarded table, and the server's old analyzer could put the rules into a column's name. Beside a "
      "window or a column transformer, write subqueries in FROM or JOIN, and call no SQL function."};
}

Objection check_captured_masks(const std::vector<std::string>& masked,
                               const std::set<std::string, std::less<>>& with_aliases,
                               const std::set<std::string, std::less<>>& names) {
  const auto refusal = [](const std::string& name) {
    return Refusal{Rule::GuardedTable,
                   fmt::format("With the old analyzer, the name {} could reach into a mask. Rename it.", shown(name))};
  };
  for (const std::string& column : masked) {
    if (with_aliases.contains(column)) return refusal(column);
  }
  const auto numbered =
      std::ranges::find_if(names, [](const std::string& name) { return name.starts_with("_subquery"); });
  return numbered == names.end() ? Objection() : refusal(*numbered);
}

Objection check_side_channels(const grammar::Statement& statement, const std::set<std::string>& names,
                              const std::set<std::string>& called, bool rules_run_query, const Policy& policy) {
  const auto refusal = [](std::string_view what) {
    return Refusal{Rule::GuardedTable, fmt::format("This reads a guarded table, and {}.", what)};
  };
  for (const std::string& name : names) {
    if (name.contains(kReservedPrefix))
      return refusal(fmt::format("names with {} are the gateway's own", kReservedPrefix));
  }
  for (const std::string& name : called) {
    if (std::ranges::any_of(kLayoutFunctions, [&](const char* function) { return matches(function, name); })) {
      return refusal(shown(name) + " can tell about hidden data. Window functions, such as lagInFrame, work");
    }
  }
  for (const grammar::Setting& setting : statement.settings) {
    if (!is_of_new_table(setting) && !is_harmless_beside_guards(setting, rules_run_query, policy)) {
      return refusal(fmt::format("the setting {} could tell about hidden data. Leave it out", shown(setting.name)));
    }
  }
  return std::nullopt;
}

Objection check_insert_settings(const grammar::Statement& statement, const Policy& policy) {
  for (const grammar::Setting& setting : statement.settings) {
    const auto is_it = [&](std::string_view pattern) { return matches(pattern, setting.name); };
    if (is_of_new_table(setting) || std::ranges::any_of(kSettingsOfInserts, is_it) ||
        is_harmless_beside_guards(setting, true, policy))
      continue;
    return Refusal{Rule::GuardedTable, fmt::format("The setting {} would reach the materialized views on this table, "
                                                   "and could tell about the hidden data that they read. Leave it out.",
                                                   shown(setting.name))};
  }
  return std::nullopt;
}

// A rule's scalar subquery can get the result of the same subquery in a view that is read beside it.
Objection check_kept_settings(const grammar::Statement& statement, const Policy& policy) {
  for (const grammar::Setting& setting : statement.settings) {
    if (!setting.is_kept || setting.name.starts_with("allow_experimental_") ||
        is_harmless_beside_guards(setting, true, policy))
      continue;
    return Refusal{Rule::GuardedTable, fmt::format("In a view, the setting {} could tell about the hidden data of a "
                                                   "guarded table that is read beside it. Leave it out.",
                                                   shown(setting.name))};
  }
  return std::nullopt;
}

std::string without_guard_details(std::string_view message, std::string_view sql, const Policy& policy) {
  // For a role with table rules this goes for every error, so that none is missed for lack of its statement.
  const bool may_be_guarded =
      has_restrictions(policy) || sql.contains(kReservedPrefix) || message.contains(kReservedPrefix);
  if (!may_be_guarded || !message.contains("Code: ")) return std::string(message);
  // Its name is lost, which tells whether its start may be shown.
  if (message.contains(kErrorWasCut)) {
    const std::string_view start = message.substr(message.find("Code: "));
    return fmt::format("{}. The error is too long to tell whether it is about hidden data.",
                       start.substr(0, start.find_first_not_of("Code: 0123456789")));
  }
  const std::string_view name = error_name(message);
  if (std::ranges::any_of(kLimitErrors, [name](const char* limit) { return name.contains(limit); })) {
    return fmt::format("The query went over a limit of the server. Read less, with a condition on the table's key. {}",
                       name);
  }
  // It lists the key's columns, hidden ones too.
  if (name == "(INDEX_NOT_USED)") return fmt::format("The server demands a condition on the table's key. {}", name);
  const size_t hint = to_lower(message).rfind("maybe you meant: ");
  std::string text(before_details(message.substr(0, std::min(hint, message.rfind(name)))));
  // The name that was cut off is the stand-in's.
  if (name == "(UNKNOWN_IDENTIFIER)" && text.ends_with("Identifier '"))
    return fmt::format("A guarded table has just lost a column. Try again in 10 seconds. {}", name);
  if (hint != std::string::npos) {
    const std::string_view rest = message.substr(hint);
    const std::string_view suggestion = rest.substr(0, std::min(rest.find("]."), rest.find("'.")) + 1);
    // The caller can write both ends of a hint into the query. With a call between them, it is no list of names.
    if (!suggestion.empty() && !suggestion.contains('(') && before_details(suggestion) == suggestion)
      text += fmt::format(". M{}", suggestion.substr(1));
  }
  return fmt::format("{}. {}", text, name);
}

}  // namespace chgate::policy::guards
