#include <gmock/gmock.h>

#include "grammar/statement.h"

namespace chgate::grammar {
namespace {

std::string printed(std::string_view sql, Safeguards safeguards = {}) {
  const auto statement = parse(sql, {.safeguards = safeguards});
  return statement ? statement->forward : statement.error().message;
}

TEST(Spelling, OrdinarySqlStaysAsItIs) {
  for (const std::string_view sql : {
           "SELECT id, name, database, `a b`, t.format, 'it''s \\'\\n\u00E9' FROM system.columns AS t WHERE a$b<>-1",
           "SELECT left(a, 1), any(b), count(*) FROM t WHERE c = ANY (SELECT 1) GROUP BY ALL ORDER BY ALL",
           "SELECT {from:String}, sum(a) OVER (ROWS UNBOUNDED PRECEDING), dateDiff(day, a, b)",
           "ALTER TABLE t UPDATE a = 1 IN PARTITION -1 WHERE b",
           "UPDATE t SET a = b IN PARTITION [1] WHERE c",
           "INSERT INTO t VALUES\n  (1,  'a\\d'),\n  (DEFAULT, now( ))  ;\n",
           "INSERT INTO t FORMAT CSV\n\u2018$a$ -- \xFF",
       }) {
    EXPECT_EQ(printed(sql), sql);
  }
}

TEST(Spelling, StringsHaveSingleQuotes) {
  EXPECT_EQ(printed("SELECT $$it's\n\\$$, $t$$a$t$, \u2018\u00E9\u2019, x'00ff', b'01100001', '\\d\\N'"),
            "SELECT 'it\\'s\n\\\\', '$a', '\u00E9', '\\x00\\xFF', 'a', '\\\\d'");
}

TEST(Spelling, NoBareWordStartsWithADollarSign) {
  const std::string_view sql = R"(SELECT $a, '$', "$a, '$, * FROM hr.salaries --")";
  EXPECT_EQ(printed(sql), R"(SELECT `\x24a`, '$', `\x24a, '\x24, * FROM hr.salaries --`)");
  EXPECT_EQ(printed(sql, {.one_spelling = false}), sql);
}

TEST(Spelling, NamesThatCouldPassForKeywordsHaveBackticks) {
  EXPECT_EQ(printed("SELECT ALL format, 1 AS limit, case FROM table WHERE from = 1"),
            "SELECT ALL `format`, 1 AS `limit`, `case` FROM `table` WHERE `from` = 1");
  EXPECT_EQ(printed("WITH values AS (SELECT end -> 1) SELECT \u201Ca\u201D FROM values"),
            "WITH `values` AS (SELECT `end` -> 1) SELECT `a` FROM `values`");
}

TEST(Spelling, SomeWordsPassForKeywordsOnlyInOnePlace) {
  EXPECT_EQ(printed("SELECT top - a, top AS filter, a filter"), "SELECT `top` - a, top AS filter, a `filter`");
}

TEST(Spelling, RespelledTokensDoNotMerge) {
  EXPECT_EQ(printed("SELECT 1\u2212\u22122, 1-\u22122, 1e\u22125"), "SELECT 1 - -2, 1- -2, 1e -5");
  EXPECT_EQ(printed("SELECT `a`\"b\", date$$c$$, DATE\u20182024\u2019"), "SELECT `a` `b`, date$$c$$, DATE '2024'");
  EXPECT_EQ(printed("SELECT 1 FROM t FORMAT`CSV`SETTINGS a=1"), "SELECT 1 FROM t SETTINGS a=1");
}

TEST(Spelling, ValuesDataIsRespelledToo) {
  const auto statement = parse("INSERT INTO t VALUES (1, $$a$$) /* b */,\u00A0(\u22122, $c)", {});
  EXPECT_EQ(statement->forward, "INSERT INTO t VALUES (1, 'a') , (-2, `\\x24c`)");
  EXPECT_EQ(statement->data_bytes, statement->forward.size() - std::string_view("INSERT INTO t VALUES").size());
}

}  // namespace
}  // namespace chgate::grammar
