#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/text_buffer.h"

namespace chgate {

// Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD, and everything that any reader takes for a
// line break is escaped. Once `out` is longer than `max_size`, the rest of the text is left out.
void append_json_string(TextBuffer& out, std::string_view text, size_t max_size = SIZE_MAX);

// Writes compact JSON in the order given, without building a tree. It places the commas; the caller balances brackets.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return raw("{").expect_first(); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return raw("[").expect_first(); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return raw(std::to_string(number));
    }
  }
  template <typename T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }
  JsonWriter& null() { return raw("null"); }
  // `json` is already JSON text.
  JsonWriter& raw(std::string_view json);

  template <typename T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  // For a long value that is written twice: note the size before and after it, and repeat that part.
  size_t size() const { return text_.size(); }
  JsonWriter& repeat(size_t start, size_t end);

  // Makes room for this many more.
  void reserve(size_t bytes) { text_.room(bytes); }
  std::string take() { return text_.take(); }

 private:
  void separate();
  JsonWriter& expect_first();
  JsonWriter& close(char bracket);

  TextBuffer text_;
  bool needs_comma_ = false;
};

}  // namespace chgate
