#include "gateway/gate/preview/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "common/text.h"
#include "grammar/text.h"

namespace chgate::preview {
namespace {

using grammar::quote_string;

// Takes `wrapper(...)` off the type, and says whether it was there.
bool unwrap(std::string_view& type, std::string_view wrapper) {
  if (!type.starts_with(std::string(wrapper) + "(")) return false;
  type = type.substr(wrapper.size() + 1, type.size() - wrapper.size() - 2);
  return true;
}

bool is_exact_number(std::string_view type) {
  return type.starts_with("Int") || type.starts_with("UInt") || type.starts_with("Decimal");
}

// NULL where it does not fit. The direct conversions to Enum and to or from Decimal throw instead.
std::string converted(const std::string& value, std::string_view from, std::string_view to) {
  if (to.starts_with("Enum")) {
    return fmt::format("JSONExtract(toJSONString({}), {})", value, quote_string(fmt::format("Nullable({})", to)));
  }
  const bool by_text =
      (from.starts_with("Decimal") || to.starts_with("Decimal")) && is_exact_number(from) && is_exact_number(to);
  return fmt::format("accurateCastOrNull({}, {})", by_text ? "toString(" + value + ")" : value, quote_string(to));
}

// What stands between the commas in a type's brackets.
std::vector<std::string_view> arguments_of(std::string_view type) {
  std::vector<std::string_view> arguments;
  int depth = 0;
  bool in_string = false;
  size_t begin = 0;
  for (size_t at = 0; at < type.size(); ++at) {
    const char c = type[at];
    if (c == '\\') ++at;
    if (c == '\'') in_string = !in_string;
    if (in_string) continue;
    if (depth == 1 && (c == ',' || c == ')')) arguments.push_back(trim(type.substr(begin, at - begin)));
    if (c == '(') ++depth;
    if (c == ')') --depth;
    if (depth == 1 && (c == '(' || c == ',')) begin = at + 1;
  }
  return arguments;
}

std::string_view family_of(std::string_view type) { return type.substr(0, type.find('(')); }

int number_argument(std::string_view type, size_t index) {
  const std::vector<std::string_view> arguments = arguments_of(type);
  return index < arguments.size() ? parse_number<int>(arguments[index]).value_or(0) : 0;
}

// As SQL strings.
std::vector<std::string> enum_names(std::string_view type) {
  std::vector<std::string> names;
  for (const std::string_view entry : arguments_of(type)) names.emplace_back(entry.substr(0, entry.rfind('\'') + 1));
  return names;
}

template <typename Items>
bool holds_all(Items larger, const Items& smaller) {
  std::ranges::sort(larger);
  return std::ranges::all_of(smaller, [&](const auto& item) { return std::ranges::binary_search(larger, item); });
}

// How many bits an integer type has for the magnitude of a number.
std::optional<int> magnitude_bits(std::string_view type) {
  if (type == "Bool") return 1;
  if (type.starts_with("UInt")) return parse_number<int>(type.substr(4));
  if (type.starts_with("Int")) return parse_number<int>(type.substr(3)).transform([](int bits) { return bits - 1; });
  return std::nullopt;
}

bool widens_number(std::string_view from, std::string_view to) {
  if (from.starts_with("Decimal") && to.starts_with("Decimal")) {
    const int more_scale = number_argument(to, 1) - number_argument(from, 1);
    return more_scale >= 0 && number_argument(to, 0) - number_argument(from, 0) >= more_scale;
  }
  const std::optional<int> bits = magnitude_bits(from);
  if (!bits) return from == "Float32" && to == "Float64";
  if (to.starts_with("Float")) return *bits <= (to == "Float32" ? 24 : 53);
  return *bits <= magnitude_bits(to) && (to.starts_with("Int") || !from.starts_with("Int"));
}

bool widens_time(std::string_view from, std::string_view to) {
  const std::string_view family = family_of(to);
  if (from == "Date") return family.starts_with("Date");
  if (family_of(from) == "DateTime") return family.starts_with("DateTime");
  return family_of(from) == "DateTime64" && family == "DateTime64" &&
         number_argument(from, 0) <= number_argument(to, 0);
}

}  // namespace

bool keeps_every_value(std::string_view old_type, std::string_view new_type) {
  unwrap(old_type, "LowCardinality");
  unwrap(new_type, "LowCardinality");
  const bool had_nulls = unwrap(old_type, "Nullable");
  if (!unwrap(new_type, "Nullable") && had_nulls) return false;
  if (old_type == new_type || new_type == "String") return true;
  if (old_type.starts_with("Enum") && new_type.starts_with("Enum"))
    return holds_all(enum_names(new_type), enum_names(old_type));
  const std::string_view family = family_of(old_type);
  if ((family == "Array" || family == "Map") && family == family_of(new_type))
    return std::ranges::equal(arguments_of(old_type), arguments_of(new_type), keeps_every_value);
  return widens_number(old_type, new_type) || widens_time(old_type, new_type);
}

bool is_stored_alike(std::string_view old_type, std::string_view new_type) {
  using Pair = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Pair, 7> kAlike{{{"DateTime", "DateTime"},
                                        {"DateTime", "UInt32"},
                                        {"UInt32", "DateTime"},
                                        {"Date", "UInt16"},
                                        {"UInt16", "Date"},
                                        {"Enum8", "Int8"},
                                        {"Enum16", "Int16"}}};
  const std::string_view family = family_of(old_type);
  if (old_type == new_type || std::ranges::contains(kAlike, Pair{family, family_of(new_type)})) return true;
  if (family != family_of(new_type)) return false;
  if (family.starts_with("Enum")) return holds_all(arguments_of(new_type), arguments_of(old_type));
  return (family == "Array" || family == "Nullable") &&
         std::ranges::equal(arguments_of(old_type), arguments_of(new_type), is_stored_alike);
}

std::string loss_condition(const std::string& value, std::string_view old_type, std::string_view new_type) {
  unwrap(old_type, "LowCardinality");
  unwrap(new_type, "LowCardinality");
  const bool had_nulls = unwrap(old_type, "Nullable");
  const bool keeps_nulls = unwrap(new_type, "Nullable");

  std::string lost = "0";
  if (old_type.starts_with("Array(") && new_type.starts_with("Array(")) {
    unwrap(old_type, "Array");
    unwrap(new_type, "Array");
    const std::string element = fmt::format("chgate_element_{}", old_type.size());
    lost = fmt::format("arrayExists({} -> {}, {})", element, loss_condition(element, old_type, new_type), value);
  } else if (old_type.starts_with("Enum") && new_type.starts_with("Enum")) {
    lost = fmt::format("toString({}) NOT IN ({})", value, join(enum_names(new_type), ", "));
  } else if (old_type != new_type) {
    // As text, so that NaN equals itself.
    const std::string round_trip = converted(converted(value, old_type, new_type), new_type, old_type);
    lost = fmt::format("ifNull(toString({}) != toString({}), 1)", round_trip, value);
  }
  return had_nulls ? fmt::format("if(isNull({}), {}, {})", value, keeps_nulls ? 0 : 1, lost) : lost;
}

}  // namespace chgate::preview
