// What a real server cannot be made to do on demand: split its stream anywhere, or be an older version.
#include "gateway/upstream/clickhouse/rows.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <ranges>

namespace chgate::clickhouse {
namespace {

using namespace std::string_literals;
using State = RowReader::State;

constexpr std::string_view kMessage =
    "Code: 395. DB::Exception: boom. (FUNCTION_THROW_IF_VALUE_IS_NON_ZERO) (version 1)";

std::string counted(std::string_view text) { return static_cast<char>(text.size()) + std::string(text); }
std::string header(std::string_view type) { return "\1" + counted("x") + counted(type); }

RowReader read_in_pieces(std::string_view stream, size_t piece, RowReader::Options options = {}) {
  RowReader reader(std::move(options));
  for (size_t at = 0; at < stream.size() && reader.feed(stream.substr(at, piece)); at += piece) {
  }
  reader.finish();
  return reader;
}

void expect_error_however_split(const std::string& stream, const RowReader::Options& options, std::string_view error) {
  for (size_t piece = 1; piece <= stream.size(); ++piece) {
    const RowReader reader = read_in_pieces(stream, piece, options);
    ASSERT_EQ(reader.state(), State::Failed) << piece;
    ASSERT_EQ(reader.error(), error) << piece;
  }
}

// Any bytes are valid rows of UInt8, and the cap would be reached within the error.
TEST(RowReader, AnErrorIsNeverTakenForRows) {
  const std::string rows = header("UInt8") + std::string(100, '\7');
  const std::string message(kMessage);
  const std::string tag = "abcdefghijklmnop";
  const std::string older = "Code: 241, e.displayText() = DB::Exception: Memory limit exceeded (version 20.8)";
  for (const uint64_t cap : {0, 100, 101, 110}) {
    expect_error_however_split(fmt::format("{}{}\n", rows, older), {.max_rows = cap}, older);
    expect_error_however_split(fmt::format("{}{}\n", rows, message), {.max_rows = cap}, message);
    expect_error_however_split(fmt::format("{}__exception__\r\n{}\n", rows, message), {.max_rows = cap}, message);
    expect_error_however_split(
        fmt::format("{0}\r\n__exception__\r\n{1}\r\n{2}\n82 {1}\r\n__exception__\r\n", rows, tag, message),
        {.max_rows = cap, .exception_tag = tag}, message);
  }
  expect_error_however_split(message + "\n", {}, message);
}

TEST(RowReader, TheTextOfAnErrorIsData) {
  for (const std::string& tag : {""s, "abcdefghijklmnop"s}) {
    const std::string stream = header("String") + counted("__exception__\r\n") + counted(std::string(kMessage) + "\n");
    RowReader reader = read_in_pieces(stream, 7, {.exception_tag = tag});
    EXPECT_EQ(reader.state(), State::Complete);
    EXPECT_EQ(reader.take().row_count, 2);
  }
}

TEST(RowReader, AStreamThatEndsWithinARowIsIncomplete) {
  EXPECT_EQ(read_in_pieces(header("UInt32") + "\1\0\0\0\2\0"s, 3).state(), State::Incomplete);
}

TEST(RowReader, TheByteCapIsExactHoweverTheStreamIsSplit) {
  std::string stream = header("Array(String)");
  std::vector<std::string> prefixes = {"[]"};
  for (size_t i = 0; i < 12; ++i) {
    stream += "\2" + counted(std::string(i * 3, 'a')) + counted("\"");
    const std::string& before = prefixes.back();
    prefixes.push_back(before.substr(0, before.size() - 1) + (i > 0 ? "," : "") + "[[\"" + std::string(i * 3, 'a') +
                       R"(","\""]]])");
  }
  for (uint64_t cap = 2; cap <= prefixes.back().size() + 1; ++cap) {
    const auto fitting = std::ranges::find_if(prefixes, [&](const std::string& text) { return text.size() > cap; }) - 1;
    for (const size_t piece : {1, 5, 64, 1000}) {
      const Result result = read_in_pieces(stream, piece, {.max_bytes = cap}).take();
      ASSERT_EQ(result.rows, *fitting) << cap;
      ASSERT_EQ(result.cut, *fitting == prefixes.back() ? Result::Cut::No : Result::Cut::AtBytes) << cap;
    }
  }
}

TEST(RowReader, AValueThatCannotFitIsNotWaitedFor) {
  for (const char* type : {"String", "Array(UInt8)", "Map(UInt8, UInt8)"}) {
    RowReader reader({.max_bytes = 1000});
    EXPECT_FALSE(reader.feed(header(type) + "\x80\x80\x80\x80\1" + std::string(100, 'a'))) << type;
    EXPECT_EQ(reader.take().cut, Result::Cut::AtBytes);
  }
}

// Trying each number from 2 again for each column would take minutes here.
TEST(RowReader, ManyColumnsOfOneNameEachGetAKey) {
  constexpr size_t kColumns = 50'000;
  std::vector<Column> columns(kColumns, {"a", "UInt8"});
  columns.back().name = "a_7";
  RowReader reader({.shape = RowShape::Objects}, columns);
  reader.feed(std::string(kColumns, '\1'));
  reader.finish();
  const std::string rows = reader.take().rows;
  EXPECT_TRUE(rows.starts_with(R"([{"a":1,"a_2":1,"a_3":1,"a_4":1,"a_5":1,"a_6":1,"a_8":1,)"));
  EXPECT_TRUE(rows.ends_with(R"("a_50000":1,"a_7":1}])"));
}

TEST(RowReader, ALongCellIsClippedAndItsRowIsKept) {
  const std::string stream =
      header("Array(String)") + "\2" + counted(std::string(100, 'a')) + counted("b") + "\1" + counted("c");
  EXPECT_EQ(read_in_pieces(stream, 9, {.max_bytes = 60, .max_cell_bytes = 6}).take().rows,
            R"-([["[\"aaaa... (108 bytes)"],[["c"]]])-");
}

TEST(RowReader, RowsThatGrowFarBeyondTheirInputEndTheResultEarly) {
  // Each row takes about 100 bytes, and gives 6 MB of JSON.
  RowReader reader({.max_bytes = 1'000'000, .max_cell_bytes = 6},
                   {{"x", "Array(Enum8('" + std::string(60'000, 'a') + "' = 1))"}});
  for (int row = 0; row < 1000; ++row) reader.feed(counted(std::string(100, '\1')));
  reader.finish();
  const Result result = reader.take();
  EXPECT_EQ(result.row_count, 2);
  EXPECT_EQ(result.cut, Result::Cut::AtBytes);
}

std::string repeated(std::string_view text, size_t count) {
  return std::views::repeat(text, count) | std::views::join | std::ranges::to<std::string>();
}

// ClickHouse hands a Dynamic value's bytes on as the caller gave them.
TEST(RowReader, AValueWithTooManyLevelsIsNotRead) {
  const auto state_after = [](const std::string& row) { return read_in_pieces(header("Dynamic") + row, 4096).state(); };
  const std::string array_of_one_dynamic = "\x1e\x2b\0\1"s;
  EXPECT_EQ(state_after(repeated(array_of_one_dynamic, 90) + "\1\7"), State::Complete);
  EXPECT_EQ(state_after(repeated(array_of_one_dynamic, 100'000) + "\1\7"), State::Unreadable);
  // Array, LowCardinality, Nested and Nullable.
  for (const std::string code : {"\x1e", "\x26", "\x2f\1\1a", "\x23"})
    EXPECT_EQ(state_after(repeated(code, 1'000'000) + "\1\7"), State::Unreadable);
  EXPECT_EQ(state_after('\x2c' + counted("Ring") + '\0'), State::Complete);
  EXPECT_EQ(state_after('\x2c' + counted("Array(Int8)") + '\0'), State::Unreadable);
}

TEST(RowReader, ATypeWithTooManyLevelsIsOpaque) {
  const auto state_with = [](size_t levels) {
    return RowReader({}, {{.name = "x", .type = repeated("Array(", levels - 1) + "Int8" + repeated(")", levels - 1)}})
        .state();
  };
  EXPECT_EQ(state_with(200), State::Reading);
  EXPECT_EQ(state_with(201), State::Opaque);
}

TEST(RowReader, AnUnknownZoneGivesUtcAndSaysSo) {
  EXPECT_EQ(read_in_pieces(header("DateTime('Mars/Olympus')") + "\1\0\0\0"s, 9).take().rows,
            R"([["1970-01-01 00:00:01+00:00"]])");
}

}  // namespace
}  // namespace chgate::clickhouse
