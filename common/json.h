#pragma once

#include <expected>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "common/json_fwd.h"

namespace chgate {

constexpr int kMaxJsonDepth = 64;

// What parsing some JSON text would build, found without building it.
struct JsonExtent {
  int depth = 0;
  size_t values = 0;           // An empty array or object counts twice, and a member of an object three times.
  size_t breaks_in_a_row = 0;  // The most line breaks and tabs that no string or number separates.
};
JsonExtent measure_json(std::string_view text);

// Fails with the cause, also when the text nests too deep.
std::expected<Json, std::string> parse_json(std::string_view text);

// A tree takes about 60 bytes for each value so counted, however short its text. So a caller's JSON has a limit.
constexpr size_t kMaxCallerValues = 300'000;
bool has_too_many_values(std::string_view text);

// Compact, and never throws: bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

// The member `key`, or null when `value` is no object or lacks it.
const Json& member(const Json& value, std::string_view key);

// The member `key` if it is a string, else empty.
std::string_view string_member(const Json& value, std::string_view key);

}  // namespace chgate
