#include "grammar/facts/findings.h"

#include <algorithm>

#include "common/text.h"

namespace chgate::grammar::facts {
namespace {

// docs/grammar.md states this limit.
constexpr size_t kFreeBytes = size_t{16} << 20;
constexpr size_t kBytesPerSqlByte = 3;

size_t bytes_of(const Object& object) { return object.database.size() + object.name.size(); }

void keep_first(std::string& fact, std::string_view reason) {
  if (fact.empty()) fact = reason;
}

}  // namespace

Findings::Findings(Statement& statement, size_t sql_bytes, const Budget& budget)
    : statement_(statement), budget_(budget), bytes_left_(kFreeBytes + (kBytesPerSqlByte * sql_bytes)) {}

void Findings::charge(size_t bytes) {
  if (bytes > bytes_left_) throw WalkStopped(WalkStopped::Cause::TooManyNames);
  bytes_left_ -= bytes;
  if (budget_.spent()) throw WalkStopped(WalkStopped::Cause::OutOfBudget);
}

void Findings::mention(const Object& object) {
  charge(bytes_of(object));
  ++(object.database == "system" ? mentions_.in_system : mentions_.elsewhere);
}

void Findings::finish() {
  const auto is_other_read = [](const Object& object) {
    return object.access == Access::Read && object.database != "system" &&
           !equals_ignoring_case(object.database, "information_schema");
  };
  if (!cluster_function_.empty() && std::ranges::any_of(statement_.objects, is_other_read)) {
    add_external(ExternalAccess::Kind::Outside, Construct::TableFunction, cluster_function_);
  }
}

bool Findings::add_object(Object object) {
  mention(object);
  if (object.database.empty()) {
    unscoped("the database of " + abbreviate(object.name, 100) + " is up to the server. Qualify it");
    return false;
  }
  // It holds the temporary tables of all queries and sessions, such as the rows of a recursive CTE.
  if (object.database == "_temporary_and_external_tables")
    unfixed("that database holds the rows of other queries. Name a table");
  if (objects_.contains(std::tie(object.database, object.name, object.access))) return false;
  charge(2 * (sizeof(Object) + bytes_of(object)));
  objects_.emplace(object.database, object.name, object.access);
  statement_.objects.push_back(std::move(object));
  return true;
}

TableReference& Findings::add_reference(TableReference reference) {
  // A vector that grows holds its contents twice for a moment.
  charge((2 * sizeof(TableReference)) + bytes_of(reference.table));
  return statement_.references.emplace_back(std::move(reference));
}

void Findings::add_pattern(std::string database, std::string pattern) {
  charge(sizeof(TablePattern) + database.size() + pattern.size());
  statement_.table_patterns.push_back({std::move(database), std::move(pattern)});
}

void Findings::add_trigger(Object table) {
  charge(sizeof(Object) + bytes_of(table));
  statement_.triggers.push_back(std::move(table));
}

void Findings::add_possible_column(Object table) {
  charge(sizeof(Object) + bytes_of(table));
  statement_.possible_columns.push_back(std::move(table));
}

size_t Findings::add_ambiguous_name(Object table, bool by_schema) {
  mention(table);
  std::vector<AmbiguousName>& names = statement_.ambiguous_names;
  const auto [entry, added] = ambiguous_names_.try_emplace({table.database, table.name, by_schema}, names.size());
  if (added) {
    charge(2 * (sizeof(AmbiguousName) + bytes_of(table)));
    names.push_back({std::move(table), by_schema});
  }
  return entry->second;
}

void Findings::add_external(ExternalAccess::Kind kind, Construct construct, std::string_view name) {
  add_external({.kind = kind, .construct = construct, .name = std::string(name)});
}

void Findings::add_external(ExternalAccess access) {
  charge(sizeof(ExternalAccess) + access.name.size());
  statement_.external_accesses.push_back(std::move(access));
}

void Findings::add_setting(Setting setting) {
  charge(sizeof(Setting) + setting.name.size() + (setting.value ? setting.value->size() : 0));
  statement_.settings.push_back(std::move(setting));
}

void Findings::add_name_in_string(std::string name) {
  constexpr size_t kBytesPerEntry = 64;
  const auto [entry, is_new] = statement_.names_in_strings.insert(std::move(name));
  if (is_new) charge(kBytesPerEntry + entry->size());
}

void Findings::unfixed(std::string_view reason) { keep_first(statement_.unfixed, reason); }
void Findings::unscoped(std::string_view reason) { keep_first(statement_.unscoped, reason); }
void Findings::server_wide(std::string_view reason) { keep_first(statement_.server_wide, reason); }

void Findings::unbound_name() {
  unfixed("a name is empty or too long, or comes from a parameter without a value. Write the name in the statement");
}

}  // namespace chgate::grammar::facts
