#pragma once

// The words of a text that can hold names, such as an error or a string of SQL.

#include <ranges>
#include <string_view>

namespace chgate {

inline bool is_word_character(char c) {
  return c == '_' || c == '$' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

inline auto words_of(std::string_view text) {
  const auto same_kind = [](char a, char b) { return is_word_character(a) == is_word_character(b); };
  return text | std::views::chunk_by(same_kind) |
         std::views::filter([](auto run) { return is_word_character(run.front()); }) |
         std::views::transform([](auto run) { return std::string_view(run); });
}

}  // namespace chgate
