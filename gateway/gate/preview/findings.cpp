#include "gateway/gate/preview/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/conversion.h"
#include "gateway/gate/preview/display.h"

namespace chgate::preview {
namespace {

using grammar::Change;

// A column's type before and after, as ClickHouse spells them. Nothing if the rehearsal does not show both.
std::optional<std::pair<std::string, std::string>> retyping(const Rehearsal& rehearsal, const Name& table,
                                                            const std::string& column) {
  const auto column_in = [&](const std::vector<Definition>& definitions) {
    const auto found = std::ranges::find(definitions, table, &Definition::name);
    return found == definitions.end() ? std::nullopt : found->column(column);
  };
  const auto before = column_in(rehearsal.before);
  const auto after = column_in(rehearsal.after);
  if (!before || !after) return std::nullopt;
  // A column that is not stored has no values to convert.
  return std::pair(before->is_stored ? before->type : after->type, after->type);
}

bool lacks_column(const Rehearsal& rehearsal, const std::string& column) {
  return rehearsal.has_run && !rehearsal.before.empty() && !rehearsal.before.front().column(column);
}

std::string rewriting(const Reader& reader, const Change& change, const Rehearsal& rehearsal) {
  const std::string table = Name::of(change.target).shown();
  switch (change.kind) {
    case Change::Kind::ModifyColumn: {
      const auto types = retyping(rehearsal, Name::of(change.target), change.column);
      const bool keeps_files =
          types ? is_stored_alike(types->first, types->second) : lacks_column(rehearsal, change.column);
      if (!change.type.empty() && !keeps_files)
        return fmt::format("A new type can rewrite the column {} in the whole table {}.", change.column, table);
      if (change.ttls.empty()) return "";
      [[fallthrough]];
    }
    case Change::Kind::ModifyTtl:
      if (!reader.applies_ttl_at_once()) return "";
      return fmt::format("A new TTL applies to the rows already in {}, and can rewrite the whole table.", table);
    case Change::Kind::DeleteRows:
    case Change::Kind::UpdateRows:
      if (!change.partition.empty()) return "";
      return fmt::format("It reads all of {} that its condition does not rule out, and can rewrite the whole table.",
                         table);
    case Change::Kind::Deduplicate:
      return fmt::format("It can rewrite the whole table {}. Without FINAL, some duplicates may stay.", table);
    default:
      return "";
  }
}

std::string loss_in(const Effect& effect, const Rehearsal& rehearsal) {
  const std::optional<uint64_t> rows = effect.count.rows;
  const std::string place = effect.table.shown() + (effect.column.empty() ? "" : "." + effect.column);
  if (rows == 0 || effect.keeps_its_rows) return "";
  if (effect.action == Effect::Action::Expire) {
    return rows ? fmt::format("The new TTL expires {} of {} at once.", counted(*rows, "row"), place)
                : fmt::format("The new TTL may expire rows of {} at once. They were not counted: {}.", place,
                              effect.count.why_no_rows);
  }
  if (effect.action != Effect::Action::Convert) return "";
  if (rows) return fmt::format("{} of {} would not survive the new type.", counted(*rows, "value"), place);
  const auto types = retyping(rehearsal, effect.table, effect.column);
  if (types ? keeps_every_value(types->first, types->second) : lacks_column(rehearsal, effect.column)) return "";
  return fmt::format("The new type of {} cannot hold every value of the old one{}. They were not counted: {}.", place,
                     types ? fmt::format(" ({} to {})", types->first, types->second) : "", effect.count.why_no_rows);
}

std::string destruction(const grammar::Statement& statement, const Report& report) {
  std::vector<std::string> names;
  for (const Name& target : targets_of(statement)) names.push_back(target.shown());
  return fmt::format("This {} can lose data or objects{}{}.", to_string(statement.kind),
                     names.empty() ? "" : " in " + join(names, ", "),
                     report.total.rows ? ", and affects " + counted(*report.total.rows, "row") : "");
}

}  // namespace

std::string_view to_string(Finding::Kind kind) {
  return std::array{"fails", "breaks", "lossy", "destructive", "rewrite", "unrehearsed", "unchecked"}.at(
      std::to_underlying(kind));
}

std::vector<std::string> rewrites_of(const Reader& reader, Catalog& catalog, const grammar::Outline& outline,
                                     const Rehearsal& rehearsal) {
  std::vector<std::string> rewrites;
  // Commands can repeat, and comparing a column's types takes as long as those are.
  std::set<std::tuple<std::string, bool, bool>> modified;
  for (const Change& change : reader.subject().judgement.statement.changes) {
    if (change.kind == Change::Kind::ModifyColumn &&
        !modified.emplace(change.column, change.type.empty(), change.ttls.empty()).second)
      continue;
    const Name name = Name::of(change.target);
    const Definition* table = catalog.find(name);
    if (table == nullptr ? !catalog.is_unrehearsed(name) : !table->has_parts()) continue;
    if (catalog.rows_of(name).kind == RowLocation::Kind::Nowhere) continue;
    std::string text = rewriting(reader, change, rehearsal);
    if (text.empty() && change.kind == Change::Kind::Other && !outline.rewriting_command.empty())
      text = fmt::format("{} writes anew the parts of {} that it applies to.", outline.rewriting_command, name.shown());
    if (!text.empty() && !std::ranges::contains(rewrites, text)) rewrites.push_back(std::move(text));
  }
  return rewrites;
}

std::vector<Finding> findings_of(const grammar::Statement& statement, const Rehearsal& rehearsal,
                                 const Report& report) {
  using enum Finding::Kind;
  std::vector<Finding> findings;
  if (report.error) findings.push_back({Fails, *report.error});
  for (const Break& broken : report.breaks) {
    if (broken.id == 0) continue;
    const std::string object = broken.object.empty() ? "An object outside the caller's scope" : broken.object;
    findings.push_back(
        {Breaks,
         std::string(trim(fmt::format("{} would {}. {}", object, broken.is_new ? "not work" : "break", broken.reason))),
         broken.object, broken.id});
  }
  if (report.error) return findings;
  std::set<std::string_view> uncounted;  // One finding is enough for a column that several commands convert.
  for (const Effect& effect : report.effects) {
    const bool is_uncounted = effect.action == Effect::Action::Convert && !effect.count.rows && !effect.keeps_its_rows;
    if (is_uncounted && !uncounted.insert(effect.column).second) continue;
    if (std::string loss = loss_in(effect, rehearsal); !loss.empty()) findings.push_back({Lossy, std::move(loss)});
  }
  if (statement.statement_class == grammar::StatementClass::Destructive)
    findings.push_back({Destructive, destruction(statement, report)});
  for (const std::string& rewrite : report.rewrites) findings.push_back({Rewrite, rewrite});
  const Finding::Kind gap = report.unchecked ? Unchecked : Unrehearsed;
  if (const auto reason = report.unknown.find("error"); reason != report.unknown.end()) {
    findings.push_back({gap, "It was not rehearsed: " + reason->second});
  } else if (!report.untried.empty()) {
    findings.push_back({gap, report.untried});
  } else if (report.unchecked) {
    findings.push_back({gap, "It was not checked: " + report.unknown.begin()->second});
  }
  return findings;
}

}  // namespace chgate::preview
