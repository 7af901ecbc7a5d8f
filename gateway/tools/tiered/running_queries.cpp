#include "gateway/tools/tiered/running_queries.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/gate/caller_policy.h"
#include "gateway/tools/answers.h"
#include "policy/guards/rules.h"
#include "policy/guards/system_tables.h"

namespace chgate::tools {
namespace {

constexpr size_t kShownQueryBytes = 200;
// More of each text is read than is shown, as it has to be judged.
constexpr size_t kJudgedQueryBytes = 16384;
constexpr uint64_t kMaxProcessListBytes = uint64_t{16} << 20U;
// For reading all the texts, which others wrote.
constexpr std::chrono::seconds kMaxReadingTime{5};

// Another user's query can name anything, so it is judged like the caller's own. But it ran as it was written, without
// the edits by which the gateway keeps a name from meaning a table. So every table that it could mean counts.
bool stays_in_scope(const gate::CallContext& call, const Json& process, const grammar::Budget& budget) {
  if (member(process, "is_cut") != false) return false;
  const auto bound = gate::policy_for(call);
  const policy::Policy& policy = *bound;
  const grammar::Context context{.default_database = std::string(string_member(process, "current_database")),
                                 .budget = budget};
  const policy::Judgement judgement =
      policy::parse_and_decide({string_member(process, "text"), context, {call.target.opens_files}}, policy);
  const auto is_open = [&](const grammar::Object& table) {
    // It reads all of a system table that the caller sees a part of, and its literals can name the rest.
    if (policy::guards::is_scoped(policy, table.database))
      return policy::guards::is_impersonal(policy, table.database, table.name);
    return !table.database.empty() && may_see(policy, table.database, table.name) &&
           !policy::guards::is_guarded(policy, table.database, table.name);
  };
  const grammar::Statement& statement = judgement.statement;
  // A change can run views that read guarded tables, and its figures would count their rows.
  if (policy::guards::has_restrictions(policy) && policy::changes_something(statement)) return false;
  return judgement.decision.in_scope && !statement.listing && std::ranges::all_of(statement.objects, is_open) &&
         std::ranges::all_of(statement.ambiguous_names, is_open, &grammar::AmbiguousName::table);
}

}  // namespace

gate::Listed list_running_queries(const gate::CallContext& call, const gate::Catalogue& catalogue) {
  const policy::Policy& policy = policy_of(call);
  // An older server lacks current_database, and COLUMNS() must match something.
  const auto result = catalogue(
      {.sql = fmt::format(
           "SELECT COLUMNS('^(query_id|current_database)$'), user, elapsed, formatReadableSize(memory_usage) AS "
           "memory, read_rows, toValidUTF8(substring(query, 1, {0})) AS text, "
           "toBool(length(query) > {0}) AS is_cut FROM system.processes ORDER BY elapsed DESC",
           kJudgedQueryBytes),
       .shape = clickhouse::RowShape::Objects,
       .max_bytes = kMaxProcessListBytes});
  if (!result) return std::unexpected(result.error());

  // A literal can be a value that a mask or a row filter keeps from the caller.
  const bool has_guards = policy::guards::has_restrictions(policy);
  gate::Listing listing{.text = "[", .cut = result->cut != clickhouse::Result::Cut::No};
  const auto budget = grammar::Budget::lasting(kMaxReadingTime);
  for (const Json& process : Json::parse(result->rows)) {
    if (budget.spent()) {
      listing.cut = true;
      break;
    }
    if ((has_guards || policy::hides_objects(policy)) && !stays_in_scope(call, process, budget)) continue;
    JsonWriter json;
    json.begin_object();
    for (const char* key : {"query_id", "user", "elapsed", "memory", "read_rows"}) {
      json.key(key).raw(to_text(member(process, key)));
    }
    std::string text = grammar::redact(string_member(process, "text"), has_guards, budget).sql;
    if (text.size() > kShownQueryBytes) text = abbreviate(text, kShownQueryBytes - 3);
    const std::string entry = json.field("query", text).end_object().take();
    if (policy.max_bytes != 0 && listing.text.size() + entry.size() + 2 > policy.max_bytes) {
      listing.cut = true;
      break;
    }
    listing.text += (listing.text.size() > 1 ? "," : "") + entry;
  }
  listing.text += ']';
  return listing;
}

}  // namespace chgate::tools
