#include "grammar/outline.h"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace chgate::grammar
