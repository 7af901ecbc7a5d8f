#pragma once

// Reads trails as a stream, with progress on stderr if that is a terminal.

#include <cstdint>
#include <expected>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_fwd.h"

namespace chgate::audit {

struct Place {
  std::string_view file;
  uint64_t line = 0;

  std::string text() const { return std::string(file) + ":" + std::to_string(line); }
};

struct Line {
  std::string_view text;
  Place place;
  bool starts_file = false;
  bool terminated = true;  // False at the end of a file, and for a torn record that another writer's line follows.
};

// Takes the files oldest first, whatever their order; "-" is stdin. Places point into `files`.
std::expected<void, std::string> read_lines(const std::vector<std::string>& files,
                                            const std::function<void(const Line&)>& take);

// True of a line that is, was, or pretends to be a record. Other programs' log lines are not.
bool resembles_record(std::string_view line);

struct Reading {
  uint64_t records = 0;
  uint64_t damaged_lines = 0;  // They resemble records, and were left out.
};

// Gives each record once, also if both its copies are there. Checks no hash. Fails if there is no record at all.
std::expected<Reading, std::string> read_records(const std::vector<std::string>& files,
                                                 const std::function<void(const Json&, const Place&)>& take);

}  // namespace chgate::audit
