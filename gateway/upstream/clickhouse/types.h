#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/upstream/clickhouse/cursor.h"
#include "gateway/upstream/clickhouse/scalars.h"

namespace chgate::clickhouse {

// A ClickHouse type, reduced to what reading its RowBinary form takes.
struct Type {
  enum class Kind {
    Nothing,
    Bool,
    Unsigned,
    Signed,
    Float,
    Decimal,
    String,
    FixedString,
    Enum,
    Date,
    DateTime,
    Time,
    Uuid,
    Address,
    Nullable,
    Array,
    Tuple,
    Map,
    Variant,
    Dynamic,
    Object,  // The type JSON.
    Shape,   // Such as Polygon.
  };
  Kind kind = Kind::Nothing;
  uint64_t width = 0;  // In bytes, where that is fixed.
  unsigned scale = 0;
  std::optional<Zone> zone;  // Nothing for the session's.
  std::vector<Type> parts;
  std::vector<std::string> names;  // Of `parts`: a named tuple's elements, or an Object's typed paths.
  std::map<int, std::string> labels;
  const Type* shape = nullptr;  // What a Shape stands for. All share it, as a short name stands for a large tree.
};

// An Object's paths are sorted, so that each of a value's paths is found quickly.
inline Type sorted_by_name(Type object) {
  std::ranges::sort(std::views::zip(object.names, object.parts), {},
                    [](const auto& path) -> const std::string& { return std::get<0>(path); });
  return object;
}

inline Type array_of(Type element) {
  Type array{.kind = Type::Kind::Array};
  array.parts.push_back(std::move(element));
  return array;
}

// A type without arguments, such as UInt8 or Polygon.
std::optional<Type> plain_type(std::string_view name);

// Nothing for a type whose values cannot be told apart, such as an AggregateFunction, that has too many levels, or that
// is newer than this code.
std::optional<Type> parse_type(std::string_view name);

// What finishes a state of this type, such as "quantilesMerge(0.5, 0.9)". Nothing if it is no AggregateFunction.
std::optional<std::string> merge_function_of(std::string_view type);

// Reads the binary form of a type, which comes before each Dynamic value.
Type read_type(Cursor& input);

}  // namespace chgate::clickhouse
