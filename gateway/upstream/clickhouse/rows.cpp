#include "gateway/upstream/clickhouse/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <unordered_map>

#include "common/text.h"
#include "policy/decide.h"

namespace chgate::clickhouse {
namespace {

constexpr std::string_view kExceptionLine = "__exception__\r\n";
// The newest bytes wait until more follow, as they could be the start of an error.
constexpr size_t kHeldBack = 64;
// Without a tag, what looks like an error is data if this much follows it.
constexpr size_t kLongestError = size_t{1} << 20U;
// ClickHouse names a column by its whole expression, with the values of its parameters.
constexpr size_t kLongestName = 256;
// This much of the names does not count towards the byte cap, so that a usual result has all of it for its rows.
constexpr size_t kFreeNameBytes = 512;
// A row is read whole before its values are clipped. A longer one ends the result, as it does without clipping.
constexpr size_t kLongestClippedRow = size_t{16} << 20U;
// Usual values give no more JSON than this. Some give far more, such as an Enum with long labels.
constexpr size_t kUsualJsonPerByte = 8;
constexpr size_t kMostBytesPerJsonByte = 16;          // As for an Int256 that is 0.
constexpr uint64_t kLargestCap = uint64_t{1} << 40U;  // So that multiples of it do not overflow.
// For the keys, paths and types of a value, beside what the byte cap accounts for.
constexpr size_t kFreeHeldBytes = size_t{8} << 20U;
// Of the columns' names and types, beyond the byte cap. A type takes some forty times its text in memory.
constexpr size_t kLongestHeader = size_t{512} << 10U;

// "Code: 395. DB::Exception: ..." and its older or rarer forms.
bool starts_like_error(std::string_view text) {
  if (text.starts_with("\r\n")) return text.substr(2).starts_with(kExceptionLine);
  if (text.starts_with(kExceptionLine)) return true;
  if (text.starts_with("std::exception. Code: ") || text.starts_with("Poco::Exception. Code: ")) return true;
  if (!text.starts_with("Code: ")) return false;
  const std::string_view after = text.substr(std::min(text.find_first_not_of("0123456789", 6), text.size()));
  return after.starts_with(". DB::") || after.starts_with(", e.displayText()");
}

bool takes_no_bytes(const Type& type) {
  return type.kind == Type::Kind::Tuple && std::ranges::all_of(type.parts, takes_no_bytes);
}

// A repeated name gets a number, as a JSON object would lose one of the values.
std::vector<std::string> object_keys(const std::vector<Column>& columns) {
  std::unordered_map<std::string, size_t> next_number;  // Zero for a name that no column has been given yet.
  for (const Column& column : columns) next_number.emplace(column.name, 0);
  std::vector<std::string> keys;
  for (const Column& column : columns) {
    size_t& number = next_number[column.name];
    std::string key = column.name;
    if (number == 0) {
      number = 2;
    } else {
      while (!next_number.emplace(key, 2).second) key = fmt::format("{}_{}", column.name, number++);
    }
    TextBuffer json;
    append_bytes(json, key);
    keys.push_back(json.take());
  }
  return keys;
}

// Each key is the first argument of a call.
std::string as_written(std::string_view name, const Respellings& respellings) {
  std::string written;
  for (size_t open = name.find("('"); open != std::string_view::npos; open = name.find("('")) {
    written += name.substr(0, open + 1);
    name.remove_prefix(open + 1);
    const std::string_view literal = name.substr(0, name.find('\'', 1) + 1);
    if (const auto found = respellings.find(std::string(literal)); found != respellings.end()) {
      written += found->second;
      name.remove_prefix(literal.size());
    }
  }
  return written.append(name);
}

std::string sentence_about(Remark remark, const std::string& columns) {
  switch (remark) {
    case Remark::Hex:
      return fmt::format(
          "A value of {} is not UTF-8, so all of that value is given in hex. toValidUTF8() gives its text.", columns);
    case Remark::RepeatedKey:
      return fmt::format("A Map of {} has a key more than once. Each repeat has a number after it, as in \"key (2)\".",
                         columns);
  }
  return "";
}

}  // namespace

RowReader::RowReader(Options options) : options_(std::move(options)) {
  rows_ += '[';
  if (!options_.exception_tag.empty()) marker_ = std::string(kExceptionLine) + options_.exception_tag;
}

RowReader::RowReader(Options options, std::vector<Column> columns) : RowReader(std::move(options)) {
  options_.binary_types = false;
  take_columns(std::move(columns));
}

bool RowReader::feed(std::string_view bytes) {
  if (state_ != State::Reading && state_ != State::Failed) return false;
  const size_t searched = pending_.size() - std::min(pending_.size(), marker_.size());
  pending_ += bytes;
  if (state_ == State::Reading && !marker_.empty()) {
    const void* const found =
        memmem(pending_.data() + searched, pending_.size() - searched, marker_.data(), marker_.size());
    if (found != nullptr) {
      pending_.erase(0, static_cast<size_t>(static_cast<const char*>(found) - pending_.data()) + marker_.size());
      state_ = State::Failed;
    }
  }
  if (state_ == State::Failed) return pending_.size() < kMaxErrorBytes;
  if (pending_.size() >= awaited_) decode(false);
  return state_ == State::Reading;
}

void RowReader::finish() {
  if (state_ == State::Reading) decode(true);
  if (state_ == State::Reading) state_ = pending_.empty() ? State::Complete : State::Incomplete;
}

void RowReader::decode(bool at_end) {
  const size_t held = at_end ? 0 : kHeldBack;
  std::string_view rest = pending_;
  awaited_ = 0;
  // JSON takes about twice the bytes.
  rows_.room(2 * rest.size());
  while (state_ == State::Reading && rest.size() > held) {
    if (may_be_error(rest)) {
      if (at_end && rest.ends_with('\n')) state_ = State::Failed;
      if (!at_end || state_ == State::Failed) break;
    }
    Cursor input(rest.substr(0, rest.size() - held));
    if (has_header_) {
      read_row(input);
    } else {
      read_header(input);
    }
    if (input.stopped() == Cursor::Stop::Unreadable) state_ = State::Unreadable;
    if (!input.ok()) {
      if (input.stopped() == Cursor::Stop::Starved) await_rest(rest.size());
      break;
    }
    rest.remove_prefix(rest.size() - held - input.left());
  }
  pending_.erase(0, pending_.size() - rest.size());
}

// The byte cap bounds only the JSON. The header, a row whose values are clipped, and the types that come with Dynamic
// values can take any number of bytes beside it.
void RowReader::await_rest(size_t bytes_so_far) {
  const size_t cap = std::min(options_.max_bytes, kLargestCap);
  const size_t beside_json = options_.max_cell_bytes != 0 ? kLongestClippedRow : kFreeHeldBytes;
  size_t most = has_header_ ? (kMostBytesPerJsonByte * cap) + beside_json : cap + kLongestHeader;
  if (cap == 0) most = std::numeric_limits<size_t>::max();
  // A row is read again from its start, so doubling keeps a huge one linear.
  awaited_ = std::min(bytes_so_far * 2, most);
  if (bytes_so_far < most) return;
  if (!has_header_) result_.add_notice("No column is named, as their names and types alone pass the cap.");
  cut(Result::Cut::AtBytes);
}

bool RowReader::may_be_error(std::string_view rest) const {
  return marker_.empty() && rest.size() < kLongestError && starts_like_error(rest);
}

void RowReader::read_header(Cursor& input) {
  std::vector<Column> columns;
  for (uint64_t count = input.varint(); count > 0 && input.ok(); --count) {
    columns.push_back({.name = std::string(input.string())});
  }
  types_.clear();
  for (Column& column : columns) {
    if (options_.binary_types) {
      types_.push_back(read_type(input));
    } else {
      column.type = input.string();
    }
  }
  if (input.ok()) take_columns(std::move(columns));
}

void RowReader::take_columns(std::vector<Column> columns) {
  for (size_t i = types_.size(); i < columns.size(); ++i) {
    auto type = parse_type(columns[i].type);
    if (!type) opaque_columns_.push_back(columns[i]);
    types_.push_back(std::move(type).value_or(Type{}));
  }
  // Rows of no bytes could not be counted.
  if (!columns.empty() && std::ranges::all_of(types_, takes_no_bytes)) opaque_columns_.push_back(columns.front());
  if (!opaque_columns_.empty()) state_ = State::Opaque;

  if (!options_.respellings.empty()) {
    for (Column& column : columns) column.name = as_written(column.name, options_.respellings);
  }
  const auto is_long = [](const Column& column) { return column.name.size() > kLongestName; };
  if (options_.shorten_names && std::ranges::any_of(columns, is_long)) {
    for (Column& column : columns) column.name = abbreviate(column.name, kLongestName);
    result_.add_notice("Long column names were shortened. Name those columns with AS.");
  }
  const bool objects = options_.shape == RowShape::Objects;
  prefixes_ = objects ? object_keys(columns) : std::vector<std::string>(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    if (objects) prefixes_[i] += ':';
    prefixes_[i].insert(0, 1, i > 0 ? ',' : objects ? '{' : '[');
  }
  result_.columns = std::move(columns);
  has_header_ = true;
  // Objects repeat the names in each row, where they count anyway.
  if (!objects && options_.shorten_names && options_.max_bytes != 0 && state_ == State::Reading) charge_for_names();
}

void RowReader::charge_for_names() {
  size_t bytes = 0;
  for (size_t i = 0; i < result_.columns.size(); ++i) {
    bytes += result_.columns[i].name.size() + sizeof R"("",)" - 1;
    if (bytes + sizeof "[]" <= options_.max_bytes + kFreeNameBytes) continue;
    result_.add_notice(fmt::format("Only {} of the {} columns are named, as their names alone pass the cap.", i,
                                   result_.columns.size()));
    result_.columns.resize(i);
    return cut(Result::Cut::AtBytes);
  }
  options_.max_bytes -= bytes - std::min(bytes, kFreeNameBytes);
}

bool RowReader::has_plausible_header() const {
  const auto is_state = [](const Column& column) { return column.type.contains("AggregateFunction("); };
  return has_header_ && !types_.empty() && std::ranges::all_of(opaque_columns_, is_state);
}

void RowReader::read_row(Cursor& input) {
  if (types_.empty()) return input.stop(Cursor::Stop::Unreadable);
  if (options_.max_rows != 0 && result_.row_count == options_.max_rows) return cut(Result::Cut::AtRows);
  TextBuffer& out = rows_;
  const size_t start = out.size();
  // The closing bracket needs a byte.
  const size_t max_size = options_.max_bytes != 0 ? options_.max_bytes - 1 : std::numeric_limits<size_t>::max();
  const size_t room_to_clip = options_.max_cell_bytes != 0 ? start + kLongestClippedRow : 0;
  const size_t input_size = input.left();
  if (options_.max_bytes != 0) {
    input.set_allowance(kFreeHeldBytes + (kMostBytesPerJsonByte * std::min(options_.max_bytes, kLargestCap)));
    if (type_bytes_ > input.allowance()) return cut(Result::Cut::AtBytes);
  }
  ValueWriter writer(input, out, std::max(max_size, room_to_clip), options_.style);
  // Its limit keeps the work in proportion to the input, however many cells are clipped.
  const auto debt = [&] {
    const size_t discarded = clipping_debt_ + writer.discarded();
    return discarded - std::min(discarded, kUsualJsonPerByte * (input_size - input.left()));
  };
  std::vector<std::pair<Remark, size_t>> remarks;
  if (result_.row_count > 0) out += ',';
  for (size_t i = 0; i < types_.size(); ++i) {
    if (prefixes_[i].size() == 1) {
      out += prefixes_[i].front();
    } else {
      out += prefixes_[i];
    }
    writer.write_cell(types_[i], options_.max_cell_bytes);
    if (writer.discarded() > 0 && debt() > kLongestClippedRow) input.stop(Cursor::Stop::Full);
    if (writer.has_remarks()) [[unlikely]] {
      for (const Remark remark : writer.take_remarks()) remarks.emplace_back(remark, i);
    }
  }
  out += options_.shape == RowShape::Objects ? '}' : ']';
  if (input.ok() && out.size() > max_size) input.stop(Cursor::Stop::Full);
  if (input.ok()) {
    ++result_.row_count;
    clipping_debt_ = debt();
    type_bytes_ += writer.type_bytes();
    remarks_.insert(remarks.begin(), remarks.end());
    return;
  }
  out.truncate(start);
  if (input.stopped() == Cursor::Stop::Full) cut(Result::Cut::AtBytes);
}

void RowReader::add_remarks() {
  constexpr size_t kMostNames = 8;
  std::map<Remark, std::vector<std::string>> names;
  for (const auto& [remark, column] : remarks_) {
    std::vector<std::string>& some = names[remark];
    if (some.size() <= kMostNames)
      some.push_back(some.size() < kMostNames ? '`' + abbreviate(result_.columns[column].name, 64) + '`' : "others");
  }
  for (const auto& [remark, columns] : names) result_.add_notice(sentence_about(remark, join(columns, ", ")));
}

void RowReader::cut(Result::Cut reason) {
  result_.cut = reason;
  state_ = State::Cut;
}

std::string RowReader::error() const {
  std::string_view text = trim(pending_);
  if (text.starts_with(kExceptionLine)) text.remove_prefix(kExceptionLine.size());
  // With a tag, the message is followed by a line of its length and the tag.
  if (const size_t tag = marker_.empty() ? std::string_view::npos : text.rfind(options_.exception_tag);
      tag != std::string_view::npos) {
    text = text.substr(0, text.rfind('\n', tag));
  }
  std::string message(trim(text.substr(0, kMaxErrorBytes)));
  if (pending_.size() >= kMaxErrorBytes) message += policy::kErrorWasCut;
  return message;
}

Result RowReader::take() {
  add_remarks();
  rows_ += ']';
  result_.rows = rows_.take();
  return std::move(result_);
}

}  // namespace chgate::clickhouse
