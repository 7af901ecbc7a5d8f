#include "policy/guards/masking.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/crypto.h"
#include "common/text.h"
#include "common/words.h"
#include "grammar/mentions.h"
#include "grammar/reads/conditions.h"
#include "grammar/reads/expression.h"
#include "policy/guards/attributes.h"
#include "policy/guards/dependencies.h"
#include "policy/guards/rules.h"

namespace chgate::policy::guards {
namespace {

using grammar::quote_string;
using grammar::reads::Name;

// The column that a dotted name starts with, and how many of its parts that takes.
std::pair<const ColumnInfo*, size_t> column_of(const Name& name, const TableInfo& table) {
  for (size_t count = name.parts.size(); count > 0; --count) {
    const std::string joined = join({name.parts.begin(), name.parts.begin() + static_cast<ptrdiff_t>(count)}, ".");
    const auto found = std::ranges::find(table.columns, joined, &ColumnInfo::name);
    if (found != table.columns.end()) return {&*found, count};
  }
  return {nullptr, 0};
}

// It tells nothing about the key in the operator's file. The old analyzer names an expression by its text, with the
// literals in it, but a subquery by a number.
std::string hash_key_sql(const Policy& policy) {
  const std::string key = quote_string(hmac_sha256_hex(policy.mask_key, "chgate mask").substr(0, 32));
  return policy.schema->uses_old_analyzer() ? fmt::format("assumeNotNull((SELECT {}))", key) : key;
}

// Whether a rule names a part of the column, such as an element of a Tuple, which cannot be withheld alone.
bool names_a_part(const std::string& name, const TableInfo& table) {
  return std::ranges::any_of(table.columns,
                             [&](const ColumnInfo& column) { return name.starts_with(column.name + "."); });
}

// As `*.ssn` does for a column of the type Tuple(ssn String). In doubt it says yes: the elements may stand in any
// order.
bool matches_element(std::string_view pattern, const ColumnInfo& column) {
  const bool has_elements =
      column.type.contains("Tuple(") || column.type.contains("JSON(") || column.type.contains("Nested(");
  if (!has_elements || !pattern.contains('.') || matches_column(pattern, column.name)) return false;
  const std::string_view fixed = pattern.substr(0, pattern.find('*'));
  const std::string own = column.name + ".";
  if (!fixed.starts_with(own) && !own.starts_with(fixed)) return false;
  // A quoted name can hold any sign.
  std::vector<std::string> names = split_list(column.name, '.');
  for (const std::string& quoted : split_list(column.type, '`')) names.append_range(split_list(quoted, '.'));
  for (const std::string_view word : words_of(column.type)) names.emplace_back(word);
  return std::ranges::all_of(split_list(pattern, '.') | std::views::drop(1), [&](const std::string& part) {
    return std::ranges::any_of(names, [&](const std::string& name) { return matches(part, name); });
  });
}

// Whether the column itself is an item of the key, and not an argument in one. Nothing after a quote is looked at.
bool is_item_of(std::string_view key, const std::string& column) {
  std::string outermost;
  int depth = 0;
  for (const char c : key) {
    if (c == '\'' || c == '`') {
      outermost += '?';
      break;
    }
    if (c == '(' || c == '[') ++depth;
    outermost += depth == 0 ? c : '?';
    if (c == ')' || c == ']') --depth;
  }
  return std::ranges::contains(split_list(outermost), column);
}

// The `T` of SimpleAggregateFunction(f, T), or the type itself.
std::string_view stored_type(std::string_view type) {
  if (!type.starts_with("SimpleAggregateFunction(")) return type;
  return type.substr(0, type.size() - 1).substr(type.find(", ") + 2);
}

class TableBuilder {
 public:
  TableBuilder(const TableInfo& table, const TableInfos& bases, const Policy& policy, grammar::Parameters& parameters)
      : table_(table), bases_(bases), policy_(policy), parameters_(parameters) {}

  std::expected<VisibleTable, Refusal> build(const std::set<std::string>& withheld) && {
    const auto& [database, name] = table_.name;
    visible_.from = grammar::quote_name(database) + "." + grammar::quote_name(name);
    visible_.withheld.assign(withheld.begin(), withheld.end());
    visible_.runs_query = visible_.comes_from_view = comes_from_view();
    std::vector<std::string> filters;
    for (const TableRule* rule : rules_for(policy_, database, name)) {
      if (!rule->rows.empty()) filters.push_back("(" + bound(rule->rows, false) + ")");
    }
    visible_.filter = join(filters, " AND ");
    for (const ColumnInfo& column : table_.columns) {
      if (column.default_kind != "EPHEMERAL") add(column, withheld.contains(column.name));
    }
    if (visible_.columns.empty()) fault_ = about_rule(table_.name, "hides every column");
    if (fault_) return std::unexpected(std::move(*fault_));
    add_virtual_columns(withheld);
    visible_.can_sample = withheld.empty() || samples_without(withheld);
    return std::move(visible_);
  }

 private:
  // A dictionary can pass on the rows of a query, as can a table function behind a Proxy. A base that is out of sight
  // may be a view too.
  bool comes_from_view() const {
    return !knows_bases(table_, bases_) || !all_levels([](const TableInfo& level) {
      const bool has_query = level.engine == "Proxy" && std::ranges::contains(level.definition.query_names, "SELECT");
      return !has_query && level.engine != "View" && level.engine != "Dictionary";
    });
  }

  // A base's column of another type is cast when it is read.
  bool is_stored(const ColumnInfo& column) const {
    const auto computes_it = [&](const auto& base) {
      const auto found = std::ranges::find(base->columns, column.name, &ColumnInfo::name);
      return found != base->columns.end() && (found->may_be_computed || found->type != column.type);
    };
    return !column.may_be_computed && !comes_from_view() && std::ranges::none_of(bases_, computes_it);
  }

  void add(const ColumnInfo& column, bool is_withheld) {
    visible_.inputs.push_back({column.name, row_column(column.name), column.type});
    if (hides_column(policy_, table_.name.database, table_.name.name, column.name)) return;
    VisibleColumn& visible = visible_.columns.emplace_back(column.name, column.type);
    visible.in_star = column.default_kind != "ALIAS" && column.default_kind != "MATERIALIZED";
    visible.is_stored = !is_withheld && is_stored(column);
    visible.is_same_in_merged_rows = is_same_in_merged_rows(column.name);
    if (!is_withheld) return;
    const Mask mask = mask_of(policy_, table_.name.database, table_.name.name, column.name).value_or(Mask{column.name});
    apply_mask(mask, visible);
    visible_.masks.push_back(mask);
  }

  template <typename Test>
  bool all_levels(Test test) const {
    return test(table_) && std::ranges::all_of(bases_, [&](const auto& base) { return test(*base); });
  }

  bool is_same_in_merged_rows(const std::string& column) const {
    constexpr std::array kWithoutFinal{
        "MergeTree", "ReplicatedMergeTree", "SharedMergeTree", "Memory", "Log", "TinyLog", "StripeLog"};
    return knows_bases(table_, bases_) && all_levels([&](const TableInfo& level) {
             return passes_rows_on(level.engine) || std::ranges::contains(kWithoutFinal, level.engine) ||
                    is_item_of(level.sorting_key, column);
           });
  }

  // SAMPLE is passed down to the tables that hold the rows, and compares their keys with the fraction.
  bool samples_without(const std::set<std::string>& withheld) const {
    return knows_bases(table_, bases_) && all_levels([&](const TableInfo& level) {
             if (level.engine.ends_with("MergeTree")) return !uses_any(level.sampling_key, withheld);
             return passes_rows_on(level.engine) && !bases_.empty();
           });
  }

  // The others, such as _part and _part_offset, tell how rows are stored, and so about the hidden ones.
  void add_virtual_columns(const std::set<std::string>& withheld) {
    const auto add = [this](const std::string& name, std::string expression) {
      if (std::ranges::contains(table_.columns, name, &ColumnInfo::name)) return;
      visible_.inputs.push_back({name, std::move(expression)});
      visible_.columns.push_back({.name = name, .in_star = false});
    };
    for (const auto& [name, value] : {std::pair{"_database", table_.name.database}, {"_table", table_.name.name}}) {
      add(name, table_.engine == "Merge" || table_.engine == "Distributed"
                    ? row_column(name)
                    : fmt::format("materialize(toLowCardinality({}))", quote_string(value)));
    }
    const bool is_distributed = table_.engine == "Distributed";
    // A row's shard tells about the columns of the sharding key, which is among the engine's arguments.
    const std::string& engine = table_.engine_full;
    if (is_distributed && !uses_any(engine.substr(0, engine.find(" SETTINGS ")), withheld))
      add("_shard_num", row_column("_shard_num"));
    if (is_distributed || !all_levels([](const TableInfo& level) { return level.sampling_key.empty(); }))
      add("_sample_factor", row_column("_sample_factor"));
  }

  // ARRAY JOIN needs the members of a Nested column to have equal lengths. An open member shows these anyway.
  std::string default_of(const VisibleColumn& column) const {
    std::string value = fmt::format("materialize(defaultValueOfTypeName({}))", quote_string(column.type));
    const std::string nested = column.name.substr(0, column.name.find('.') + 1);
    if (nested.empty() || !column.type.starts_with("Array(")) return value;
    const auto open = std::ranges::find_if(table_.columns, [&](const ColumnInfo& other) {
      return other.name.starts_with(nested) && other.type.starts_with("Array(") && other.default_kind.empty() &&
             !std::ranges::binary_search(visible_.withheld, other.name);
    });
    if (open == table_.columns.end()) return value;
    return fmt::format("arrayResize({}, length({}))", value, input_name(open->name));
  }

  void apply_mask(const Mask& mask, VisibleColumn& column) {
    const std::string_view type = stored_type(column.type);
    const std::string_view base = grammar::reads::base_type(type);
    const bool is_variant = type.starts_with("Variant(") || type.starts_with("Dynamic");
    const bool nullable = is_variant || type.starts_with("Nullable(") || type.starts_with("LowCardinality(Nullable(");
    const std::string text_type = nullable ? "Nullable(String)" : "String";
    const std::string value = input_name(column.name);
    // toString() makes text of a Variant's NULL.
    const std::string text = is_variant ? fmt::format("if(isNull({0}), NULL, toString({0}))", value)
                                        : fmt::format("CAST(toString({}), '{}')", value, text_type);
    switch (mask.kind) {
      case Mask::Kind::Redact:
        if (base.starts_with("FixedString(")) column.type = text_type;
        column.expression = base == "String" || base.starts_with("FixedString(")
                                ? fmt::format("materialize(CAST('***', {}))", quote_string(column.type))
                                : default_of(column);
        return;
      case Mask::Kind::Hash:
        // ClickHouse hides the arguments of encrypt() when it logs a query that it could read, but not a keyed hash's.
        column.expression =
            fmt::format("lower(hex(reinterpretAsFixedString(sipHash64(encrypt('aes-256-cbc', {}, {})))))", text,
                        hash_key_sql(policy_));
        column.type = text_type;
        return;
      case Mask::Kind::Last4:
        // In binary data, a character could be any number of bytes.
        column.expression =
            fmt::format("concat('***', if(lengthUTF8({0}) <= 4, '', rightUTF8({0}, 4)))", "toValidUTF8(" + text + ")");
        column.type = text_type;
        return;
      case Mask::Kind::Sql:
        // A NULL from if() or nullIf() still holds the real value, which assumeNotNull() would read.
        column.expression =
            fmt::format("if(isNull({0}), materialize(defaultValueOfArgumentType({0})), {0})", bound(mask.sql, true));
        return;
    }
  }

  // The operator's SQL with its columns tied to this table, and its placeholders bound.
  std::string bound(const std::string& sql, bool over_inputs) {
    const auto expression = grammar::reads::parse_expression(sql);
    if (!expression) return fail(expression.error());
    auto edits = bind_attributes(*expression, policy_.attributes, parameters_);
    if (!edits) return fail(edits.error().reason);
    visible_.functions.append_range(expression->functions);
    visible_.uses_attributes = visible_.uses_attributes || !expression->placeholders.empty();
    visible_.runs_query = visible_.runs_query || expression->has_query;
    visible_.has_scalar_subquery = visible_.has_scalar_subquery || expression->has_scalar_subquery;
    for (const Name& name : expression->names) {
      const auto [column, parts] = column_of(name, table_);
      if (!name.is_column) {
        visible_.free_names.append_range(name.parts);
      } else if (column == nullptr) {
        return fail("uses a column that the table does not have. `chgate doctor` tells the operator which");
      } else {
        std::string text =
            over_inputs ? with_own_dictionary(input_name(column->name), column->type) : row_column(column->name);
        for (size_t part = parts; part < name.parts.size(); ++part) text += "." + grammar::quote_name(name.parts[part]);
        edits->push_back({name.span, std::move(text)});
      }
    }
    const auto text = grammar::apply_edits(expression->text, std::move(*edits));
    return text ? *text : fail("cannot be rewritten");
  }

  std::string fail(std::string_view what) {
    if (!fault_) fault_ = about_rule(table_.name, what);
    return {};
  }

  const TableInfo& table_;
  const TableInfos& bases_;
  const Policy& policy_;
  grammar::Parameters& parameters_;
  VisibleTable visible_;
  Objection fault_;
};

}  // namespace

Refusal about_rule(const TableName& table, std::string_view what) {
  return {Rule::GuardedTable,
          fmt::format("Your role's rule for {}.{} {}.", shown(table.database), shown(table.name), what)};
}

bool is_about(const std::vector<std::string>& parts, const std::string& column) {
  const std::string name = join(parts, ".") + ".";
  return name.starts_with(column + ".") || column.starts_with(name);
}

bool uses_any(const std::string& expression, const std::set<std::string>& columns) {
  if (expression.empty() || columns.empty()) return false;
  // ClickHouse prints some names without their quotes, and then `inf` or `true` reads as a literal.
  const auto is_disguised = [&](const std::string& column) {
    if (column.empty() || !grammar::holds_word(expression, column)) return false;
    const auto alone = grammar::reads::parse_expression(column);
    return !alone || alone->names.empty();
  };
  if (std::ranges::any_of(columns, is_disguised)) return true;
  const auto parsed = grammar::reads::parse_expression("tuple(" + expression + ")");
  return !parsed || std::ranges::any_of(parsed->names, [&](const Name& name) {
    // ClickHouse computes a default in a table that it calls `dummy`, and takes that as a qualifier.
    std::vector<std::string> bare = name.parts;
    if (bare.size() > 1 && bare.front() == "dummy") bare.erase(bare.begin());
    return std::ranges::any_of(
        columns, [&](const std::string& column) { return is_about(name.parts, column) || is_about(bare, column); });
  });
}

bool knows_bases(const TableInfo& table, const TableInfos& bases) {
  const auto is_known = [&](const TableName& name) {
    return std::ranges::any_of(bases, [&](const auto& base) { return base->name == name; });
  };
  const auto knows_own = [&](const TableInfo& level) {
    const Definition& definition = level.definition;
    // A Distributed table can have the name of the table on its shards, and then its definition names no other.
    if (level.engine == "Distributed" && definition.tables.empty()) return false;
    if (level.engine == "MaterializedView") return !definition.target || is_known(*definition.target);
    return (!passes_rows_on(level.engine) && level.engine != "Proxy") ||
           std::ranges::all_of(definition.tables, is_known);
  };
  return knows_own(table) && std::ranges::all_of(bases, [&](const auto& base) { return knows_own(*base); });
}

bool may_compute_unseen(const TableInfo& table, const TableInfos& bases, const Policy& policy) {
  const auto withholds = [](const TableRule* rule) { return !rule->hide.empty() || !rule->masks.empty(); };
  return !knows_bases(table, bases) &&
         std::ranges::any_of(rules_for(policy, table.name.database, table.name.name), withholds);
}

std::set<std::string> withheld_columns(const TableInfo& table, const TableInfos& bases, const Policy& policy) {
  const auto& [database, name] = table.name;
  std::set<std::string> withheld;
  // The expressions of a table's columns see each other's aliases.
  std::set<std::string> sources;
  const auto withhold = [&](const ColumnInfo& column) {
    withheld.insert(column.name);
    sources.insert(column.name);
    if (column.default_expression.empty()) return;
    if (const auto parsed = grammar::reads::parse_expression(column.default_expression)) {
      sources.insert_range(parsed->aliases);
    }
  };
  std::vector<const ColumnInfo*> computed;
  const auto add = [&](const TableInfo& owner) {
    const std::vector<ColumnInfo>& declared = owner.definition.columns;
    for (const ColumnInfo& column : declared.size() > owner.columns.size() ? declared : owner.columns) {
      if (hides_column(policy, database, name, column.name) || mask_of(policy, database, name, column.name)) {
        withhold(column);
      } else if (!column.default_expression.empty()) {
        computed.push_back(&column);
      }
    }
  };
  add(table);
  for (const auto& base : bases) add(*base);
  const auto follow = [&](const ColumnInfo* column) {
    if (!uses_any(column->default_expression, sources)) return false;
    withhold(*column);
    return true;
  };
  if (computed.empty() || sources.empty()) return withheld;
  // A SQL function that is passed by its name stays in the stored expression, and its body can name a column.
  const auto functions = policy.schema ? policy.schema->functions() : std::make_shared<const Functions>();
  if (!functions) {
    for (const ColumnInfo* column : computed) withhold(*column);
    return withheld;
  }
  const auto follow_function = [&](const auto& function) {
    const auto is_source = [&](const std::string& used) { return sources.contains(used); };
    return std::ranges::any_of(function.second.query_names, is_source) && sources.insert(function.first).second;
  };
  while (std::ranges::count_if(**functions, follow_function) + std::erase_if(computed, follow) > 0) {
  }
  return withheld;
}

std::vector<std::string> missing_columns(const TableInfo& table, const Policy& policy) {
  std::vector<std::string> missing;
  for (const TableRule* rule : rules_for(policy, table.name.database, table.name.name)) {
    std::vector<std::string> named = rule->hide;
    for (const Mask& mask : rule->masks) named.push_back(mask.column);
    for (const std::string& name : named) {
      const auto is_it = [&](const ColumnInfo& column) { return matches_column(name, column.name); };
      const bool is_exact = !rule->match.name.contains('*') && !name.contains('*');
      const auto is_element_of = [&](const ColumnInfo& column) {
        return matches_element(name, column) &&
               !hides_column(policy, table.name.database, table.name.name, column.name);
      };
      if (((is_exact || names_a_part(name, table)) && std::ranges::none_of(table.columns, is_it)) ||
          std::ranges::any_of(table.columns, is_element_of))
        missing.push_back(name);
    }
    const auto filter = grammar::reads::parse_expression(rule->rows);
    for (const Name& name : filter ? filter->names : std::vector<Name>()) {
      if (name.is_column && column_of(name, table).first == nullptr) missing.push_back(join(name.parts, "."));
    }
  }
  return missing;
}

std::expected<VisibleTable, Refusal> visible_table(const TableInfo& table, const TableInfos& bases,
                                                   const Policy& policy, grammar::Parameters& parameters) {
  // The column may have been renamed, and would then be shown as it is.
  if (!missing_columns(table, policy).empty()) {
    return std::unexpected(about_rule(table.name,
                                      "names a column that the table does not have, so the table is closed. `chgate "
                                      "doctor` tells the operator which"));
  }
  if (may_compute_unseen(table, bases, policy)) {
    return std::unexpected(about_rule(table.name,
                                      "withholds columns, but the table that holds its rows is out of the gateway's "
                                      "sight, so it is closed. `chgate doctor` tells the operator what to do"));
  }
  return TableBuilder(table, bases, policy, parameters).build(withheld_columns(table, bases, policy));
}

Objection check_attributes(const TableName& table, const Policy& policy) {
  grammar::Parameters unused;
  for (const TableRule* rule : rules_for(policy, table.database, table.name)) {
    const auto filter = grammar::reads::parse_expression(rule->rows);
    if (!filter) continue;
    const auto edits = bind_attributes(*filter, policy.attributes, unused);
    if (!edits) return about_rule(table, edits.error().reason);
  }
  return std::nullopt;
}

}  // namespace chgate::policy::guards
