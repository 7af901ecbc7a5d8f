#pragma once

// ClickHouse's scalar values as JSON.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/text_buffer.h"

namespace chgate::clickhouse {

// A time zone. It reads the zone database only when a time outside UTC is written.
class Zone {
 public:
  Zone() = default;  // UTC
  explicit Zone(std::string_view name);

  bool is_utc() const { return name_.empty(); }
  // Seconds east of UTC. Nothing for a zone that this machine does not know.
  std::optional<int64_t> offset_at(int64_t unix_seconds) const;

 private:
  std::string name_;
  std::optional<int64_t> fixed_offset_;
  mutable std::chrono::sys_info period_{};  // The last one looked up.
  mutable bool unknown_ = false;
};

// Past 2^53-1, where a double would round it, an integer is a string. `raw` is little-endian, of 1, 2, 4, 8, 16 or 32
// bytes.
void append_integer(TextBuffer& out, std::string_view raw, bool is_signed);
void append_decimal(TextBuffer& out, std::string_view raw, unsigned scale);
void append_float(TextBuffer& out, float number);
void append_float(TextBuffer& out, double number);
// A string, in hex unless it is UTF-8. Says whether it is. May stop early once `out` is longer than `max_size`.
bool append_bytes(TextBuffer& out, std::string_view bytes, size_t max_size = SIZE_MAX);
void append_date(TextBuffer& out, int64_t days);
// A tick is a second, divided by ten `scale` times.
void append_date_time(TextBuffer& out, int64_t ticks, unsigned scale, const Zone& zone, bool with_offset);
void append_time(TextBuffer& out, int64_t ticks, unsigned scale);
void append_uuid(TextBuffer& out, std::string_view raw);
void append_address(TextBuffer& out, std::string_view raw);

}  // namespace chgate::clickhouse
