#include "gateway/gate/preview/preview.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/counts.h"
#include "gateway/gate/preview/display.h"
#include "gateway/gate/preview/estimate.h"
#include "gateway/gate/preview/findings.h"
#include "gateway/gate/preview/progress.h"
#include "gateway/gate/preview/render.h"
#include "gateway/gate/preview/session.h"
#include "gateway/gate/preview/storage.h"
#include "gateway/gate/preview/warnings.h"
#include "policy/guards/descriptions.h"
#include "policy/guards/rules.h"

namespace chgate::preview {
namespace {

constexpr uint64_t kMostSchemaBytes = uint64_t{256} << 10;
// Parts of a preview compare each object or command with every other, and do not watch the time limit.
constexpr size_t kMostPreviewedItems = 1000;

std::optional<std::string> schema_text(std::vector<std::string> statements, const policy::Policy& policy) {
  if (statements.empty()) return std::nullopt;
  for (std::string& statement : statements) {
    const bool is_withheld =
        policy::guards::has_restrictions(policy) && policy::guards::names_hidden_things(statement, policy);
    statement = is_withheld ? "-- This definition names something that your role hides." : without_secrets(statement);
  }
  const uint64_t most = policy.max_bytes == 0 ? kMostSchemaBytes : std::min(kMostSchemaBytes, policy.max_bytes / 2);
  return abbreviate(join(statements, ";\n\n"), most);
}

// The server's own text, where the rehearsal has none: for a database, that of its tables too.
std::vector<std::string> schema_before(const Reader& reader, Catalog& catalog, const Rehearsal& rehearsal) {
  const grammar::Statement& statement = reader.subject().judgement.statement;
  std::vector<std::string> shown;
  for (const Name& target : targets_of(statement)) {
    const auto copy = std::ranges::find(rehearsal.before, target, &Definition::name);
    const Definition* stored = catalog.find(target);
    if (stored == nullptr || catalog.is_unrehearsed(target) || statement.kind.verb == grammar::Verb::Insert) continue;
    const bool is_copied = copy != rehearsal.before.end() && !rehearsal.after.empty() && rehearsal.left_out.empty();
    shown.push_back(is_copied ? copy->laid_out : catalog.statement_of(*stored));
    if (!target.is_database() || statement.statement_class != grammar::StatementClass::Destructive) continue;
    for (const Definition* table : catalog.tables_of(target.database)) {
      if (reader.may_see_whole(table->name.database, table->name.table)) shown.push_back(table->create);
    }
  }
  return shown;
}

void note_rehearsal(const Rehearsal& rehearsal, Report& report) {
  report.error = rehearsal.error;
  report.unchecked = rehearsal.by_fault;
  if (!rehearsal.left_out.empty()) report.unknown["error"] = rehearsal.left_out;
}

void note_schemas(const Reader& reader, Catalog& catalog, const Rehearsal& rehearsal, Report& report) {
  const policy::Policy& policy = reader.subject().policy;
  report.schema_before = schema_text(schema_before(reader, catalog, rehearsal), policy);
  if (!rehearsal.left_out.empty()) {
    report.unknown["schema_after"] = rehearsal.left_out;
  } else if (!rehearsal.has_run) {
    report.unknown["schema_after"] = "the statement would fail";
  } else {
    std::vector<std::string> after;
    after.reserve(rehearsal.after.size());
    for (const Definition& definition : rehearsal.after) after.push_back(definition.laid_out);
    report.schema_after = schema_text(std::move(after), policy);
  }
}

Count inline_rows(const Rehearsal& rehearsal) {
  if (rehearsal.error) return {.why_no_rows = "the statement would fail"};
  if (!rehearsal.has_run) return {.why_no_rows = "it was not rehearsed: " + rehearsal.left_out};
  return {.rows = rehearsal.rows_written};
}

void explain_gaps(const grammar::Statement& statement, const grammar::Outline& outline, const Rehearsal& rehearsal,
                  Report& report) {
  Count& total = report.total;
  if (rehearsal.error && !rehearsal.has_run) {
    total = {.why_no_rows = "the statement would fail"};
    report.effects.clear();
  } else if (!outline.uncounted_command.empty()) {
    total = {.why_no_rows = "no query can count the rows that " + outline.uncounted_command + " changes"};
  } else if (report.effects.empty() && statement.statement_class == grammar::StatementClass::Destructive) {
    total.why_no_rows = "what it removes or overwrites is not counted in rows";
  }
  if (!total.why_no_rows.empty()) {
    total.parts = total.bytes = std::nullopt;
    report.unknown["rows_affected"] = total.why_no_rows;
  } else if (!total.why_no_size.empty()) {
    if (!total.parts) report.unknown["parts"] = total.why_no_size;
    if (!total.bytes) report.unknown["bytes"] = total.why_no_size;
  }
}

grammar::Outline outline_of_subject(const Reader& reader) {
  return grammar::outline(reader.subject().judgement.decision.plain_text()).value_or(grammar::Outline());
}

// Of the kind that it has most of.
size_t count_items(const grammar::Statement& statement, const grammar::Outline& outline) {
  size_t ttl_rules = 0;
  size_t assignments = 0;
  for (const grammar::Change& change : statement.changes) ttl_rules += change.ttls.size();
  for (const auto& update : outline.updates) assignments += update.size();
  return std::max({statement.objects.size(), statement.changes.size(), ttl_rules, assignments});
}

void leave_unchecked(const grammar::Statement& statement, Report& report) {
  const Rehearsal rehearsal{
      .left_out =
          fmt::format("it has more than {} objects, commands, assignments or TTL rules. Split it", kMostPreviewedItems),
      .by_fault = true};
  note_rehearsal(rehearsal, report);
  report.total = {.why_no_rows = rehearsal.left_out};
  report.unknown["rows_affected"] = report.unknown["schema_after"] = rehearsal.left_out;
  report.findings = findings_of(statement, rehearsal, report);
}

void look_at_change(const Reader& reader, Scratch& scratch, Script& script, bool goes_on, Report& report) {
  const grammar::Statement& statement = reader.subject().judgement.statement;
  const grammar::Outline outline = outline_of_subject(reader);
  if (count_items(statement, outline) > kMostPreviewedItems) return leave_unchecked(statement, report);
  Catalog catalog(reader, script);

  // The counts run meanwhile, so that a slow one costs nothing else its time.
  Counter counter(reader, catalog, select_effects(reader, catalog, outline));
  BreakageFinder breakage(reader, catalog, outline);
  const std::optional<std::string> refused = check_storage(reader, catalog, outline, report);
  const Rehearsal rehearsal =
      refused ? Rehearsal{.error = refused} : rehearse(reader, catalog, outline, scratch, breakage);
  note_rehearsal(rehearsal, report);
  note_schemas(reader, catalog, rehearsal, report);
  if (!rehearsal.error) report.rewrites = rewrites_of(reader, catalog, outline, rehearsal);
  add_warnings(reader, catalog, outline, rehearsal, report);
  if (rehearsal.has_run || !rehearsal.error) {
    carry_schema_forward(statement, outline, rehearsal, catalog);
    if (goes_on) carry_rows_forward(statement, outline, catalog);
  }
  breakage.finish(rehearsal, report);

  counter.finish(inline_rows(rehearsal), report);
  explain_gaps(statement, outline, rehearsal, report);
  warn_of_results(report);
  report.findings = findings_of(statement, rehearsal, report);
}

// A read is planned on the server, unless its tables are no longer as they are there.
void look_at_read(const Reader& reader, Scratch& scratch, Script& script, Report& report) {
  const grammar::Statement& statement = reader.subject().judgement.statement;
  Catalog catalog(reader, script);
  const auto is_changed = [&](const grammar::Object& object) {
    return script.objects.contains(Name::of(object)) || catalog.is_unrehearsed(Name::of(object));
  };
  Rehearsal rehearsal;
  if (script.has_server && std::ranges::none_of(statement.objects, is_changed)) {
    estimate_read(reader, report);
  } else {
    const grammar::Outline outline = outline_of_subject(reader);
    BreakageFinder breakage(reader, catalog, outline);
    rehearsal = rehearse(reader, catalog, outline, scratch, breakage);
    note_rehearsal(rehearsal, report);
    report.unknown["estimate"] = script.has_server ? "an earlier statement changes a table that it reads" : kNoServer;
  }
  report.findings = findings_of(statement, rehearsal, report);
}

}  // namespace

struct Previewer::State {
  explicit State(const engine::Options& options) : scratch(options) {}
  Scratch scratch;
};

Previewer::Previewer(const engine::Options& engine) : state_(std::make_unique<State>(engine)) {}
Previewer::~Previewer() = default;

Preview Previewer::preview(const Subject& subject, Script* script) {
  Script alone;
  Script& so_far = script != nullptr ? *script : alone;
  const Reader reader(subject, so_far.settings);
  Report report{.has_server = so_far.has_server};
  switch (subject.judgement.statement.statement_class) {
    case grammar::StatementClass::Read:
      look_at_read(reader, state_->scratch, so_far, report);
      break;
    case grammar::StatementClass::Session:
      apply_to_session(reader, state_->scratch, so_far, report);
      report.findings = findings_of(subject.judgement.statement, {}, report);
      break;
    default:
      look_at_change(reader, state_->scratch, so_far, script != nullptr, report);
  }
  return render(subject.judgement, report);
}

}  // namespace chgate::preview
