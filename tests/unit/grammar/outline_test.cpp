#include "grammar/outline.h"

#include <gmock/gmock.h>

#include "grammar/mentions.h"

namespace chgate::grammar {
namespace {

TEST(EngineOutline, GivesArgumentsAndKeys) {
  const Outline engine =
      outline_engine(
          R"(ReplicatedReplacingMergeTree('/it\'s/{uuid}', '{replica}', version) ORDER BY (a, f(b)) SAMPLE BY f(b) )"
          "TTL d + toIntervalDay(1) SETTINGS table_disk = 1")
          .value();
  EXPECT_EQ(engine.engine, "ReplicatedReplacingMergeTree");
  EXPECT_THAT(engine.engine_arguments, ::testing::ElementsAre("/it's/{uuid}", "{replica}", ""));
  EXPECT_EQ(engine.sampling_key, "f(b)");
  EXPECT_TRUE(engine.storage.has_fixed_path);
}

TEST(EngineOutline, IsNotMisledByStrings) {
  const Outline engine = outline_engine("MergeTree ORDER BY concat(a, ' SAMPLE BY table_disk')").value();
  EXPECT_EQ(engine.sampling_key, "");
  EXPECT_FALSE(engine.storage.has_fixed_path);
}

TEST(EngineOutline, IsOfTheTableItself) {
  EXPECT_EQ(outline("CREATE TABLE c ORDER BY id DATA ENGINE = Memory AS t").value().engine, "");
  EXPECT_EQ(outline("CREATE TABLE c AS t ENGINE = Log").value().engine, "Log");
}

TEST(Mentions, AreNamesAndTheWordsOfStrings) {
  const Mentions mentions("SELECT n.a, `b c`, dictGet('shop.d', 'price', id) /* note */");
  for (const char* name : {"a", "n.a", "b c", "price", "shop"}) EXPECT_TRUE(mentions.has(name)) << name;
  for (const char* name : {"n.z", "pric", "note", "SELECT"}) EXPECT_FALSE(mentions.has(name)) << name;
  EXPECT_TRUE(Mentions("no ( SQL").has("SQL"));
}

}  // namespace
}  // namespace chgate::grammar
