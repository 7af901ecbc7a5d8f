// The name of a new column can destroy data, in two ways that depend on the table's other columns:
// - With the name of a subcolumn, such as `tags.size0` or a path of a JSON column, a merge drops files of the older
//   column, and a key that uses the subcolumn gets other values.
// - With the text of an expression, such as `d + toIntervalYear(1)`, it takes its place in a TTL or a key.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/text.h"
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

// ClickHouse names a key's expression without quoting the columns in it, as in toDate(event time).
bool is_call_on(std::string_view name, const Names& columns) {
  const size_t open = name.find('(');
  if (open == std::string_view::npos || name.substr(0, open).contains(' ') || !name.ends_with(')')) return false;
  std::string arguments(name.substr(open));
  std::ranges::replace_if(arguments, [](char c) { return c == '(' || c == ')'; }, ',');
  return std::ranges::any_of(split_list(arguments), [&](const std::string& piece) { return columns.contains(piece); });
}

// The first name that is an expression on the table's columns, or else an empty one. After a rename, an older name can
// be such an expression too.
std::string find_expression(const std::vector<std::string>& names, const Names& present, const Names& all_names,
                            const preview::Reader& reader) {
  const Names added(names.begin(), names.end());
  for (const std::string_view name : all_names) {
    if (!may_be_expression(name)) continue;
    if (reader.budget().spent()) break;  // The gate then refuses the statement for that.
    const bool is_new = !present.contains(name);
    const Names& columns = is_new ? all_names : added;
    if (is_call_on(name, columns)) return std::string(name);
    const auto expression = grammar::reads::parse_expression(name);
    if (!expression) continue;
    const auto is_read = [&](const grammar::reads::Name& read) {
      return columns.contains(read.parts.front()) || columns.contains(join(read.parts, "."));
    };
    const bool is_constant = expression->names.empty() && !expression->functions.empty();
    if ((is_new && is_constant) || std::ranges::any_of(expression->names, is_read)) return std::string(name);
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
  std::vector<std::string> names = grammar::outline(statement.forward).value_or(grammar::Outline()).new_column_names;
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
  if (const std::string name = find_expression(names, present, all_names, reader); !name.empty())
    return refuse(name, "reads as an expression, and a column of that name can take its place in a TTL or a key");
  auto taken = find_subcolumn(reader, *table, names, present, all_names, renames);
  if (!taken) return obstruct_execution(current, std::move(taken.error()));
  if (taken->empty()) return std::nullopt;
  return refuse(*taken, "is a part of another column, which a column of that name can destroy");
}

}  // namespace chgate::gate
