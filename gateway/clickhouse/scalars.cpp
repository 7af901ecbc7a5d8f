#include "gateway/clickhouse/scalars.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "common/json_writer.h"
#include "common/text.h"

namespace chgate::clickhouse {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLargestExact = (uint64_t{1} << 53U) - 1;
constexpr int64_t kSecondsPerDay = 86'400;

// Text that is built from its end, which is the order in which digits come.
class Backwards {
 public:
  void put(char c) { buffer_[--start_] = c; }

  // At least `width` digits.
  void put(uint64_t number, unsigned width) {
    for (unsigned done = 0; done < width || number != 0; ++done, number /= 10) {
      put(static_cast<char>('0' + number % 10));
    }
  }

  std::string_view text() const { return {buffer_.data() + start_, buffer_.size() - start_}; }

 private:
  std::array<char, 96> buffer_;
  size_t start_ = buffer_.size();
};

// An integer of up to 256 bits, as sign and magnitude.
class Wide {
 public:
  Wide(std::string_view raw, bool is_signed)
      : negative_(is_signed && !raw.empty() && static_cast<signed char>(raw.back()) < 0), used_((raw.size() + 7) / 8) {
    limbs_.fill(negative_ ? ~uint64_t{0} : 0);
    std::ranges::copy(raw, reinterpret_cast<char*>(limbs_.data()));
    bool carry = true;
    for (size_t i = 0; negative_ && i < used_; ++i) {
      limbs_[i] = ~limbs_[i] + (carry ? 1 : 0);
      carry = carry && limbs_[i] == 0;
    }
    trim();
  }

  bool negative() const { return negative_; }
  bool exact_as_double() const { return used_ <= 1 && limbs_[0] <= kLargestExact; }

  // Uses the magnitude up.
  void put_digits(Backwards& text) {
    constexpr uint64_t kNineteenDigits = 10'000'000'000'000'000'000U;
    while (used_ > 1) {
      __uint128_t rest = 0;
      for (size_t i = used_; i-- > 0;) {
        rest = rest << 64U | limbs_[i];
        limbs_[i] = static_cast<uint64_t>(rest / kNineteenDigits);
        rest %= kNineteenDigits;
      }
      text.put(static_cast<uint64_t>(rest), 19);
      trim();
    }
    text.put(limbs_[0], 1);
  }

 private:
  void trim() {
    while (used_ > 1 && limbs_[used_ - 1] == 0) --used_;
  }

  std::array<uint64_t, 4> limbs_;
  bool negative_;
  size_t used_;
};

template <typename Float>
void append_any_float(std::string& out, Float number) {
  if (std::isfinite(number)) {
    std::array<char, 32> text;
    out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  } else if (std::isnan(number)) {
    out += R"("NaN")";
  } else {
    out += number > 0 ? R"("Infinity")" : R"("-Infinity")";
  }
}

bool is_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char c : bytes) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

int64_t power_of_ten(unsigned exponent) {
  int64_t power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// The quotient rounded down, and a remainder that is never negative.
std::pair<int64_t, uint64_t> divide_down(int64_t number, int64_t divisor) {
  const int64_t rest = number % divisor;
  return {number / divisor - (rest < 0 ? 1 : 0), rest < 0 ? rest + divisor : rest};
}

uint64_t magnitude(int64_t number) { return number < 0 ? -static_cast<uint64_t>(number) : number; }

template <typename Signed>
int64_t load(std::string_view raw, bool is_signed) {
  std::make_unsigned_t<Signed> bits = 0;
  raw.copy(reinterpret_cast<char*>(&bits), sizeof bits);
  return is_signed ? int64_t{static_cast<Signed>(bits)} : static_cast<int64_t>(bits);
}

// The usual case, which needs no long arithmetic and no quotes.
std::optional<int64_t> as_small_integer(std::string_view raw, bool is_signed) {
  if (raw.size() == 1) return load<int8_t>(raw, is_signed);
  if (raw.size() == 2) return load<int16_t>(raw, is_signed);
  if (raw.size() == 4) return load<int32_t>(raw, is_signed);
  if (raw.size() != 8) return std::nullopt;
  const int64_t number = load<int64_t>(raw, is_signed);
  return (is_signed || number >= 0) && magnitude(number) <= kLargestExact ? std::optional(number) : std::nullopt;
}

void put_date(Backwards& text, int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  text.put(unsigned{date.day()}, 2);
  text.put('-');
  text.put(unsigned{date.month()}, 2);
  text.put('-');
  text.put(magnitude(int{date.year()}), 4);
  if (int{date.year()} < 0) text.put('-');
}

void put_clock(Backwards& text, uint64_t seconds, uint64_t fraction, unsigned scale) {
  if (scale > 0) {
    text.put(fraction, scale);
    text.put('.');
  }
  text.put(seconds % 60, 2);
  text.put(':');
  text.put(seconds / 60 % 60, 2);
  text.put(':');
  text.put(seconds / 3600, 2);
}

void put_offset(Backwards& text, int64_t offset) {
  const uint64_t seconds = magnitude(offset);
  if (seconds % 60 != 0) {
    put_clock(text, seconds, 0, 0);
  } else {
    text.put(seconds / 60 % 60, 2);
    text.put(':');
    text.put(seconds / 3600, 2);
  }
  text.put(offset < 0 ? '-' : '+');
}

}  // namespace

Zone::Zone(std::string_view name) {
  if (name != "UTC" && name != "Etc/UTC") name_ = name;
}

std::optional<int64_t> Zone::offset_at(int64_t unix_seconds) const {
  if (is_utc()) return 0;
  const std::chrono::sys_seconds time{std::chrono::seconds{unix_seconds}};
  if (!unknown_ && (time < period_.begin || time >= period_.end)) {
    try {
      period_ = std::chrono::locate_zone(name_)->get_info(time);
    } catch (const std::runtime_error&) {
      unknown_ = true;
    }
  }
  return unknown_ ? std::nullopt : std::optional(period_.offset.count());
}

void append_integer(std::string& out, std::string_view raw, bool is_signed) {
  if (const auto small = as_small_integer(raw, is_signed)) {
    std::array<char, 24> text;
    out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), *small).ptr - text.data());
    return;
  }
  Wide number(raw, is_signed);
  const bool quoted = !number.exact_as_double();
  Backwards text;
  if (quoted) text.put('"');
  number.put_digits(text);
  if (number.negative()) text.put('-');
  if (quoted) text.put('"');
  out += text.text();
}

void append_decimal(std::string& out, std::string_view raw, unsigned scale) {
  Wide number(raw, true);
  Backwards text;
  number.put_digits(text);
  while (text.text().size() <= scale) text.put('0');
  const std::string_view digits = text.text();
  out += '"';
  if (number.negative()) out += '-';
  out += digits.substr(0, digits.size() - scale);
  if (scale > 0) {
    out += '.';
    out += digits.substr(digits.size() - scale);
  }
  out += '"';
}

void append_float(std::string& out, float number) { append_any_float(out, number); }
void append_float(std::string& out, double number) { append_any_float(out, number); }

void append_bytes(std::string& out, std::string_view bytes) {
  if (is_ascii(bytes) || is_utf8(bytes)) {
    append_json_string(out, bytes);
  } else {
    append_json_string(out, to_hex(bytes));
  }
}

void append_date(std::string& out, int64_t days) {
  Backwards text;
  text.put('"');
  put_date(text, days);
  text.put('"');
  out += text.text();
}

void append_date_time(std::string& out, int64_t ticks, unsigned scale, const Zone& zone, bool with_offset) {
  const auto [seconds, fraction] = divide_down(ticks, power_of_ten(scale));
  const std::optional<int64_t> offset = zone.offset_at(seconds);
  const auto [days, second_of_day] = divide_down(seconds + offset.value_or(0), kSecondsPerDay);
  Backwards text;
  text.put('"');
  // A time in an unknown zone is given in UTC, and says so.
  if (!offset || (with_offset && !zone.is_utc())) put_offset(text, offset.value_or(0));
  put_clock(text, second_of_day, fraction, scale);
  text.put(' ');
  put_date(text, days);
  text.put('"');
  out += text.text();
}

void append_time(std::string& out, int64_t ticks, unsigned scale) {
  const auto per_second = static_cast<uint64_t>(power_of_ten(scale));
  Backwards text;
  text.put('"');
  put_clock(text, magnitude(ticks) / per_second, magnitude(ticks) % per_second, scale);
  if (ticks < 0) text.put('-');
  text.put('"');
  out += text.text();
}

void append_uuid(std::string& out, std::string_view raw) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += '"';
  for (size_t i = 0; i < raw.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out += '-';
    const auto byte = static_cast<unsigned char>(raw[i ^ 7U]);  // Each half is a little-endian number.
    out += kDigits[byte >> 4U];
    out += kDigits[byte & 15U];
  }
  out += '"';
}

void append_address(std::string& out, std::string_view raw) {
  std::array<char, 16> address{};
  const bool is_v4 = raw.size() == 4;
  if (is_v4) {
    std::ranges::reverse_copy(raw, address.begin());
  } else {
    std::ranges::copy(raw, address.begin());
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  append_json_string(out, inet_ntop(is_v4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size()));
}

}  // namespace chgate::clickhouse
