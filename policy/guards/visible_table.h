#pragma once

// What a caller may see of one table, and the query that stands in for the table:
//
//   view(WITH 0 AS _chgate_begin SELECT <columns> FROM
//        (SELECT <inputs> FROM <table> AS _chgate_row WHERE <filter> LIMIT 18446744073709551615) AS _chgate_end)
//
// view() keeps the caller's lambdas out, and names that the caller may not write keep the caller's aliases out. The
// LIMIT is a barrier: ClickHouse moves no condition through it, so none of the caller's can fail on a hidden row.
// It also stops the optimizations that find a column by its name, and would take a withheld one for the caller's.

#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

namespace chgate::policy::guards {

// Every name that the guards make up starts with this. A statement that has such a name of its own is refused.
constexpr std::string_view kReservedPrefix = "_chgate_";

// A column of the real table, in the inner SELECT.
std::string row_column(std::string_view name);
// An input, in the outer SELECT.
std::string input_name(std::string_view name);

struct VisibleColumn {
  std::string name;
  std::string type;        // Empty if it is not known.
  std::string expression;  // Over the inputs. Empty for the stored values.
  bool in_star = true;     // False for ALIAS, MATERIALIZED and virtual columns.
  bool is_stored = false;  // Unmasked, and reading it computes nothing.
  // FINAL merges only rows that have the same value in it, so a condition on it keeps all of them or none.
  bool is_same_in_merged_rows = true;
};

struct VisibleTable {
  struct Input {
    std::string name;
    std::string expression;
    std::string type = "String";
  };
  std::string from;
  std::string filter;  // Empty for all rows.
  std::vector<Input> inputs;
  std::vector<VisibleColumn> columns;
  std::vector<Mask> masks;              // One for each masked column.
  std::vector<std::string> withheld;    // The columns that are hidden or masked.
  std::vector<std::string> free_names;  // In the operator's SQL, and not tied to the table.
  std::vector<std::string> functions;   // That the operator's SQL calls.
  bool uses_attributes = false;
  bool can_sample = true;   // It withholds no column, or every sampling key is known to use none.
  bool runs_query = false;  // The operator's SQL has a subquery, or the rows may come from a view.
  bool comes_from_view = false;
  bool has_scalar_subquery = false;  // In a filter or a mask.

  const VisibleColumn* find(std::string_view name) const;
};

// What differs from one reference to the table to the next.
struct Reading {
  std::vector<VisibleColumn> columns;
  std::string modifiers;  // FINAL and SAMPLE.
  std::vector<std::string> conditions;
  std::vector<std::string> aliases;  // Of the caller's WITH, if ClickHouse copies them into the stand-in.
  bool barrier = true;
  // A second barrier, above the columns' expressions. The old analyzer would copy the caller's conditions in among
  // them, where a column is named by its expression's text, and a function such as formatRow() gives that name.
  bool outer_barrier = false;
  // ClickHouse orders a join by its estimate of each side's rows, which follows the hidden ones. The order shows in
  // that of the result, and in which side's errors are reached. A LIMIT BY before the barrier leaves it no estimate.
  bool hides_estimate = false;
  bool in_view = true;  // False for a plain subquery.
};

std::string stand_in(const VisibleTable& table, const Reading& reading);

// The same columns without a row. It reads no table.
std::string empty_stand_in(VisibleTable table, Reading reading);

// A SELECT with one row for each row that the stand-in gives.
std::string visible_rows(const VisibleTable& table, const Reading& reading);

// A regular expression for a whole stand-in, or for its start in text that was cut short.
constexpr std::string_view kStandInPattern =
    R"((?s)(?:view)?\(\s*WITH 0 AS _chgate_begin.*?(?:_chgate_end(?:\s+LIMIT \d+)?\s*\)|$))";

// A LowCardinality column keeps the values of filtered rows in its dictionary, and ClickHouse can run a function over
// the whole dictionary.
bool may_have_dictionary(std::string_view type);
// Copies such a column row by row, which gives it a dictionary of its own rows.
std::string with_own_dictionary(const std::string& expression, std::string_view type);

}  // namespace chgate::policy::guards
