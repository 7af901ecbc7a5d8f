#include "common/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "common/text.h"

namespace chgate {
namespace {

// How many bytes a printable ASCII character takes in JSON, and 0 for any other byte.
constexpr auto kWidth = [] {
  std::array<uint8_t, 256> width{};
  for (size_t c = 0x20; c < 0x7f; ++c) width[c] = c == '"' || c == '\\' ? 2 : 1;
  return width;
}();

// Writes some of the printable ASCII that starts `rest`, and returns its length there. A result is JSON within JSON,
// where every few bytes are a quote, so those take no branch.
size_t append_printable(std::string& out, std::string_view rest) {
  constexpr size_t kBlock = 512;
  std::array<char, 2 * kBlock> block;
  char* end = block.data();
  size_t taken = 0;
  for (const char c : rest.substr(0, kBlock)) {
    const size_t width = kWidth[static_cast<unsigned char>(c)];
    if (width == 0) break;
    *end = '\\';
    end += width;
    end[-1] = c;
    ++taken;
  }
  out.append(block.data(), static_cast<size_t>(end - block.data()));
  return taken;
}

// Writes the character that starts `rest`, and returns its length there.
size_t append_special(std::string& out, std::string_view rest) {
  const auto first = static_cast<unsigned char>(rest[0]);
  if (first < 0x80) {
    if (first == '\n') {
      out += "\\n";
    } else if (first == '\t') {
      out += "\\t";
    } else {
      out += "\\u00" + to_hex(rest.substr(0, 1));
    }
    return 1;
  }
  const std::string_view character = rest.substr(0, utf8_character_length(rest));
  if (character.empty()) {
    out += "\\ufffd";
    return 1;
  }
  if (character == "\u0085") {
    out += "\\u0085";
  } else if (character == "\u2028") {
    out += "\\u2028";
  } else if (character == "\u2029") {
    out += "\\u2029";
  } else {
    out += character;
  }
  return character.size();
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const bool printable = kWidth[static_cast<unsigned char>(text.front())] != 0;
    text.remove_prefix(printable ? append_printable(out, text) : append_special(out, text));
  }
  out += '"';
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  return expect_first();
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  append_json_string(text_, text);
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  std::array<char, 32> digits{};
  return raw({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  text_ += json;
  return *this;
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, true)) text_ += ',';
}

JsonWriter& JsonWriter::expect_first() {
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace chgate
