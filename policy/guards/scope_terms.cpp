#include "policy/guards/scope_terms.h"

#include <fmt/format.h>

#include <cctype>

#include "common/text.h"
#include "grammar/text.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/guards/visible_table.h"
#include "policy/internal_tables.h"

namespace chgate::policy::guards {
namespace {

// Cuts text and names alike into pieces that can be compared.
constexpr std::string_view kPieces = R"('[^\\s.,;:()\\[\\]{}<>=*^$|/\\\\\'"`]+')";

// The tables that read no others, and are not internal. Asking for the others would fail on one that ClickHouse cannot
// describe, such as a Merge table in a loop.
const std::string kPlainTables = fmt::format(
    "(SELECT _chgate_p.database, _chgate_p.name FROM system.tables AS _chgate_p WHERE _chgate_p.engine NOT LIKE "
    "'%View' AND NOT {} AND _chgate_p.engine NOT IN ('Distributed', 'Merge', 'Buffer', 'Alias', 'Dictionary', 'Loop', "
    "'Proxy', 'TableProxy'))",
    is_internal_table_sql("_chgate_p.name"));

// A name can follow an escaped line break in a string, or touch a comment. So the text is searched without those too.
std::string searchable(const std::string& text) {
  return fmt::format("concat({0}, ' ', replaceRegexpAll({0}, {1}, ' '))", text,
                     grammar::quote_string(R"(\\[nrt]|--|#)"));
}

// A regular expression for a column's name in SQL text, where any sign in the name may be quoted or escaped.
std::string column_in_text(std::string_view pattern) {
  std::string expression = R"((?s)(^|\W))";
  for (const char c : pattern) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '*') {
      expression += ".*";
    } else if (c == '_' || byte >= 0x80 || std::isalnum(byte) != 0) {
      expression += c;
    } else {
      expression += c < ' ' ? R"(\W+\w?)" : R"(\W+)";
    }
  }
  return grammar::quote_string(expression + R"(($|\W))");
}

// `default` is also the name of a disk, a cluster and a user, so it counts only where a database stands.
std::string names_default(const Policy& policy, const std::string& text) {
  if (decide_lookup("default", "", policy).verdict != Verdict::Deny) return "";
  return fmt::format(R"( OR match({}, '(^|\\W)default`?[.]|(DB|,) \'default\'|\\(\'?default\'?,'))", text);
}

}  // namespace

std::string any_of_sql(const std::vector<std::string>& terms) {
  return terms.empty() ? "0" : "(" + join(terms, " OR ") + ")";
}

std::string any_rule(const Policy& policy, const std::string& database, const std::string& table,
                     const RuleTerm& term) {
  std::vector<std::string> terms;
  for (const TableRule& rule : policy.table_rules) {
    const std::string condition = restricts(rule) ? term(rule) : "0";
    if (condition == "0") continue;
    terms.push_back(fmt::format("({} = {} AND {} AND {})", database, grammar::quote_string(rule.match.database),
                                matches_sql(rule.match.name, table), condition));
  }
  return any_of_sql(terms);
}

std::string is_guarded_sql(const Policy& policy, const std::string& database, const std::string& table) {
  if (!has_restrictions(policy)) return "0";
  return fmt::format("({} OR {})", any_rule(policy, database, table, [](const auto&) { return "1"; }),
                     is_internal_table_sql(table));
}

std::string reads_other_tables(const std::string& database, const std::string& table) {
  return fmt::format("(NOT (({}, {}) IN {}))", database, table, kPlainTables);
}

std::string may_spell_guarded_rows(const Policy& policy, const std::string& database, const std::string& table) {
  // The engine of any other table is not asked for, as that can fail.
  return fmt::format(
      "(({}, {}) IN (SELECT _chgate_t.database, _chgate_t.name FROM system.tables AS _chgate_t WHERE {} AND "
      "_chgate_t.engine_full = ''))",
      database, table, any_rule(policy, "_chgate_t.database", "_chgate_t.name", [](const TableRule&) { return "1"; }));
}

bool lists_hidden_objects(const Policy& policy) { return policy.schema->lists_every_table(""); }

std::string may_name_tables(const std::string& text) {
  return fmt::format("match({}, {})", text,
                     grammar::quote_string(R"(\b(SELECT|IN)\b|dict[A-Z]|joinGet|\bAS \w+\(|ClickHouse: |)"
                                           R"(\b(Alias|Buffer|Dictionary|Distributed|Merge|SOURCE)\()"));
}

std::string may_name_hidden(const Policy& policy, const std::string& text, bool is_definition) {
  const std::string found = names_hidden(policy, text, is_definition);
  return lists_hidden_objects(policy) ? found : fmt::format("{} OR {}", found, may_name_tables(text));
}

std::string names_hidden(const Policy& policy, const std::string& text, bool is_definition) {
  const std::string database_visible = visibility_condition(policy, "_chgate_t.database", "");
  const std::string table_visible = visibility_condition(policy, "_chgate_t.database", "_chgate_t.name");
  const std::string tables =
      is_definition
          ? fmt::format("max({} AND NOT {})", database_visible, table_visible)
          : fmt::format("max({} AND NOT {}) OR NOT max({}) OR max({} OR {})", database_visible, table_visible,
                        table_visible, is_guarded_sql(policy, "_chgate_t.database", "_chgate_t.name"),
                        has_restrictions(policy) ? reads_other_tables("_chgate_t.database", "_chgate_t.name") : "0");
  return fmt::format(
      "arrayExists(_chgate_w -> _chgate_w IN (SELECT arrayJoin(extractAll(_chgate_n._chgate_name, {1})) FROM (SELECT "
      "_chgate_d.name AS _chgate_name FROM system.databases AS _chgate_d WHERE NOT {2} AND _chgate_d.name NOT IN {3} "
      "AND "
      "_chgate_d.name != 'default' UNION ALL SELECT _chgate_t.name AS _chgate_name FROM system.tables AS _chgate_t "
      "WHERE "
      "_chgate_t.database NOT IN {3} GROUP BY _chgate_t.name HAVING {4}) AS _chgate_n), extractAll({0}, {1})){5}",
      searchable(text), kPieces, visibility_condition(policy, "_chgate_d.name", ""), kOwnDatabases, tables,
      names_default(policy, searchable(text)));
}

std::string names_hidden_neighbour(const Policy& policy, const std::string& text, bool has_database) {
  return fmt::format(
      "arrayExists(_chgate_w -> ({0}, _chgate_w) IN (SELECT {1}, arrayJoin(extractAll(_chgate_t.name, {2})) FROM "
      "system.tables AS _chgate_t WHERE _chgate_t.database NOT IN {3} AND NOT {4}), extractAll({5}, {2}))",
      has_database ? fmt::format("CAST({}, 'String')", row_column("current_database")) : "''",
      has_database ? "_chgate_t.database" : "''", kPieces, kOwnDatabases,
      visibility_condition(policy, "_chgate_t.database", "_chgate_t.name"), searchable(text));
}

std::string names_hidden_column(const std::string& text, const TableRule& rule) {
  std::vector<std::string> terms;
  terms.reserve(rule.hide.size());
  for (const std::string& pattern : rule.hide)
    terms.push_back(fmt::format("match({}, {})", searchable(text), column_in_text(pattern)));
  return any_of_sql(terms);
}

}  // namespace chgate::policy::guards
