#include "policy/decide.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "common/text.h"
#include "policy/outside.h"
#include "policy/rewrite.h"
#include "policy/scope.h"
#include "policy/sent_settings.h"
#include "policy/settings.h"

namespace chgate::policy {
namespace {

using grammar::Statement;
using grammar::StatementClass;

std::string_view instead_of_session(const Statement& statement) {
  if (statement.kind.verb == grammar::Verb::Set) return "Put a SETTINGS clause on the statement that needs it";
  if (statement.kind.verb == grammar::Verb::Use) return "Write names as database.table";
  if (statement.kind.noun != grammar::Noun::None) return "Use a CTE, or an ordinary table";
  return "Send each statement on its own";
}

Objection check_class(const Statement& statement) {
  if (statement.statement_class == StatementClass::Session) {
    return Refusal{Rule::Session, fmt::format("This {} would only last for a session, and no two calls share one. {}.",
                                              to_string(statement.kind), instead_of_session(statement))};
  }
  if (statement.statement_class == StatementClass::Invalid) {
    return Refusal{Rule::Unknown,
                   fmt::format("There is no rule for this form of {}. Of a statement that changes something, "
                               "EXPLAIN takes only the forms AST and SYNTAX; try the preview.",
                               to_string(statement.kind))};
  }
  return std::nullopt;
}

Objection check_fixed(const Statement& statement) {
  if (statement.unfixed.empty()) return std::nullopt;
  return Refusal{Rule::UnfixedName,
                 fmt::format("The gateway cannot tell what this reaches: {}.", shown(statement.unfixed))};
}

Objection check_kind(const Statement& statement, const Policy& policy) {
  if (!policy.statement_kinds || statement.statement_class == StatementClass::Read) return std::nullopt;
  const std::string kind = to_string(statement.kind) + " ";
  const auto covers = [&](const std::string& listed) { return kind.starts_with(to_upper(listed) + " "); };
  if (std::ranges::any_of(*policy.statement_kinds, covers)) return std::nullopt;
  const std::string kinds = join(*policy.statement_kinds, ", ");
  return Refusal{Rule::StatementKind,
                 fmt::format("{} is not among the role's statement_kinds. Besides reads it allows: {}.",
                             to_string(statement.kind), kinds.empty() ? "nothing" : kinds)};
}

// Where the default database is off the allow-list, a bare name was most likely meant for one that is on it.
Refusal with_advice(Refusal refusal, const Statement& statement, const Request& request, const Policy& policy) {
  constexpr size_t kMostSuggestions = 3;
  if (refusal.rule != Rule::AllowList || !policy.databases) return refusal;
  const auto refused = std::ranges::find_if(
      statement.objects, [&](const grammar::Object& object) { return check_visible(object, policy).has_value(); });
  if (refused == statement.objects.end() || refused->name.empty() ||
      refused->database != request.context.default_database) {
    return refusal;
  }
  std::vector<std::string> names;
  for (const std::string& database : *policy.databases) {
    if (names.size() < kMostSuggestions && !is_system_database(database) &&
        !check_visible({database, refused->name}, policy)) {
      names.push_back(fmt::format("`{}.{}`", shown(database), shown(refused->name)));
    }
  }
  if (!names.empty()) refusal.reason += fmt::format(" Name the database too: write {}.", join(names, " or "));
  return refusal;
}

// The rules that keep a statement from being looked at, even by a preview.
std::expected<Openings, Refusal> check_in_scope(const Statement& statement, const Request& request,
                                                const Policy& policy) {
  if (Objection objection = check_class(statement)) return std::unexpected(std::move(*objection));
  std::expected<Openings, Refusal> openings = check_external_access(statement, request, policy);
  if (!openings) return openings;
  Objection objection = check_settings(statement, policy);
  if (!objection) objection = check_fixed(statement);
  if (!objection) objection = check_scope(statement, policy);
  if (objection) return std::unexpected(with_advice(std::move(*objection), statement, request, policy));
  openings->edits.append_range(readonly_removals(statement));
  return openings;
}

// A fault in an edit could make the text name what nobody decided on, so the edited text has to pass the rules too.
std::expected<Statement, Refusal> check_edited(std::string_view text, const Statement& original, const Request& request,
                                               const Policy& policy) {
  const auto refuse = [] {
    return std::unexpected(Refusal{Rule::Rewrite,
                                   "The gateway had to edit this statement, and cannot confirm that the result means "
                                   "the same. Write each table as database.table, or send a simpler statement."});
  };
  std::expected<Statement, grammar::SyntaxError> edited = grammar::parse(text, request.context);
  if (!edited && edited.error().out_of_budget) return std::unexpected(out_of_budget(request.context.budget));
  if (!edited || edited->statement_class != original.statement_class) return refuse();
  if (original.listing) {  // It has become a query of a system table.
    std::erase_if(edited->objects, [](const grammar::Object& object) { return object.database == "system"; });
  }
  const bool changes_protected = !check_protected(original, policy) && check_protected(*edited, policy);
  if (changes_protected || !check_in_scope(*edited, request, policy)) return refuse();
  return std::move(*edited);
}

// The decision on running the statement, whichever tool it came through.
Decision decide_execution(const Statement& statement, const Request& request, const Policy& policy) {
  std::expected<Openings, Refusal> openings = check_in_scope(statement, request, policy);
  if (!openings) return denied(std::move(openings.error()));
  std::expected<std::string, Refusal> forward = rewrite(statement, policy, std::move(openings->edits));
  if (!forward) return denied(std::move(forward.error()));
  Decision decision{.verdict = Verdict::Allow, .rule = Rule::Allowed, .in_scope = true};
  if (*forward != statement.forward) {
    std::expected<Statement, Refusal> edited = check_edited(*forward, statement, request, policy);
    if (!edited) return denied(std::move(edited.error()));
    decision.edited_changes = std::move(edited->changes);
  }
  auto guarded = guards::guard(statement, std::move(*forward), request.context, policy);
  if (!guarded) return denied(std::move(guarded.error()));

  decision.settings = fences_for(statement, *openings);
  decision.pinned = pins_for(statement, policy);
  decision.forward = std::move(guarded->sql);
  decision.guard = std::move(guarded->guard);
  decision.files = std::move(openings->files);
  decision.needs_readonly_2 = statement.needs_readonly_2 || !statement.external_accesses.empty();

  Objection objection = check_protected(statement, policy);
  if (!objection) objection = check_kind(statement, policy);
  if (!objection) {
    decision.needs = tier_needed(statement.statement_class);
    objection = check_tier(statement, policy);
  }
  if (objection) {
    decision.deny(std::move(*objection));
  } else if (policy.dry_run && changes_something(statement)) {
    decision.verdict = Verdict::DryRun;
    decision.rule = Rule::DryRun;
    decision.reason = "CLICKHOUSE_DRY_RUN is set: only reads run.";
  }
  return decision;
}

void apply_intent(const Statement& statement, Intent intent, Decision& decision) {
  if (intent == Intent::Preview && decision.in_scope) {
    decision.verdict = Verdict::DryRun;
    decision.rule = Rule::Preview;
    decision.reason.clear();
  } else if (intent == Intent::Read && changes_something(statement)) {
    decision.deny(
        {Rule::ReadTool, fmt::format("`query` runs reads only, and {} is of class {}. {}", to_string(statement.kind),
                                     to_string(statement.statement_class),
                                     decision.verdict == Verdict::Deny ? decision.reason : "Use `execute`.")});
  }
}

// The tool's arguments other than the statement.
Objection check_arguments(const Statement& statement, const Request& request, const Policy& policy) {
  if (request.from_tool && !request.context.parameters.empty() && statement.placeholders.empty()) {
    return Refusal{Rule::Parameters, "params were given, but the statement has no {name:Type} placeholder."};
  }
  if (request.database.empty()) return std::nullopt;
  if (Objection objection = check_visible({std::string(request.database), ""}, policy)) return objection;
  if (!changes_something(statement) || !is_protected(request.database, policy)) return std::nullopt;
  return Refusal{Rule::ProtectedArgument,
                 fmt::format("The database {} is protected (CLICKHOUSE_PROTECTED_DATABASES): it can only be read.",
                             grammar::quote_name(request.database))};
}

std::string describe(const grammar::SyntaxError& error) {
  return fmt::format("Syntax error at line {}, column {}: {}\n{}", error.line, error.column, error.message,
                     error.excerpt);
}

// `x IN name` is recorded as reading the table, wherever the forwarded text leaves that open.
void add_possible_tables(Statement& statement, const Policy& policy) {
  if (statement.ambiguous_names.empty()) return;
  std::set<std::pair<std::string, std::string>> listed;
  for (const grammar::Object& object : statement.objects) listed.emplace(object.database, object.name);
  for (const grammar::AmbiguousName& name : statement.ambiguous_names) {
    if (name.by_schema && !must_rule_out(name, policy) && listed.emplace(name.table.database, name.table.name).second) {
      statement.objects.push_back(name.table);
    }
  }
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  return std::array{"ALLOW", "DENY", "DRY_RUN"}.at(static_cast<size_t>(verdict));
}

void Decision::deny(Refusal refusal) {
  verdict = Verdict::Deny;
  rule = refusal.rule;
  reason = std::move(refusal.reason);
}

Decision denied(Refusal refusal) {
  Decision decision;
  decision.deny(std::move(refusal));
  decision.if_executed = {decision.verdict, decision.rule, decision.reason};
  return decision;
}

Decision decide(const Statement& statement, const Request& request, const Policy& policy) {
  Decision decision = decide_execution(statement, request, policy);
  decision.if_executed = {decision.verdict, decision.rule, decision.reason};
  apply_intent(statement, request.intent, decision);
  if (decision.verdict == Verdict::Deny) return decision;
  if (Objection objection = check_arguments(statement, request, policy)) decision.deny(std::move(*objection));
  return decision;
}

Judgement parse_and_decide(const Request& request, const Policy& policy) {
  std::expected<Statement, grammar::SyntaxError> statement = grammar::parse(request.sql, request.context);
  if (!statement && statement.error().out_of_budget) return {.decision = denied(out_of_budget(request.context.budget))};
  if (!statement) {
    return {.syntax_error = statement.error(), .decision = denied({Rule::Syntax, describe(statement.error())})};
  }
  Judgement judgement{.statement = std::move(*statement)};
  judgement.decision = decide(judgement.statement, request, policy);
  if (Objection objection = check_links(judgement.decision.files, policy, request.context.budget)) {
    judgement.decision = denied(std::move(*objection));
  }
  add_possible_tables(judgement.statement, policy);
  // A preview builds queries from the pieces in `changes`, which must be as confined as the text that is sent.
  if (auto changes = std::exchange(judgement.decision.edited_changes, {}))
    judgement.statement.changes = std::move(*changes);
  // A step that gave up may have left its work half done.
  if (judgement.decision.in_scope && request.context.budget.spent()) {
    judgement.decision = denied(out_of_budget(request.context.budget));
  }
  return judgement;
}

Decision decide_lookup(std::string_view database, std::string_view table, const Policy& policy) {
  if (!database.empty()) {
    if (Objection objection = check_visible({std::string(database), std::string(table)}, policy)) {
      return denied(std::move(*objection));
    }
  }
  return {.verdict = Verdict::Allow,
          .rule = Rule::Lookup,
          .if_executed = {Verdict::Allow, Rule::Lookup},
          .needs = Tier::ReadOnly,
          .in_scope = true};
}

}  // namespace chgate::policy
