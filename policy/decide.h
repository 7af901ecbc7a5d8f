#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/statement.h"
#include "policy/guards/guard.h"
#include "policy/policy.h"
#include "policy/refusal.h"
#include "policy/tier.h"

namespace chgate::policy {

enum class Verdict { Allow, Deny, DryRun };
std::string_view to_string(Verdict verdict);  // "ALLOW", "DENY", "DRY_RUN"

// What the tool that was called does with a statement.
enum class Intent { Read, Execute, Preview };

// What the rules need to know of the ClickHouse that would run a statement.
struct Target {
  bool opens_files = false;
};

// All that a decision rests on, besides the policy.
struct Request {
  std::string_view sql;
  grammar::Context context;
  Target target;
  Intent intent = Intent::Execute;
  std::string_view database;  // A tool's `database` argument: checked, never made the default.
  bool from_tool = false;     // False for SQL that the gateway derives, which may leave parameters unused.
};

using Settings = std::map<std::string, std::string>;
using PinnedSettings = std::map<std::string, std::string, std::less<>>;

struct Ruling {
  Verdict verdict = Verdict::Deny;
  Rule rule = Rule::Unknown;
  std::string reason;
};

struct Decision {
  Verdict verdict = Verdict::Deny;
  Rule rule = Rule::Unknown;
  std::string reason;  // For the caller: why, and what would work instead.
  // The same three for running the statement, whatever the intent and the tool's other arguments are.
  Ruling if_executed;
  Tier needs = Tier::Never;  // The lowest that would allow it, with the rest of the policy as it is.
  // True if it names nothing that the caller may not read, and nothing outside ClickHouse that is refused: a preview
  // may then look at it, whatever the verdict.
  bool in_scope = false;

  // These are empty unless `in_scope`.
  std::string forward;             // The text to send.
  Settings settings;               // The settings to send with it. The decision does not hold without them.
  PinnedSettings pinned;           // Likewise, but a release that lacks one does without it.
  std::vector<std::string> files;  // Local paths or globs that it opens.
  bool needs_readonly_2 = false;   // As files, URLs and some generators do. Other reads go with readonly=1.
  guards::Guard guard;             // Its parameters must be sent with `forward`.
  // Those of the edited text, if it was edited. parse_and_decide() moves them into the statement.
  std::optional<std::vector<grammar::Change>> edited_changes;

  // `forward` as it may be shown, parsed again or rehearsed: with guarded tables under their own names.
  const std::string& plain_text() const { return guard.original.empty() ? forward : guard.original; }
  void deny(Refusal refusal);
};

Decision denied(Refusal refusal);

// The one place where a statement is allowed or refused. Pure. `statement` is `request.sql`, parsed.
Decision decide(const grammar::Statement& statement, const Request& request, const Policy& policy);

// A statement with the decision on it.
struct Judgement {
  grammar::Statement statement;  // Of class Invalid if it did not parse.
  std::optional<grammar::SyntaxError> syntax_error;
  Decision decision;
};

// Its only I/O is to follow links under the file roots, for a statement that opens files.
Judgement parse_and_decide(const Request& request, const Policy& policy);

// For the tools that look at the catalogue: may the caller see this database, or with a name this table? An empty
// database stands for a listing of the whole server, which is filtered instead.
Decision decide_lookup(std::string_view database, std::string_view table, const Policy& policy);

// `system` and both spellings of `information_schema`, which ClickHouse fills itself.
bool is_system_database(std::string_view database);

// True if the policy hides any database or table.
bool hides_objects(const Policy& policy);

// In any case, as the server that CLICKHOUSE_PROTECTED_DATABASES comes from compares them.
bool is_protected(std::string_view database, const Policy& policy);

// A SQL condition that holds for what the caller may see, given the columns of a system table that hold a database's
// name and, unless empty, a table's.
std::string visibility_condition(const Policy& policy, std::string_view database_column, std::string_view table_column);

// The "(UNKNOWN_TABLE)" of an error that ends in "(UNKNOWN_TABLE) (version 26.7.2.1)", or nothing.
std::string_view name_of_error(std::string_view message);

// Follows an error of which only the start was read.
constexpr std::string_view kErrorWasCut = " [cut]";

// ClickHouse's error text, bounded, and without hints and names from outside the caller's scope. Names that
// stand in `sql`, the caller's own statement, are left alone.
std::string filter_error(std::string_view message, const Policy& policy, std::string_view sql = {});

// The same for the error of a caller's own statement, which also loses what it tells of objects that the
// statement set to work without naming them.
std::string filter_error(std::string_view message, const Policy& policy, const Judgement& judgement);

// Before it takes a column away, ClickHouse analyzes the views on the table, and runs their scalar subqueries. An error
// of that quotes a view's query or values, and does not name the view.
bool may_come_from_views_query(const grammar::Statement& statement, int code);

// What the caller gets in place of such an error.
std::string withheld_view_error(int code);

// Whether filter_error() withholds the whole text, as the error says that it comes from a materialized view.
bool withholds_view_error(std::string_view message, const Policy& policy);

}  // namespace chgate::policy
