// The tools of the server with mode tiers, with their arguments and result shapes.

#include <fmt/format.h>

#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/describable_tables.h"
#include "gateway/tools/parameters/parameters.h"
#include "gateway/tools/tiered/running_queries.h"
#include "gateway/tools/tool.h"
#include "gateway/tools/visible_schema.h"
#include "policy/guards/rules.h"
#include "policy/guards/system_tables.h"

namespace chgate::tools {
namespace {

using clickhouse::Result;
using Type = Argument::Type;

gate::Lookup table_named_in(const Json& arguments) {
  return {string_member(arguments, "database"), string_member(arguments, "table")};
}

// The rows of one query, as objects. Its SQL may use {database:String} and {table:String}.
gate::Listed list_rows(const gate::CallContext& call, const gate::Catalogue& catalogue, const gate::Lookup& lookup,
                       const std::string& sql) {
  auto result = catalogue({sql,
                           {{"database", escape_parameter(lookup.database)}, {"table", escape_parameter(lookup.table)}},
                           clickhouse::RowShape::Objects});
  if (!result) return std::unexpected(result.error());
  gate::Listing listing{std::move(result->rows), result->cut != Result::Cut::No};
  if (!lookup.table.empty()) listing.notice = policy::guards::notice(policy_of(call), lookup.database, lookup.table);
  if (!lookup.database.empty() && result->row_count == 0 && !listing.cut) {
    listing.notice = VisibleSchema(call, catalogue.base).missing_object_notice(lookup.database, lookup.table);
  }
  return listing;
}

ToolResult answer_with_rows(const gate::CallContext& call, const gate::Lookup& lookup, const std::string& sql) {
  return answer_lookup(call, lookup,
                       [&](const gate::Catalogue& catalogue) { return list_rows(call, catalogue, lookup, sql); });
}

ToolResult show_databases(const gate::CallContext& call, const Json& /*arguments*/) {
  return answer_with_rows(call, {},
                          fmt::format("SELECT name, engine FROM system.databases WHERE {} ORDER BY name",
                                      policy::visibility_condition(policy_of(call), "name", {})));
}

ToolResult show_tables(const gate::CallContext& call, const Json& arguments) {
  const gate::Lookup lookup{.database = string_member(arguments, "database")};
  const TableScope scope{
      "database = {database:String} AND " + policy::visibility_condition(policy_of(call), "database", "name"),
      {{"database", escape_parameter(lookup.database)}}};
  return answer_lookup(call, lookup, [&](const gate::Catalogue& catalogue) {
    return list_describable(catalogue, scope, [&](const NameFilter& describable) {
      return list_rows(call, catalogue, lookup,
                       fmt::format("SELECT name, engine, total_rows, total_bytes FROM system.tables WHERE {} AND {} "
                                   "ORDER BY name",
                                   scope.condition, describable("name")));
    });
  });
}

ToolResult describe_table(const gate::CallContext& call, const Json& arguments) {
  return answer_with_rows(call, table_named_in(arguments),
                          "SELECT name, type, default_kind, default_expression, comment FROM system.columns "
                          "WHERE database = {database:String} AND table = {table:String} ORDER BY position");
}

ToolResult show_create_table(const gate::CallContext& call, const Json& arguments) {
  const gate::Lookup table = table_named_in(arguments);
  std::string missing;
  ToolResult answer = answer_lookup(call, table, [&](const gate::Catalogue& catalogue) -> gate::Listed {
    const auto result = catalogue(
        {fmt::format("SHOW CREATE TABLE {}.{}", grammar::quote_name(table.database), grammar::quote_name(table.table)),
         {},
         clickhouse::RowShape::Arrays});
    if (!result) {
      if (result.error().kind == clickhouse::Error::Kind::Server) {
        missing = VisibleSchema(call, catalogue.base).missing_object_notice(table.database, table.table);
      }
      return std::unexpected(result.error());
    }
    if (result->row_count == 0) {
      return std::unexpected(clickhouse::Error{.message = "The definition is longer than CHGATE_MAX_BYTES allows."});
    }
    return gate::Listing{Json::parse(result->rows).at(0).at(0).get<std::string>(), false,
                         policy::guards::notice(policy_of(call), table.database, table.table)};
  });
  if (!missing.empty()) answer.notes.push_back(missing);
  return answer;
}

// A part records times if its partition key has a DateTime, dates if it has a Date, and zeros otherwise.
// The row of zeros is there because a profile can change what an aggregate of no rows gives.
constexpr std::string_view kTableStatsSql = R"(
    SELECT sum(n) AS parts, sum(r) AS rows, sum(b) AS bytes_on_disk, min(earliest) AS min_time, max(latest) AS max_time
    FROM (SELECT 1 AS n, p.rows AS r, p.bytes_on_disk AS b,
                 multiIf(toUInt32(p.max_time) > 0, p.min_time, toUInt32(p.max_date) > 0, toDateTime(p.min_date), NULL) AS earliest,
                 multiIf(toUInt32(p.max_time) > 0, p.max_time, toUInt32(p.max_date) > 0, toDateTime(p.max_date), NULL) AS latest
          FROM system.parts AS p WHERE active AND database = {database:String} AND table = {table:String}
          UNION ALL SELECT 0, 0, 0, NULL, NULL))";

ToolResult table_stats(const gate::CallContext& call, const Json& arguments) {
  const gate::Lookup table = table_named_in(arguments);
  return answer_lookup(call, table, [&](const gate::Catalogue& catalogue) -> gate::Listed {
    if (policy::guards::is_guarded(policy_of(call), table.database, table.table)) {
      gate::Listing withheld{R"([{"parts":null,"rows":null,"bytes_on_disk":null,"min_time":null,"max_time":null}])"};
      withheld.notice = policy::guards::notice(policy_of(call), table.database, table.table);
      append_sentence(withheld.notice, "Your role does not get this table's statistics: count its rows with a query.");
      return withheld;
    }
    gate::Listed listed = list_rows(call, catalogue, table, std::string(kTableStatsSql));
    if (listed && !listed->cut && Json::parse(listed->text).at(0).at("parts") == 0) {
      const VisibleSchema schema(call, catalogue.base);
      const std::vector<VisibleSchema::Table> found =
          schema.tables({{std::string(table.database), std::string(table.table)}});
      if (found.empty()) {
        listed->notice = schema.missing_object_notice(table.database, table.table);
      } else if (!found.front()->engine.ends_with("MergeTree")) {
        listed->notice = fmt::format(
            "A {} table has no parts, so these zeros say nothing. Count its rows with a query.", found.front()->engine);
      }
    }
    return listed;
  });
}

ToolResult running_queries(const gate::CallContext& call, const Json& /*arguments*/) {
  return answer_lookup(call, {},
                       [&](const gate::Catalogue& catalogue) { return list_running_queries(call, catalogue); });
}

ToolResult server_metrics(const gate::CallContext& call, const Json& /*arguments*/) {
  return answer_lookup(call, {}, [&](const gate::Catalogue& catalogue) {
    gate::Listed listed =
        list_rows(call, catalogue, {}, "SELECT metric, value FROM system.metrics WHERE value != 0 ORDER BY metric");
    if (listed && !policy::guards::is_impersonal(policy_of(call), "system", "metrics")) {
      listed->notice =
          "Gauges that also count the rows that your role hides, such as those of parts and caches, are left out.";
    }
    return listed;
  });
}

ToolResult cluster_info(const gate::CallContext& call, const Json& /*arguments*/) {
  // Each Replicated database has a cluster of its own name.
  return answer_with_rows(
      call, {},
      fmt::format("SELECT cluster, shard_num, replica_num, host_name, port, is_local FROM system.clusters "
                  "WHERE replaceRegexpOne(cluster, '^all_groups[.]', '') NOT IN "
                  "(SELECT name FROM system.databases WHERE engine = 'Replicated' AND NOT ({})) "
                  "ORDER BY cluster, shard_num, replica_num",
                  policy::visibility_condition(policy_of(call), "name", {})));
}

ToolResult format_result(const Result& result, const grammar::Statement& statement, const policy::Policy& policy) {
  JsonWriter json;
  json.reserve(result.rows.size() + 512);
  json.begin_object();
  if (statement.statement_class == grammar::StatementClass::Read) {
    json.field("rows", result.row_count).key("data").raw(result.rows).key("statistics").begin_object();
    json.field("elapsed", result.elapsed_seconds)
        .field("rows_read", result.counts_withheld ? std::nullopt : std::optional(result.rows_read))
        .field("bytes_read", result.counts_withheld ? std::nullopt : std::optional(result.bytes_read));
    json.end_object().field("truncatedAtMaxRows", result.cut != Result::Cut::No);
  } else {
    json.field("executed", true)
        .field("class", to_string(statement.statement_class))
        .field("keyword", statement.keyword);
    // ON CLUSTER and KILL say in rows what happened.
    if (result.row_count != 0) json.key("data").raw(result.rows);
  }
  write_remarks(json, result, policy);
  return {.text = json.end_object().take()};
}

ToolResult run_statement(const gate::CallContext& call, const gate::Submission& submission) {
  return answer_statement(call, submission, [&](const Result& result, const grammar::Statement& statement) {
    return format_result(result, statement, policy_of(call));
  });
}

ToolResult query(const gate::CallContext& call, const Json& arguments) {
  return run_statement(
      call,
      {.sql = string_member(arguments, "sql"), .intent = policy::Intent::Read, .shape = clickhouse::RowShape::Objects});
}

ToolResult execute(const gate::CallContext& call, const Json& arguments) {
  return run_statement(call, {.sql = string_member(arguments, "sql"),
                              .database = string_member(arguments, "database"),
                              .shape = clickhouse::RowShape::Objects});
}

}  // namespace

const std::vector<Tool>& tiered_tools() {
  static const Argument kDatabase{"database", Type::Name, true, "The database's name."};
  static const Argument kTable{"table", Type::Name, true, "The table's name, without its database."};
  static const Argument kSql{"sql", Type::String, true, "One ClickHouse SQL statement."};
  static const std::vector<Tool> kTools{
      {"list_databases",
       "List databases",
       "List the databases that you may use. Start here, then use list_tables.",
       {},
       show_databases},
      {"list_tables",
       "List tables",
       "List a database's tables with their engines and sizes. For one table's columns, use describe_table.",
       {kDatabase},
       show_tables},
      {"describe_table",
       "Describe a table",
       "List a table's columns with their types, defaults and comments. For its keys and engine, use "
       "show_create_table.",
       {kDatabase, kTable},
       describe_table},
      {"show_create_table",
       "Show a table's definition",
       "Get a table's CREATE statement, with its engine, sorting key, indexes and TTL. For columns alone, "
       "describe_table is shorter.",
       {kDatabase, kTable},
       show_create_table},
      {"table_stats",
       "Table statistics",
       "Get a MergeTree table's parts, rows, size on disk and time range. Use it instead of query to size a table "
       "without scanning it.",
       {kDatabase, kTable},
       table_stats},
      {"running_queries",
       "Running queries",
       "List the queries that are running now, slowest first. For the server's load as a whole, use server_metrics.",
       {},
       running_queries},
      {"server_metrics",
       "Server metrics",
       "Get the server's current gauges, such as connections, merges and memory. To see which queries cause the load, "
       "use running_queries.",
       {},
       server_metrics},
      {"cluster_info",
       "Cluster topology",
       "List the server's clusters, shards and replicas. Use it before writing ON CLUSTER or querying distributed "
       "tables.",
       {},
       cluster_info},
      {"query",
       "Run a read",
       "Run one statement that only reads (SELECT, SHOW, DESCRIBE, EXPLAIN) and get its rows. It refuses anything that "
       "changes data or schema.",
       {kSql},
       query,
       Tool::Intent::Reads,
       Queue::Statements},
      {"execute",
       "Execute a statement",
       "Run one statement that changes data or schema, as far as your mode allows. Use preview first to see its "
       "effect, "
       "and query for reads.",
       {kSql,
        {"database", Type::String, false,
         "A database to check against the policy. It does not become the default: qualify names in the SQL."}},
       execute,
       Tool::Intent::Writes,
       Queue::Statements},
  };
  return kTools;
}

}  // namespace chgate::tools
