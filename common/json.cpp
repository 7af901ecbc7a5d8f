#include "common/json.h"

#include <fmt/format.h>

#include <algorithm>

namespace chgate {

JsonExtent measure_json(std::string_view text) {
  JsonExtent extent{.values = 1};
  int depth = 0;
  size_t breaks = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\' ? 1 : 0;
      in_string = c != '"';
    } else if (c == '"' || (c >= '0' && c <= '9')) {
      in_string = c == '"';
      breaks = 0;
    } else if (c == '\n' || c == '\r' || c == '\t') {
      extent.breaks_in_a_row = std::max(extent.breaks_in_a_row, ++breaks);
    } else if (c == '[' || c == '{') {
      extent.depth = std::max(extent.depth, ++depth);
      ++extent.values;
    } else if (c == ',') {
      ++extent.values;
    } else if (c == ':') {
      extent.values += 2;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return extent;
}

std::expected<Json, std::string> parse_json(std::string_view text) {
  // Checked before parsing, because printing and comparing a tree both recurse.
  const JsonExtent extent = measure_json(text);
  if (extent.depth > kMaxJsonDepth)
    return std::unexpected(fmt::format("JSON nests deeper than {} levels", kMaxJsonDepth));
  // An error of the library quotes each of them in eight bytes, and is copied several times.
  constexpr size_t kMaxBreaks = 1'000'000;
  if (extent.breaks_in_a_row > kMaxBreaks)
    return std::unexpected(fmt::format("JSON has more than {} line breaks and tabs in a row", kMaxBreaks));
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's message starts with its own error id and ends by quoting the input, which may hold a secret.
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    return std::unexpected(std::string(message.substr(0, std::min(message.find("; last read"), size_t{200}))));
  }
}

// A byte adds two to the count at most.
bool has_too_many_values(std::string_view text) {
  return 2 * text.size() > kMaxCallerValues && measure_json(text).values > kMaxCallerValues;
}

std::string to_text(const Json& value) {
  // Nearly every request's id, for which the library's serializer is slow to set up.
  if (value.is_number_unsigned()) return std::to_string(value.get<uint64_t>());
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& value, std::string_view key) {
  static const Json kNull;
  const auto found = value.find(key);
  return found == value.end() ? kNull : *found;
}

std::string_view string_member(const Json& value, std::string_view key) {
  const Json& found = member(value, key);
  return found.is_string() ? std::string_view(found.get_ref<const std::string&>()) : std::string_view();
}

}  // namespace chgate
