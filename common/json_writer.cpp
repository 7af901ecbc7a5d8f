#include "common/json_writer.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "common/text.h"

namespace chgate {
namespace {

static_assert(std::endian::native == std::endian::little);

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

// How many of eight bytes come before the first that is a quote, a backslash or no printable ASCII.
size_t count_plain(uint64_t bytes) {
  constexpr uint64_t kEach = 0x0101'0101'0101'0101;
  // Each term sets the top bit of such a byte. A carry or a borrow can only mark later ones as well.
  const uint64_t marks = bytes | (bytes + kEach) | (bytes - kEach * ' ') | ((bytes ^ (kEach * '"')) - kEach) |
                         ((bytes ^ (kEach * '\\')) - kEach);
  return static_cast<size_t>(std::countr_zero(marks & (kEach * 0x80))) / 8;
}

// Writes some of the printable ASCII that starts `rest`, and returns its length there.
size_t append_printable(TextBuffer& out, std::string_view rest) {
  constexpr size_t kBlock = 2048;
  const size_t size = std::min(rest.size(), kBlock);
  const char* in = rest.data();
  const char* const end = in + size;
  char* to = out.room(2 * size);
  while (in != end) {
    if (uint64_t bytes = 0; end - in >= 8) {
      std::memcpy(&bytes, in, sizeof bytes);
      std::memcpy(to, &bytes, sizeof bytes);
      if (const size_t plain = count_plain(bytes); plain < 8) {
        in += plain;
        to += plain;
      } else {
        in += 8;
        to += 8;
        continue;
      }
    }
    if (!is_printable(*in)) break;
    if (*in == '"' || *in == '\\') *to++ = '\\';
    *to++ = *in++;
  }
  out.extend_to(to);
  return static_cast<size_t>(in - rest.data());
}

// Writes the character that starts `rest`, and returns its length there.
size_t append_special(TextBuffer& out, std::string_view rest) {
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

void append_json_string(TextBuffer& out, std::string_view text, size_t max_size) {
  out += '"';
  while (!text.empty() && out.size() <= max_size) {
    text.remove_prefix(is_printable(text.front()) ? append_printable(out, text) : append_special(out, text));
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

JsonWriter& JsonWriter::repeat(size_t start, size_t end) {
  reserve(end - start + 1);
  return raw(text_.view().substr(start, end - start));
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
