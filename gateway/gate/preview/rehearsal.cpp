#include "gateway/gate/preview/rehearsal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <variant>

#include "gateway/gate/preview/error_causes.h"
#include "gateway/gate/second_parser/second_parser.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "grammar/rehearsal_text.h"

namespace chgate::preview {
namespace {

using clickhouse::Error;
using clickhouse::Query;
using grammar::Change;
using grammar::Verb;

// About names and types, which a stand-in has as the real object does.
constexpr std::array kCodesOfNamesAndTypes{
    8,    // THERE_IS_NO_COLUMN
    16,   // NO_SUCH_COLUMN_IN_TABLE
    20,   // NUMBER_OF_COLUMNS_DOESNT_MATCH
    42,   // NUMBER_OF_ARGUMENTS_DOESNT_MATCH
    43,   // ILLEGAL_TYPE_OF_ARGUMENT
    47,   // UNKNOWN_IDENTIFIER
    57,   // TABLE_ALREADY_EXISTS
    215,  // NOT_AN_AGGREGATE
    386,  // NO_COMMON_TYPE
    630,  // HAVE_DEPENDENT_OBJECTS
};

constexpr std::string_view kReachesOutside =
    "it uses an external engine or source, a system table, or something else that a rehearsal may not touch";

bool has_query(const grammar::Statement& statement) {
  return std::ranges::any_of(statement.changes, [](const Change& change) { return !change.query.empty(); });
}

bool is_exact(const Name& name, Catalog& catalog, std::set<Name>& seen) {
  if (!seen.insert(name).second) return true;
  const Copy& copy = catalog.script().workspace->about(name);
  if (copy.stands_in || !copy.fault.empty() || catalog.is_unrehearsed(name)) return false;
  const Definition* object = catalog.find(name);
  if (object == nullptr || name.is_database()) return true;
  return std::ranges::all_of(object->uses().objects, [&](const Name& used) {
    // The table behind a Distributed one may exist only on the servers of its cluster.
    return is_exact(used, catalog, seen) && (object->engine != "Distributed" || catalog.find(used) != nullptr);
  });
}

class RehearsalRun {
 public:
  RehearsalRun(const Reader& reader, Catalog& catalog, const grammar::Outline& outline, Workspace& workspace)
      : reader_(reader),
        subject_(reader.subject()),
        statement_(subject_.judgement.statement),
        catalog_(catalog),
        script_(catalog.script()),
        outline_(outline),
        workspace_(workspace),
        inserts_(statement_.kind.verb == Verb::Insert),
        targets_(inserts_ ? std::vector<Name>() : targets_of(statement_)) {}

  std::expected<Rehearsal, std::string> run(BreakageFinder& breakage);

 private:
  std::optional<Sealed> seal(std::string_view sql) const {
    return workspace_.seal(sql, {subject_.base.database, subject_.base.parameters}, subject_.policy);
  }
  std::expected<Sealed, std::string> choose_text();
  Workspace::Copied copy_objects(const grammar::Statement& sealed);
  Outcome execute(const policy::Judgement& judgement);
  uint64_t count_inline_rows(const Sealed& sealed, uint64_t written);
  bool is_artefact(const Error& error);
  bool uses_function_of_server(std::string_view sql) const;
  std::expected<std::vector<Definition>, std::string> read_targets(bool may_be_known);
  void clear_failed_mutation();
  void follow_copies(const Sealed& sealed);

  const Reader& reader_;
  const Subject& subject_;
  const grammar::Statement& statement_;
  Catalog& catalog_;
  Script& script_;
  const grammar::Outline& outline_;
  Workspace& workspace_;
  bool inserts_;
  std::vector<Name> targets_;
  Rehearsal rehearsal_;
  bool makes_stand_in_ = false;
};

// What reaches outside is not rehearsed. Later statements need its object, so that gets a stand-in.
std::expected<Sealed, std::string> RehearsalRun::choose_text() {
  const std::string& sql = subject_.judgement.decision.forward;
  if (!outline_.function.empty() && uses_function_of_server(outline_.function))
    return std::unexpected("the server's own SQL functions are not copied");
  if (auto sealed = seal(sql)) return std::move(*sealed);
  for (const std::string& stand_in : grammar::stand_ins(sql)) {
    auto sealed = seal(stand_in);
    if (!sealed) continue;
    makes_stand_in_ = true;
    rehearsal_.left_out = kReachesOutside;
    return std::move(*sealed);
  }
  return std::unexpected(std::string(kReachesOutside));
}

Workspace::Copied RehearsalRun::copy_objects(const grammar::Statement& sealed) {
  std::vector<Name> names{{subject_.base.database, ""}};
  for (const grammar::Object& object : sealed.objects) names.push_back(Name::of(object));
  catalog_.read_together(names);
  for (const Name& name : names) {
    const bool creates_it = statement_.kind.noun == grammar::Noun::Database && std::ranges::contains(targets_, name);
    if (script_.builds_baseline && statement_.kind.verb == Verb::Create && !creates_it)
      workspace_.ensure_database(reader_, catalog_, name.database);
    if (auto copied = workspace_.copy(reader_, catalog_, name); !copied) return copied;
    if (!workspace_.about(name.parent()).stands_in || !std::ranges::contains(targets_, name)) continue;
    return std::unexpected("the database " + name.database + " has an external engine");
  }
  for (const grammar::TablePattern& pattern : sealed.table_patterns) {
    if (std::ranges::contains(targets_, Name{pattern.database, ""})) continue;
    if (auto copied = workspace_.copy_matching(reader_, catalog_, pattern); !copied) return copied;
  }
  return {};
}

Outcome RehearsalRun::execute(const policy::Judgement& judgement) {
  // EXPLAIN checks the columns and their types, and makes no row.
  const bool only_plans = (inserts_ && has_query(statement_)) || statement_.kind.verb == Verb::Select;
  Query query{
      .sql = (only_plans ? "EXPLAIN PIPELINE " : "") + judgement.decision.forward,
      .effect = Query::Effect::Change,
      .data_bytes = judgement.statement.data_bytes,
      .parameters = subject_.base.parameters,
      // Every source is empty here, and a mutation's failure must show at once.
      .settings = {{"allow_replace_partition_from_empty_source", "1"}, {"mutations_sync", "2"}, {"alter_sync", "2"}},
      .database = catalog_.find({subject_.base.database, ""}) != nullptr ? subject_.base.database : ""};
  query.settings.insert_range(script_.settings);
  if (script_.builds_baseline) query.settings.insert_range(lenient_settings());
  query.pinned.insert_range(judgement.decision.pinned);
  const auto confirmed = second_parser::confirm(judgement, subject_.policy, query,
                                                [&](Query check) { return workspace_.run(reader_, std::move(check)); });
  if (confirmed) return workspace_.run(reader_, std::move(query));
  if (const auto* error = std::get_if<Error>(&confirmed.error())) return std::unexpected(*error);
  const std::string& reason = std::get<policy::Refusal>(confirmed.error()).reason;
  return std::unexpected(
      Error{.code = reason.contains("Code: 62.") ? std::optional(clickhouse::kSyntaxError) : std::nullopt,
            .message = reason});
}

// ClickHouse's count includes the rows that views and forwarding tables write, so the data goes once more into a table
// that has none.
uint64_t RehearsalRun::count_inline_rows(const Sealed& sealed, uint64_t written) {
  if (statement_.data_format.empty() || statement_.changes.empty() || script_.builds_baseline) return written;
  const Name target = Name::of(statement_.changes.front().target);
  const Name twin{target.database, "chgate_counted_rows"};
  const auto change = [&](const std::string& sql) {
    return workspace_.run(reader_, {.sql = sql, .effect = Query::Effect::Change}).has_value();
  };
  if (!change(fmt::format("CREATE TABLE {} ENGINE = Null AS {}", twin.sql(), target.sql()))) return written;
  if (const auto again = seal(grammar::with_target(sealed.judgement.decision.forward, twin.sql()))) {
    if (const Outcome result = execute(again->judgement)) written = result->rows_written;
  }
  change("DROP TABLE " + twin.sql());
  return written;
}

bool RehearsalRun::uses_function_of_server(std::string_view sql) const {
  if (!script_.has_server) return false;
  const Answer functions = reader_.run_own("SELECT name FROM system.functions WHERE origin != 'System' ORDER BY name");
  const grammar::Mentions mentions(sql);
  return !functions || std::ranges::any_of(*functions, [&](const Row& row) { return mentions.has(row.at(0)); });
}

// Whether the error may come from the rehearsal's empty tables and stand-ins, rather than from the statement.
bool RehearsalRun::is_artefact(const Error& error) {
  const int code = error.code.value_or(0);
  if (is_of_surroundings(error) || !error.code || makes_stand_in_) return true;
  // The table may have been detached before the script.
  if (statement_.kind.verb == Verb::Attach) return true;
  if (code == clickhouse::kSyntaxError) return !inserts_ && has_query(statement_);
  if (code == clickhouse::kThrowIf) return statement_.data_format.empty();
  if (code == clickhouse::kUnknownFunction) return uses_function_of_server(subject_.judgement.decision.forward);
  // A change to one table's own definition does not look at what lies behind it.
  if (statement_.kind.verb == Verb::Alter && statement_.objects.size() == 1 && !targets_.empty() &&
      !workspace_.about(targets_.front()).stands_in) {
    return false;
  }
  const auto is_exact_object = [&](const grammar::Object& object) { return is_exact_copy(Name::of(object), catalog_); };
  if (!std::ranges::all_of(statement_.objects, is_exact_object))
    return !std::ranges::contains(kCodesOfNamesAndTypes, code) || error.message.contains("identifier `_");
  // A constraint or a default can check inline rows against other tables, which are empty.
  if (statement_.data_format.empty() || statement_.changes.empty()) return false;
  const Definition* table = catalog_.find(Name::of(statement_.changes.front().target));
  return statement_.objects.size() > 1 || (table != nullptr && table->has_parts() && !table->uses().objects.empty());
}

std::expected<std::vector<Definition>, std::string> RehearsalRun::read_targets(bool may_be_known) {
  std::vector<Definition> found;
  for (const Name& target : targets_) {
    if (may_be_known) {
      const Definition* known = catalog_.find(target);
      if (known == nullptr) continue;
      if (script_.objects.contains(target)) {
        found.push_back(*known);
        continue;
      }
    }
    const Definitions described = workspace_.describe(reader_, {target});
    if (!described) return std::unexpected(described.error().message);
    found.append_range(*described);
  }
  return found;
}

// Later statements are rehearsed as if someone had dealt with it.
void RehearsalRun::clear_failed_mutation() {
  for (const Name& target : targets_) {
    for (const std::string& sql :
         {"KILL MUTATION WHERE " + condition_for(target, "table") + " SYNC", "TRUNCATE TABLE " + target.sql()}) {
      std::ignore = workspace_.run(reader_, {.sql = sql, .effect = Query::Effect::Change});
    }
  }
}

// An object keeps its UUID through a rename, and a replacement gets a new one. A stand-in is described by the
// definition of the real object.
void RehearsalRun::follow_copies(const Sealed& sealed) {
  std::map<Name, Copy> followed;
  std::set<std::string> adaptations(sealed.adaptations.begin(), sealed.adaptations.end());
  for (const Definition& before : rehearsal_.before)
    adaptations.insert_range(workspace_.about(before.name).adaptations);
  const bool copies_stand_in =
      outline_.copies_definition && std::ranges::any_of(statement_.objects, [&](const grammar::Object& object) {
        return object.access == grammar::Access::Read && workspace_.about(Name::of(object)).stands_in;
      });
  for (const Definition& before : rehearsal_.before) {
    if (!outline_.detaches) followed[before.name] = {};
  }
  for (Definition& after : rehearsal_.after) {
    const auto before = std::ranges::find(rehearsal_.before, after.uuid, &Definition::uuid);
    const bool is_new = before == rehearsal_.before.end();
    Copy& copy = followed[after.name];
    copy.stands_in = is_new ? makes_stand_in_ || copies_stand_in : workspace_.about(before->name).stands_in;
    copy.adaptations = adaptations;
    if (!copy.stands_in) continue;
    const Definition* real = is_new ? nullptr : catalog_.find(before->name);
    after.engine = real != nullptr ? real->engine : outline_.engine;
    after.create = real != nullptr ? real->create : subject_.judgement.decision.forward;
    after.laid_out.clear();
    if (is_new) add_virtual_columns(reader_, workspace_, after.name, after.engine);
    if (rehearsal_.left_out.empty()) rehearsal_.left_out = after.name.shown() + " has an external engine or source";
  }
  for (auto& [name, copy] : followed) workspace_.about(name) = std::move(copy);
  rehearsal_.adaptations.assign_range(adaptations);
}

std::expected<Rehearsal, std::string> RehearsalRun::run(BreakageFinder& breakage) {
  const auto sealed = choose_text();
  if (!sealed) return std::unexpected(sealed.error());
  if (const auto copied = copy_objects(sealed->judgement.statement); !copied) return std::unexpected(copied.error());
  breakage.prepare(workspace_);
  auto before = read_targets(true);
  if (!before) return std::unexpected(before.error());
  rehearsal_.before = std::move(*before);
  rehearsal_.version = workspace_.engine().version();

  const Outcome result = execute(sealed->judgement);
  if (result) {
    rehearsal_.rows_written = count_inline_rows(*sealed, result->rows_written);
  } else {
    const std::string message = workspace_.for_caller(reader_, result.error(), subject_.judgement.decision.forward);
    const bool is_stuck = result.error().code == clickhouse::kMutationFailed;
    if (!is_stuck && is_artefact(result.error())) {
      return std::unexpected(makes_stand_in_ ? std::string(kReachesOutside)
                                             : "it failed in a way that the server may not: " + message);
    }
    rehearsal_.error = std::string(is_stuck ? kStuckMutation : "") + message;
    if (is_stuck) {
      clear_failed_mutation();
    } else if (targets_.size() < 2) {
      return std::move(rehearsal_);
    }
  }
  auto after = read_targets(false);
  if (!after) return std::unexpected(after.error());
  // A RENAME or DROP of several objects that fails half way leaves the first ones done.
  const bool is_untouched = std::ranges::equal(*after, rehearsal_.before, [](const Definition& a, const Definition& b) {
    return a.name == b.name && a.uuid == b.uuid;
  });
  if (rehearsal_.error && targets_.size() > 1 && is_untouched) return std::move(rehearsal_);
  rehearsal_.after = std::move(*after);
  rehearsal_.has_run = true;
  follow_copies(*sealed);
  return std::move(rehearsal_);
}

// A DROP that was not rehearsed still frees the name.
void discard_copies(const Reader& reader, Workspace& workspace) {
  for (const Name& target : targets_of(reader.subject().judgement.statement)) {
    for (const std::string_view noun : {"TABLE", "DICTIONARY"}) {
      std::ignore = workspace.run(
          reader, {.sql = fmt::format("DROP {} IF EXISTS {}", target.is_database() ? "DATABASE" : noun, target.sql()),
                   .effect = Query::Effect::Change,
                   .settings = {{"check_table_dependencies", "0"}}});
    }
  }
}

}  // namespace

std::vector<Name> targets_of(const grammar::Statement& statement) {
  std::vector<Name> targets;
  std::set<Name> seen;
  const auto add = [&](const grammar::Object& object) {
    if (seen.insert(Name::of(object)).second) targets.push_back(Name::of(object));
  };
  for (const Change& change : statement.changes) {
    add(change.target);
    if (change.kind == Change::Kind::Rename && change.other) add(*change.other);
  }
  return targets;
}

bool is_exact_copy(const Name& name, Catalog& catalog) {
  std::set<Name> seen;
  return is_exact(name, catalog, seen);
}

std::expected<Workspace*, std::string> workspace_of(const Reader& reader, Catalog& catalog, Scratch& scratch) {
  Script& script = catalog.script();
  if (!script.workspace) {
    auto opened = Workspace::open(reader, catalog, scratch);
    if (!opened) return std::unexpected(opened.error());
    script.workspace = std::move(*opened);
  }
  if (script.workspace->engine().has_failed())
    return std::unexpected("the rehearsal engine was lost at an earlier statement");
  return script.workspace.get();
}

Rehearsal rehearse(const Reader& reader, Catalog& catalog, const grammar::Outline& outline, Scratch& scratch,
                   BreakageFinder& breakage) {
  const grammar::Statement& statement = reader.subject().judgement.statement;
  if (!outline.can_be_rehearsed || (has_query(statement) && !statement.data_format.empty()))
    return {.left_out = "an empty copy of the schema cannot show what this statement does"};
  // The copy would have the hidden columns.
  if (!reader.subject().judgement.decision.guard.tables.empty()) return {.left_out = "it reads a guarded table"};
  catalog.read_together(targets_of(statement));
  if (!catalog.fault().empty()) return {.left_out = catalog.fault(), .by_fault = true};
  const auto workspace = workspace_of(reader, catalog, scratch);
  if (!workspace) return {.left_out = workspace.error(), .by_fault = true};

  auto rehearsal = RehearsalRun(reader, catalog, outline, **workspace).run(breakage);
  if (rehearsal) return std::move(*rehearsal);
  if (statement.kind.verb == Verb::Drop && statement.kind.noun != grammar::Noun::Index)
    discard_copies(reader, **workspace);
  return {.left_out = rehearsal.error(), .by_fault = (*workspace)->engine().has_failed() || !catalog.fault().empty()};
}

}  // namespace chgate::preview
