#include "common/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "common/text.h"

namespace chgate {
namespace {

constexpr auto kIsPlain = [] {
  std::array<bool, 256> plain{};
  for (size_t c = 0x20; c < 0x7f; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

// Writes the character that starts `rest`, and returns its length there.
size_t append_special(std::string& out, std::string_view rest) {
  const auto first = static_cast<unsigned char>(rest[0]);
  if (first == '"' || first == '\\') {
    out += '\\';
    out += rest[0];
    return 1;
  }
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
  const char* at = text.data();
  const char* const end = at + text.size();
  while (at != end) {
    const char* const run = at;
    while (at != end && kIsPlain[static_cast<unsigned char>(*at)]) ++at;
    out.append(run, static_cast<size_t>(at - run));
    if (at != end) at += append_special(out, {at, end});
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
