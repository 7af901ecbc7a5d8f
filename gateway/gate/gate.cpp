#include "gateway/gate/gate.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "gateway/gate/recorder.h"

namespace chgate::gate {
namespace {

using clickhouse::Query;
using grammar::StatementClass;
using policy::Verdict;
using Intent = Submission::Intent;
using End = decltype(Passage::end);

void deny(policy::Decision& decision, std::string rule, std::string reason) {
  decision.verdict = Verdict::Deny;
  decision.rule = std::move(rule);
  decision.reason = std::move(reason);
}

bool changes_something(const grammar::Statement& statement) {
  const StatementClass statement_class = statement.statement_class;
  return statement_class == StatementClass::Write || statement_class == StatementClass::Admin ||
         statement_class == StatementClass::Destructive;
}

// The steps that a statement and a lookup share.
class Crossing {
 public:
  explicit Crossing(const Call& tool_call)
      : call(tool_call),
        policy(call.exchange.caller.role->policy),
        client(call.services.client(call.upstream)),
        query{.query_id = random_uuid(), .timeout = policy.timeout, .cancelled = call.exchange.cancelled},
        recorder(call, query.query_id) {
    // The embedded engine has one user and no roles.
    if (call.upstream == policy::Upstream::Remote) {
      query.account = {policy.clickhouse_user, policy.clickhouse_password, policy.clickhouse_role};
    }
  }

  // The hook can refuse, and can change how the query runs. It cannot allow.
  void consult_hook(const policy::Judgement& judgement, policy::Decision& decision) {
    if (!call.services.hook) return;
    hook::Answer answer = call.services.hook->ask({call.exchange.caller, call.request, &judgement});
    recorder.add_hook_fields(std::move(answer.audit_fields));
    if (answer.refusal && decision.verdict != Verdict::Deny) deny(decision, "hook", std::move(*answer.refusal));
    if (answer.timeout) query.timeout = *answer.timeout;
    if (!answer.clickhouse_role.empty()) query.account.role = std::move(answer.clickhouse_role);
    query.settings = std::move(answer.settings);
  }

  // Records the decision. Unless this gives a refusal, the call may go on.
  std::optional<Refusal> record(const policy::Decision& decision) {
    auto refusal = recorder.decision(decision);
    if (!refusal && decision.verdict == Verdict::Deny) refusal = Refusal{decision.rule, decision.reason};
    return refusal;
  }

  clickhouse::Error for_caller(clickhouse::Error error) const {
    error.message = policy::filter_error(error.message, policy, query.sql);
    return error;
  }

  const Call& call;
  const policy::Policy& policy;
  clickhouse::Client& client;
  Query query;
  Recorder recorder;
};

// What a file or a URL holds was not judged, so it must not lead anywhere.
void fence_outside_data(Query& query, const policy::Judgement& judgement) {
  if (judgement.decision.opens_url) query.settings["max_http_get_redirects"] = "0";
  // Data in the Values format can hold subqueries.
  if ((judgement.decision.opens_url || !judgement.decision.files.empty()) && judgement.statement.data_format.empty()) {
    query.settings["input_format_values_interpret_expressions"] = "0";
    query.settings["input_format_values_deduce_templates_of_expressions"] = "0";
  }
}

// Nothing if the statement may run now.
std::optional<End> await_approval(Crossing& crossing, const preview::Subject& subject) {
  using Kind = approval::Outcome::Kind;
  const Call& call = crossing.call;
  approval::Outcome outcome = call.services.approver->seek(subject, call.exchange, member(call.request, "params"));
  if (outcome.kind == Kind::InputRequired) return InputRequired{std::move(outcome.result)};
  if (auto refusal = crossing.recorder.approval(outcome)) return std::move(*refusal);
  if (outcome.kind == Kind::Declined) return Declined{std::move(outcome.reason)};
  if (outcome.kind == Kind::Refused) return Refusal{"approval", std::move(outcome.reason)};
  return std::nullopt;
}

End forward(Crossing& crossing, const policy::Judgement& judgement, clickhouse::RowShape shape) {
  Query& query = crossing.query;
  query.sql = judgement.decision.forward;
  query.data_bytes = judgement.statement.data_bytes;
  if (changes_something(judgement.statement)) {
    query.effect = Query::Effect::Change;
  } else if (judgement.decision.needs_readonly_2) {
    query.effect = Query::Effect::ReadOutside;
  }
  query.shape = shape;
  query.max_rows = crossing.policy.max_rows;
  query.max_bytes = crossing.policy.max_bytes;

  auto result = crossing.client.run(query);
  if (!result) {
    crossing.recorder.failed(result.error());
    return crossing.for_caller(std::move(result.error()));
  }
  crossing.recorder.succeeded(result->row_count, result->rows.size(), result->rows_written,
                              result->cut != clickhouse::Result::Cut::No);
  return std::move(*result);
}

End pass(Crossing& crossing, const Submission& submission, const policy::Judgement& judgement,
         policy::Decision decision) {
  const preview::Subject subject{judgement, crossing.policy, crossing.client, crossing.query};
  const StatementClass statement_class = judgement.statement.statement_class;

  crossing.consult_hook(judgement, decision);
  fence_outside_data(crossing.query, judgement);
  if (decision.verdict == Verdict::Allow && statement_class == StatementClass::Read &&
      crossing.policy.max_scan_rows != 0 && crossing.call.services.trail->healthy()) {
    if (auto reason = preview::refuse_costly_read(subject)) deny(decision, "cost", std::move(*reason));
  }
  if (auto refusal = crossing.record(decision)) return std::move(*refusal);

  if (decision.verdict == Verdict::DryRun) return crossing.call.services.previewer->preview(subject, submission.script);
  if (statement_class == StatementClass::Destructive) {
    if (auto end = await_approval(crossing, subject)) {
      crossing.recorder.not_sent();
      return std::move(*end);
    }
  }
  return forward(crossing, judgement, submission.shape);
}

}  // namespace

policy::Decision decide_call(const Submission& submission, const policy::Judgement& judgement,
                             const policy::Policy& policy) {
  const grammar::Statement& statement = judgement.statement;
  policy::Decision decision{
      .verdict = judgement.decision.verdict, .rule = judgement.decision.rule, .reason = judgement.decision.reason};
  if (submission.intent == Intent::Preview && judgement.decision.in_scope) {
    decision = {.verdict = Verdict::DryRun, .rule = "preview"};
  }
  if (submission.intent == Intent::Read && changes_something(statement)) {
    deny(decision, "read-tool",
         std::format("`query` runs reads only, and {} is of class {}. {}", statement.kind,
                     to_string(statement.statement_class),
                     decision.verdict == Verdict::Deny ? decision.reason : "Use `execute`."));
  }
  if (decision.verdict == Verdict::Deny) return decision;

  if (!submission.parameters.empty() && statement.placeholders.empty()) {
    deny(decision, "parameters", "params were given, but the statement has no {name:Type} placeholder.");
  } else if (!submission.database.empty()) {
    policy::Decision lookup = policy::decide_lookup(submission.database, {}, policy);
    if (lookup.verdict == Verdict::Deny) return lookup;
    if (changes_something(statement) && policy::is_protected(submission.database, policy)) {
      deny(decision, "protected-argument",
           std::format("The database {} is protected (CLICKHOUSE_PROTECTED_DATABASES): it can only be read.",
                       grammar::quote_name(submission.database)));
    }
  }
  return decision;
}

Passage submit(const Call& call, const Submission& submission) {
  Crossing crossing(call);
  const auto database = call.upstream == policy::Upstream::Embedded
                            ? std::string("default")
                            : crossing.client.default_database(crossing.query.account);
  const grammar::Context context{database.value_or("default"), submission.parameters};
  crossing.query.database = context.default_database;
  crossing.query.parameters = submission.parameters;

  Passage passage{.judgement = policy::judge(submission.sql, context, crossing.policy, call.upstream)};
  crossing.recorder.describe(submission, passage.judgement, context.default_database);
  policy::Decision decision = decide_call(submission, passage.judgement, crossing.policy);

  // Without the default database bare names mean nothing, so only a refusal that does not rest on names stands.
  const bool refused_anyway = decision.verdict == Verdict::Deny &&
                              (passage.judgement.decision.in_scope || passage.judgement.statement.objects.empty());
  if (!database && !refused_anyway) {
    deny(decision, "connection", database.error().message);
    const auto unrecorded = crossing.recorder.decision(decision);
    passage.end = unrecorded ? End(*unrecorded) : End(crossing.for_caller(database.error()));
    return passage;
  }
  passage.end = pass(crossing, submission, passage.judgement, std::move(decision));
  return passage;
}

std::variant<Refusal, Listing, clickhouse::Error> look_up(const Call& call, const Lookup& lookup,
                                                          const std::function<Listed(const Catalogue&)>& list) {
  Crossing crossing(call);
  policy::Judgement judgement{.statement = {.statement_class = StatementClass::Read, .kind = "LOOKUP"},
                              .decision = {.verdict = Verdict::Allow, .rule = "lookup"}};
  if (!lookup.database.empty()) {
    judgement.statement.objects.push_back({std::string(lookup.database), std::string(lookup.table)});
    judgement.decision = policy::decide_lookup(lookup.database, lookup.table, crossing.policy);
  }
  crossing.recorder.describe(lookup);
  crossing.consult_hook(judgement, judgement.decision);
  if (auto refusal = crossing.record(judgement.decision)) return std::move(*refusal);

  int queries = 0;
  uint64_t rows = 0;
  Listed listed = list([&](const std::string& sql, const grammar::Parameters& parameters, clickhouse::RowShape shape) {
    Query query = crossing.query;
    if (++queries > 1) query.query_id += std::format("-{}", queries);
    query.sql = sql;
    query.parameters = parameters;
    query.shape = shape;
    query.max_bytes = crossing.policy.max_bytes;
    auto result = crossing.client.run(query);
    if (result) rows += result->row_count;
    return result;
  });
  if (!listed) {
    crossing.recorder.failed(listed.error());
    return crossing.for_caller(std::move(listed.error()));
  }
  crossing.recorder.succeeded(rows, listed->text.size(), 0, listed->cut);
  return std::move(*listed);
}

std::optional<Refusal> screen(const Call& call) {
  if (!call.services.hook) return std::nullopt;
  hook::Answer answer = call.services.hook->ask({call.exchange.caller, call.request, nullptr});
  if (!answer.refusal) return std::nullopt;

  Recorder recorder(call, {});
  recorder.add_hook_fields(std::move(answer.audit_fields));
  const auto unrecorded = recorder.decision({.verdict = Verdict::Deny, .rule = "hook", .reason = *answer.refusal});
  return unrecorded.value_or(Refusal{"hook", *answer.refusal});
}

}  // namespace chgate::gate
