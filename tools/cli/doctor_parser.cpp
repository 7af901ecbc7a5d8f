#include "tools/cli/doctor_parser.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "common/json.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "grammar/statement.h"

namespace chgate::cli {
namespace {

using TableNames = std::set<std::string>;

// None of these tables needs to exist.
constexpr auto kTrickyStatements = std::to_array<std::string_view>({
    "SELECT 1 /* /* */ FROM a.wrong */ FROM a.t -- , a.wrong",
    R"(SELECT 'x\' FROM a.wrong --', 'y'' FROM a.wrong --', '\\' FROM a.t)",
    R"(SELECT $tag$ FROM a.wrong $tag$, '$', "$x, '$, * FROM a.wrong --" FROM a.t)",
    R"(SELECT 1 FROM "\x61".`t``u`, a."t\Nv")",
    "SELECT \u2018 FROM a.wrong \u2019\u00a0FROM a.\u201ct\u201d",
    "SELECT 1 AS `from`, 2 AS format FROM a.`select` AS `join`, a.final",
    "WITH x AS (SELECT 1 FROM a.t) SELECT (SELECT 1 FROM a.u) FROM a.v WHERE 1 IN (SELECT 1 FROM a.w)",
});

// From the lines of EXPLAIN AST, such as "TableIdentifier a.t (alias x)".
TableNames tables_in_tree(const clickhouse::Result& tree) {
  constexpr std::string_view kNode = "TableIdentifier ";
  TableNames tables;
  for (const Json& row : Json::parse(tree.rows)) {
    const std::string_view line = trim(row.at(0).get_ref<const std::string&>());
    if (line.starts_with(kNode)) tables.emplace(line.substr(0, line.find(" (alias ")).substr(kNode.size()));
  }
  return tables;
}

std::string listed(const TableNames& tables) { return join({tables.begin(), tables.end()}, ", "); }

}  // namespace

std::expected<std::vector<std::string>, clickhouse::Error> parser_disagreements(clickhouse::Client& client,
                                                                                const clickhouse::Query& caller) {
  std::vector<std::string> findings;
  for (const std::string_view sql : kTrickyStatements) {
    const grammar::Statement statement = grammar::parse(sql, {}).value();
    TableNames ours;
    for (const grammar::Object& object : statement.objects) ours.insert(object.database + '.' + object.name);

    clickhouse::Query query = caller;
    query.sql = "EXPLAIN AST " + statement.forward;
    query.own = true;
    const auto tree = client.run(query);
    if (!tree && tree.error().code != clickhouse::kSyntaxError) return std::unexpected(tree.error());
    if (tree && tables_in_tree(*tree) == ours) continue;
    findings.push_back(fmt::format("In {} chgate finds {}, and the server {}.", statement.forward, listed(ours),
                                   tree ? listed(tables_in_tree(*tree)) : "a syntax error"));
  }
  return findings;
}

}  // namespace chgate::cli
