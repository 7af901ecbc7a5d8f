// The name of a new column can destroy data, in two ways that depend on the table's other columns:
// - With the name of a subcolumn, such as `tags.size0` or a path of a JSON column, a merge drops files of the older
//   column, and a key that uses the subcolumn gets other values.
// - With the text of an expression, such as `d + toIntervalYear(1)`, it takes its place in a TTL or a key.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "common/text.h"
#include "common/words.h"
#include "gateway/gate/preview/reader.h"
#include "gateway/gate/steps.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "grammar/outline.h"
#include "grammar/reads/expression.h"
#include "policy/decide.h"
#include "policy/tier.h"

namespace chgate::gate {
namespace {

using Names = std::set<std::string_view>;

bool starts_with_a_column(std::string_view name, const Names& columns) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    if (columns.contains(name.substr(0, dot))) return true;
  }
  return false;
}

bool is_column_or_part(std::string_view name, const Names& columns) {
  return columns.contains(name) || starts_with_a_column(name, columns);
}

// As in `items.size0`, which a Nested column has too, though the catalogue lists only its members.
bool names_array_sizes(std::string_view name) {
  const size_t last_part = name.rfind(".size");
  return last_part != std::string_view::npos && is_digits(name.substr(last_part + std::string_view(".size").size()));
}

// Every printed call, operator and quoted name has one of these signs, or ends like `t.1`.
bool may_be_expression(std::string_view name) {
  return name.find_first_of("([ -`") != std::string_view::npos ||
         (name.contains('.') && is_digits(name.substr(name.rfind('.') + 1)));
}

// ClickHouse does not quote every column in an expression's name, so this goes by the text and not by a parse.
bool has_operator_on(std::string_view name, const Names& columns) {
  constexpr std::array kOperators{" + ", " - ", " * ", " / ", " % ", " = ", " != ", " < ", " > ", " <= ", " >= "};
  if (std::ranges::none_of(kOperators, [&](const char* sign) { return name.contains(sign); })) return false;
  std::string words(name);
  std::ranges::replace_if(words, [](char c) { return c == '(' || c == ')' || c == ','; }, ' ');
  return std::ranges::any_of(split_list(words, ' '),
                             [&](const std::string& word) { return is_column_or_part(word, columns); });
}

// The first name that is an expression on the table's columns, or else an empty one. After a rename, an older name can
// be such an expression too.
std::string find_expression(const std::vector<std::string>& names, const Names& present, const Names& all_names,
                            const preview::Reader& reader) {
  const Names added(names.begin(), names.end());
  for (const std::string_view name : all_names) {
    if (!may_be_expression(name)) continue;
    if (reader.budget().spent()) break;  // The gate then refuses the statement for that.
    const Names& columns = present.contains(name) ? added : all_names;
    const auto is_read = [&](const grammar::reads::Name& read) {
      return is_column_or_part(join(read.parts, "."), columns);
    };
    const auto expression = grammar::reads::parse_expression(name);
    if (has_operator_on(name, columns) || (expression && std::ranges::any_of(expression->names, is_read)))
      return std::string(name);
  }
  return "";
}

// The first new name that holds a call of one of the server's functions, or else an empty one. Its arguments are not
// looked at, as the columns among them can be spelt in any way.
std::expected<std::string, clickhouse::Error> find_call(const preview::Reader& reader,
                                                        const std::vector<std::string>& names, const Names& present) {
  if (std::ranges::none_of(names, [](const std::string& name) { return name.contains('('); })) return "";
  const preview::Answer rows = reader.run_own("SELECT lower(name) FROM system.functions");
  if (!rows) return std::unexpected(rows.error());
  Names functions;
  for (const preview::Row& row : *rows) functions.insert(row.at(0));
  for (const std::string& name : names) {
    const std::string lower = present.contains(name) ? "" : to_lower(name);
    for (const std::string_view word : words_of(lower)) {
      const auto end = static_cast<size_t>(word.end() - std::string_view(lower).begin());
      if (lower[end] == '(' && functions.contains(word)) return name;
    }
  }
  return "";
}

// The first of `names` that is a subcolumn of the table, or else an empty one. A column that is renamed to `a` brings
// its subcolumns along, so then any column `a.b` counts too.
std::expected<std::string, clickhouse::Error> find_subcolumn(const preview::Reader& reader,
                                                             const grammar::Object& table,
                                                             const std::vector<std::string>& names,
                                                             const Names& present, const Names& all_names,
                                                             bool renames) {
  for (const std::string& name : names) {
    const auto part = all_names.lower_bound(name + ".");
    if (renames && part != all_names.end() && part->starts_with(name + ".")) return std::string(*part);
    if (present.contains(name)) continue;
    if (names_array_sizes(name)) return name;
    if (!starts_with_a_column(name, present)) continue;
    const preview::Answer described =
        reader.run_own(fmt::format("DESCRIBE (SELECT {} FROM {}.{})", grammar::quote_name(name),
                                   grammar::quote_name(table.database), grammar::quote_name(table.name)));
    if (described) return name;
    if (described.error().code != clickhouse::kUnknownIdentifier) return std::unexpected(described.error());
  }
  return "";
}

}  // namespace

Checked check_column_names(StatementCall& current) {
  const grammar::Statement& statement = current.judgement.statement;
  if (statement.kind.verb != grammar::Verb::Alter || policy::tier_of(current.policy) == policy::Tier::AdminDelete ||
      current.judgement.decision.if_executed.verdict == policy::Verdict::Deny) {
    return std::nullopt;
  }
  std::optional<grammar::Outline> outline = grammar::outline(statement.forward);
  if (!outline)
    return obstruct_execution(current, Refusal{policy::Rule::Rewrite, "Its new columns could not be read."});
  std::vector<std::string> names = std::move(outline->new_column_names);
  const bool renames =
      std::ranges::contains(statement.changes, grammar::Change::Kind::RenameColumn, &grammar::Change::kind);
  std::erase_if(names, [renames](const std::string& name) {
    return !renames && !name.contains('.') && !may_be_expression(name);
  });
  const auto table = std::ranges::find(statement.objects, grammar::Access::Write, &grammar::Object::access);
  if (names.empty() || table == statement.objects.end()) return std::nullopt;

  const preview::Subject subject = current.subject();
  const preview::Reader reader(subject);
  preview::Answer columns =
      reader.run_own(fmt::format("SELECT name FROM system.columns WHERE database = {} AND table = {}",
                                 grammar::quote_string(table->database), grammar::quote_string(table->name)));
  if (!columns) return obstruct_execution(current, std::move(columns.error()));
  Names present;
  for (const preview::Row& column : *columns) present.insert(column.at(0));
  Names all_names = present;
  all_names.insert_range(names);
  const auto refuse = [&](std::string_view name, std::string_view why) {
    return obstruct_execution(
        current,
        Refusal{policy::Rule::DeleteFlag,
                fmt::format("{} {}. Choose another name. This one needs admin mode with CLICKHOUSE_ALLOW_DELETE.",
                            policy::shown(name), why)});
  };
  auto expression = find_call(reader, names, present);
  if (!expression) return obstruct_execution(current, std::move(expression.error()));
  if (expression->empty()) expression = find_expression(names, present, all_names, reader);
  if (!expression->empty())
    return refuse(*expression,
                  "reads as an expression, and a column of that name can take its place in a TTL or a key");
  auto taken = find_subcolumn(reader, *table, names, present, all_names, renames);
  if (!taken) return obstruct_execution(current, std::move(taken.error()));
  if (taken->empty()) return std::nullopt;
  return refuse(*taken, "is a part of another column, which a column of that name can destroy");
}

}  // namespace chgate::gate
