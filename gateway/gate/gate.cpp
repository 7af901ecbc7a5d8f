// The way of a statement through the gate: decide, check, record, and only then preview or send.

#include "gateway/gate/gate.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "gateway/gate/steps.h"
#include "gateway/gate/withholding.h"
#include "gateway/gate/wording.h"

namespace chgate::gate {
namespace {

// The steps that ask ClickHouse about a statement which the policy and the hook let pass, in their order.
constexpr std::array kServerChecks{
    confirm_reading,
    check_copied_engine,
    check_column_names,
    check_cost,
};

// They share what `spent` has left of the call's timeout. Running the statement then gets a whole one.
Checked run_server_checks(StatementCall& current, std::chrono::nanoseconds spent) {
  const std::chrono::milliseconds whole = current.query.timeout;
  const auto budget = grammar::Budget::of_call(whole, current.query.cancelled, spent);
  Checked found;
  for (const auto check : kServerChecks) {
    if (budget.deadline) {
      // An error quotes this, so it is a round number.
      using Tenths = std::chrono::duration<int64_t, std::deci>;
      const Tenths left = std::chrono::ceil<Tenths>(*budget.deadline - std::chrono::steady_clock::now());
      current.query.timeout = std::min<std::chrono::milliseconds>(std::max(left, Tenths(1)), whole);
    }
    found = check(current);
    if (!found && budget.spent()) found = policy::out_of_budget(budget);
    if (found) break;
  }
  current.query.timeout = whole;
  return found;
}

Checked decide_and_check(StatementCall& current) {
  const auto started = std::chrono::steady_clock::now();
  if (Checked obstacle = apply_policy(current)) return obstacle;
  const auto spent = current.submission.spent + (std::chrono::steady_clock::now() - started);
  require_named_connection(current);
  consult_hook(current);
  if (current.judgement.decision.verdict == policy::Verdict::Deny || current.submission.offline) return std::nullopt;
  // The checks send the caller's text before its record is written, so none is made while no record can be.
  current.skipped_checks = !current.call.services.trail->writable();
  if (current.skipped_checks) return std::nullopt;
  if (auto ready = current.call.target.await_start(current.query); !ready) return std::move(ready.error());
  return run_server_checks(current, spent);
}

// Gives the end of a call that may not go on.
std::optional<End> record_decision(StatementCall& current, Checked obstacle) {
  policy::Decision& decision = current.judgement.decision;
  if (auto* error = obstacle ? std::get_if<clickhouse::Error>(&*obstacle) : nullptr) {
    decision.deny({policy::Rule::Connection, for_trail(*error, current.judgement, current.policy).message});
    if (auto unrecorded = current.recorder.decision(decision)) return std::move(*unrecorded);
    return current.for_caller(std::move(*error));
  }
  if (obstacle) decision.deny(std::get<Refusal>(std::move(*obstacle)));
  if (auto refusal = current.record()) return std::move(*refusal);
  if (!current.skipped_checks) return std::nullopt;
  // The trail has just recovered, but the statement was not checked.
  if (decision.verdict == policy::Verdict::Allow) current.recorder.not_sent();
  return unrecordable();
}

End pass(StatementCall& current) {
  const grammar::LookaheadWatch lookahead;
  Checked obstacle = decide_and_check(current);
  if (!obstacle && lookahead.saw_failure() && current.judgement.decision.verdict != policy::Verdict::Deny)
    obstacle = Refusal{policy::Rule::Budget, "The statement passes the limit on lookahead. Write it more simply."};
  if (auto end = record_decision(current, std::move(obstacle))) return std::move(*end);
  if (current.judgement.decision.verdict == policy::Verdict::DryRun) {
    std::string& reason = current.judgement.decision.if_executed.reason;
    reason = worded_for(current.call.context.caller, std::move(reason));
    return name_connection(current.call.services.previewer->preview(current.subject(), current.submission.script),
                           current.call.target);
  }
  if (auto end = await_approval(current)) {
    current.recorder.not_sent();
    return std::move(*end);
  }
  return forward(current);
}

}  // namespace

Checked obstruct_execution(StatementCall& current, Obstacle obstacle) {
  policy::Decision& decision = current.judgement.decision;
  if (decision.verdict == policy::Verdict::Allow) return obstacle;
  if (auto* refusal = std::get_if<Refusal>(&obstacle))
    decision.if_executed = {policy::Verdict::Deny, refusal->rule, std::move(refusal->reason)};
  return std::nullopt;
}

CallResult submit(const CallContext& call, const Submission& submission) {
  StatementCall current(call, submission);
  End end = pass(current);
  if (auto* refusal = std::get_if<Refusal>(&end)) refusal->reason = worded_for(call.context.caller, refusal->reason);
  return {std::move(current.judgement), std::move(end), std::move(current.query)};
}

}  // namespace chgate::gate
