#include "policy/guards/replacement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/text.h"
#include "policy/decide.h"
#include "policy/guards/index_constants.h"
#include "policy/guards/masking.h"

namespace chgate::policy::guards {
namespace {

using grammar::Span;
using grammar::reads::Comparison;
using grammar::reads::Condition;
using grammar::reads::Mention;

// A longer condition is not copied, as the copies could take the statement past the server's max_query_size.
constexpr size_t kMaxCopiedBytes = size_t{32} << 10U;

// The ends of what a whole number or a time can store, which lie far beyond the calendar. A comparison that can
// overflow does so at one of them.
std::vector<std::string> extreme_values(std::string_view type) {
  type = grammar::reads::base_type(type);
  if (type.starts_with("UInt")) return {fmt::format("bitNot(to{}(0))", type)};
  if (type.starts_with("Int")) {
    const std::string largest = fmt::format("to{0}(bitShiftRight(bitNot(toU{0}(0)), 1))", type);
    return {largest, "bitNot(" + largest + ")"};
  }
  if (type.starts_with("DateTime64")) {
    const std::string name = grammar::quote_string(type);
    return {fmt::format("reinterpret(9223372036854775807, {})", name),
            fmt::format("reinterpret(-9223372036854775808, {})", name)};
  }
  if (type == "Date32") return {"toDate32('1970-01-01') + 2147483647", "toDate32('1970-01-01') - 2147483648"};
  if (type.starts_with("Date")) return {type == "Date" ? "'2149-06-06'" : "4294967295"};
  return {};
}

// The comparison with constants in place of its column.
std::vector<std::string> trials_of(const Comparison& comparison, std::string_view sql, std::string_view type) {
  const std::string_view before = Span{comparison.span.begin, comparison.column.begin}.in(sql);
  const std::string_view after = Span{comparison.column.end, comparison.span.end}.in(sql);
  const std::string quoted_type = grammar::quote_string(type);
  const std::string_view element = grammar::reads::without_array(type);
  const std::string usual = fmt::format("defaultValueOfTypeName({})", grammar::quote_string(element));
  std::vector<std::string> trials{
      fmt::format("{} {}{}", before, comparison.needs_array ? "[" + usual + "]" : usual, after)};
  // A literal is converted to the column's type. Anything else may have the column converted to its own.
  if (comparison.has_only_literals && !comparison.needs_time) return trials;
  for (const std::string& value : extreme_values(element)) {
    trials.push_back(fmt::format("{} CAST({}, {}){}", before, comparison.needs_array ? "[" + value + "]" : value,
                                 quoted_type, after));
  }
  return trials;
}

// Whether the trials would fail, and with them a statement that works without the copy.
bool has_fewer_digits(std::string_view type, unsigned digits) {
  type = grammar::reads::base_type(type);
  if (type == "Date32") return digits > 0;
  return type.starts_with("DateTime64(") && parse_number<unsigned>(grammar::reads::scale_of(type)).value_or(0) < digits;
}

// Such as `0.1` or `1 / 10`. ClickHouse reads a longer number, or an exponent, with integers that can wrap around.
bool is_fraction(std::string_view ratio) {
  constexpr size_t kMaxDigits = 18;
  const auto value = [](const std::string& number) {
    const bool is_plain = number.size() <= kMaxDigits && number.find_first_not_of("0123456789.") == number.npos;
    return is_plain ? parse_number<long double>(number) : std::nullopt;
  };
  const std::vector<std::string> parts = split_list(ratio, '/');
  const auto top = value(parts.front());
  const auto bottom = value(parts.size() > 1 ? parts[1] : "1");
  return top && bottom && *top <= *bottom;
}

// Above 1, the size of a SAMPLE or its OFFSET is a number of rows.
bool takes_fractions(std::string_view sample) {
  constexpr std::string_view kOffset = "OFFSET";
  const std::string ratios = to_upper(sample.substr(std::string_view("SAMPLE").size()));
  const size_t offset = ratios.find(kOffset);
  return is_fraction(ratios.substr(0, offset)) &&
         (offset == ratios.npos || is_fraction(ratios.substr(offset + kOffset.size())));
}

class Fitter {
 public:
  Fitter(const TableInfo& table, const VisibleTable& visible, const Site& site, Room& room)
      : table_(table), visible_(visible), site_(site), room_(room), source_(site.source) {}

  std::expected<Replacement, Refusal> fit() && {
    move_modifiers();
    if (table_.engine == "Distributed") check_server_functions();
    const bool copied_where = copy(source_.conditions);
    const bool copied_prewhere = !source_.prewhere || move_prewhere(*source_.prewhere);
    // Sorting by an index needs the barrier gone. Nothing is left to hold back if each name that ClickHouse can look up
    // in the table means the stored column: the SELECT's own LIMIT stops the rest.
    out_.reading.barrier = !takes_first_stored_rows() || !copied_where || !copied_prewhere || has_unseen_code();
    if (!out_.reading.barrier) drop_copied_conditions();
    choose_columns();
    if (site_.old_analyzer) add_subcolumns();
    keep_out_of_stars();
    out_.reading.in_view = needs_view();
    const std::string alias = grammar::quote_name(source_.alias);
    for (const Span qualifier : source_.qualifiers) {
      if (room_.take(alias.size())) out_.edits.push_back({qualifier, alias});
    }
    if (room_.for_rest == 0) return std::unexpected(out_of_room());
    if (fault_) return std::unexpected(std::move(*fault_));
    return std::move(out_);
  }

 private:
  void refuse(std::string_view why) {
    fault_ = Refusal{Rule::GuardedTable, fmt::format("{}.{} is guarded, so {}.", shown(table_.name.database),
                                                     shown(table_.name.name), why)};
  }

  // A named lambda can take the place of any function or operator, and a SQL function's body can name columns and
  // define aliases. The text then does not say what is done with a column, so no shortcut is taken.
  bool has_unseen_code() const {
    return site_.usage.names_a_lambda() || site_.calls_sql_functions || has_name_of_compound_column();
  }

  bool takes_first_stored_rows() const {
    return !source_.first_rows_by.empty() && std::ranges::all_of(source_.first_rows_by, [this](const auto& parts) {
      const VisibleColumn* column = visible_.find(join(parts, "."));
      return column != nullptr && column->is_stored;
    });
  }

  // Then `place.city` can be a part of the column `place`, as well as the column `city`.
  bool has_name_of_compound_column() const {
    const auto first_part = [](const std::string& name) { return name.substr(0, name.find('.')); };
    const std::array qualifiers{first_part(source_.alias), first_part(table_.name.name),
                                first_part(table_.name.database)};
    return std::ranges::any_of(visible_.columns, [&](const VisibleColumn& column) {
      return std::ranges::contains(qualifiers, first_part(column.name)) && !grammar::reads::is_plain_type(column.type);
    });
  }

  // ClickHouse analyses a view() twice, which doubles the time of a short query. A subquery will do for a lone SELECT
  // that defines nothing which could reach into it, and that names no part of a column.
  bool needs_view() const {
    const auto is_dotted = [](const Mention& mention) { return mention.parts.size() > 1; };
    const auto is_nested = [](const VisibleColumn& column) { return column.name.contains('.'); };
    const bool defines = has_unseen_code() || site_.usage.has_lambda() || !site_.usage.with_aliases().empty();
    return site_.old_analyzer || defines || !source_.is_only_select || !source_.is_alone ||
           is_system_database(table_.name.database) || !visible_.free_names.empty() ||
           std::ranges::any_of(source_.mentions, is_dotted) || std::ranges::any_of(out_.reading.columns, is_nested);
  }

  // The caller's expressions no longer run on the shards.
  void check_server_functions() {
    constexpr std::array kOfTheServer{"hostname",
                                      "fqdn",
                                      "fullhostname",
                                      "displayname",
                                      "shardnum",
                                      "shardcount",
                                      "tcpport",
                                      "getserverport",
                                      "serveruuid",
                                      "getmacro",
                                      "uptime",
                                      "buildid",
                                      "getoskernelversion",
                                      "filesystemavailable",
                                      "filesystemcapacity",
                                      "filesystemunreserved",
                                      "zookeepersessionuptime"};
    for (const std::string& name : site_.usage.called_names()) {
      if (visible_.find(name) == nullptr && std::ranges::contains(kOfTheServer, to_lower(name)))
        refuse(fmt::format("{}() would not be about a row's shard. Use _shard_num", name));
    }
  }

  void move_modifiers() {
    const grammar::TableReference& reference = site_.reference;
    if (reference.has_other_modifiers) return refuse("it takes no UUID, STREAM or list of column names");
    if (source_.modifiers.empty()) return;
    out_.reading.modifiers = " " + std::string(source_.modifiers.in(site_.sql));
    out_.edits.push_back({source_.modifiers, ""});
    if (reference.sample.empty()) return;
    if (!visible_.can_sample) {
      refuse("SAMPLE could tell about a column that you may not see. Use a condition such as rand() % 10 = 0");
    } else if (!visible_.filter.empty() && !takes_fractions(reference.sample.in(site_.sql))) {
      refuse("SAMPLE and its OFFSET take only fractions, such as 0.1: a number of rows would tell how many are hidden");
    }
  }

  // The column's type, if the comparison is on its stored values, cannot fail on some of them, and cannot change which
  // rows FINAL merges.
  const std::string* comparable_type(const Comparison& comparison) const {
    const VisibleColumn* column = visible_.find(comparison.name.front());
    if (column == nullptr || !column->is_stored) return nullptr;
    if (reads_final() && !column->is_same_in_merged_rows) return nullptr;
    std::string_view type = column->type;
    // ClickHouse checks what a Nullable value is compared with only when a row has one.
    if (type.contains("Nullable") && !comparison.tests_null) return nullptr;
    if (comparison.needs_array != type.starts_with("Array(")) return nullptr;
    type = grammar::reads::without_array(type);
    const bool fits = comparison.needs_time ? grammar::reads::is_time_type(type) : grammar::reads::is_plain_type(type);
    return fits && !has_fewer_digits(type, comparison.digits) && suits_indexes(comparison, type) ? &column->type
                                                                                                 : nullptr;
  }

  // A bad constant may only be noticed when a row is compared with it, which would tell that there is such a row. So
  // each comparison is first tried on constants, before any row is read.
  std::optional<std::string> copy_of(const Condition& condition) const {
    if (condition.comparisons.empty() || has_unseen_code()) return std::nullopt;
    if (condition.span.end - condition.span.begin > kMaxCopiedBytes) return std::nullopt;
    std::string copy = "(";
    std::string trials;
    size_t done = condition.span.begin;
    for (const Comparison& comparison : condition.comparisons) {
      const std::string* type = comparable_type(comparison);
      if (type == nullptr) return std::nullopt;
      copy +=
          fmt::format("{} {} ", Span{done, comparison.column.begin}.in(site_.sql), row_column(comparison.name.front()));
      done = comparison.column.end;
      trials += (trials.empty() ? "" : ",") + join(trials_of(comparison, site_.sql, *type), ",");
      if (copy.size() + trials.size() > room_.for_copies) return std::nullopt;
    }
    return fmt::format("{}{}) AND ignore({}) = 0", copy, Span{done, condition.span.end}.in(site_.sql), trials);
  }

  // Indexes work only for conditions inside the barrier. True if all were copied.
  bool copy(const std::vector<Condition>& conditions) {
    size_t count = 0;
    for (const Condition& condition : conditions) {
      if (std::optional<std::string> text = copy_of(condition)) {
        room_.for_copies -= std::min(room_.for_copies, text->size());
        out_.reading.conditions.push_back(std::move(*text));
        copied_.push_back(condition.span);
        ++count;
      }
    }
    return count == conditions.size();
  }

  // Without the barrier, ClickHouse pushes the originals down to the table, whatever it takes their names for.
  void drop_copied_conditions() {
    for (const Span copied : copied_) {
      out_.edits.push_back({copied, " 1 "});
      std::erase_if(source_.qualifiers, [&](Span span) { return grammar::reads::encloses(copied, span); });
    }
  }

  bool reads_final() const { return site_.reference.is_final || site_.sets_final; }

  bool tells_merged_rows_apart(const grammar::reads::Prewhere& prewhere) const {
    const bool merges = !std::ranges::all_of(visible_.columns, &VisibleColumn::is_same_in_merged_rows);
    return merges && std::ranges::any_of(source_.mentions, [&](const Mention& mention) {
             const VisibleColumn* column = visible_.find(mention.parts.front());
             return grammar::reads::encloses(prewhere.clause, mention.span) &&
                    (column == nullptr || !column->is_same_in_merged_rows);
           });
  }

  // A PREWHERE would run before the row filter, so it always becomes a WHERE. True if all of it is now inside.
  bool move_prewhere(const grammar::reads::Prewhere& prewhere) {
    if (reads_final() && tells_merged_rows_apart(prewhere)) {
      refuse("with FINAL, PREWHERE can only use the columns of its sorting key. Use WHERE");
      return false;
    }
    const bool copied = copy(prewhere.conditions);
    if (prewhere.equals_where) {
      out_.edits.push_back({prewhere.keyword, prewhere.where_keyword ? "WHERE (" : "WHERE"});
      if (prewhere.where_keyword) {
        out_.edits.push_back({*prewhere.where_keyword, ") AND ("});
        out_.edits.push_back({{prewhere.where_end, prewhere.where_end}, ")"});
      }
      return copied;
    }
    if (!copied)
      refuse("here PREWHERE can only compare unmasked columns, not Nullable ones, with constants. Use WHERE");
    out_.edits.push_back({prewhere.clause, ""});
    std::erase_if(source_.qualifiers, [&](Span span) { return grammar::reads::encloses(prewhere.clause, span); });
    return true;
  }

  bool is_mentioned(const std::string& column) const {
    return std::ranges::any_of(source_.mentions,
                               [&](const Mention& mention) { return is_about(mention.parts, column); });
  }

  // With every column there, ClickHouse can suggest the one that was meant.
  bool has_unknown_name() const {
    return source_.is_alone && std::ranges::any_of(source_.mentions, [this](const Mention& mention) {
             const auto is_meant = [&](const VisibleColumn& column) { return is_about(mention.parts, column.name); };
             return mention.is_own && !site_.usage.stands_for_expression(mention) &&
                    std::ranges::none_of(visible_.columns, is_meant);
           });
  }

  // A column with parts can be reached by more names than its own.
  bool is_only_passed_on(const VisibleColumn& visible) const {
    const std::string& column = visible.name;
    if (!visible.type.starts_with("LowCardinality(") || column.contains('.')) return false;
    const auto is_harmless = [&](const Mention& mention) {
      const auto holds = [&](Span copied) { return grammar::reads::encloses(copied, mention.span); };
      return !is_about(mention.parts, column) || mention.is_whole_item || std::ranges::any_of(copied_, holds);
    };
    return source_.is_only_select && source_.is_alone && !has_unseen_code() &&
           std::ranges::all_of(source_.stars, &grammar::reads::Star::is_whole_item) &&
           std::ranges::all_of(source_.mentions, is_harmless);
  }

  // Unlike `*`, a pattern of names also finds ALIAS and MATERIALIZED columns, except with the old analyzer.
  bool takes_computed_columns(const grammar::reads::Star& star) const { return star.is_pattern && !site_.old_analyzer; }

  bool is_declared(const VisibleColumn& column) const {
    return std::ranges::contains(table_.columns, column.name, &ColumnInfo::name);
  }

  void choose_columns() {
    const bool all_computed =
        std::ranges::any_of(source_.stars, [this](const auto& star) { return takes_computed_columns(star); });
    const bool all = !source_.stars.empty() || source_.uses_every_column || source_.is_beside_star ||
                     has_unseen_code() || has_unknown_name();
    for (const VisibleColumn& column : visible_.columns) {
      const auto& names = site_.usage.names();
      const bool may_be_named =
          names.contains(column.name) || names.contains(column.name.substr(0, column.name.find('.')));
      const bool is_used =
          column.in_star ? all || may_be_named : (all_computed && is_declared(column)) || is_mentioned(column.name);
      if (!is_used) continue;
      VisibleColumn& chosen = out_.reading.columns.emplace_back(column);
      // A view's own WHERE leaves rows out too.
      const bool lacks_rows = !visible_.filter.empty() || visible_.runs_query;
      if (chosen.expression.empty() && lacks_rows && may_have_dictionary(column.type) && !is_only_passed_on(column)) {
        chosen.expression = with_own_dictionary(input_name(column.name), column.type);
      }
    }
  }

  // The old analyzer finds no subcolumns in a view, so each that is named becomes a column.
  void add_subcolumns() {
    for (const Mention& mention : source_.mentions) {
      const std::string name = join(mention.parts, ".");
      const auto parent = std::ranges::find_if(
          visible_.columns, [&](const VisibleColumn& column) { return name.starts_with(column.name + "."); });
      if (parent == visible_.columns.end() || visible_.find(name) != nullptr ||
          std::ranges::contains(out_.reading.columns, name, &VisibleColumn::name)) {
        continue;
      }
      const std::string value =
          parent->expression.empty() ? with_own_dictionary(input_name(parent->name), parent->type) : parent->expression;
      const std::string part = grammar::quote_string(name.substr(parent->name.size() + 1));
      out_.reading.columns.push_back({name, "", fmt::format("getSubcolumn({}, {})", value, part), false});
      if (!room_.take(out_.reading.columns.back().expression.size())) return;
    }
  }

  // To a view all columns are alike, while a table leaves its ALIAS and MATERIALIZED ones out of `*`.
  void keep_out_of_stars() {
    for (const grammar::reads::Star& star : source_.stars) {
      std::vector<std::string> names;
      bool may_be_anothers = false;
      for (const VisibleColumn& column : out_.reading.columns) {
        if (column.in_star || (takes_computed_columns(star) && is_declared(column))) continue;
        names.push_back(grammar::quote_name(column.name));
        may_be_anothers = may_be_anothers || !column.name.contains('.');
      }
      if (names.empty()) continue;
      if (star.is_shared && may_be_anothers) {
        refuse(fmt::format("a join that names its computed column {} needs a * for each table, as in a.*, b.*",
                           shown(names.front())));
      }
      out_.edits.push_back({{star.end, star.end}, "EXCEPT (" + join(names, ", ") + ")"});
      if (!room_.take(out_.edits.back().text.size())) return;
    }
  }

  const TableInfo& table_;
  const VisibleTable& visible_;
  const Site& site_;
  Room& room_;
  grammar::reads::Source source_;
  std::vector<Span> copied_;
  Replacement out_;
  Objection fault_;
};

}  // namespace

std::expected<Replacement, Refusal> fit(const TableInfo& table, const VisibleTable& visible, const Site& site,
                                        Room& room) {
  return Fitter(table, visible, site, room).fit();
}

Refusal out_of_room() {
  return {Rule::GuardedTable, fmt::format("Writing out the guarded tables of this statement takes more than {} MiB of "
                                          "SQL. Name the columns in place of *.",
                                          Room().for_rest >> 20U)};
}

Reading read_whole(const VisibleTable& visible) {
  Reading reading;
  for (VisibleColumn column : visible.columns) {
    if (column.expression.empty()) column.expression = with_own_dictionary(input_name(column.name), column.type);
    if (column.in_star) reading.columns.push_back(std::move(column));
  }
  return reading;
}

}  // namespace chgate::policy::guards
