// SQL for the scoped system tables. ClickHouse's releases add columns, so most are treated by their type and name.

#include "policy/guards/scoped.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "grammar/reads/conditions.h"
#include "grammar/text.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/guards/scope_terms.h"

namespace chgate::policy::guards {
namespace {

using Form = SystemTable::Kind;
using Words = std::initializer_list<std::string_view>;

// The table functions that read no table, or only those that a query's text and its log name. In lower case.
constexpr std::string_view kPlainTableFunctions =
    "('numbers', 'numbers_mt', 'zeros', 'zeros_mt', 'generate_series', 'generateseries', 'generaterandom', 'primes', "
    "'values', 'sqlstandardvalues', 'format', 'null', 'input', 'view')";

// The gauges that do not follow what a query reads or a table holds, as those of parts, files and caches do.
constexpr std::string_view kLoadGauges =
    "'^(Query|Merge|PartMutation|.*Connection|Background.*|DelayedInserts|ReadonlyReplica|Replicas.*|ZooKeeper.*|"
    "Uptime|LoadAverage.*|MemoryTracking|MemoryResident|OSMemory.*|CGroupMemory.*)$'";

bool has_part(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [name](std::string_view part) { return name.contains(part); });
}

bool is_number(std::string_view type) {
  type = grammar::reads::base_type(type);
  return type.starts_with("UInt") || type.starts_with("Int") || type.starts_with("Float");
}

class Scoper {
 public:
  Scoper(const TableInfo& table, const SystemTable& form, const Policy& policy, bool for_listing)
      : table_(table), form_(form), policy_(policy), for_listing_(for_listing), restricted_(has_restrictions(policy)) {}

  VisibleTable build() && {
    visible_.from = grammar::quote_name(table_.name.database) + "." + grammar::quote_name(table_.name.name);
    for (const ColumnInfo& column : table_.columns) {
      visible_.inputs.push_back({column.name, row_column(column.name)});
      visible_.columns.push_back({column.name, column.type, "", column.default_kind != "ALIAS"});
    }
    if (form_.kind == Form::Queries) {
      scope_queries();
    } else if (form_.kind == Form::Gauges) {
      filters_.push_back(fmt::format("match({}, {})", row_column("metric"), kLoadGauges));
    } else if (form_.kind == Form::Clusters) {
      filters_.push_back(fmt::format(
          "replaceRegexpOne({}, '^all_groups[.]', '') NOT IN (SELECT _chgate_d.name FROM system.databases AS _chgate_d "
          "WHERE _chgate_d.engine = 'Replicated' AND NOT {})",
          row_column("cluster"), visibility_condition(policy_, "_chgate_d.name", "")));
    } else {
      scope_objects();
    }
    // ClickHouse applies a copied condition on a table's name before the filter, and its counters then tell of a match.
    const bool hides_names = hides_tables(policy_) && !for_listing_ && form_.kind == Form::Tables;
    for (VisibleColumn& column : visible_.columns) {
      column.is_stored =
          column.in_star && column.expression.empty() && (!hides_names || column.name == form_.database_column);
    }
    visible_.filter = join(filters_, " AND ");
    return std::move(visible_);
  }

 private:
  bool has(std::string_view column) const { return visible_.find(column) != nullptr; }

  // Computes something beside the filter, where the row's real values are at hand.
  std::string input(const std::string& name, std::string expression) {
    visible_.inputs.push_back({":" + name, std::move(expression)});
    return input_name(":" + name);
  }

  static std::string value_of(const VisibleColumn& column) {
    return column.expression.empty() ? with_own_dictionary(input_name(column.name), column.type) : column.expression;
  }

  static void withhold(VisibleColumn& column, const std::string& condition) {
    if (condition == "0") return;
    // Beside a constant NULL, if() would leave the value in place for assumeNotNull() to read.
    const std::string base(grammar::reads::base_type(column.type));
    const std::string type = is_number(base) ? "Nullable(" + base + ")" : column.type;
    column.expression = fmt::format("if({}, materialize(defaultValueOfTypeName({})), {})", condition,
                                    grammar::quote_string(type), value_of(column));
  }

  // `term` for the table's own rules, and for a view or the like, for every rule.
  template <typename Term>
  std::string hidden_by_rules(Term term) const {
    const std::string database = row_column(form_.database_column);
    const std::string table = row_column(form_.table_column);
    std::vector<std::string> of_any_table;
    for (const TableRule& rule : policy_.table_rules) {
      if (!rule.hide.empty()) of_any_table.push_back(term(rule));
    }
    if (of_any_table.empty()) return "0";
    return fmt::format("({} OR {} AND {})", any_rule(policy_, database, table, term), any_of_sql(of_any_table),
                       reads_other_tables(database, table));
  }

  void scope_objects() {
    const bool of_tables = !form_.table_column.empty();
    if (!for_listing_ && !form_.database_column.empty()) {
      filters_.push_back(visibility_condition(policy_, row_column(form_.database_column),
                                              of_tables ? row_column(form_.table_column) : ""));
    }
    if (restricted_ && of_tables) apply_table_rules();
    for (VisibleColumn& column : visible_.columns) {
      const std::string name = to_lower(column.name);
      if (column.type == "Array(String)" && (name.ends_with("_database") || name.ends_with("_table"))) {
        if (!for_listing_) keep_visible_pairs(column);
      } else if (restricted_ && form_.kind == Form::Loaded && name.contains('.')) {
        withhold(column, "1");  // A dictionary's key.names, attribute.names and their types.
      } else if (is_free_text(name) && !is_number(column.type) && !column.type.contains("Date")) {
        withhold_text(column);
      }
    }
  }

  static bool is_free_text(std::string_view name) {
    return has_part(name, {"query", "exception", "command", "reason", "engine_full", "as_select", "source", "expr",
                           "definition", "_key", "column_default", "target_", "external_", "error", "dependen", "queue",
                           "parameterized"}) &&
           !has_part(name, {"query_id", "source_part"});
  }

  void withhold_text(VisibleColumn& column) {
    const std::string text = fmt::format("toString({})", row_column(column.name));
    std::vector<std::string> reasons;
    const bool is_definition =
        form_.kind == Form::Tables || form_.kind == Form::Columns || form_.kind == Form::Databases;
    // Why a mutation failed can quote a value from any table that its command reads.
    const std::string with_command =
        has("command") ? fmt::format("concat({}, ' ', {})", text, row_column("command")) : text;
    const std::string about_hidden =
        may_name_hidden(policy_, fmt::format("ifNull({}, '')", with_command), is_definition);
    if (!for_listing_) {
      reasons.push_back(about_hidden);
    } else if (form_.kind == Form::Tables) {
      // Any column can be named like a hidden object, so a plain table is searched only if it can name one.
      reasons.push_back(fmt::format(
          "({} OR {}) AND ({})", reads_other_tables(row_column(form_.database_column), row_column(form_.table_column)),
          may_name_tables(fmt::format("ifNull({}, '')", text)), about_hidden));
    }
    if (!for_listing_) reasons.insert(reasons.end(), {has_unnamed_source(column), names_hidden_pair(column)});
    if (restricted_ && form_.kind == Form::Loaded) reasons = {"1"};
    if (restricted_ && !form_.table_column.empty() && is_definition) {
      const std::string filled = fmt::format("ifNull({}, '')", text);
      reasons.push_back(hidden_by_rules([&](const TableRule& rule) { return names_hidden_column(filled, rule); }));
    }
    if (restricted_ && !form_.table_column.empty() && form_.kind == Form::Tables)
      reasons.push_back(
          may_spell_guarded_rows(policy_, row_column(form_.database_column), row_column(form_.table_column)));
    if (column.name == "latest_fail_reason") reasons.push_back(follows_hidden_mutation());
    if (restricted_ && form_.kind == Form::Storage && has_part(column.name, {"exception", "fail_reason"}))
      keep_only_code(column);
    std::erase(reasons, "0");
    if (!reasons.empty()) withhold(column, input(column.name, any_of_sql(reasons)));
  }

  // A mutation that fails gives its error to the later ones of its table too.
  std::string follows_hidden_mutation() const {
    return fmt::format(
        "({}, {}) IN (SELECT _chgate_m.database, _chgate_m.table FROM system.mutations AS _chgate_m WHERE NOT "
        "_chgate_m.is_done AND ({}))",
        row_column(form_.database_column), row_column(form_.table_column),
        may_name_hidden(policy_, "_chgate_m.command", false));
  }

  static std::string code_and_name(const std::string& code) {
    return fmt::format("if({0} = 0, '', concat('Code: ', toString({0}), '. (', toString(errorCodeToName({0})), ')'))",
                       code);
  }

  // The error of background work can quote any row that the work read, and need not say where that was.
  static void keep_only_code(VisibleColumn& column) {
    if (column.type != "String") return withhold(column, "1");
    column.expression = code_and_name(fmt::format("toInt32OrZero(extract({}, 'Code: ([0-9]+)'))", value_of(column)));
  }

  // The log of parts and the replication queue give a mutation's error without its command. The error of a queued
  // insert can come from a materialized view that it does not name.
  std::string has_unnamed_source(const VisibleColumn& column) const {
    if (form_.kind != Form::Storage || !column.name.contains("exception")) return "0";
    if (has("flush_query_id")) {
      return fmt::format(
          "({}, {}) IN (SELECT _chgate_t.database, _chgate_t.name FROM system.tables AS _chgate_t WHERE "
          "notEmpty(_chgate_t.dependencies_table) OR _chgate_t.engine IN ('Alias', 'Buffer', 'Distributed'))",
          row_column(form_.database_column), row_column(form_.table_column));
    }
    const std::string_view kind = has("event_type") ? "event_type" : "type";
    return has(kind) ? fmt::format("toString({}) ILIKE 'mutate%'", row_column(kind)) : "0";
  }

  // Such as target_table, whose database stands in target_database.
  std::string names_hidden_pair(const VisibleColumn& column) const {
    const std::string database = column.name.substr(0, column.name.rfind('_')) + "_database";
    if (!column.name.ends_with("_table") || !has(database)) return "0";
    return "NOT " + visibility_condition(policy_, row_column(database), row_column(column.name));
  }

  // Such as dependencies_database and dependencies_table, which run side by side.
  void keep_visible_pairs(VisibleColumn& column) const {
    const std::string stem = column.name.substr(0, column.name.rfind('_'));
    column.expression = fmt::format("arrayFilter((_chgate_x, _chgate_d, _chgate_t) -> {}, {}, {}, {})",
                                    visibility_condition(policy_, "_chgate_d", "_chgate_t"), input_name(column.name),
                                    input_name(stem + "_database"), input_name(stem + "_table"));
  }

  void apply_table_rules() {
    const std::string database = row_column(form_.database_column);
    const std::string table = row_column(form_.table_column);
    if (form_.kind == Form::Storage) {
      // An Alias shows the indexes of the table behind it, and a Distributed table queues that table's rows.
      filters_.push_back("NOT " +
                         any_of_sql({is_guarded_sql(policy_, database, table), reads_other_tables(database, table)}));
      return;
    }
    if (form_.kind == Form::Columns) scope_columns();
    const std::string indirect = form_.kind == Form::Loaded ? "1" : reads_other_tables(database, table);
    const auto filters = [](const TableRule& rule) { return rule.rows.empty() ? "0" : "1"; };
    const std::string no_sizes = input("sizes", any_of_sql({is_guarded_sql(policy_, database, table), indirect}));
    const std::string no_count = input("count", any_of_sql({any_rule(policy_, database, table, filters), indirect}));
    for (VisibleColumn& column : visible_.columns) {
      const std::string name = to_lower(column.name);
      const bool describes = name.starts_with("is_") || name.starts_with("has_") || name.starts_with("character_") ||
                             has_part(name, {"position", "precision", "scale", "version", "lifetime_m", "seq_in"});
      if ((is_number(column.type) && !describes) || name == "serialization_hint") {
        withhold(column, name == "total_rows" || name == "table_rows" ? no_count : no_sizes);
      }
    }
  }

  void scope_columns() {
    const std::string name = fmt::format("ifNull({}, '')", row_column(form_.name_column));
    const std::string hidden = hidden_by_rules([&](const TableRule& rule) {
      std::vector<std::string> terms;
      terms.reserve(rule.hide.size());
      for (const std::string& pattern : rule.hide) terms.push_back(matches_column_sql(pattern, name));
      // A view's column without an alias is named by its expression, such as upper(pw) or b.pw.
      terms.push_back(fmt::format("(match({}, '[(.]') AND {})", name, names_hidden_column(name, rule)));
      return any_of_sql(terms);
    });
    filters_.push_back("NOT " + hidden);

    const auto masked_as = [&](std::initializer_list<Mask::Kind> kinds) {
      return any_rule(policy_, row_column(form_.database_column), row_column(form_.table_column),
                      [&](const TableRule& rule) {
                        std::vector<std::string> terms;
                        for (const Mask& mask : rule.masks) {
                          if (std::ranges::contains(kinds, mask.kind))
                            terms.push_back(matches_column_sql(mask.column, name));
                        }
                        return any_of_sql(terms);
                      });
    };
    const std::string as_text =
        input("text", fmt::format("{} AND NOT {}", masked_as({Mask::Kind::Hash, Mask::Kind::Last4}),
                                  masked_as({Mask::Kind::Redact})));
    for (VisibleColumn& column : visible_.columns) {
      const std::string lower = to_lower(column.name);
      if (lower != "type" && lower != "data_type" && lower != "column_type") continue;
      column.expression =
          fmt::format(R"(multiIf(NOT {0}, {1}, match({1}, '^(SimpleAggregateFunction\\(\\w+, )?(LowCardinality\\()?)"
                      R"((Nullable|Variant|Dynamic)'), 'Nullable(String)', 'String'))",
                      as_text, input_name(column.name));
    }
  }

  // Whether every table and view in a query's lists is in scope and unguarded. They hold names such as shop.`odd name`.
  std::string touches_only_open_tables() const {
    const std::string names = has("views")
                                  ? fmt::format("arrayConcat({}, {})", row_column("tables"), row_column("views"))
                                  : row_column("tables");
    const std::string database = R"(replaceRegexpOne(_chgate_x, '^(?:`([^`]*)`|([^.]*)).*', '\\1\\2'))";
    const std::string table = R"(extract(_chgate_x, '^(?:`[^`]*`|[^.]*)[.]`?(.*?)`?$'))";
    // A name with an escape is not decoded, and so counts as hidden.
    return fmt::format(
        R"(arrayAll(_chgate_x -> position(_chgate_x, '\\') = 0 AND if({0} = '_table_function', lower({1}) IN {2}, )"
        "{0} IN {3} OR {4} AND NOT {5}), CAST({6}, 'Array(String)'))",
        database, table, kPlainTableFunctions, kOwnDatabases, visibility_condition(policy_, database, table),
        is_guarded_sql(policy_, database, table), names);
  }

  // For a query that is running or did not start, which has no list of its tables. A comment can follow the name.
  static std::string calls_other_table_function(const std::string& text) {
    return fmt::format(
        "arrayExists(_chgate_w -> lower(_chgate_w) IN (SELECT lower(_chgate_f.name) FROM system.table_functions AS "
        "_chgate_f WHERE lower(_chgate_f.name) NOT IN {}), extractAll({}, {}))",
        kPlainTableFunctions, text, grammar::quote_string(R"((\w+)[`"]?\s*(?:[(#]|/[*/]|--))"));
  }

  // Whether a query may have read guarded rows that the list of its tables does not show: it has no such list, its text
  // is cut short, it used a dictionary, or it is a change, which can run views and column defaults.
  std::string may_read_unlisted(const std::string& text) const {
    if (!has("tables") || !has("query_kind") || !has("used_dictionaries")) return "1";
    return fmt::format("length({}) > 10000 OR {} != 'Select' OR notEmpty({})", text, row_column("query_kind"),
                       row_column("used_dictionaries"));
  }

  // Whether the list of a query's tables, or a search for hidden names, finds all that its text names.
  std::string can_be_judged(const std::string& text) const {
    const std::string is_query = fmt::format("{} IN ('Select', 'Insert')", row_column("query_kind"));
    if (!has("tables")) return lists_hidden_objects(policy_) ? is_query : "0";
    const std::string tables = fmt::format("CAST({}, 'Array(String)')", row_column("tables"));
    if (lists_hidden_objects(policy_)) return fmt::format("notEmpty({}) OR {}", tables, is_query);
    // The list lacks the tables of a part that never ran, such as an unused CTE.
    return fmt::format("notEmpty({0}) AND {1} AND hasAll({0}, extractAll(replaceRegexpAll({2}, '[`\"]', ''), {3}))",
                       tables, is_query, text, grammar::quote_string(R"((?i)\b(?:FROM|JOIN|IN)\s+(\w+\.\w+))"));
  }

  void scope_queries() {
    const std::string own = policy_.query_tag.empty()
                                ? "0"
                                : fmt::format("(length({0}) = 36 AND endsWith({0}, {1}))", row_column("query_id"),
                                              grammar::quote_string(policy_.query_tag));
    const std::string text = has("query") ? row_column("query") : "''";
    const std::string rewritten = fmt::format("(position({}, '{}') > 0)", text, kReservedPrefix);
    const std::string open = has("tables") ? touches_only_open_tables() : "1";
    std::string foreign = "0";
    if (has("query") && has("query_kind")) {
      foreign = fmt::format(
          "{} AND ({}) AND NOT ({} OR {} OR {})", open, can_be_judged(text), names_hidden(policy_, text, false),
          names_hidden_neighbour(policy_, text, has("current_database")), calls_other_table_function(text));
    }
    filters_.push_back(fmt::format("({} OR {})", own, foreign));

    const std::string read_guarded = fmt::format("{} OR {} OR NOT {}", rewritten, may_read_unlisted(text), open);
    const Flags flags{input("own", own), input("guarded", restricted_ ? read_guarded : rewritten), input("open", open)};
    for (VisibleColumn& column : visible_.columns) scope_query_column(column, flags);
  }

  struct Flags {
    std::string own;
    std::string guarded;
    std::string open;
  };

  void scope_query_column(VisibleColumn& column, const Flags& flags) const {
    const std::string& name = column.name;
    const std::string_view base = grammar::reads::base_type(column.type);
    const auto is = [&](Words names) { return std::ranges::contains(names, name); };
    if (name == "query") {
      // A pattern matches no invalid UTF-8. Should it miss a stand-in for another reason, the text ends before it.
      const std::string text =
          fmt::format("splitByString('{}', replaceRegexpAll(toValidUTF8({}), {}, '[guarded table]'))[1]",
                      kReservedPrefix, input_name(name), grammar::quote_string(kStandInPattern));
      // SHOW TABLES is forwarded with the names that it leaves out.
      column.expression = fmt::format("if({0} AND position({1}, ' LIMIT 1000000000)') = 0, {2}, normalizeQuery({2}))",
                                      flags.own, input_name(name), text);
    } else if (name == "exception") {
      // The log has the text as it was before the gateway filtered it.
      column.expression = code_and_name(input_name("exception_code"));
    } else if (name == "current_database") {
      withhold(column, "NOT " + visibility_condition(policy_, input_name(name), ""));
    } else if (base.starts_with("Date") || base.starts_with("Enum") || name.starts_with("is_") ||
               is({"query_id", "initial_query_id", "query_kind", "user", "initial_user", "hostname", "thread_name",
                   "exception_code", "normalized_query_hash", "elapsed", "query_duration_ms", "interface"})) {
      return;
    } else if (is_number(column.type) || name.starts_with("ProfileEvents")) {
      withhold(column, flags.guarded);
    } else if (is({"databases", "tables", "columns", "views", "projections"}) || name.starts_with("used_")) {
      withhold(column, name.contains("privileges") || name.contains("dictionaries") || name.contains("policies")
                           ? "1"
                           : fmt::format("{} OR NOT {}", flags.guarded, flags.open));
    } else {
      const bool of_the_request = name.starts_with("Settings") || is({"log_comment", "address", "initial_address"});
      withhold(column, of_the_request ? "NOT " + flags.own : "1");
    }
  }

  const TableInfo& table_;
  const SystemTable& form_;
  const Policy& policy_;
  bool for_listing_;
  bool restricted_;
  std::vector<std::string> filters_;
  VisibleTable visible_;
};

}  // namespace

VisibleTable scoped_table(const TableInfo& table, const SystemTable& form, const Policy& policy, bool for_listing) {
  return Scoper(table, form, policy, for_listing).build();
}

}  // namespace chgate::policy::guards
