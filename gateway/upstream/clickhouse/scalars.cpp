#include "gateway/upstream/clickhouse/scalars.h"

#include <arpa/inet.h>
#include <fmt/compile.h>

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

// No number, date or time is longer.
constexpr size_t kLongestScalar = 96;
constexpr size_t kLongestNumber = 24;

// Writes one value in place, at the end of `out`.
class ScalarWriter {
 public:
  explicit ScalarWriter(TextBuffer& out) : out_(out), at_(out.room(kLongestScalar)) {}
  ScalarWriter(const ScalarWriter&) = delete;
  ScalarWriter& operator=(const ScalarWriter&) = delete;
  ~ScalarWriter() { out_.extend_to(at_); }

  char* position() const { return at_; }
  void put(char c) { *at_++ = c; }
  template <size_t Size>
  void put(const std::array<char, Size>& text) {
    at_ = std::ranges::copy(text, at_).out;
  }

  // A float gets the shortest digits that read back as the same number.
  void number(auto value) { at_ = std::to_chars(at_, at_ + kLongestNumber, value).ptr; }
  // fmt writes 100000 where to_chars() writes 1e+05.
  void number(double value) { at_ = fmt::format_to(at_, FMT_COMPILE("{}"), value); }

  // The last `width` digits.
  void digits(uint64_t value, unsigned width) {
    for (char* digit = at_ + width; digit != at_; value /= 10) *--digit = static_cast<char>('0' + value % 10);
    at_ += width;
  }

  // Makes the last `scale` of the digits from `start` on a fraction, with a digit before its point.
  void place_point(char* start, unsigned scale) {
    if (const auto count = static_cast<size_t>(at_ - start); count <= scale) insert(start, scale + 1 - count, '0');
    if (scale > 0) insert(at_ - scale, 1, '.');
  }

  void two_digits(uint32_t value) {
    put(static_cast<char>('0' + value / 10));
    put(static_cast<char>('0' + value % 10));
  }

  void two_digits_or_more(uint64_t value) { value < 100 ? two_digits(static_cast<uint32_t>(value)) : number(value); }

 private:
  void insert(char* where, size_t count, char c) {
    std::copy_backward(where, at_, at_ + count);
    std::fill_n(where, count, c);
    at_ += count;
  }

  TextBuffer& out_;
  char* at_;
};

// An integer of up to 256 bits, as sign and magnitude.
class WideInteger {
 public:
  WideInteger(std::string_view raw, bool is_signed)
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
  void put_digits(ScalarWriter& writer) {
    constexpr uint64_t kNineteenDigits = 10'000'000'000'000'000'000U;
    std::array<uint64_t, 4> lower{};
    size_t count = 0;
    for (; used_ > 1; trim()) {
      __uint128_t rest = 0;
      for (size_t i = used_; i-- > 0;) {
        rest = rest << 64U | limbs_[i];
        limbs_[i] = static_cast<uint64_t>(rest / kNineteenDigits);
        rest %= kNineteenDigits;
      }
      lower[count++] = static_cast<uint64_t>(rest);
    }
    writer.number(limbs_[0]);
    while (count > 0) writer.digits(lower[--count], 19);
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
void append_any_float(TextBuffer& out, Float number) {
  if (std::isfinite(number)) {
    ScalarWriter(out).number(number);
  } else if (std::isnan(number)) {
    out += R"("NaN")";
  } else {
    out += number > 0 ? R"("Infinity")" : R"("-Infinity")";
  }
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
  std::copy_n(raw.begin(), sizeof bits, reinterpret_cast<char*>(&bits));
  return is_signed ? int64_t{static_cast<Signed>(bits)} : static_cast<int64_t>(bits);
}

void append_wide(TextBuffer& out, WideInteger number) {
  const bool quoted = !number.exact_as_double();
  ScalarWriter writer(out);
  if (quoted) writer.put('"');
  if (number.negative()) writer.put('-');
  number.put_digits(writer);
  if (quoted) writer.put('"');
}

void put_new_date(ScalarWriter& writer, int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  if (int{date.year()} < 0) writer.put('-');
  const auto year = static_cast<uint32_t>(magnitude(int{date.year()}));
  writer.two_digits_or_more(year / 100);
  writer.two_digits(year % 100);
  writer.put('-');
  writer.two_digits(unsigned{date.month()});
  writer.put('-');
  writer.two_digits(unsigned{date.day()});
}

// Rows that follow each other are mostly of one day.
inline void put_date(ScalarWriter& writer, int64_t days) {
  constexpr size_t kUsualBytes = 10;
  thread_local int64_t last_days = 0;
  thread_local std::array<char, kUsualBytes> last_text{'1', '9', '7', '0', '-', '0', '1', '-', '0', '1'};
  if (days == last_days) return writer.put(last_text);
  const char* const start = writer.position();
  put_new_date(writer, days);
  if (writer.position() != start + kUsualBytes) return;
  last_days = days;
  std::copy_n(start, kUsualBytes, last_text.begin());
}

inline void put_hours_and_minutes(ScalarWriter& writer, uint64_t seconds) {
  writer.two_digits_or_more(seconds / 3600);
  writer.put(':');
  writer.two_digits(seconds / 60 % 60);
}

inline void put_clock(ScalarWriter& writer, uint64_t seconds, uint64_t fraction, unsigned scale) {
  put_hours_and_minutes(writer, seconds);
  writer.put(':');
  writer.two_digits(seconds % 60);
  if (scale == 0) return;
  writer.put('.');
  writer.digits(fraction, scale);
}

void put_offset(ScalarWriter& writer, int64_t offset) {
  writer.put(offset < 0 ? '-' : '+');
  const uint64_t seconds = magnitude(offset);
  seconds % 60 != 0 ? put_clock(writer, seconds, 0, 0) : put_hours_and_minutes(writer, seconds);
}

// Of a name such as "Fixed/UTC+05:30:00", which ClickHouse takes and no zone database has.
std::optional<int64_t> fixed_offset(std::string_view name) {
  constexpr std::string_view kLead = "Fixed/UTC";
  if (!name.starts_with(kLead) || name.size() != kLead.size() + std::string_view("+05:30:00").size())
    return std::nullopt;
  name.remove_prefix(kLead.size());
  const auto part = [name](size_t at) { return parse_number<int64_t>(name.substr(at, 2)).value_or(0); };
  return (name.front() == '-' ? -1 : 1) * (part(1) * 3600 + part(4) * 60 + part(7));
}

}  // namespace

Zone::Zone(std::string_view name) : fixed_offset_(fixed_offset(name)) {
  if (name != "UTC" && name != "Etc/UTC") name_ = name;
}

std::optional<int64_t> Zone::offset_at(int64_t unix_seconds) const {
  if (is_utc()) return 0;
  if (fixed_offset_) return fixed_offset_;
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

void append_integer(TextBuffer& out, std::string_view raw, bool is_signed) {
  int64_t number = 0;
  if (raw.size() == 1) number = load<int8_t>(raw, is_signed);
  if (raw.size() == 2) number = load<int16_t>(raw, is_signed);
  if (raw.size() == 4) number = load<int32_t>(raw, is_signed);
  if (raw.size() == 8) number = load<int64_t>(raw, is_signed);
  // The usual case needs no long arithmetic and no quotes.
  if (raw.size() <= 8 && (is_signed || number >= 0) && magnitude(number) <= kLargestExact) {
    ScalarWriter(out).number(number);
  } else {
    append_wide(out, WideInteger(raw, is_signed));
  }
}

void append_decimal(TextBuffer& out, std::string_view raw, unsigned scale) {
  WideInteger number(raw, true);
  ScalarWriter writer(out);
  writer.put('"');
  if (number.negative()) writer.put('-');
  char* const start = writer.position();
  number.put_digits(writer);
  writer.place_point(start, scale);
  writer.put('"');
}

void append_float(TextBuffer& out, float number) { append_any_float(out, number); }
void append_float(TextBuffer& out, double number) { append_any_float(out, number); }

bool append_bytes(TextBuffer& out, std::string_view bytes, size_t max_size) {
  const bool is_text = is_utf8(bytes);
  if (is_text) {
    append_json_string(out, bytes, max_size);
  } else {
    append_json_string(out, to_hex(bytes.substr(0, (max_size / 2) + 1)), max_size);
  }
  return is_text;
}

void append_date(TextBuffer& out, int64_t days) {
  ScalarWriter writer(out);
  writer.put('"');
  put_date(writer, days);
  writer.put('"');
}

void append_date_time(TextBuffer& out, int64_t ticks, unsigned scale, const Zone& zone, bool with_offset) {
  const auto [seconds, fraction] = scale > 0 ? divide_down(ticks, power_of_ten(scale)) : std::pair(ticks, uint64_t{0});
  const std::optional<int64_t> offset = zone.is_utc() ? 0 : zone.offset_at(seconds);
  const auto [days, second_of_day] = divide_down(seconds + offset.value_or(0), kSecondsPerDay);
  ScalarWriter writer(out);
  writer.put('"');
  put_date(writer, days);
  writer.put(' ');
  put_clock(writer, second_of_day, fraction, scale);
  // A time in an unknown zone is given in UTC, and says so.
  if (!offset || (with_offset && !zone.is_utc())) put_offset(writer, offset.value_or(0));
  writer.put('"');
}

void append_time(TextBuffer& out, int64_t ticks, unsigned scale) {
  const auto per_second = static_cast<uint64_t>(power_of_ten(scale));
  ScalarWriter writer(out);
  writer.put('"');
  if (ticks < 0) writer.put('-');
  put_clock(writer, magnitude(ticks) / per_second, magnitude(ticks) % per_second, scale);
  writer.put('"');
}

void append_uuid(TextBuffer& out, std::string_view raw) {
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

void append_address(TextBuffer& out, std::string_view raw) {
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
