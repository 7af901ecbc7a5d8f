// libFuzzer's target for the reader of results. A caller can choose a result's types, and the bytes of a Dynamic value.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "common/json.h"
#include "gateway/upstream/clickhouse/rows.h"

namespace {

using chgate::clickhouse::RowReader;

void read_rows(std::string_view type, std::string_view bytes, size_t max_cell_bytes) {
  constexpr size_t kMaxBytes = 10'000;
  RowReader reader({.max_bytes = kMaxBytes, .max_cell_bytes = max_cell_bytes},
                   {{.name = "x", .type = std::string(type)}});
  reader.feed(bytes);
  reader.finish();
  const std::string rows = reader.take().rows;
  if (rows.size() > kMaxBytes || !chgate::Json::accept(rows)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  read_rows("Dynamic", input, 0);
  // The first line is a type.
  if (const size_t end = input.find('\n'); end != std::string_view::npos)
    read_rows(input.substr(0, end), input.substr(end + 1), 100);
  return 0;
}
