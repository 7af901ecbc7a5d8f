#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "common/crypto.h"
#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "common/thread.h"

namespace chgate {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(JsonWriter, KeepsOrderAndPlacesCommas) {
  JsonWriter json;
  json.begin_object().field("z", 1).field("a", true).key("list").begin_array().value("x").null().begin_array();
  json.end_array().value(0.5).end_array().field("none", std::optional<int>()).end_object();
  EXPECT_EQ(json.take(), R"({"z":1,"a":true,"list":["x",null,[],0.5],"none":null})");
}

TEST(JsonWriter, EscapesEveryLineBreakAndBadByte) {
  EXPECT_EQ(JsonWriter().value("a\r\n\u2028\u0085\xff\"é").take(), R"("a\u000d\n\u2028\u0085\ufffd\"é")");
}

TEST(JsonWriter, EscapesLongRunsOfQuotes) {
  const std::string text = std::string(1500, '"') + "a\n" + std::string(1025, '\\');
  EXPECT_EQ(JsonWriter().value(text).take(), Json(text).dump());
}

TEST(JsonWriter, WritesEachByteAlikeWhereverItStandsInAWord) {
  for (int code = 0; code < 256; ++code) {
    const std::string byte(1, static_cast<char>(code));
    const std::string alone = JsonWriter().value(byte).take();
    for (size_t before = 0; before < 18; ++before) {
      const auto surround = [&](const std::string& text) { return std::string(before, 'a') + text + "bbbbbbbbb"; };
      ASSERT_EQ(JsonWriter().value(surround(byte)).take(), '"' + surround(alone.substr(1, alone.size() - 2)) + '"');
    }
  }
}

RC_GTEST_PROP(JsonWriter, AnyBytesGiveJsonAndUtf8ComesBack, (const std::string& bytes)) {
  const auto parsed = parse_json(JsonWriter().value(bytes).take());
  RC_ASSERT(parsed.has_value());
  RC_ASSERT((parsed->get<std::string>() == bytes) == is_utf8(bytes));
}

TEST(ParseJson, BoundsDepthOutsideStringsOnly) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(std::string(1'000'000, '\n') + "1" + std::string(1'000'000, '\n')));
  EXPECT_THAT(parse_json(std::string(1'000'001, '\n') + "x").error(), HasSubstr("line breaks"));
  EXPECT_TRUE(parse_json(nested(kMaxJsonDepth)));
  EXPECT_THAT(parse_json(nested(kMaxJsonDepth + 1)).error(), HasSubstr("deeper"));
  EXPECT_TRUE(parse_json("\"\\\"" + nested(1000) + "\""));
}

TEST(ParseJson, DoesNotQuoteTheInput) {
  EXPECT_THAT(parse_json(R"({"a":"hunter2)").error(), Not(HasSubstr("hunter2")));
}

TEST(Text, AbbreviatesBetweenCharacters) {
  EXPECT_EQ(abbreviate("aé", 2), "a...");
  EXPECT_EQ(abbreviate("aé", 3), "aé");
}

TEST(Text, SplitsListsAsPeopleTypeThem) {
  EXPECT_THAT(split_list(" a, b ,,c,"), ::testing::ElementsAre("a", "b", "c"));
}

TEST(Thread, LogsAnExceptionAndTheProcessGoesOn) {
  std::ostringstream log;
  spdlog::default_logger()->sinks().push_back(std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  Thread("Counting", [] { throw std::runtime_error("no beans"); }).join();
  spdlog::default_logger()->sinks().pop_back();
  EXPECT_THAT(log.str(), HasSubstr("Counting failed: no beans"));
}

TEST(Crypto, MatchesPublishedVectors) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(hmac_sha256_hex("Jefe", "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

RC_GTEST_PROP(Crypto, Base64ComesBack, (const std::string& bytes)) {
  RC_ASSERT(from_base64(to_base64(bytes)) == bytes);
}

}  // namespace
}  // namespace chgate
