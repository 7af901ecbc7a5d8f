#include "gateway/upstream/clickhouse/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>

#include "common/json_writer.h"
#include "common/text.h"

namespace chgate::clickhouse {
namespace {

using Kind = Type::Kind;

// A deeper path keeps its dots, so that neither our stack nor a client's overflows.
constexpr int kDeepestObject = 32;

}  // namespace

void ValueWriter::write_cell(const Type& type, size_t max_bytes) {
  cell_start_ = out_.size();
  max_cell_bytes_ = max_bytes != 0 ? max_bytes : SIZE_MAX;
  is_text_cell_ = false;
  write(type);
  if (is_text_cell_ || out_.size() - cell_start_ <= max_cell_bytes_ || !input_.ok()) return;
  std::string_view text = out_.view().substr(cell_start_);
  // What is left in quotes, such as a date, has no escapes.
  if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
  if (text.size() <= max_cell_bytes_) return;
  discarded_ += text.size();
  write_clipped(text, text.size());
}

void ValueWriter::write(const Type& type) {
  const Cursor::Level level(input_);
  if (!input_.ok()) return;
  switch (type.kind) {
    case Kind::Nothing:
      out_ += "null";
      return;
    case Kind::Bool:
      out_ += input_.byte() != 0 ? "true" : "false";
      return;
    case Kind::Unsigned:
    case Kind::Signed:
      return append_integer(out_, input_.bytes(type.width), type.kind == Kind::Signed);
    case Kind::Float:
      return write_float(type);
    case Kind::Decimal:
      return append_decimal(out_, input_.bytes(type.width), type.scale);
    case Kind::String:
      return write_text(take(input_.varint()));
    case Kind::FixedString:
      return write_text(take(type.width));
    case Kind::Enum:
      return write_label(type);
    case Kind::Date:
      return append_date(out_, type.width == 2 ? input_.fixed<uint16_t>() : input_.fixed<int32_t>());
    case Kind::DateTime:
      return append_date_time(out_, ticks(type), type.scale, type.zone ? *type.zone : style_.session_zone,
                              style_.zone_offsets);
    case Kind::Time:
      return append_time(out_, ticks(type), type.scale);
    case Kind::Uuid:
      return append_uuid(out_, input_.bytes(type.width));
    case Kind::Address:
      return append_address(out_, input_.bytes(type.width));
    case Kind::Nullable:
      if (input_.byte() == 0) return write(type.parts.front());
      out_ += "null";
      return;
    case Kind::Array:
      return write_array(type);
    case Kind::Tuple:
      return write_tuple(type);
    case Kind::Shape:
      return write(*type.shape);
    case Kind::Variant:
      return write_variant(type);
    case Kind::Map:
    case Kind::Dynamic:
    case Kind::Object:
      return write_composite(type);
  }
}

// These hold keys, a type or paths until the value is written.
void ValueWriter::write_composite(const Type& type) {
  const size_t allowance = input_.allowance();
  if (type.kind == Kind::Map) write_map(type);
  if (type.kind == Kind::Dynamic) {
    const size_t before = input_.left();
    const Type own = read_type(input_);
    type_bytes_ += before - input_.left();
    write(own);
  }
  if (type.kind == Kind::Object) write_object(type);
  input_.set_allowance(allowance);
}

bool ValueWriter::has_room(uint64_t bytes) {
  if (out_.size() > max_size_ || bytes > max_size_ - out_.size()) input_.stop(Cursor::Stop::Full);
  return input_.ok();
}

// A string's JSON is never shorter than its bytes, so one that cannot fit is not waited for.
std::string_view ValueWriter::take(uint64_t bytes) { return has_room(bytes) ? input_.bytes(bytes) : ""; }

void ValueWriter::remark(Remark remark) {
  if (!std::ranges::contains(remarks_, remark)) remarks_.push_back(remark);
}

// A cell that is one string is clipped before it is escaped, which could make it six times as long.
void ValueWriter::write_text(std::string_view bytes) {
  is_text_cell_ = out_.size() == cell_start_;
  if (is_text_cell_ && bytes.size() > max_cell_bytes_ / 2) {
    const bool is_text = is_utf8(bytes);
    if (is_text && bytes.size() > max_cell_bytes_) return write_clipped(bytes, bytes.size());
    if (!is_text) {
      remark(Remark::Hex);
      return write_clipped(to_hex(bytes.substr(0, max_cell_bytes_ + 1)), 2 * bytes.size());
    }
  }
  if (!append_bytes(out_, bytes, max_size_)) remark(Remark::Hex);
  has_room();
}

void ValueWriter::write_clipped(std::string_view start, size_t whole_size) {
  const std::string text = fmt::format("{} ({} bytes)", abbreviate(start, max_cell_bytes_), whole_size);
  out_.truncate(cell_start_);
  append_json_string(out_, text);
}

int64_t ValueWriter::ticks(const Type& type) {
  if (type.width == 8) return input_.fixed<int64_t>();
  if (type.kind == Kind::Time) return input_.fixed<int32_t>();
  return input_.fixed<uint32_t>();
}

void ValueWriter::write_float(const Type& type) {
  if (type.width == 8) return append_float(out_, input_.fixed<double>());
  if (type.width == 4) return append_float(out_, input_.fixed<float>());
  append_float(out_, std::bit_cast<float>(uint32_t{input_.fixed<uint16_t>()} << 16U));
}

void ValueWriter::write_label(const Type& type) {
  const int value = type.width == 1 ? int{input_.fixed<int8_t>()} : int{input_.fixed<int16_t>()};
  if (const auto found = type.labels.find(value); found != type.labels.end()) {
    write_text(found->second);
  } else {
    out_ += std::to_string(value);
  }
}

void ValueWriter::write_array(const Type& type) {
  const uint64_t count = input_.varint();
  out_ += '[';
  for (uint64_t i = 0; i < count && has_room(count - i); ++i) {
    if (i > 0) out_ += ',';
    write(type.parts.front());
  }
  out_ += ']';
}

void ValueWriter::write_tuple(const Type& type) {
  const bool named = !type.names.empty() && type.names.size() == type.parts.size();
  out_ += named ? '{' : '[';
  for (size_t i = 0; i < type.parts.size() && has_room(); ++i) {
    if (i > 0) out_ += ',';
    if (named) {
      write_text(type.names[i]);
      out_ += ':';
    }
    write(type.parts[i]);
  }
  out_ += named ? '}' : ']';
}

void ValueWriter::write_map(const Type& type) {
  const uint64_t count = input_.varint();
  const size_t first_key = keys_.size();
  out_ += '{';
  for (uint64_t i = 0; i < count && has_room(count - i); ++i) {
    if (i > 0) out_ += ',';
    const size_t start = out_.size();
    write(type.parts.front());
    if (!out_.view().substr(start).starts_with('"')) {
      const std::string key(out_.view().substr(start));
      out_.truncate(start);
      append_json_string(out_, key, max_size_);
      if (!has_room()) break;
    }
    input_.hold(sizeof(Key));
    keys_.push_back({start, out_.size() - start});
    out_ += ':';
    write(type.parts.back());
  }
  out_ += '}';
  if (count > 1 && input_.ok()) number_repeated_keys(std::span(keys_).subspan(first_key));
  keys_.resize(first_key);
}

// A Map can hold a key twice, and a JSON parser would keep only one of the values.
void ValueWriter::number_repeated_keys(std::span<Key> keys) {
  const auto text_of = [this](const Key& key) { return out_.view().substr(key.start, key.size); };
  std::ranges::sort(keys, {}, [&](const Key& key) { return std::pair(text_of(key), key.start); });
  std::vector<std::pair<size_t, size_t>> numbers;  // Each with the place of its key's closing quote.
  for (size_t i = 1, number = 1; i < keys.size(); ++i) {
    number = text_of(keys[i]) == text_of(keys[i - 1]) ? number + 1 : 1;
    if (number == 1) continue;
    input_.hold(2 * sizeof(numbers.front()));  // A vector doubles.
    if (!input_.ok()) return;
    numbers.emplace_back(keys[i].start + keys[i].size - 1, number);
  }
  if (numbers.empty()) return;
  remark(Remark::RepeatedKey);
  std::ranges::sort(numbers);
  const size_t start = numbers.front().first;
  input_.hold(out_.size() - start);
  if (!input_.ok()) return;
  const std::string tail(out_.view().substr(start));
  out_.truncate(start);
  size_t copied = 0;
  for (const auto& [place, number] : numbers) {
    out_ += fmt::format("{} ({})", std::string_view(tail).substr(copied, place - start - copied), number);
    copied = place - start;
  }
  out_ += std::string_view(tail).substr(copied);
}

void ValueWriter::write_variant(const Type& type) {
  constexpr uint8_t kNull = 255;
  const uint8_t which = input_.byte();
  if (which == kNull) return write({});
  if (which < type.parts.size()) return write(type.parts[which]);
  input_.stop(Cursor::Stop::Unreadable);
}

void ValueWriter::write_object(const Type& type) {
  if (style_.objects_as_text) return write_text(take(input_.varint()));
  const Type dynamic{.kind = Kind::Dynamic};
  const size_t start = out_.size();
  std::vector<Leaf> leaves;
  out_ += '{';
  // The values stay in `out_` until all are read, so that they count towards its cap.
  for (uint64_t count = input_.varint(); count > 0 && has_room(count); --count) {
    const std::string_view path = input_.string();
    const auto typed = std::ranges::lower_bound(type.names, path);
    const size_t value_start = out_.size();
    const bool is_typed = typed != type.names.end() && *typed == path;
    write(is_typed ? type.parts[static_cast<size_t>(typed - type.names.begin())] : dynamic);
    input_.hold(sizeof(Leaf));
    leaves.push_back({path, std::string(out_.view().substr(value_start))});
    out_ += path.substr(path.rfind('.') + 1);
  }
  if (!input_.ok()) return;
  out_.truncate(start);
  std::ranges::sort(leaves, {}, &Leaf::path);
  write_tree(leaves, 0, 0);
}

// `leaves` are sorted, and share the first `prefix` bytes of their paths. ClickHouse stores the key "a.b" as it does a
// key "b" within "a". Where "a" has a value of its own, only the first can have been meant.
void ValueWriter::write_tree(std::span<const Leaf> leaves, size_t prefix, int depth) {
  out_ += '{';
  for (std::span<const Leaf> rest = leaves; !rest.empty() && has_room();) {
    const std::string_view path = rest.front().path;
    const size_t dot = path.find('.', prefix);
    size_t used = 1;
    if (dot == std::string_view::npos || depth == kDeepestObject ||
        std::ranges::binary_search(leaves, path.substr(0, dot), {}, &Leaf::path)) {
      write_key(path.substr(prefix));
      out_ += rest.front().json;
    } else {
      while (used < rest.size() && rest[used].path.starts_with(path.substr(0, dot + 1))) ++used;
      write_key(path.substr(prefix, dot - prefix));
      write_tree(rest.first(used), dot + 1, depth + 1);
    }
    rest = rest.subspan(used);
    if (!rest.empty()) out_ += ',';
  }
  out_ += '}';
}

void ValueWriter::write_key(std::string_view key) {
  if (style_.escaped_dots) {
    write_text(key | std::views::split(std::string_view("%2E")) | std::views::join_with('.') |
               std::ranges::to<std::string>());
  } else {
    write_text(key);
  }
  out_ += ':';
}

}  // namespace chgate::clickhouse
