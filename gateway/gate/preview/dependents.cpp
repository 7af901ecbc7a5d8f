#include "gateway/gate/preview/dependents.h"

#include <algorithm>
#include <set>

namespace chgate::preview {
namespace {

using grammar::Change;

// Saves parsing most definitions. A name with characters that SQL escapes is not found as it is.
bool may_name(const Definition& user, const Name& name) {
  const std::string& word = name.is_database() ? name.database : name.table;
  const bool is_plain =
      std::ranges::all_of(word, [](char c) { return c >= ' ' && c != '\\' && c != '`' && c != '\''; });
  return !is_plain || user.engine == "Merge" || user.create.contains(word) || user.create.contains("merge(");
}

bool names(const Definition& user, const Name& name) {
  if (!may_name(user, name)) return false;
  const Uses& uses = user.uses();
  if (!uses.is_known) {
    return user.mentions(name.database) && (name.is_database() || user.mentions(name.table));
  }
  return std::ranges::any_of(uses.objects, [&](const Name& used) { return name.covers(used); }) ||
         std::ranges::contains(uses.patterns, name.database, &grammar::TablePattern::database);
}

// A name that one rename frees and another takes is not lost.
bool loses_name(const grammar::Statement& statement, const Change& change) {
  if (change.kind == Change::Kind::Drop) return true;
  if (change.kind != Change::Kind::Rename || statement.kind.verb == grammar::Verb::Exchange) return false;
  return std::ranges::none_of(statement.changes, [&](const Change& other) {
    return other.other && Name::of(*other.other) == Name::of(change.target);
  });
}

std::vector<const Definition*> users_among(const std::vector<const Definition*>& candidates, const Name& name) {
  std::vector<const Definition*> users;
  std::ranges::copy_if(candidates, std::back_inserter(users),
                       [&](const Definition* user) { return !name.covers(user->name) && names(*user, name); });
  return users;
}

// Ordinary tables are among the candidates only once they have been read. One can use a dictionary in a default.
std::vector<const Definition*> candidates_for(const std::vector<Name>& names, Catalog& catalog) {
  std::vector<Name> recorded;
  for (const Name& name : names) {
    if (const Definition* definition = catalog.find(name)) recorded.append_range(definition->loading_dependents);
  }
  catalog.possible_dependents();
  catalog.read_together(recorded);
  return catalog.possible_dependents();
}

}  // namespace

std::vector<Name> users_of(const Name& name, Catalog& catalog) {
  std::vector<Name> users;
  for (const Definition* user : users_among(candidates_for({name}, catalog), name)) users.push_back(user->name);
  return users;
}

std::vector<Name> all_users_of(const std::vector<Name>& names, Catalog& catalog) {
  std::vector<Name> found;
  std::set<Name> seen;
  for (std::vector<Name> level = names; !level.empty();) {
    const std::vector<const Definition*> candidates = candidates_for(level, catalog);
    std::vector<Name> next;
    for (const Name& name : level) {
      for (const Definition* user : users_among(candidates, name)) {
        if (seen.insert(user->name).second) next.push_back(user->name);
      }
    }
    found.append_range(next);
    level = std::move(next);
  }
  return found;
}

std::vector<Loss> losses_of(const grammar::Statement& statement) {
  std::vector<Loss> losses;
  for (const Change& change : statement.changes) {
    if (loses_name(statement, change)) {
      losses.push_back({Name::of(change.target)});
    } else if (change.kind == Change::Kind::DropColumn || change.kind == Change::Kind::RenameColumn) {
      losses.push_back({Name::of(change.target), change.column});
    }
  }
  return losses;
}

std::map<Name, Loss> users_of_lost(const std::vector<Loss>& losses, Catalog& catalog) {
  std::map<Name, Loss> found;
  for (const Loss& loss : losses) {
    std::vector<Name> unreadable;
    for (const Name& name : users_of(loss.name, catalog)) {
      const Definition& user = *catalog.find(name);
      // A pattern can do without one of its tables.
      if (user.engine == "Merge" && !loss.name.is_database()) continue;
      // A materialized view leaves out the columns that its target lacks.
      const bool only_writes =
          user.engine == "MaterializedView" && std::ranges::contains(user.destinations(), loss.name);
      if (!loss.column.empty() && (only_writes || !user.mentions(loss.column))) continue;
      found.emplace(name, loss);
      // What a materialized view has stored can still be read.
      if (user.engine != "MaterializedView") unreadable.push_back(name);
    }
    for (const Name& name : all_users_of(unreadable, catalog)) found.emplace(name, loss);
  }
  for (const Loss& loss : losses) {
    if (loss.column.empty()) std::erase_if(found, [&](const auto& entry) { return loss.name.covers(entry.first); });
  }
  return found;
}

}  // namespace chgate::preview
