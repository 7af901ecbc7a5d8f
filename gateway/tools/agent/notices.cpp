#include "gateway/tools/agent/notices.h"

#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "common/text.h"
#include "gateway/tools/agent/syntax_fixes.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/visible_schema.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "policy/guards/rules.h"

namespace chgate::tools {
namespace {

using policy::TableName;

// Bounds the catalogue's work and the notices' length.
constexpr size_t kMaxTablesLookedAt = 50;
constexpr size_t kMaxTablesNamed = 5;

void add_once(std::vector<TableName>& names, const grammar::Object& object) {
  const TableName name{object.database, object.name};
  if (names.size() < kMaxTablesLookedAt && !std::ranges::contains(names, name)) names.push_back(name);
}

std::vector<TableName> named_tables(const grammar::Statement& statement) {
  std::vector<TableName> names;
  for (const grammar::Object& object : statement.objects) {
    if (!object.name.empty()) add_once(names, object);
  }
  return names;
}

std::vector<TableName> read_without_final(const grammar::Statement& statement) {
  std::vector<TableName> names;
  const grammar::Verb verb = statement.kind.verb;
  if (verb != grammar::Verb::Select && verb != grammar::Verb::Insert && verb != grammar::Verb::Create) return names;
  for (const grammar::TableReference& reference : statement.references) {
    if (reference.position != grammar::TableReference::Position::From || reference.is_final || reference.stored)
      continue;
    if (!policy::is_system_database(reference.table.database)) add_once(names, reference.table);
  }
  return names;
}

// The setting `final` adds FINAL to every table.
bool has_final_setting(const gate::CallContext& call, const gate::CallResult& outcome) {
  const auto is_on = [](std::string_view value) { return value == "1" || equals_ignoring_case(value, "true"); };
  for (const grammar::Setting& setting : outcome.judgement.statement.settings) {
    if (setting.name == "final") return is_on(setting.value.value_or("1"));
  }
  const auto server = call.target.client->server(outcome.query);
  if (!server) return false;
  const auto found = (*server)->settings.find("final");
  return found != (*server)->settings.end() && is_on(found->second);
}

// The first quoted name in ClickHouse's message, without the table or alias before it.
std::string_view quoted_column(std::string_view message) {
  const size_t open = message.find_first_of("`'");
  if (open == std::string_view::npos) return {};
  const std::string_view name = message.substr(open + 1, message.find(message[open], open + 1) - open - 1);
  return name.substr(name.rfind('.') + 1);
}

std::string unknown_column_advice(const VisibleSchema& schema, const grammar::Statement& statement,
                                  std::string_view message) {
  constexpr std::string_view kInInsert = "No such column ";
  const size_t bare = message.find(kInInsert);
  std::string_view column = quoted_column(message);
  if (bare != std::string_view::npos) {
    column = message.substr(bare + kInInsert.size());
    column = column.substr(0, column.find(' '));
  }
  if (column.empty()) return "";  // The error's text was withheld.
  const std::string near = schema.near_columns_notice(column, schema.tables(named_tables(statement)));
  return near.empty() ? "inspect_table lists a table's columns. Text goes in single quotes." : near;
}

std::string unknown_table_advice(const VisibleSchema& schema, const grammar::Statement& statement) {
  for (const grammar::Object& object : statement.objects) {
    // A table that the statement would create is missing for a good reason.
    const auto creates = [&](const grammar::Change& change) {
      return change.kind == grammar::Change::Kind::Create && change.target.name == object.name;
    };
    const bool is_new = std::ranges::any_of(statement.changes, creates);
    std::string notice = schema.missing_object_notice(object.database, is_new ? "" : object.name);
    if (!notice.empty()) return notice;
  }
  return {};
}

std::string cost_advice(const gate::CallContext& call, const VisibleSchema& schema,
                        const grammar::Statement& statement) {
  std::string advice =
      "Try to read less: a shorter time range, fewer columns, uniq for count(DISTINCT), or the smaller "
      "table on the right of a JOIN.";
  size_t named = 0;
  for (const VisibleSchema::Table& table : schema.tables(named_tables(statement))) {
    const VisibleSchema::Table stored = schema.storage_of(table);
    const auto is_guarded = [&](const TableName& name) {
      return policy::guards::is_guarded(policy_of(call), name.database, name.name);
    };
    // The keys of a guarded table can hold hidden columns.
    if (stored->sorting_key.empty() || is_guarded(table->name) || is_guarded(stored->name)) continue;
    if (++named > kMaxTablesNamed) break;
    advice += fmt::format(" Filter {} on the first columns of its sorting key ({}){}.",
                          sql_name(table->name.database, table->name.name), stored->sorting_key,
                          stored->partition_key.empty() ? "" : " or on its partition key " + stored->partition_key);
  }
  return advice + " `preview` shows how much a read would scan.";
}

std::string error_advice(const gate::CallContext& call, const gate::CallResult& outcome,
                         const clickhouse::Error& failure) {
  const grammar::Statement& statement = outcome.judgement.statement;
  const VisibleSchema schema(call, outcome.query);
  switch (failure.kind == clickhouse::Error::Kind::Timeout ? clickhouse::kTimeoutExceeded : failure.code.value_or(0)) {
    case clickhouse::kUnknownTable:
    case clickhouse::kUnknownDatabase:
      return unknown_table_advice(schema, statement);
    case clickhouse::kUnknownIdentifier:
    case clickhouse::kThereIsNoColumn:
    case clickhouse::kNotFoundColumnInBlock:
    case clickhouse::kNoSuchColumnInTable:
      return unknown_column_advice(schema, statement, failure.message);
    case clickhouse::kTimeoutExceeded:
    case clickhouse::kTooSlow:
    case clickhouse::kTooManyRows:
    case clickhouse::kTooManyBytes:
    case clickhouse::kMemoryLimitExceeded:
      return statement.statement_class == grammar::StatementClass::Read ? cost_advice(call, schema, statement) : "";
    case clickhouse::kReadonly:
      if (outcome.query.effect != clickhouse::Query::Effect::Read) return {};
      return "If this reads a view over a table function such as s3(), add SETTINGS readonly = 2.";
    default:
      return {};
  }
}

// A name outside the scope gets the same advice whether or not it exists: the near names inside the scope.
std::string scope_advice(const gate::CallContext& call, const gate::CallResult& outcome) {
  for (const grammar::Object& object : outcome.judgement.statement.objects) {
    if (object.name.empty() || may_see(policy_of(call), object.database, object.name)) continue;
    return VisibleSchema(call, outcome.query).near_tables_notice(object.name);
  }
  return {};
}

}  // namespace

bool needs_final(std::string_view engine) {
  return engine.contains("Replacing") || engine.contains("Collapsing") || engine.contains("Coalescing");
}

std::vector<std::string> final_notices(const gate::CallContext& call, const gate::CallResult& outcome) {
  std::vector<std::string> notices;
  const VisibleSchema schema(call, outcome.query);
  for (const VisibleSchema::Table& table : schema.tables(read_without_final(outcome.judgement.statement))) {
    const std::string engine = schema.storage_of(table)->engine;
    if (!needs_final(engine) || notices.size() == kMaxTablesNamed) continue;
    if (notices.empty() && has_final_setting(call, outcome)) break;
    notices.push_back(
        fmt::format("{0} is a {1} and was read without FINAL, so outdated rows may be counted. Write "
                    "FROM {0} FINAL, unless the query merges them itself.",
                    sql_name(table->name.database, table->name.name), engine));
  }
  return notices;
}

std::string failure_advice(const gate::CallContext& call, std::string_view sql, const gate::CallResult& outcome) {
  using policy::Rule;
  if (const auto* failure = std::get_if<clickhouse::Error>(&outcome.end)) return error_advice(call, outcome, *failure);
  const auto* refusal = std::get_if<gate::Refusal>(&outcome.end);
  if (refusal == nullptr) return {};
  if (refusal->rule == Rule::Syntax && outcome.judgement.syntax_error)
    return syntax_fix(sql, *outcome.judgement.syntax_error);
  if (refusal->rule == Rule::AllowList || refusal->rule == Rule::AllowTables) return scope_advice(call, outcome);
  const auto unnests = [](const grammar::ExternalAccess& access) {
    return equals_ignoring_case(access.name, "unnest");
  };
  if (std::ranges::any_of(outcome.judgement.statement.external_accesses, unnests)) {
    return "Fix: expand an array with ARRAY JOIN arr AS item.";
  }
  return {};
}

}  // namespace chgate::tools
