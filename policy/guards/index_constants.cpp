#include "policy/guards/index_constants.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "common/text.h"

namespace chgate::policy::guards {
namespace {

// In `form`, 0 stands for a digit and f for a hex digit.
bool has_form(std::string_view text, std::string_view form) {
  return std::ranges::equal(text, form, [](unsigned char c, unsigned char expected) {
    return expected == '0' ? std::isdigit(c) != 0 : expected == 'f' ? std::isxdigit(c) != 0 : c == expected;
  });
}

bool is_plain_time(std::string_view text, bool with_fraction) {
  constexpr std::string_view kDate = "0000-00-00";
  constexpr std::string_view kTime = "0000-00-00 00:00:00";
  constexpr std::string_view kFraction = "0000-00-00 00:00:00.000000000";
  return has_form(text, kDate) || has_form(text, kTime) || has_form(text, "0000-00-00T00:00:00") ||
         (with_fraction && text.size() > kTime.size() + 1 && has_form(text, kFraction.substr(0, text.size())));
}

bool is_plain_ipv4(std::string_view text) {
  auto parts = std::views::split(text, '.');
  return std::ranges::distance(parts) == 4 && std::ranges::all_of(parts, [](auto part) {
           return part.size() <= 3 && parse_number<uint8_t>(std::string_view(part)).has_value();
         });
}

// `literal` has its quotes.
bool spells_a_value(std::string_view literal, std::string_view type, bool of_column_itself) {
  if (type.starts_with("Enum"))
    return type.contains(fmt::format("({} = ", literal)) || type.contains(fmt::format(", {} = ", literal));
  const std::string_view text = literal.substr(1, literal.size() - 2);
  if (type.starts_with("Date")) return is_plain_time(text, of_column_itself && type.starts_with("DateTime64"));
  if (type == "UUID") return has_form(text, "ffffffff-ffff-ffff-ffff-ffffffffffff");
  if (type == "IPv4") return is_plain_ipv4(text);
  return type.contains("Int") && is_digits(text);
}

}  // namespace

bool suits_indexes(const grammar::reads::Comparison& comparison, std::string_view column_type) {
  using enum grammar::reads::Constant::Kind;
  const std::string_view type = grammar::reads::base_type(column_type);
  if (type == "String" || type.starts_with("FixedString")) return true;
  return std::ranges::all_of(comparison.constants, [&](const grammar::reads::Constant& constant) {
    if (constant.kind == Other) return !type.starts_with("Enum");
    return constant.kind == String && spells_a_value(constant.source, type, !comparison.needs_time);
  });
}

}  // namespace chgate::policy::guards
