#include "policy/guards/visible_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "grammar/text.h"

namespace chgate::policy::guards {
namespace {

constexpr std::string_view kBarrier = " LIMIT 18446744073709551615";

// A literal of the caller's can look like the end to kStandInPattern, so the operator's filter comes first.
std::string from_and_where(const VisibleTable& table, const Reading& reading) {
  std::vector<std::string> conditions = reading.conditions;
  if (!table.filter.empty()) conditions.insert(conditions.begin(), table.filter);
  return fmt::format("FROM {} AS _chgate_row{}{}", table.from, reading.modifiers,
                     conditions.empty() ? "" : " WHERE (" + join(conditions, ") AND (") + ")");
}

// A view can join, and a rule can call arrayJoin(), also through a SQL function.
bool may_repeat_rows(const VisibleTable& table) {
  const auto repeats = [](const std::string& name) {
    return name == "arrayJoin" || equals_ignoring_case(name, "unnest");
  };
  return table.comes_from_view || std::ranges::any_of(table.functions, repeats) ||
         std::ranges::any_of(table.free_names, repeats);
}

// A column that a join repeated keeps the values of filtered rows, and ClickHouse can run a function over all of them.
// Beside an argument that is a full column, it copies the values of the remaining rows.
std::string with_own_values(const std::string& expression) {
  return fmt::format("_CAST([{0}][materialize(1)], toTypeName({0}))", expression);
}

}  // namespace

std::string row_column(std::string_view name) { return "_chgate_row." + grammar::quote_name(name); }

std::string input_name(std::string_view name) { return grammar::quote_name(fmt::format("_chgate_[{}]", name)); }

const VisibleColumn* VisibleTable::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &VisibleColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

std::string stand_in(const VisibleTable& table, const Reading& reading) {
  std::vector<std::string> items;
  std::vector<std::string> outer_with{"0 AS _chgate_begin"};
  std::vector<std::string> inner_with;
  for (const VisibleColumn& column : reading.columns) {
    const std::string value = column.expression.empty() ? input_name(column.name) : column.expression;
    items.push_back(value + " AS " + grammar::quote_name(column.name));
    // The caller's alias would clash with the column's. It is not copied into a WITH that has one of its name.
    if (!std::ranges::contains(reading.aliases, column.name)) continue;
    outer_with.push_back(std::exchange(items.back(), grammar::quote_name(column.name)));
    inner_with.push_back("0 AS " + grammar::quote_name(column.name));
  }
  const std::string outer =
      fmt::format("WITH {} SELECT {}", join(outer_with, ", "), items.empty() ? "1 AS _chgate_one" : join(items, ", "));

  items.clear();
  const bool repeats = may_repeat_rows(table);
  for (const VisibleTable::Input& input : table.inputs) {
    const std::string name = input_name(input.name);
    if (outer.contains(name))
      items.push_back((repeats ? with_own_values(input.expression) : input.expression) + " AS " + name);
  }
  return fmt::format("{}({} FROM ({}SELECT {} {}{}{}) AS _chgate_end{})", reading.in_view ? "view" : "", outer,
                     inner_with.empty() ? "" : "WITH " + join(inner_with, ", ") + " ",
                     items.empty() ? "1" : join(items, ", "), from_and_where(table, reading),
                     reading.hides_estimate ? fmt::format("{} BY ''", kBarrier) : "", reading.barrier ? kBarrier : "",
                     reading.outer_barrier ? kBarrier : "");
}

std::string empty_stand_in(VisibleTable table, Reading reading) {
  table.from = "system.one";
  table.filter = "0";
  for (VisibleTable::Input& input : table.inputs)
    input.expression = fmt::format("materialize(defaultValueOfTypeName({}))", grammar::quote_string(input.type));
  reading.modifiers.clear();
  reading.conditions.clear();
  return stand_in(table, reading);
}

std::string visible_rows(const VisibleTable& table, const Reading& reading) {
  return "SELECT 1 " + from_and_where(table, reading);
}

bool may_have_dictionary(std::string_view type) {
  return type.contains("LowCardinality") || type.contains("Dynamic") || type.contains("JSON");
}

std::string with_own_dictionary(const std::string& expression, std::string_view type) {
  // Unlike CAST, _CAST takes the types that only a setting allows, such as LowCardinality(UInt8).
  return may_have_dictionary(type) ? fmt::format("_CAST([{}][1], {})", expression, grammar::quote_string(type))
                                   : expression;
}

}  // namespace chgate::policy::guards
