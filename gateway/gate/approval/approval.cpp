#include "gateway/gate/approval/approval.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/gate/approval/question.h"
#include "gateway/gate/approval/ticket.h"
#include "gateway/gate/preview/definition.h"
#include "policy/roles/kinds.h"

namespace chgate::approval {
namespace {

using preview::Subject;
using Digest = std::expected<std::string, std::string>;

constexpr std::string_view kInputName = "approval";
// More than a person can be expected to review.
constexpr size_t kMostCharacters = 16'000;

size_t characters_of(const Subject& subject) {
  const auto count = [](std::string_view text) {
    return static_cast<size_t>(
        std::ranges::count_if(text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
  };
  size_t characters = count(subject.judgement.decision.plain_text());
  for (const auto& [name, value] : subject.base.parameters) characters += count(name) + count(value);
  return characters;
}

// With their lengths, so that no two lists give the same bytes.
void append_fields(std::string& bytes, std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) bytes.append(std::to_string(field.size())).append(":").append(field);
}

std::string request_digest(const Subject& subject, const upstream::Target& target, const gate::RequestContext& context,
                           const Json& params) {
  std::string bytes;
  append_fields(bytes, {target.name, place_of(target)});
  append_fields(bytes, {context.caller.identity, string_member(params, "name"), subject.base.account.user,
                        subject.base.account.role, subject.base.database, subject.judgement.decision.forward});
  for (const auto& [name, value] : subject.base.parameters) append_fields(bytes, {name, value});
  return sha256_hex(bytes);
}

// Covers each object's UUID, so that a table that was dropped and made again counts as changed.
Digest schema_digest(const Subject& subject) {
  const preview::Reader reader(subject);
  const preview::RunSql run = [&](std::string sql) { return reader.run_own(std::move(sql)); };
  std::string bytes;
  for (const grammar::Object& object : subject.judgement.statement.objects) {
    const auto name = preview::Name::of(object);
    std::vector<preview::Definitions> found{preview::read_tables(run, preview::condition_for(name, "name"))};
    if (name.is_database()) found.push_back(preview::read_object(run, name));
    for (const preview::Definitions& definitions : found) {
      if (!definitions) return std::unexpected("the target's schema could not be read: " + definitions.error().message);
      for (const preview::Definition& definition : *definitions) {
        // A refresh swaps these.
        if (definition.is_inner_table()) continue;
        append_fields(bytes, {definition.name.database, definition.name.table, definition.uuid, definition.create});
      }
    }
  }
  return sha256_hex(bytes);
}

Outcome conclude(const Subject& subject, const Binding& binding, const Json& answer) {
  Outcome outcome = read_answer(subject, answer);
  if (outcome.kind != Outcome::Kind::Approved) return outcome;
  const Digest schema = schema_digest(subject);
  if (!schema) return refused(schema.error());
  return *schema == binding.schema ? outcome : refused("its target changed while the user was deciding");
}

}  // namespace

struct Approver::State {
  State(preview::Previewer& previews, std::string key, std::chrono::milliseconds limit)
      : previewer(previews), tickets(std::move(key), limit), timeout(limit) {}

  // These fill in `binding.schema` as they learn it.
  Outcome seek(const Subject& subject, const upstream::Target& target, const gate::RequestContext& context,
               const Json& params, Binding& binding);
  Outcome ask(const Subject& subject, const upstream::Target& target, const gate::RequestContext& context,
              Binding& binding);
  Outcome input_required(const Binding& binding, std::string_view form) const;

  preview::Previewer& previewer;
  Tickets tickets;
  std::chrono::milliseconds timeout;
};

Outcome Approver::State::seek(const Subject& subject, const upstream::Target& target,
                              const gate::RequestContext& context, const Json& params, Binding& binding) {
  const bool is_stateless = context.peer.asks_by_retry;
  if (const Json& answer = member(member(params, "inputResponses"), kInputName); is_stateless && !answer.is_null()) {
    const Digest schema = tickets.redeem(string_member(params, "requestState"), binding.request);
    if (!schema) return refused(schema.error());
    binding.schema = *schema;
    return conclude(subject, binding, answer);
  }
  if (context.peer.can_elicit && (is_stateless || context.ask_client)) return ask(subject, target, context, binding);
  if (context.peer.can_elicit) return refused("this connection cannot carry the question to the user");
  if (policy::always_needs_approval(subject.judgement.statement, subject.policy)) {
    return refused(
        "the policy requires a human's approval for it (require_approval_for), and this client does not support "
        "elicitation");
  }
  if (subject.policy.require_approval) {
    return refused(
        "CLICKHOUSE_REQUIRE_HUMAN_APPROVAL is on, and there is no human approval channel, as this client does not "
        "support elicitation");
  }
  return {.kind = Outcome::Kind::FlagOnly, .reason = "the client does not support elicitation"};
}

Outcome Approver::State::ask(const Subject& subject, const upstream::Target& target,
                             const gate::RequestContext& context, Binding& binding) {
  if (characters_of(subject) > kMostCharacters) {
    return refused(
        fmt::format("at over {} characters it is too long for a person to review, so split it", kMostCharacters));
  }
  // Taken before the preview, so that the person never approves an older schema than the one bound.
  const Digest schema = schema_digest(subject);
  if (!schema) return refused(schema.error());
  binding.schema = *schema;
  const grammar::LookaheadWatch lookahead;
  const std::string form = question(subject, target, previewer.preview(subject).text, tickets.fingerprint(binding));
  if (lookahead.saw_failure()) return refused("it passes the limit on lookahead, so write it more simply");
  if (context.peer.asks_by_retry) return input_required(binding, form);
  const auto answer = context.ask_client("elicitation/create", form, timeout);
  return answer ? conclude(subject, binding, *answer) : refused(abbreviate(answer.error(), 500));
}

Outcome Approver::State::input_required(const Binding& binding, std::string_view form) const {
  JsonWriter json;
  json.begin_object().field("resultType", "input_required").key("inputRequests").begin_object();
  json.key(kInputName).begin_object().field("method", "elicitation/create").key("params").raw(form).end_object();
  json.end_object().field("requestState", tickets.issue(binding)).end_object();
  return {.kind = Outcome::Kind::InputRequired, .reason = "waiting for the user's answer", .result = json.take()};
}

Approver::Approver(preview::Previewer& previewer, std::string key, std::chrono::milliseconds timeout)
    : state_(std::make_unique<State>(previewer, std::move(key), timeout)) {}

Approver::~Approver() = default;

Outcome Approver::seek(const Subject& subject, const upstream::Target& target, const gate::RequestContext& context,
                       const Json& params) {
  Binding binding{.request = request_digest(subject, target, context, params)};
  Outcome outcome = state_->seek(subject, target, context, params, binding);
  outcome.fingerprint = state_->tickets.fingerprint(binding);
  return outcome;
}

}  // namespace chgate::approval
