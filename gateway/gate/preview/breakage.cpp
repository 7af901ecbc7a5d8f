#include "gateway/gate/preview/breakage.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gateway/gate/preview/rehearsal.h"

namespace chgate::preview {
namespace {

// Of the preview's time, what is kept for the statement and the second round of tries.
constexpr double kTimeKeptForTheRest = 0.55;
constexpr double kTimeKeptForTheReport = 0.1;

std::string describe_loss(const Loss& loss) {
  return fmt::format("It was not tried, but rests on {}{}.",
                     loss.column.empty() ? "" : "the column " + loss.column + " of ", loss.name.shown());
}

// A swap or a replacement loses columns without naming them.
std::vector<Loss> lost_columns(const Rehearsal& rehearsal) {
  std::vector<Loss> losses;
  for (const Definition& before : rehearsal.before) {
    const auto after = std::ranges::find(rehearsal.after, before.name, &Definition::name);
    if (after == rehearsal.after.end() || after->uuid == before.uuid) continue;
    const std::vector<grammar::Outline::Column>& kept = after->outline().columns;
    for (const grammar::Outline::Column& column : before.outline().columns) {
      if (!std::ranges::contains(kept, column.name, &grammar::Outline::Column::name))
        losses.push_back({before.name, column.name});
    }
  }
  return losses;
}

}  // namespace

BreakageFinder::BreakageFinder(const Reader& reader, Catalog& catalog, const grammar::Outline& outline)
    : reader_(reader), catalog_(catalog), script_(catalog.script()) {
  const grammar::Statement& statement = reader.subject().judgement.statement;
  const bool replaces =
      std::ranges::contains(statement.changes, grammar::Change::Kind::Replace, &grammar::Change::kind);
  can_break_ = (outline.can_break_others || replaces) && !script_.builds_baseline;
  targets_ = targets_of(statement);
  if (!can_break_ && script_.open_breaks.empty()) return;
  dependents_ = all_users_of(targets_, catalog);
  if (!can_break_) {
    std::erase_if(dependents_, [&](const Name& name) { return !script_.open_breaks.contains(name); });
    return;
  }
  // A change to a Distributed table or a materialized view can break that object itself.
  for (const Name& target : statement.kind.verb == grammar::Verb::Alter ? targets_ : std::vector<Name>()) {
    const Definition* object = catalog.find(target);
    if (object != nullptr && !object->uses().objects.empty() && !std::ranges::contains(dependents_, target))
      dependents_.push_back(target);
  }
  // Plain views last: they never make ClickHouse refuse a statement, so they can be left out when time is short.
  std::ranges::stable_partition(dependents_, [&](const Name& name) { return catalog.find(name)->engine != "View"; });
  suspects_ = users_of_lost(losses_of(statement), catalog);
}

Health BreakageFinder::health_of(const Name& name) {
  Copy& copy = script_.workspace->about(name);
  const Definition* object = catalog_.find(name);
  if (copy.stands_in || object == nullptr || catalog_.is_unrehearsed(name)) return {Health::kUntried};
  Health health = try_object(reader_, *script_.workspace, *object);
  copy.works = health.level == Health::kWorks;
  return health;
}

void BreakageFinder::prepare(Workspace& workspace) {
  std::vector<Name> used;
  for (const Name& name : dependents_) used.append_range(catalog_.find(name)->uses().objects);
  catalog_.read_together(std::move(used));
  for (const Name& name : dependents_) {
    if (reader_.share_of_time_left() < kTimeKeptForTheRest) {
      ++left_for_time_;
    } else if (const auto open = script_.open_breaks.find(name); open != script_.open_breaks.end()) {
      if (open->second.health_before != Health::kUntried) before_[name] = Health::Level(open->second.health_before);
    } else if (workspace.copy(reader_, catalog_, name)) {
      const Health::Level level = workspace.about(name).works ? Health::kWorks : health_of(name).level;
      if (level != Health::kUntried) before_[name] = level;
    }
  }
}

void BreakageFinder::add_break(const Name& name, OpenBreak open, std::string reason, Report& report) {
  open.id = ++script_.breaks_found;
  if (!script_.open_breaks.emplace(name, open).second) return;
  const bool is_visible = reader_.may_see(name.database, name.table);
  // The reason can quote the object's definition, and the columns of what it uses.
  const auto is_open = [&](const Name& object) { return reader_.may_see_whole(object.database, object.table); };
  const Definition* object = catalog_.find(name);
  const bool may_explain = is_open(name) && (object == nullptr || std::ranges::all_of(object->uses().objects, is_open));
  report.breaks.push_back({.id = open.id,
                           .object = is_visible ? name.shown() : "",
                           .reason = may_explain ? std::move(reason) : "",
                           .is_new = new_objects_.contains(name)});
}

// A broken object takes its break along when it is renamed, and ends it when it is dropped or replaced.
void BreakageFinder::follow_targets(const Rehearsal& rehearsal, Report& report) {
  std::map<Name, OpenBreak> moved;
  for (const Definition& before : rehearsal.before) {
    const auto after = std::ranges::find(rehearsal.after, before.uuid, &Definition::uuid);
    if (after != rehearsal.after.end() && after->name == before.name) continue;
    before_.erase(before.name);
    std::erase(dependents_, before.name);
    const auto open = script_.open_breaks.extract(before.name);
    if (open.empty()) continue;
    if (after == rehearsal.after.end()) {
      report.repaired.push_back(open.mapped().id);
    } else {
      moved.emplace(after->name, open.mapped());
    }
  }
  script_.open_breaks.merge(moved);
  std::erase_if(script_.open_breaks, [&](const auto& entry) {
    const auto& [name, open] = entry;
    const bool is_gone = catalog_.find(name) == nullptr && !catalog_.is_unrehearsed(name);
    const bool is_back = !open.missing.database.empty() && !catalog_.is_unrehearsed(open.missing) &&
                         catalog_.find(open.missing) != nullptr;
    const bool is_over = is_gone || is_back;
    if (is_over) report.repaired.push_back(open.id);
    return is_over;
  });
}

void BreakageFinder::try_dependents(Report& report) {
  Workspace& workspace = *script_.workspace;
  for (const Name& name : dependents_) {
    workspace.about(name).works = false;
    const auto before = before_.find(name);
    if (before == before_.end()) continue;
    const bool has_time = reader_.share_of_time_left() > kTimeKeptForTheReport;
    const Health health = has_time ? health_of(name) : Health{Health::kUntried};
    if (health.level == Health::kUntried) {
      left_for_time_ += has_time ? 0 : 1;
      before_.erase(before);
    } else if (health.level < before->second) {
      add_break(name, {.health_before = before->second},
                workspace.for_caller(reader_, health.error, reader_.subject().judgement.decision.forward), report);
    } else if (const auto open = script_.open_breaks.extract(name); !open.empty()) {
      report.repaired.push_back(open.mapped().id);
    }
  }
}

// ClickHouse accepts some objects that cannot work, such as a dictionary on a table that is not there.
void BreakageFinder::try_new_objects(const Rehearsal& rehearsal, Report& report) {
  for (const Definition& object : rehearsal.after) {
    if (object.name.is_database() || std::ranges::contains(rehearsal.before, object.uuid, &Definition::uuid)) continue;
    if (object.uses().objects.empty() || !is_exact_copy(object.name, catalog_)) continue;
    const Health health = health_of(object.name);
    if (health.level == Health::kUntried || health.level >= Health::kFailsOnRows) continue;
    new_objects_.insert(object.name);
    add_break(object.name, {.health_before = Health::kFailsOnRows},
              script_.workspace->for_caller(reader_, health.error, reader_.subject().judgement.decision.forward),
              report);
  }
}

void BreakageFinder::judge_by_names(const Rehearsal& rehearsal, Report& report) {
  const bool all_tried = std::ranges::all_of(dependents_, [&](const Name& name) { return before_.contains(name); });
  if (!all_tried) suspects_.merge(users_of_lost(lost_columns(rehearsal), catalog_));
  for (const auto& [name, loss] : suspects_) {
    if (before_.contains(name) || (catalog_.find(name) == nullptr && !catalog_.is_unrehearsed(name))) continue;
    const bool may_name = reader_.may_see(loss.name.database, loss.name.table);
    add_break(name, {.health_before = Health::kUntried, .missing = loss.column.empty() ? loss.name : Name()},
              may_name ? describe_loss(loss) : "It was not tried.", report);
  }
  const auto untried = std::ranges::count_if(dependents_, [&](const Name& name) {
    return !before_.contains(name) && !script_.open_breaks.contains(name) && catalog_.find(name) != nullptr;
  });
  if (untried == 0 || !rehearsal.has_run) return;
  report.untried = fmt::format("{} of the objects that depend on it could not be tried{}, and may break.", untried,
                               left_for_time_ > 0 ? " in time" : "");
  report.unchecked = report.unchecked || left_for_time_ > 0;
}

void BreakageFinder::finish(const Rehearsal& rehearsal, Report& report) {
  if (!catalog_.fault().empty()) {
    report.unknown["dependents"] = catalog_.fault();
    return;
  }
  if (script_.builds_baseline) return;
  if (rehearsal.error && !rehearsal.has_run) {
    // It changes nothing, so nothing breaks. What rests on its targets often explains the error.
    for (const auto& [name, loss] : suspects_) {
      report.breaks.push_back({.object = reader_.may_see(name.database, name.table) ? name.shown() : ""});
    }
    return;
  }
  if (!rehearsal.has_run) before_.clear();
  follow_targets(rehearsal, report);
  if (rehearsal.has_run) {
    try_dependents(report);
    try_new_objects(rehearsal, report);
  }
  if (can_break_) judge_by_names(rehearsal, report);
  std::ranges::sort(report.breaks, {}, &Break::object);
}

}  // namespace chgate::preview
