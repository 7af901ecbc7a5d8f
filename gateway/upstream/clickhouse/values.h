#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gateway/upstream/clickhouse/cursor.h"
#include "gateway/upstream/clickhouse/types.h"

namespace chgate::clickhouse {

struct ValueStyle {
  Zone session_zone;
  bool zone_offsets = false;
  bool objects_as_text = false;  // The profile has output_format_binary_write_json_as_string.
  bool escaped_dots = false;     // With json_type_escape_dots_in_keys, %2E in a path is a dot within a key.
};

// Why a value is not written as its reader would expect.
enum class Remark { Hex, RepeatedKey };

// Turns RowBinary values into JSON. Once `input` has stopped, what was written is to be thrown away.
class ValueWriter {
 public:
  // Stops `input` as soon as it is clear that `out` would grow past `max_size`.
  ValueWriter(Cursor& input, TextBuffer& out, size_t max_size, const ValueStyle& style)
      : input_(input), out_(out), max_size_(max_size), style_(style) {}

  // A value of more than `max_bytes` is clipped to a string of its start and its length. Zero clips none.
  void write_cell(const Type& type, size_t max_bytes);
  // How much JSON was written and then clipped away.
  size_t discarded() const { return discarded_; }
  // How much of the input was the types that come with Dynamic values.
  size_t type_bytes() const { return type_bytes_; }

  // About what was written since they were last taken.
  bool has_remarks() const { return !remarks_.empty(); }
  std::vector<Remark> take_remarks() { return std::exchange(remarks_, {}); }

 private:
  // The place of a Map's key in `out_`, with its quotes.
  struct Key {
    size_t start = 0;
    size_t size = 0;
  };

  // One value of a JSON column, under a dotted path.
  struct Leaf {
    std::string_view path;
    std::string json;
  };

  void write(const Type& type);
  bool has_room(uint64_t bytes = 0);
  std::string_view take(uint64_t bytes);
  void remark(Remark remark);
  void write_text(std::string_view bytes);
  void write_clipped(std::string_view start, size_t whole_size);
  int64_t ticks(const Type& type);
  void write_float(const Type& type);
  void write_label(const Type& type);
  void write_array(const Type& type);
  void write_tuple(const Type& type);
  void write_map(const Type& type);
  void number_repeated_keys(std::span<Key> keys);
  void write_variant(const Type& type);
  void write_composite(const Type& type);
  void write_object(const Type& type);
  void write_tree(std::span<const Leaf> leaves, size_t prefix, int depth);
  void write_key(std::string_view key);

  Cursor& input_;
  TextBuffer& out_;
  size_t max_size_;
  const ValueStyle& style_;
  size_t cell_start_ = 0;
  size_t max_cell_bytes_ = 0;
  bool is_text_cell_ = false;  // write_text() wrote the whole cell.
  size_t discarded_ = 0;
  size_t type_bytes_ = 0;
  std::vector<Key> keys_;  // Of the Maps that are being written.
  std::vector<Remark> remarks_;
};

}  // namespace chgate::clickhouse
