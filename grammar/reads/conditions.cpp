#include "grammar/reads/conditions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <span>

#include "common/text.h"
#include "grammar/facts/names.h"

namespace chgate::grammar::reads {
namespace {

constexpr std::string_view kPlainTypes =
    "Bool Int8 Int16 Int32 Int64 Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256 Float32 Float64 String "
    "FixedString UUID IPv4 IPv6 Enum8 Enum16 Date Date32 DateTime DateTime64";

// They accept every date and time.
constexpr std::string_view kDateFunctions =
    "toDate toYear toQuarter toMonth toDayOfMonth toDayOfWeek toHour toYYYYMM toYYYYMMDD toMonday toStartOfYear "
    "toStartOfQuarter toStartOfMonth toStartOfWeek toStartOfDay toStartOfHour toStartOfMinute";

// With constant arguments, these give the same constant of a plain type each time that a statement calls them.
constexpr std::string_view kConstantFunctions =
    "now today yesterday toDate32 toDateTime toUnixTimestamp fromUnixTimestamp parseDateTimeBestEffort toUUID toIPv4 "
    "toIPv6 toString toInt8 toInt16 toInt32 toInt64 toUInt8 toUInt16 toUInt32 toUInt64 toFloat64 lower upper unhex "
    "concat tuple array toIntervalSecond toIntervalMinute toIntervalHour toIntervalDay toIntervalWeek toIntervalMonth "
    "toIntervalYear addSeconds addMinutes addHours addDays addWeeks addMonths addYears subtractSeconds subtractMinutes "
    "subtractHours subtractDays subtractWeeks subtractMonths subtractYears currentDatabase";

constexpr std::string_view kTextFunctions = "toString lower upper unhex concat currentDatabase";

constexpr std::string_view kTextTests = "startsWith endsWith hasToken like";
constexpr std::string_view kArrayTests = "has hasAny hasAll";
constexpr std::string_view kWholeUnits = "SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR";

bool is_among(std::string_view words, std::string_view word) {
  return std::ranges::any_of(std::views::split(words, ' '),
                             [word](auto each) { return std::string_view(each) == word; });
}

// An operand of a flat expression, or with no node one of its operators' tokens.
struct Item {
  uint32_t first_token;
  uint32_t end_token;
  std::optional<Node> node;
};
using Items = std::span<const Item>;

std::vector<Item> items_of(Node node) {
  if (node.rule() == Rule::Aliased && node.sole_child()) node = *node.sole_child();
  if (node.rule() != Rule::Expression && node.rule() != Rule::InOperand) {
    return {{node.first_token(), node.end_token(), node}};
  }
  std::vector<Item> items;
  uint32_t token = node.first_token();
  for (const Node child : node.children()) {
    for (; token < child.first_token(); ++token) items.push_back({token, token + 1, std::nullopt});
    items.push_back({child.first_token(), token = child.end_token(), child});
  }
  for (; token < node.end_token(); ++token) items.push_back({token, token + 1, std::nullopt});
  return items;
}

class ConditionReader {
 public:
  explicit ConditionReader(const syntax::Tree& tree) : tree_(tree) {}

  bool is(const Item& item, std::string_view spellings) const {
    return !item.node && is_among(spellings, to_upper(tree_.text(item.first_token)));
  }

  Span span(Items items) const { return span_of(tree_, items.front().first_token, items.back().end_token); }

  // Cuts at each AND and OR, but for the AND of a BETWEEN.
  std::vector<Items> terms(Items items) const {
    std::vector<Items> found;
    size_t begin = 0;
    int open_betweens = 0;
    for (size_t index = 0; index < items.size(); ++index) {
      if (is(items[index], "BETWEEN")) {
        ++open_betweens;
      } else if (open_betweens > 0 && is(items[index], "AND")) {
        --open_betweens;
      } else if (is(items[index], "AND OR")) {
        found.push_back(items.subspan(begin, index - begin));
        begin = index + 1;
      }
    }
    found.push_back(items.subspan(begin));
    return found;
  }

  bool only_compares(Items items, std::vector<Comparison>& out) {
    return std::ranges::all_of(terms(items), [&](Items term) {
      while (!term.empty() && is(term.front(), "NOT")) term = term.subspan(1);
      if (const std::optional<Node> inner = bracketed(term)) return only_compares(items_of(*inner), out);
      current_ = {};
      if (term.empty() || !is_comparison(term)) return false;
      current_.span = span(term);
      out.push_back(std::move(current_));
      return true;
    });
  }

  static std::optional<Node> bracketed(Items term) {
    if (term.size() != 1 || !term.front().node || term.front().node->rule() != Rule::Parenthesized) return std::nullopt;
    const std::optional<Node> inner = term.front().node->first_child();
    return inner && inner->token_count() + 2 == term.front().node->token_count() ? inner : std::nullopt;
  }

 private:
  bool is_comparison(Items term) {
    constexpr std::string_view kOrderings = "= == != <> < <= > >=";
    if (term.size() == 1) return is_test_call(term.front()) || is_column(term.front());
    if (term.size() > 2 && is(term[term.size() - 2], kOrderings) && is_operand(term.first(term.size() - 2))) {
      return is_column(term.back());
    }
    if (!is_column(term.front())) return false;
    Items rest = term.subspan(1);
    if (is(rest.front(), kOrderings)) return is_operand(rest.subspan(1));
    current_.tests_null = is(rest.front(), "IS");
    if (current_.tests_null) return is(rest.back(), "NULL") && rest.size() <= 3;
    if (is(rest.front(), "NOT")) rest = rest.subspan(1);
    if (is(rest.front(), "LIKE ILIKE")) current_.constants.push_back({Constant::Kind::Text});
    if (is(rest.front(), "IN LIKE ILIKE")) return is_operand(rest.subspan(1));
    const auto bound = std::ranges::find_if(rest, [this](const Item& item) { return is(item, "AND"); });
    return is(rest.front(), "BETWEEN") && bound != rest.end() && is_operand(Items(rest.begin() + 1, bound)) &&
           is_operand(Items(bound + 1, rest.end()));
  }

  // Whether the column's other side is a constant.
  bool is_operand(Items items) {
    if (!is_constant(items)) return false;
    note_constants(items);
    return true;
  }

  void note_constants(Items items) {
    if (!items.back().node) return current_.constants.push_back({Constant::Kind::Text});
    const Node last = *items.back().node;
    const bool is_list = last.rule() == Rule::FunctionCall && is_among("tuple array", last.value());
    const std::array kBrackets{Rule::Parenthesized, Rule::Array};
    if (items.size() == 1 && (is_list || std::ranges::contains(kBrackets, last.rule()))) {
      for (const Node item : (is_list ? *last.child(Rule::Arguments) : last).children()) note_constants(items_of(item));
      return;
    }
    const bool is_string = items.size() == 1 && last.token_count() == 1 && last.source().starts_with('\'');
    using enum Constant::Kind;
    current_.constants.push_back({is_string ? String : may_be_text(items) ? Text : Other, last.source()});
  }

  static bool may_be_text(Items items) {
    const Node last = *items.back().node;
    if (last.rule() == Rule::FunctionCall) return is_among(kTextFunctions, last.value());
    // Of a cast or a parameter.
    const std::optional<Node> type = last.child(Rule::Parameter).value_or(last).child(Rule::DataType);
    if (type) return type->source().contains("String") || type->source().contains("Enum");
    // As in ['a'] + ['b'], or with a sign in front.
    return last.rule() != Rule::Interval && last.source().contains('\'') && !last.starts_with("DATE") &&
           !last.starts_with("TIMESTAMP");
  }

  // The arguments of a call that has nothing else.
  static std::vector<Node> arguments_of(Node call) {
    if (call.rule() != Rule::FunctionCall || std::ranges::distance(call.children()) != 2) return {};
    const Node list = *call.child(Rule::Arguments);
    if (list.has("DISTINCT") || list.has("ALL")) return {};
    return {list.children().begin(), list.children().end()};
  }

  bool is_test_call(const Item& item) {
    const std::vector<Node> arguments = item.node ? arguments_of(*item.node) : std::vector<Node>();
    if (arguments.size() != 2) return false;
    current_.needs_array = is_among(kArrayTests, item.node->value());
    if (!current_.needs_array) current_.constants.push_back({Constant::Kind::Text});
    const std::vector<Item> column = items_of(arguments.front());
    return (current_.needs_array || is_among(kTextTests, item.node->value())) && column.size() == 1 &&
           is_column(column.front()) && is_operand(items_of(arguments.back()));
  }

  bool is_column(const Item& item) {
    if (!item.node) return false;
    const std::vector<Node> arguments = arguments_of(*item.node);
    if (arguments.size() == 1 && is_among(kDateFunctions, item.node->value())) {
      const std::vector<Item> inner = items_of(arguments.front());
      current_.needs_time = true;
      return inner.size() == 1 && inner.front().node && is_name(*inner.front().node);
    }
    return is_name(*item.node);
  }

  bool is_name(Node node) {
    if (node.rule() != Rule::ColumnReference || node.child(Rule::Parameter)) return false;
    current_.column = span_of(node);
    current_.name = facts::read_path(node, {}).value_or(facts::Path());
    return !current_.name.empty() && node.token_count() == 2 * current_.name.size() - 1;
  }

  bool is_constant(Items items) {
    const auto is_text = [](const Item& item) { return item.node && item.node->source().starts_with('\''); };
    if (items.size() > 1) {
      current_.has_only_literals = false;
      // Text plus an INTERVAL is a DateTime64(3).
      if (std::ranges::any_of(items, is_text)) allows_digits("3");
    }
    return !items.empty() && std::ranges::all_of(items, [this](const Item& item) {
      return item.node ? is_constant(*item.node) : is(item, "+ - * /");
    });
  }

  bool all_constant(Node node) {
    return std::ranges::all_of(node.children(), [this](Node child) { return is_constant(child); });
  }

  bool is_constant(Node node) {
    constexpr std::array kLists{Rule::Expression, Rule::InOperand, Rule::Aliased, Rule::Parenthesized, Rule::Array};
    const bool is_literal = node.rule() == Rule::Literal && node.token_count() == 1;
    if (!is_literal && !std::ranges::contains(kLists, node.rule())) current_.has_only_literals = false;
    switch (node.rule()) {
      case Rule::Literal:
        return !node.starts_with("TIME");
      case Rule::Expression:
      case Rule::InOperand:
        return is_constant(items_of(node));
      case Rule::Aliased:
      case Rule::Parenthesized:
      case Rule::Array:
      case Rule::Arguments:
      case Rule::CastSuffix:
        return all_constant(node);
      case Rule::SpecialCall:
        return node.starts_with("CAST") && node.child(Rule::DataType) && all_constant(node);
      case Rule::ColumnReference:
        return node.sole_child() && node.child(Rule::Parameter) &&
               is_constant(*node.first_child()->child(Rule::DataType));
      case Rule::DataType:
        return is_constant_type(node.source());
      case Rule::Interval: {
        const std::string unit = to_upper(tree_.text(node.end_token() - 1));
        return is_among(kWholeUnits, unit.ends_with('S') ? unit.substr(0, unit.size() - 1) : unit) &&
               all_constant(node);
      }
      case Rule::FunctionCall:
        return is_constant_call(node);
      default:
        return false;
    }
  }

  bool is_constant_type(std::string_view type) {
    // With a Nullable argument, ClickHouse checks the others only when a row arrives.
    if (type.contains("Nullable")) return false;
    type = without_array(type);
    if (!base_type(type).starts_with("DateTime64(")) return is_plain_type(type);
    return allows_digits(scale_of(type));
  }

  // A column's value is scaled to the digits of the constant, and with more than six that can overflow.
  bool allows_digits(std::string_view digits) {
    current_.needs_time = true;
    current_.digits = std::max(current_.digits, parse_number<unsigned>(digits).value_or(9));
    return current_.digits <= 6;
  }

  bool is_constant_call(Node call) {
    if (std::ranges::distance(call.children()) != 2) return false;
    const std::string name = call.value();
    const std::vector<Node> arguments = arguments_of(call);
    if (!all_constant(*call.child(Rule::Arguments))) return false;
    if (name == "now64") return allows_digits(arguments.empty() ? "3" : arguments.front().source());
    if (name == "toDateTime64") return arguments.size() > 1 && allows_digits(arguments[1].source());
    if (name == "toDateTime" && arguments.size() > 1 && !arguments[1].source().starts_with('\''))
      return allows_digits(arguments[1].source());
    return is_among(kConstantFunctions, name) || is_among(kDateFunctions, name) || equals_ignoring_case(name, "now");
  }

  const syntax::Tree& tree_;
  Comparison current_;
};

void add_conditions(Node expression, std::vector<Condition>& out) {
  ConditionReader reader(expression.tree());
  const std::vector<Item> items = items_of(expression);
  // These bind less tightly than AND.
  const bool is_whole = std::ranges::any_of(items, [&](const Item& item) { return reader.is(item, "OR ?"); });
  for (const Items term : is_whole ? std::vector<Items>{items} : reader.terms(items)) {
    if (const std::optional<Node> inner = ConditionReader::bracketed(term)) {
      add_conditions(*inner, out);
      continue;
    }
    Condition& condition = out.emplace_back(reader.span(term));
    if (!reader.only_compares(term, condition.comparisons)) condition.comparisons.clear();
  }
}

}  // namespace

std::vector<Condition> conditions_of(Node clause) {
  std::vector<Condition> conditions;
  add_conditions(*clause.first_child(), conditions);
  return conditions;
}

std::string_view without_array(std::string_view type) {
  constexpr std::string_view kArray = "Array(";
  return type.starts_with(kArray) ? type.substr(kArray.size(), type.size() - kArray.size() - 1) : type;
}

std::string_view base_type(std::string_view type) {
  for (const std::string_view wrapper : {"LowCardinality(", "Nullable("}) {
    if (type.starts_with(wrapper)) type = type.substr(wrapper.size(), type.size() - wrapper.size() - 1);
  }
  return type;
}

bool is_plain_type(std::string_view type) {
  type = base_type(type);
  return is_among(kPlainTypes, type.substr(0, type.find('(')));
}

std::string_view scale_of(std::string_view type) {
  type = base_type(type).substr(std::string_view("DateTime64(").size());
  return type.substr(0, type.find_first_of(",)"));
}

bool is_time_type(std::string_view type) { return base_type(type).starts_with("Date"); }

}  // namespace chgate::grammar::reads
