#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/upstream/clickhouse/client.h"
#include "gateway/upstream/clickhouse/values.h"

namespace chgate::clickhouse {

constexpr std::string_view kWireFormat = "RowBinaryWithNamesAndTypes";
constexpr std::string_view kTextFormat = "TabSeparatedRaw";
constexpr size_t kMaxErrorBytes = size_t{64} << 10U;

// Turns a stream in kWireFormat into capped JSON rows, as it arrives. It holds about one row of input.
class RowReader {
 public:
  struct Options {
    RowShape shape = RowShape::Arrays;
    uint64_t max_rows = 0;
    uint64_t max_bytes = 0;
    ValueStyle style;
    std::string exception_tag;  // What marks an error in the stream. Servers before 25.11 send none.
    bool binary_types = false;  // The profile has output_format_binary_encode_types_in_binary_format.
    bool shorten_names = false;
    uint64_t max_cell_bytes = 0;
    Respellings respellings;
  };

  enum class State {
    Reading,
    Complete,
    Cut,
    Failed,      // The server wrote an error into the stream: see error().
    Opaque,      // Some columns cannot be read in this format: see opaque_columns().
    Unreadable,  // A value could not be read.
    Incomplete,  // The stream ended within a row.
  };

  explicit RowReader(Options options);
  // For a stream without names and types.
  RowReader(Options options, std::vector<Column> columns);

  // Whether more is wanted.
  bool feed(std::string_view bytes);
  // The stream has ended, properly or not.
  void finish();

  State state() const { return state_; }
  std::string error() const;
  const std::vector<Column>& opaque_columns() const { return opaque_columns_; }
  // Whether the stream began with names and types that ClickHouse could have written.
  bool has_plausible_header() const;
  // Fills in the columns, the rows, the cut and the notice.
  Result take();

 private:
  void decode(bool at_end);
  void await_rest(size_t bytes_so_far);
  bool may_be_error(std::string_view rest) const;
  void read_header(Cursor& input);
  void take_columns(std::vector<Column> columns);
  void charge_for_names();
  void read_row(Cursor& input);
  void add_remarks();
  void cut(Result::Cut reason);

  Options options_;
  std::string marker_;
  State state_ = State::Reading;
  std::string pending_;
  size_t awaited_ = 0;        // How large `pending_` must be for another try.
  size_t clipping_debt_ = 0;  // JSON that was clipped away, less what the input's size accounts for.
  size_t type_bytes_ = 0;     // Of Dynamic values. They take long to read, and give no JSON.
  bool has_header_ = false;
  std::vector<Type> types_;
  std::vector<std::string> prefixes_;  // What is written before each column's value.
  std::vector<Column> opaque_columns_;
  std::set<std::pair<Remark, size_t>> remarks_;  // With the column that each is about.
  TextBuffer rows_;
  Result result_;
};

}  // namespace chgate::clickhouse
