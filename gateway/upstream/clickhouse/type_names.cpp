#include <algorithm>

#include "common/text.h"
#include "gateway/upstream/clickhouse/type_text.h"
#include "gateway/upstream/clickhouse/types.h"

namespace chgate::clickhouse {
namespace {

using Kind = Type::Kind;
using Arguments = std::vector<std::string_view>;

std::optional<Type> type_at(std::string_view name, int level);

// Adds "Type" or "name Type" to the parts of `whole`.
bool add_part(Type& whole, std::string_view text, int level) {
  auto [name, type] = split_element(text);
  if (name) whole.names.push_back(std::move(*name));
  auto part = type_at(type, level + 1);
  if (part) whole.parts.push_back(std::move(*part));
  return part.has_value();
}

std::optional<Type> compound(Kind kind, const Arguments& arguments, int level) {
  Type type{.kind = kind};
  if (!std::ranges::all_of(arguments, [&](std::string_view text) { return add_part(type, text, level); }))
    return std::nullopt;
  return type;
}

std::optional<Type> enumeration(uint64_t width, const Arguments& arguments) {
  Type type{.kind = Kind::Enum, .width = width};
  for (const std::string_view item : arguments) {
    const auto value = parse_number<int>(trim(item.substr(item.rfind('=') + 1)));
    if (!value) return std::nullopt;
    type.labels[*value] = leading_quoted_text(item);
  }
  return type;
}

std::optional<Type> object(Arguments arguments, int level) {
  std::erase_if(arguments, [](std::string_view text) {
    return text.starts_with("SKIP ") || text.starts_with("max_dynamic_paths=") ||
           text.starts_with("max_dynamic_types=");
  });
  auto type = compound(Kind::Object, arguments, level);
  if (!type || type->names.size() != type->parts.size()) return std::nullopt;
  return sorted_by_name(std::move(*type));
}

std::optional<Type> scalar(std::string_view family, const Arguments& arguments) {
  const auto first = parse_number<unsigned>(arguments.front());
  const auto zone =
      arguments.back().starts_with('\'') ? std::optional<Zone>(leading_quoted_text(arguments.back())) : std::nullopt;
  if (family == "DateTime") return Type{.kind = Kind::DateTime, .width = 4, .zone = zone};
  if (!first) return std::nullopt;
  if (family == "FixedString") return Type{.kind = Kind::FixedString, .width = *first};
  if (family == "DateTime64" && *first <= 9) {
    return Type{.kind = Kind::DateTime, .width = 8, .scale = *first, .zone = zone};
  }
  if (family == "Time64" && *first <= 9) return Type{.kind = Kind::Time, .width = 8, .scale = *first};
  const auto scale = parse_number<unsigned>(arguments.back());
  if (family != "Decimal" || !scale || *scale > 76) return std::nullopt;
  const uint64_t width = *first <= 9 ? 4 : *first <= 18 ? 8 : *first <= 38 ? 16 : 32;
  return Type{.kind = Kind::Decimal, .width = width, .scale = *scale};
}

std::optional<Type> type_at(std::string_view name, int level) {
  if (level > kDeepestValue) return std::nullopt;
  const size_t open = name.find('(');
  if (open == std::string_view::npos) return plain_type(name);
  const std::string_view family = name.substr(0, open);
  const Arguments arguments = split_arguments(name.substr(open + 1, name.size() - open - 2));
  if (family == "Tuple") return compound(Kind::Tuple, arguments, level);
  if (family == "Variant") return compound(Kind::Variant, arguments, level);
  if (family == "JSON") return object(arguments, level);
  if (family == "Dynamic") return plain_type(family);
  if (arguments.empty()) return std::nullopt;
  if (family == "Nullable") return compound(Kind::Nullable, arguments, level);
  if (family == "Array") return compound(Kind::Array, arguments, level);
  if (family == "QBit") return compound(Kind::Array, {arguments.front()}, level);
  if (family == "Map" && arguments.size() == 2) return compound(Kind::Map, arguments, level);
  if (family == "Nested") return compound(Kind::Tuple, arguments, level).transform(array_of);
  if (family == "LowCardinality" || family == "SimpleAggregateFunction") return type_at(arguments.back(), level + 1);
  if (family == "Enum8") return enumeration(1, arguments);
  if (family == "Enum16") return enumeration(2, arguments);
  return scalar(family, arguments);
}

}  // namespace

std::optional<Type> plain_type(std::string_view name) {
  static const std::map<std::string_view, std::pair<Kind, uint64_t>> kPlain = {
      {"Nothing", {Kind::Nothing, 0}},   {"Bool", {Kind::Bool, 1}},         {"UInt8", {Kind::Unsigned, 1}},
      {"UInt16", {Kind::Unsigned, 2}},   {"UInt32", {Kind::Unsigned, 4}},   {"UInt64", {Kind::Unsigned, 8}},
      {"UInt128", {Kind::Unsigned, 16}}, {"UInt256", {Kind::Unsigned, 32}}, {"Int8", {Kind::Signed, 1}},
      {"Int16", {Kind::Signed, 2}},      {"Int32", {Kind::Signed, 4}},      {"Int64", {Kind::Signed, 8}},
      {"Int128", {Kind::Signed, 16}},    {"Int256", {Kind::Signed, 32}},    {"BFloat16", {Kind::Float, 2}},
      {"Float32", {Kind::Float, 4}},     {"Float64", {Kind::Float, 8}},     {"String", {Kind::String, 0}},
      {"Date", {Kind::Date, 2}},         {"Date32", {Kind::Date, 4}},       {"DateTime", {Kind::DateTime, 4}},
      {"Time", {Kind::Time, 4}},         {"UUID", {Kind::Uuid, 16}},        {"IPv4", {Kind::Address, 4}},
      {"IPv6", {Kind::Address, 16}},     {"Dynamic", {Kind::Dynamic, 0}},   {"JSON", {Kind::Object, 0}}};
  if (const auto found = kPlain.find(name); found != kPlain.end()) {
    return Type{.kind = found->second.first, .width = found->second.second};
  }
  if (const std::string_view shape = geometry_type(name); !shape.empty()) {
    thread_local std::map<std::string_view, Type> shapes;
    if (!shapes.contains(shape)) shapes.emplace(shape, parse_type(shape).value());
    return Type{.kind = Kind::Shape, .shape = &shapes.at(shape)};
  }
  if (name.starts_with("Interval")) return plain_type("Int64");
  return std::nullopt;
}

std::optional<std::string> merge_function_of(std::string_view type) {
  constexpr std::string_view kLead = "AggregateFunction(";
  if (!type.starts_with(kLead)) return std::nullopt;
  // The state's version can come first.
  for (const std::string_view argument : split_arguments(type.substr(kLead.size(), type.size() - kLead.size() - 1))) {
    if (parse_number<unsigned>(argument)) continue;
    return std::string(argument).insert(std::min(argument.find('('), argument.size()), "Merge");
  }
  return std::nullopt;
}

std::optional<Type> parse_type(std::string_view name) { return type_at(name, 1); }

}  // namespace chgate::clickhouse
