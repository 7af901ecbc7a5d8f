#include "gateway/gate/view_errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gateway/gate/preview/reader.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::gate {
namespace {

// These end a statement before it reads a row: an unknown column, table, database or function, the number of columns, a
// missing right, and syntax.
constexpr std::array kBeforeAnyRow{16, 47, 60, 81, 46, 20, 497, 62};

// Views can feed each other, so beside a table that passes its rows on, any hidden view on a visible table counts.
bool may_feed_hidden_view(StatementCall& current, const grammar::Object& table) {
  const policy::Policy& policy = current.policy;
  const std::string has_hidden_view =
      policy::guards::has_restrictions(policy)
          ? "1"
          : fmt::format(
                "(SELECT count() FROM system.tables ARRAY JOIN dependencies_database AS view_database, "
                "dependencies_table AS view_name WHERE {} AND NOT {}) > 0",
                policy::visibility_condition(policy, "database", "name"),
                policy::visibility_condition(policy, "view_database", "view_name"));
  const preview::Subject subject = current.subject();
  const preview::Answer found = preview::Reader(subject).run_own(fmt::format(
      "SELECT name FROM system.tables WHERE database = {} AND name = {} AND (notEmpty(dependencies_table) OR "
      "engine IN ('Alias', 'Buffer', 'Distributed', 'MaterializedView', 'Proxy')) AND {}",
      grammar::quote_string(table.database), grammar::quote_string(table.name), has_hidden_view));
  return !found || !found->empty();
}

}  // namespace

clickhouse::Error without_views_text(StatementCall& current, clickhouse::Error error) {
  const grammar::Statement& statement = current.judgement.statement;
  const auto table = std::ranges::find(statement.objects, grammar::Access::Write, &grammar::Object::access);
  if (table == statement.objects.end() || !policy::hides_objects(current.policy) ||
      error.kind != clickhouse::Error::Kind::Server || !error.code)
    return error;
  const bool inserts = statement.kind.verb == grammar::Verb::Insert;
  const bool is_in_doubt = inserts ? !std::ranges::contains(kBeforeAnyRow, *error.code) &&
                                         !policy::withholds_view_error(error.message, current.policy)
                                   : policy::may_come_from_views_query(statement, *error.code);
  if (is_in_doubt && may_feed_hidden_view(current, *table)) {
    error.message = policy::withheld_view_error(*error.code);
    if (inserts) error.message += " A preview tells whether the rows fit the table.";
  }
  return error;
}

}  // namespace chgate::gate
