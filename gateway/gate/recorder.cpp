#include "gateway/gate/recorder.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "audit/encode.h"
#include "common/json.h"
#include "common/text.h"
#include "grammar/reads/columns.h"
#include "grammar/text.h"

namespace chgate::gate {
namespace {

using grammar::StatementClass;
using ErrorKind = clickhouse::Error::Kind;

constexpr std::string_view kHidden = "[HIDDEN]";
constexpr size_t kMostErrorBytes = 1000;

// W3C Trace Context: version-trace-span-flags.
std::string trace_id(const CallContext& call) {
  std::string_view parent = string_member(member(member(call.request, "params"), "_meta"), "traceparent");
  if (parent.empty()) parent = call.context.traceparent;
  const bool well_formed = parent.size() >= 55 && parent[2] == '-' && parent[35] == '-' &&
                           parent.find_first_not_of("0123456789abcdef", 3) == 35;
  return well_formed ? std::string(parent.substr(3, 32)) : std::string();
}

std::string request_id(const CallContext& call) {
  const Json& id = member(call.request, "id");
  if (id.is_null()) return {};
  return id.is_string() ? id.get<std::string>() : to_text(id);
}

std::string_view capability(StatementClass statement_class) {
  switch (statement_class) {
    case StatementClass::Write:
      return "write";
    case StatementClass::Admin:
    case StatementClass::Destructive:
      return "admin";
    default:
      return "read";
  }
}

// As `api_key` and `key2` do, and `author` and `passenger` do not.
bool sounds_secret(std::string_view parameter) {
  constexpr std::array kParts{"passw", "passphrase", "pwd", "secret", "credential", "authorization"};
  constexpr std::array kEndings{"pass", "token", "key", "auth"};
  const auto is_secret_word = [&](std::string_view word) {
    word = word.substr(0, word.find_last_not_of("0123456789") + 1);
    return std::ranges::any_of(kParts, [&](const char* part) { return word.contains(part); }) ||
           std::ranges::any_of(kEndings, [&](const char* ending) { return word.ends_with(ending); });
  };
  return std::ranges::any_of(split_list(to_lower(parameter), '_'), is_secret_word);
}

std::string_view status(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Timeout:
      return "timeout";
    case ErrorKind::Cancelled:
      return "cancelled";
    case ErrorKind::OutcomeUnknown:
      return "unknown";
    default:
      return "error";
  }
}

// Where the first URL or quoted text starts that is not from `sql`.
size_t first_foreign_text(std::string_view message, std::string_view sql) {
  const size_t url = message.find("://");
  for (size_t open = message.find('\''); open < url; open = message.find('\'', open + 1)) {
    if (message.substr(open).starts_with("'t ") && message.substr(0, open).ends_with('n')) continue;  // As in doesn't.
    const size_t close = message.find('\'', open + 1);
    if (close == std::string_view::npos || !sql.contains(message.substr(open + 1, close - open - 1))) return open;
    open = close;
  }
  return url;
}

// ClickHouse also quotes rows, and the stored definitions that a statement uses, with their secrets.
std::string recorded(const clickhouse::Error& error, std::string_view sql) {
  if (!error.code) return error.message;
  const std::string_view message = std::string_view(error.message).substr(0, kMostErrorBytes);
  const size_t end = std::min(first_foreign_text(message, sql), message.size());
  const std::string kept = grammar::redact_value(message.substr(0, end));
  return end == error.message.size() ? kept : fmt::format("{}... {}", kept, policy::name_of_error(error.message));
}

audit::Verdict recorded(policy::Verdict verdict) {
  if (verdict == policy::Verdict::Allow) return audit::Verdict::Allow;
  return verdict == policy::Verdict::Deny ? audit::Verdict::Deny : audit::Verdict::DryRun;
}

std::optional<Refusal> refuse_unless(const audit::Trail::Written& written) {
  if (written) return std::nullopt;
  spdlog::error("A call was refused because its audit record could not be written: {}", written.error());
  return unrecordable();
}

}  // namespace

Refusal unrecordable() {
  return {policy::Rule::Audit,
          "The audit trail cannot be written, so nothing was run. Its disk may be full, or nothing reads the "
          "gateway's stderr."};
}

Recorder::Recorder(const CallContext& call, const std::string& query_id) : call_(call) {
  const identity::Caller& caller = call.context.caller;
  record_.actor = {.identity = caller.identity,
                   .role = caller.role->name,
                   .client = call.context.peer.client,
                   .address = caller.address,
                   .request_id = request_id(call),
                   .trace_id = trace_id(call)};
  record_.tool = call.tool;
  record_.capability = "read";
  record_.statement_class = "read";
  record_.upstream = call.target.name;
  record_.connection = call.target.connection;
  record_.claims = caller.claims;
  record_.matched_claims = caller.matched_claims;
  record_.policy_hash = caller.role->hash;
  record_.query_id = query_id;
}

void Recorder::describe(const Submission& submission, const policy::Judgement& judgement,
                        const grammar::Context& context) {
  const grammar::Statement& statement = judgement.statement;
  if (submission.intent != policy::Intent::Preview) {
    record_.capability = capability(statement.statement_class);
    record_.destructive = statement.statement_class == StatementClass::Destructive;
  }
  record_.changes_something = policy::changes_something(statement);
  record_.database = submission.database;
  record_.statement_class = to_string(statement.statement_class);
  record_.kind = to_string(statement.kind);
  record_.default_database = context.default_database;
  const auto columns = grammar::reads::named_columns(statement, submission.parameters);
  for (const grammar::Object& object : statement.objects) {
    audit::ObjectUse& use =
        record_.objects.emplace_back(object.database, object.name, std::string(to_string(object.access)));
    if (const auto found = columns.find({object.database, object.name}); found != columns.end()) {
      use.columns.emplace(found->second.begin(), found->second.end());
    }
  }
  record_.guards = policy::guards::describe(judgement.decision.guard);
  if (const auto& error = judgement.syntax_error) {
    position_of_error_ = fmt::format("Syntax error at line {}, column {}.", error->line, error->column);
  }

  // In text that does not parse, one missing bracket can take a secret out of the place that gives it away.
  const bool mask_all = call_.services.mask_all_literals || statement.kind.verb == grammar::Verb::None;
  grammar::RedactedSql redacted = grammar::redact(submission.sql, mask_all, context.budget, context.parameters);
  // Masking that was cut short has not seen where each parameter stands.
  const bool cut_short = context.budget.spent();
  may_quote_ = !mask_all && !cut_short && redacted.secrets.empty() && redacted.data_bytes == 0;
  record_.sql = std::move(redacted.sql);
  record_.sql_complete = redacted.complete;
  record_.fingerprint = std::move(redacted.fingerprint);
  record_.data_bytes = redacted.data_bytes;
  record_.data_sha256 = std::move(redacted.data_sha256);
  std::set<std::string_view> taken;
  for (const grammar::Placeholder& placeholder : statement.placeholders) taken.insert(placeholder.name);
  for (const auto& [name, value] : submission.parameters) {
    // A value that no placeholder of a parsed statement takes could be anything.
    const bool hide =
        cut_short || !taken.contains(name) || ((mask_all || sounds_secret(name)) && !redacted.names_something(name));
    const auto entry = record_.parameters.emplace(
        name, hide ? std::string(kHidden) : redacted.shown_value(name, value, context.budget));
    if (hide || entry.first->second != value) may_quote_ = record_.sql_complete = false;
  }
}

void Recorder::describe(const Lookup& lookup) {
  record_.kind = "LOOKUP";
  record_.database = lookup.database;
  record_.table = lookup.table;
  if (!lookup.database.empty()) record_.objects.push_back({record_.database, record_.table, "read"});
}

std::optional<Refusal> Recorder::check_fits() const {
  if (audit::fits_whole(record_)) return std::nullopt;
  return Refusal{policy::Rule::Budget,
                 fmt::format("The statement is too long for the audit trail, which holds {} KiB of its SQL and "
                             "parameters apart from inline data, and a few thousand names. Split it up.",
                             audit::kMaxStatementBytes >> 10U)};
}

std::optional<Refusal> Recorder::decision(const policy::Decision& decision) {
  record_.decision = recorded(decision.verdict);
  record_.rule = to_string(decision.rule);
  if (decision.verdict == policy::Verdict::Deny) {
    if (!position_of_error_.empty()) {
      record_.reason = position_of_error_;
    } else {
      record_.reason = may_quote_ ? decision.reason : fmt::format("Refused by the rule {}.", record_.rule);
    }
  }
  auto refusal = refuse_unless(call_.services.trail->write(record_));
  call_.services.metrics->count_decision(record_.connection,
                                         to_string(refusal ? policy::Verdict::Deny : decision.verdict),
                                         to_string(refusal ? refusal->rule : decision.rule));
  started_ = std::chrono::steady_clock::now();
  return refusal;
}

std::optional<Refusal> Recorder::approval(const approval::Outcome& outcome) {
  using Kind = approval::Outcome::Kind;
  const bool by_human = outcome.kind == Kind::Approved || outcome.kind == Kind::Declined;
  const bool by_flags = outcome.kind == Kind::FlagOnly;
  const audit::ApprovalRecord record{.actor = record_.actor,
                                     .tool = record_.tool,
                                     .approved = outcome.kind == Kind::Approved || by_flags,
                                     .approved_by = by_human ? "human" : (by_flags ? "flag-only" : ""),
                                     .fingerprint = outcome.fingerprint,
                                     .reason = outcome.reason,
                                     .query_id = record_.query_id,
                                     .connection = record_.connection};
  auto refusal = refuse_unless(call_.services.trail->write(record));
  started_ = std::chrono::steady_clock::now();
  return refusal;
}

void Recorder::succeeded(uint64_t rows, uint64_t bytes, uint64_t written_rows, bool truncated) {
  if (truncated) call_.services.metrics->count_truncation();
  finish({.status = "ok", .rows = rows, .bytes = bytes, .written_rows = written_rows, .truncated = truncated});
}

void Recorder::failed(const clickhouse::Error& error) {
  call_.services.metrics->count_upstream_error(record_.connection,
                                               error.kind == ErrorKind::Connection ? "connection" : status(error.kind));
  finish({.status = std::string(status(error.kind)),
          .error_code = error.code,
          .error = may_quote_ ? recorded(error, record_.sql) : ""});
}

void Recorder::not_sent() { finish({.status = "not_sent"}); }

void Recorder::finish(audit::OutcomeRecord outcome) {
  outcome.query_id = record_.query_id;
  outcome.elapsed_ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started_).count();
  call_.services.trail->write(outcome);
}

}  // namespace chgate::gate
