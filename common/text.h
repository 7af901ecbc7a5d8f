#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chgate {

// Case and white space are ASCII's throughout.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);
bool is_digits(std::string_view text);  // False for empty text.
std::string_view trim(std::string_view text);
// Also without the no-break and zero-width spaces that come with a name copied from a page.
std::string_view trim_pasted(std::string_view text);

// The trimmed items between separators, without empty ones.
std::vector<std::string> split_list(std::string_view text, char separator = ',');
std::string join(const std::vector<std::string>& items, std::string_view separator);

std::string to_hex(std::string_view bytes);

// The length of the well-formed UTF-8 character that starts `text`, else 0.
size_t utf8_character_length(std::string_view text);
bool is_utf8(std::string_view text);
// It has no line break or other control character either.
bool is_printable_utf8(std::string_view text);
// By its byte order mark.
bool is_utf16(std::string_view text);
// At most `max_bytes` of `text`, cut between characters and followed by "..." if it was cut.
std::string abbreviate(std::string_view text, size_t max_bytes);

// The whole of `text` as a number, else nothing.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T number{};
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

// Lets an unordered map of strings be searched with a string_view.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace chgate
