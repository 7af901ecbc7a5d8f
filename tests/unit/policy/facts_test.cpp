// The facts that the policy rests on, and the one rewriter.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ranges>
#include <stop_token>

#include "grammar/facts/findings.h"
#include "grammar/facts/rules.h"
#include "grammar/statement.h"
#include "policy/decide.h"
#include "tests/corpus/world.h"

namespace chgate::grammar {
namespace {

Statement facts_of(std::string_view sql) { return parse(sql, {.default_database = "shop"}).value(); }

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t index = 0; index < times; ++index) all += text;
  return all;
}

TEST(Rules, EachIsHandledOrDeclaredInert) {
  for (size_t index = 0; index < syntax::kRuleNames.size(); ++index) {
    EXPECT_NE(facts::meaning_of(static_cast<syntax::Rule>(index)).descent, facts::Descent::Undeclared)
        << "add " << syntax::kRuleNames.at(index) << " to grammar/facts/rules.cpp";
  }
}

TEST(Edits, ThatOverlapFail) {
  EXPECT_EQ(apply_edits("a b c", {{{0, 3}, "x"}, {{2, 5}, "y"}}), std::unexpected(Span{2, 5}));
  EXPECT_FALSE(apply_edits("a b c", {{{2, 3}, "x"}, {{2, 3}, "y"}}));
  EXPECT_FALSE(apply_edits("a b c", {{{0, 5}, "x"}, {{2, 2}, "y"}}));
  EXPECT_EQ(apply_edits("a b c", {{{4, 5}, "z"}, {{2, 3}, "y"}, {{2, 3}, "y"}}), "a y z");
}

TEST(Edits, AReplacedTableNeedsNoQualifying) {
  const Edit replacement{{5, 12}, "view(q)", Edit::Purpose::ReplaceTable};
  EXPECT_EQ(apply_edits("FROM t FINAL", {{{5, 6}, "d.t", Edit::Purpose::Qualify}, replacement}), "FROM view(q)");
  EXPECT_FALSE(apply_edits("FROM t FINAL", {{{5, 6}, "c", Edit::Purpose::RuleOutTable}, replacement}));
}

TEST(Edits, ThatOverlapRefuseTheStatement) {
  // `t.tags` is both a CTE's column, whose qualifier is renamed, and a table of the hidden database `t`.
  const std::string sql = "WITH t AS (SELECT ['a'] AS tags) SELECT * FROM (SELECT 'a' IN (t.tags) FROM t AS u)";
  EXPECT_EQ(policy::parse_and_decide({sql, {"hr"}}, testing::world_policy()).decision.rule, policy::Rule::Rewrite);
}

TEST(References, HaveTheirPlaceAliasAndModifiers) {
  using enum TableReference::Position;
  const Statement statement = facts_of(
      "INSERT INTO scratch.notes WITH c AS (SELECT 1) SELECT dictGet('d', 'a', 1) FROM orders AS o FINAL SAMPLE 0.1, c "
      "WHERE id IN ledger.ids");
  const auto positions = statement.references | std::views::transform(&TableReference::position);
  ASSERT_EQ(std::ranges::to<std::vector>(positions), (std::vector{Target, Argument, From, In}));
  const TableReference& orders = statement.references[2];
  EXPECT_EQ(orders.table, (Object{"shop", "orders"}));
  EXPECT_EQ(orders.name.in(statement.forward), "orders");
  EXPECT_EQ(orders.whole.in(statement.forward), "orders AS o FINAL SAMPLE 0.1");
  EXPECT_EQ(orders.sample.in(statement.forward), "SAMPLE 0.1");
  EXPECT_EQ(orders.alias, "o");
  EXPECT_TRUE(orders.is_final);
  EXPECT_FALSE(orders.stored);
  EXPECT_TRUE(facts_of("CREATE VIEW v AS SELECT * FROM orders").references.back().stored);
  EXPECT_FALSE(facts_of("CREATE TABLE t ENGINE = Memory AS SELECT * FROM orders").references.back().stored);
  EXPECT_TRUE(facts_of("CREATE TABLE t ENGINE = View AS SELECT * FROM orders").references.back().stored);
}

TEST(Facts, ComeFromTheTreeAndNotFromWords) {
  EXPECT_FALSE(facts_of("SELECT 'report with totals' AS totals").has_totals);
  EXPECT_TRUE(facts_of("SELECT a FROM t GROUP BY a WITH /**/ TOTALS").has_totals);
  EXPECT_THAT(facts_of("SELECT {p: Tuple(String, /**/ UInt8)}, '{q:String}'").placeholders,
              ::testing::ElementsAre(::testing::FieldsAre("p", "Tuple(String, UInt8)")));
}

TEST(Facts, ASettingCanBeTakenOutOfItsClause) {
  const auto without = [](std::string_view sql, size_t index) {
    const Statement statement = facts_of(sql);
    const std::string rest =
        apply_edits(statement.forward, {{statement.settings.at(index).removal.value(), ""}}).value();
    return facts_of(rest).settings | std::views::transform(&Setting::name) | std::ranges::to<std::vector>();
  };
  EXPECT_THAT(without("SELECT 1 SETTINGS a = 1", 0), ::testing::IsEmpty());
  EXPECT_THAT(without("SELECT 1 SETTINGS a = 1, b = 2", 0), ::testing::ElementsAre("b"));
  EXPECT_THAT(without("SELECT 1 SETTINGS a = 1, b = 2", 1), ::testing::ElementsAre("a"));
}

TEST(Facts, AClusterIsOpenForReadingSystemTablesOnly) {
  for (const char* source :
       {"clusterAllReplicas(default, system.query_log)", "cluster('a', system, parts)",
        "cluster('a', merge('system', '^metric_log'))", "cluster(a, view(SELECT * FROM system.parts))"}) {
    EXPECT_TRUE(facts_of(fmt::format("SELECT getMacro('a') FROM {}", source)).external_accesses.empty()) << source;
  }
  for (const char* sql :
       {"SELECT * FROM cluster('a', shop.orders)", "SELECT * FROM cluster('a', numbers(1))",
        "SELECT * FROM cluster('a', view(SELECT * FROM system.one, orders))", "SELECT * FROM remote('a', system.one)",
        "CREATE TABLE t AS cluster('a', system.one)", "INSERT INTO FUNCTION cluster('a', system.query_log) SELECT 1"}) {
    EXPECT_FALSE(facts_of(sql).external_accesses.empty()) << sql;
  }
}

TEST(Cost, ALongNameIsKeptOnceHoweverOftenItIsUsed) {
  const Statement statement =
      facts_of(fmt::format("SELECT {} AS a{}", repeated("n", 1000), repeated(", 1 IN a", 2000)));
  EXPECT_EQ(statement.ambiguous_names.size(), 2U);
  for (const Edit& edit : statement.edits) ASSERT_LT(edit.text.size(), 100U);
}

TEST(Cost, AStatementThatMultipliesLongNamesIsRefused) {
  const std::string name = repeated("n", 1000);
  const Context context{.parameters = {{"name", name}, {"text", repeated(name, 1000)}}};
  for (const std::string& sql : {fmt::format("ALTER TABLE {}.t DELETE WHERE 1{}", name, repeated(" OR 1 IN a", 10'000)),
                                 fmt::format("ALTER TABLE {}.t FREEZE{}", name, repeated(", FREEZE", 20'000)),
                                 "CREATE TABLE t (a UInt8)" + repeated(" ENGINE = URL('a')", 20'000),
                                 "CREATE DICTIONARY d (a UInt8)" + repeated(" SOURCE(CLICKHOUSE(TABLE 't'))", 20'000),
                                 "SELECT 1" + repeated(", {name:Identifier}", 20'000),
                                 "SELECT 1" + repeated(", dictHas({text:String}, 1)", 100)}) {
    const auto statement = parse(sql, context);
    ASSERT_FALSE(statement) << sql.substr(0, 40);
    EXPECT_THAT(statement.error().message, ::testing::HasSubstr("split it"));
  }
}

TEST(Cost, TheWalkHeedsCancellation) {
  std::stop_source source;
  source.request_stop();
  const Budget budget{.cancelled = source.get_token()};
  Statement statement;
  facts::Findings findings(statement, 0, budget);
  const auto walk = [&] {
    for (int node = 0; node < 2000; ++node) findings.charge(0);
  };
  EXPECT_THROW(walk(), facts::WalkStopped);
}

}  // namespace
}  // namespace chgate::grammar
