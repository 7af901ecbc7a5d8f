#include "gateway/gate/view_errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "gateway/gate/preview/reader.h"
#include "gateway/upstream/clickhouse/result_receiver.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::gate {
namespace {

// These end a statement before it reads a row: an unknown column, table, database or function, the number of columns, a
// table that exists already, a missing right, and syntax.
constexpr std::array kBeforeAnyRow{16, 47, 60, 81, 46, 20, 57, 497, 62};

// Views can feed each other, so beside a table that passes its rows on, any hidden view on a visible table counts.
// `directly` says that the statement itself can run the views on the tables that it writes.
bool may_feed_hidden_view(StatementCall& current, bool directly) {
  std::vector<std::string> tables;
  for (const grammar::Object& object : current.judgement.statement.objects) {
    if (object.access != grammar::Access::Write || object.name.empty()) continue;
    tables.push_back(
        fmt::format("({}, {})", grammar::quote_string(object.database), grammar::quote_string(object.name)));
  }
  if (tables.empty()) return false;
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
      "SELECT name FROM system.tables WHERE (database, name) IN ({}) AND ({} OR engine IN ('Alias', 'Buffer', "
      "'Distributed', 'MaterializedView', 'Proxy', 'TableProxy', 'TimeSeries')) AND {}",
      join(tables, ", "), directly ? "notEmpty(dependencies_table)" : "0", has_hidden_view));
  return !found || !found->empty();
}

}  // namespace

clickhouse::Error without_views_text(StatementCall& current, clickhouse::Error error) {
  const grammar::Statement& statement = current.judgement.statement;
  if (!error.failed_host.empty() && error.message.starts_with("Code: "))
    error.code = clickhouse::code_in(error.message);
  if (!policy::changes_something(statement) || !policy::hides_objects(current.policy) ||
      error.kind != clickhouse::Error::Kind::Server || !error.code)
    return error;
  const bool inserts = statement.kind.verb == grammar::Verb::Insert;
  const bool analyzes_views = policy::may_come_from_views_query(statement, *error.code);
  // Any change can push rows: it can flush a Buffer, fill a new table, or wait for a refresh.
  const bool may_be_about_rows = !std::ranges::contains(kBeforeAnyRow, *error.code) &&
                                 !policy::withholds_view_error(error.message, current.policy);
  const bool directly = inserts || analyzes_views || statement.kind.verb == grammar::Verb::Create;
  if ((analyzes_views || may_be_about_rows) && may_feed_hidden_view(current, directly)) {
    error.message = policy::withheld_view_error(*error.code);
    if (inserts) error.message += " A preview tells whether the rows fit the table.";
  }
  return error;
}

}  // namespace chgate::gate
