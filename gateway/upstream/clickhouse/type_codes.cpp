// ClickHouse's "data types binary encoding".

#include <array>

#include "gateway/upstream/clickhouse/types.h"

namespace chgate::clickhouse {
namespace {

using Kind = Type::Kind;

enum class Code : uint8_t {
  ZonedDateTime = 0x12,
  DateTime64 = 0x13,
  ZonedDateTime64 = 0x14,
  String = 0x15,
  FixedString = 0x16,
  Enum8 = 0x17,
  Enum16 = 0x18,
  Decimal32 = 0x19,
  Decimal64 = 0x1a,
  Decimal128 = 0x1b,
  Decimal256 = 0x1c,
  Uuid = 0x1d,
  Array = 0x1e,
  Tuple = 0x1f,
  NamedTuple = 0x20,
  Interval = 0x22,
  Nullable = 0x23,
  LowCardinality = 0x26,
  Map = 0x27,
  Ipv4 = 0x28,
  Ipv6 = 0x29,
  Variant = 0x2a,
  Dynamic = 0x2b,
  Named = 0x2c,
  Bool = 0x2d,
  SimpleAggregateFunction = 0x2e,
  Nested = 0x2f,
  Object = 0x30,
  BFloat16 = 0x31,
  Time = 0x32,
  Time64 = 0x34,
  QBit = 0x36,
};

// The codes from 0 up.
constexpr std::array<std::string_view, 18> kFirstTypes = {
    "Nothing", "UInt8", "UInt16", "UInt32", "UInt64",  "UInt128", "UInt256", "Int8",   "Int16",
    "Int32",   "Int64", "Int128", "Int256", "Float32", "Float64", "Date",    "Date32", "DateTime"};

Type unreadable(Cursor& input) {
  input.stop(Cursor::Stop::Unreadable);
  return {};
}

Type named(Cursor& input, std::string_view name) {
  auto type = plain_type(name);
  return type ? std::move(*type) : unreadable(input);
}

unsigned read_scale(Cursor& input, unsigned largest) {
  const unsigned scale = input.byte();
  return scale <= largest ? scale : unreadable(input).scale;
}

Type read_parts(Cursor& input, Kind kind, uint64_t count, bool with_names = false) {
  Type type{.kind = kind};
  while (count-- > 0 && input.ok()) {
    input.hold(sizeof(Type));
    if (with_names) type.names.emplace_back(input.string());
    type.parts.push_back(read_type(input));
  }
  return type;
}

template <typename Number>
Type read_enumeration(Cursor& input) {
  Type type{.kind = Kind::Enum, .width = sizeof(Number)};
  for (uint64_t count = input.varint(); count > 0 && input.ok(); --count) {
    const std::string_view label = input.string();
    input.hold(sizeof(std::pair<int, std::string>) + label.size());
    type.labels.emplace(input.fixed<Number>(), label);
  }
  return type;
}

Type read_decimal(Cursor& input, uint64_t width) {
  input.byte();  // The precision.
  return {.kind = Kind::Decimal, .width = width, .scale = read_scale(input, 76)};
}

Type read_object(Cursor& input) {
  input.byte();    // The version.
  input.varint();  // max_dynamic_paths
  input.byte();    // max_dynamic_types
  Type type = sorted_by_name(read_parts(input, Kind::Object, input.varint(), true));
  // The paths to skip, then the patterns.
  for (int list = 0; list < 2; ++list) {
    for (uint64_t count = input.varint(); count > 0 && input.ok(); --count) input.string();
  }
  return type;
}

Type read_simple_aggregate(Cursor& input) {
  input.string();  // The function.
  const bool has_parameters = input.varint() != 0;
  return has_parameters || input.varint() != 1 ? unreadable(input) : read_type(input);
}

}  // namespace

Type read_type(Cursor& input) {
  const Cursor::Level level(input);
  const uint8_t code = input.byte();
  if (code < kFirstTypes.size()) return named(input, kFirstTypes[code]);
  switch (static_cast<Code>(code)) {
    case Code::ZonedDateTime:
      return {.kind = Kind::DateTime, .width = 4, .zone = Zone(input.string())};
    case Code::DateTime64:
      return {.kind = Kind::DateTime, .width = 8, .scale = read_scale(input, 9)};
    case Code::ZonedDateTime64:
      return {.kind = Kind::DateTime, .width = 8, .scale = read_scale(input, 9), .zone = Zone(input.string())};
    case Code::String:
      return named(input, "String");
    case Code::FixedString:
      return {.kind = Kind::FixedString, .width = input.varint()};
    case Code::Enum8:
      return read_enumeration<int8_t>(input);
    case Code::Enum16:
      return read_enumeration<int16_t>(input);
    case Code::Decimal32:
      return read_decimal(input, 4);
    case Code::Decimal64:
      return read_decimal(input, 8);
    case Code::Decimal128:
      return read_decimal(input, 16);
    case Code::Decimal256:
      return read_decimal(input, 32);
    case Code::Uuid:
      return named(input, "UUID");
    case Code::Array:
      return read_parts(input, Kind::Array, 1);
    case Code::Tuple:
      return read_parts(input, Kind::Tuple, input.varint());
    case Code::NamedTuple:
      return read_parts(input, Kind::Tuple, input.varint(), true);
    case Code::Interval:
      input.byte();  // The unit.
      return named(input, "Int64");
    case Code::Nullable:
      return read_parts(input, Kind::Nullable, 1);
    case Code::LowCardinality:
      return read_type(input);
    case Code::Map:
      return read_parts(input, Kind::Map, 2);
    case Code::Ipv4:
      return named(input, "IPv4");
    case Code::Ipv6:
      return named(input, "IPv6");
    case Code::Variant:
      return read_parts(input, Kind::Variant, input.varint());
    case Code::Dynamic:
      input.byte();  // max_types
      return named(input, "Dynamic");
    case Code::Named:
      return named(input, input.string());
    case Code::Bool:
      return named(input, "Bool");
    case Code::SimpleAggregateFunction:
      return read_simple_aggregate(input);
    case Code::Nested:
      return array_of(read_parts(input, Kind::Tuple, input.varint(), true));
    case Code::Object:
      return read_object(input);
    case Code::BFloat16:
      return named(input, "BFloat16");
    case Code::Time:
      return named(input, "Time");
    case Code::Time64:
      return {.kind = Kind::Time, .width = 8, .scale = read_scale(input, 9)};
    case Code::QBit: {
      Type type = read_parts(input, Kind::Array, 1);
      input.varint();  // The dimension.
      return type;
    }
  }
  return unreadable(input);
}

}  // namespace chgate::clickhouse
