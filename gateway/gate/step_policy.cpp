#include <expected>
#include <string>

#include "gateway/gate/steps.h"

namespace chgate::gate {
namespace {

std::expected<std::string, clickhouse::Error> default_database(StatementCall& current) {
  if (!current.submission.default_database.empty()) return std::string(current.submission.default_database);
  if (current.submission.offline || !current.call.target.has_accounts) return "default";
  return current.client.default_database(current.query);
}

}  // namespace

Checked apply_policy(StatementCall& current) {
  const auto database = default_database(current);
  current.query.database = current.request.context.default_database = database.value_or("default");
  current.request.context.budget =
      grammar::Budget::of_call(current.query.timeout, current.query.cancelled, current.submission.spent);
  current.request.context.safeguards = current.call.services.safeguards.parser;
  current.judgement = policy::parse_and_decide(current.request, current.policy);
  if (!current.call.services.safeguards.pinned_settings) current.judgement.decision.pinned.clear();
  current.query.settings = current.judgement.decision.settings;
  current.query.pinned = current.judgement.decision.pinned;
  current.recorder.describe(current.submission, current.judgement, current.request.context);
  if (current.judgement.decision.verdict != policy::Verdict::Deny) {
    // Masking that runs out of time takes more than values out of the record. A preview runs parts of a statement too.
    const grammar::Budget& budget = current.request.context.budget;
    if (budget.spent()) return policy::out_of_budget(budget);
    if (auto too_long = current.recorder.check_fits()) return std::move(*too_long);
  }
  if (database) return std::nullopt;

  // Without the default database bare names mean nothing, so only a refusal that does not rest on names stands.
  const policy::Decision& decision = current.judgement.decision;
  const bool refused_anyway =
      decision.verdict == policy::Verdict::Deny && (decision.in_scope || current.judgement.statement.objects.empty());
  return refused_anyway ? Checked() : database.error();
}

}  // namespace chgate::gate
