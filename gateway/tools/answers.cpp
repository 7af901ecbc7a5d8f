#include "gateway/tools/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "common/json.h"
#include "common/text.h"
#include "gateway/gate/record_refusal.h"
#include "gateway/tools/parameters/parameters.h"

namespace chgate::tools {
namespace {

using Cut = clickhouse::Result::Cut;
using ErrorKind = clickhouse::Error::Kind;

constexpr size_t kMaxEchoedSqlBytes = 2000;

std::string with_rule(const gate::Refusal& refusal) {
  // A syntax error ends in a caret, which must keep its line to itself.
  return fmt::format("{}{}(rule: {})", refusal.reason, refusal.reason.contains('\n') ? '\n' : ' ',
                     to_string(refusal.rule));
}

ToolResult tiered_refusal(const gate::Refusal& refusal) {
  using enum policy::Rule;
  constexpr std::array kPolicyRules{Mode,         DeleteFlag,    AllowList, AllowTables,       DenyTables,
                                    GuardedTable, StatementKind, Approval,  ProtectedArgument, Hook};
  return error((std::ranges::contains(kPolicyRules, refusal.rule) ? "Policy denied: " : "Refused: ") +
               with_rule(refusal));
}

ToolResult tiered_failure(const clickhouse::Error& failure) {
  switch (failure.kind) {
    case ErrorKind::Server:
      return error("ClickHouseError: " + failure.message);
    case ErrorKind::Timeout:
      return error("TimeoutError: " + failure.message);
    case ErrorKind::Cancelled:
      return error("AbortError: " + failure.message);
    default:
      return error("ConnectionError: " + failure.message);
  }
}

ToolResult statement_refusal(const gate::CallContext& call, const gate::Refusal& refusal,
                             const grammar::Statement& statement) {
  if (!is_official(policy_of(call))) return tiered_refusal(refusal);
  const bool lacks_drop_flag = statement.statement_class == grammar::StatementClass::Destructive &&
                               policy_of(call).mode != policy::Mode::ReadOnly &&
                               (refusal.rule == policy::Rule::Mode || refusal.rule == policy::Rule::DeleteFlag);
  return error((lacks_drop_flag ? "Destructive operations are not allowed. " : "Query execution failed: ") +
               with_rule(refusal));
}

ToolResult statement_failure(const gate::CallContext& call, const clickhouse::Error& failure) {
  if (!is_official(policy_of(call))) return tiered_failure(failure);
  return error(failure.kind == ErrorKind::Timeout ? failure.message : "Query execution failed: " + failure.message);
}

ToolResult dry_run(const gate::Submission& submission, const grammar::Statement& statement,
                   const preview::Preview& preview) {
  return {.text = fmt::format("[dry-run] Would execute ({}/{}): {}\n{}", to_string(statement.statement_class),
                              statement.keyword, abbreviate(trim(submission.sql), kMaxEchoedSqlBytes), preview.json)};
}

}  // namespace

ToolResult error(std::string text) { return {.kind = ToolResult::Kind::Error, .text = std::move(text)}; }

ToolResult invalid_arguments(const gate::CallContext& call, const std::string& fault) {
  gate::record_refusal(call, {policy::Rule::Parameters, fault});
  return error(fmt::format("Invalid arguments for {}: {}.", call.tool, fault));
}

bool is_official(const policy::Policy& policy) { return policy.profile == policy::Profile::Official; }

const policy::Policy& policy_of(const gate::CallContext& call) { return call.context.caller.role->policy; }

bool may_see(const policy::Policy& policy, std::string_view database, std::string_view table) {
  return policy::decide_lookup(database, table, policy).verdict != policy::Verdict::Deny;
}

std::expected<gate::Submission, ToolResult> with_parameters(const gate::CallContext& call, gate::Submission submission,
                                                            const Json& params) {
  if (params.empty()) return submission;
  // What does not parse has no placeholders, and the gate refuses it.
  const auto started = std::chrono::steady_clock::now();
  const auto budget = grammar::Budget::of_call(policy_of(call).timeout, call.context.cancelled);
  const auto statement = grammar::parse(submission.sql, {.budget = budget}).value_or(grammar::Statement());
  auto parameters = bind_parameters(params, statement.placeholders, budget);
  if (!parameters && budget.spent()) {
    const gate::Refusal refusal = policy::out_of_budget(budget);
    gate::record_refusal(call, refusal);
    return std::unexpected(statement_refusal(call, refusal, statement));
  }
  if (!parameters) return std::unexpected(invalid_arguments(call, parameters.error()));
  submission.parameters = std::move(*parameters);
  submission.spent = std::chrono::steady_clock::now() - started;
  return submission;
}

ToolResult answer_statement(const gate::CallContext& call, const gate::Submission& submission,
                            const ResultFormat& format) {
  gate::CallResult outcome = gate::submit(call, submission);
  return answer_outcome(call, submission, outcome, format);
}

ToolResult answer_outcome(const gate::CallContext& call, const gate::Submission& submission, gate::CallResult& outcome,
                          const ResultFormat& format) {
  const grammar::Statement& statement = outcome.judgement.statement;
  if (const auto* result = std::get_if<clickhouse::Result>(&outcome.end)) return format(*result, statement);
  if (const auto* refusal = std::get_if<gate::Refusal>(&outcome.end))
    return statement_refusal(call, *refusal, statement);
  if (const auto* failure = std::get_if<clickhouse::Error>(&outcome.end)) return statement_failure(call, *failure);
  if (auto* preview = std::get_if<preview::Preview>(&outcome.end)) {
    if (submission.intent == policy::Intent::Preview) return {.text = std::move(preview->json)};
    return dry_run(submission, statement, *preview);
  }
  if (auto* declined = std::get_if<gate::Declined>(&outcome.end)) return {.text = std::move(declined->reason)};
  return {.kind = ToolResult::Kind::InputRequired,
          .text = std::move(std::get<gate::InputRequired>(outcome.end).result)};
}

ToolResult answer_lookup(const gate::CallContext& call, const gate::Lookup& lookup,
                         const std::function<gate::Listed(const gate::Catalogue&)>& list) {
  auto end = gate::look_up(call, lookup, list);
  if (auto* listing = std::get_if<gate::Listing>(&end)) {
    ToolResult answer{.text = std::move(listing->text)};
    if (listing->cut) {
      answer.notes.push_back(
          fmt::format(R"({{"truncated":true,"hint":"This list was cut at {} bytes. SHOW with LIKE finds the rest."}})",
                      policy_of(call).max_bytes));
    }
    if (!listing->notice.empty()) answer.notes.push_back(std::move(listing->notice));
    return answer;
  }
  const auto* refusal = std::get_if<gate::Refusal>(&end);
  const auto* failure = std::get_if<clickhouse::Error>(&end);
  if (!is_official(policy_of(call))) return refusal != nullptr ? tiered_refusal(*refusal) : tiered_failure(*failure);
  return error(fmt::format("Error calling tool '{}': {}", call.tool,
                           refusal != nullptr ? with_rule(*refusal) : failure->message));
}

void append_sentence(std::string& text, std::string_view sentence) {
  if (!text.empty() && !sentence.empty()) text += ' ';
  text += sentence;
}

std::string cut_hint(const clickhouse::Result& result, const policy::Policy& policy) {
  if (result.cut == Cut::No) return {};
  if (result.cut == Cut::AtRows) {
    return "The result has more rows. Aggregate or filter, or page with ORDER BY, LIMIT and OFFSET.";
  }
  return fmt::format("The result was cut at {} bytes. Aggregate, filter, or select fewer or shorter columns.",
                     policy.max_bytes);
}

void write_remarks(JsonWriter& json, const clickhouse::Result& result, const policy::Policy& policy) {
  if (!result.totals.empty()) json.key("totals").raw(result.totals);
  if (result.cut != Cut::No) json.field("hint", cut_hint(result, policy));
  if (!result.notice.empty()) json.field("notice", result.notice);
}

}  // namespace chgate::tools
