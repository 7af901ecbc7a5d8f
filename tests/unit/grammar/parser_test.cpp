#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <chrono>
#include <stop_token>
#include <thread>

#include "common/text.h"
#include "grammar/statement.h"
#include "grammar/syntax/automaton.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

// Each token's meaning, with | between them.
std::string scan(std::string_view text) {
  Scanner scanner(text);
  std::vector<std::string> values;
  for (Token token = scanner.next(); token.kind != TokenKind::End; token = scanner.next()) {
    values.push_back(token.kind == TokenKind::Bad ? "BAD" : decode(token.kind, scanner.text(token)));
  }
  return join(values, "|");
}

std::string refusal(std::string_view sql) {
  const auto tree = parse_tree(sql);
  return tree ? "parsed" : tree.error().message;
}

std::vector<std::string> sources(std::string_view sql, Rule rule) {
  const auto tree = parse_tree(sql);
  if (!tree) return {tree.error().message};
  std::vector<std::string> found;
  for (uint32_t index = 0; index < tree->nodes.size(); ++index) {
    if (tree->nodes[index].rule == rule) found.emplace_back(Node(*tree, index).source());
  }
  return found;
}

std::string repeat(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Scanner, Comments) {
  EXPECT_EQ(scan("a -- b\rc\nd // e\nf # g\nh #!i\nj"), "a|d|f|h|j");
  EXPECT_EQ(scan("a /* b /* c */ d */ e /*! f */ g"), "a|e|g");
  EXPECT_EQ(scan("a #b"), "a|BAD|b");
  EXPECT_EQ(scan("a /* /* */ b"), "a|BAD");
}

TEST(Scanner, QuotesAndEscapes) {
  EXPECT_EQ(scan(R"('a''b\'c' "\x68r" `h\Nr` '\q')"), R"(a'b'c|hr|hr|\q)");
  EXPECT_EQ(scan("$$a'$$ $t$ $$ $T$ $t$ $u$ a$$b"), "a'| $$ $T$ |$u$|a$$b");
  EXPECT_EQ(scan("x'6872' b'01100001' \u2018\\n\u2019 \u201Ca b\u201D"), "hr|a|\\n|a b");
  EXPECT_EQ(scan(R"("" `\N` "\xa""b")"), "BAD|BAD|BAD");
}

TEST(Scanner, Numbers) {
  EXPECT_EQ(scan("1a 1FROM 1_000 0x1p4 1. (.5e-3"), "1a|1FROM|1_000|0x1p4|1.|(|.5e-3");
  EXPECT_EQ(scan("t.1.2"), "t|.|1|.|2");
  EXPECT_EQ(scan("1.5FROM"), "BAD");
}

TEST(Scanner, OnlySomeNonAsciiStandsOutsideQuotes) {
  EXPECT_EQ(scan("\uFEFFa\u00A0b\u200Bc\u3000d\u2212e"), "a|b|c|d|\u2212|e");
  EXPECT_EQ(scan("a\u200Eb \u00E9 \xFF \0"s), "a|BAD|b|BAD|BAD|BAD");
}

TEST(Parser, ReadsKeywordsAsNamesWhereClickHouseDoes) {
  EXPECT_THAT(sources("SELECT select FROM from", Rule::Table), ElementsAre("from"));
  EXPECT_THAT(sources("SELECT top -1 * FROM t", Rule::Table), ElementsAre("t"));
  EXPECT_THAT(sources("SELECT a, FROM t", Rule::Table), ElementsAre("t"));
  EXPECT_THAT(sources("SELECT to, from FROM t", Rule::Table), ElementsAre("t"));
  EXPECT_THAT(sources("SELECT to, from + 1, from IN (1), from AS f, FROM t", Rule::Table), ElementsAre("t"));
  EXPECT_THAT(sources("SELECT a mod FROM t", Rule::Table), ElementsAre());
  EXPECT_THAT(sources("SELECT 1 FROM a JOIN b ON x, c JOIN d USING y, z", Rule::Table),
              ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(sources("DESC temporary t", Rule::Table), ElementsAre("temporary"));
  EXPECT_THAT(sources("SHOW CREATE role", Rule::Table), ElementsAre("role"));
  EXPECT_THAT(sources("SELECT position(a IN b), c IN d + 1 AND e", Rule::InOperand), ElementsAre("d + 1"));
  EXPECT_THAT(sources("DELETE FROM t IN PARTITION 1 WHERE a", Rule::Partition), ElementsAre("PARTITION 1"));
  EXPECT_THAT(sources("UPDATE t SET a = b IN PARTITION (1, 2) WHERE c", Rule::InOperand), ElementsAre());
}

TEST(Parser, QuotesDoNotMakeASpecialFunctionOrdinary) {
  for (const std::string name : {"trim", "`TRIM`", R"("\x74rim")"}) {
    EXPECT_THAT(parse("SELECT 1 IN " + name + "(BOTH '' FROM hr.t)", {})->objects, ElementsAre(Object{"hr", "t"}))
        << name;
  }
}

TEST(Parser, AnAliasBeforeAnOperatorIsAnOperand) {
  EXPECT_THAT(sources("SELECT f('a' AS b || 'c')", Rule::Expression),
              ElementsAre("f('a' AS b || 'c')", "'a' AS b || 'c'", "'a'"));
  EXPECT_THAT(sources("SELECT [1 + a AS b IN t]", Rule::Aliased),
              ElementsAre("[1 + a AS b IN t]", "1 + a AS b IN t", "1 + a AS b"));
}

TEST(Parser, InlineDataIsSqlOnlyInValues) {
  EXPECT_THAT(sources("INSERT INTO t FORMAT CSV\n'; DROP \xFF", Rule::OpaqueData), ElementsAre("\n'; DROP \xFF"));
  EXPECT_THAT(sources("INSERT INTO t SELECT * FROM input('a String') FORMAT TSV a 'b", Rule::OpaqueData),
              ElementsAre(" a 'b"));
  EXPECT_THAT(sources("INSERT INTO t FORMAT vAlUeS (1, 'a') (2, (SELECT 1 FROM u)), (3, {'k': [1]});", Rule::Table),
              ElementsAre("t", "u"));
  EXPECT_THAT(refusal("INSERT INTO t FORMAT `Values` ((SELECT 1 FROM u))"), HasSubstr("without quotes"));
  EXPECT_THAT(refusal("INSERT INTO t VALUES (1); DROP TABLE t"), HasSubstr("one statement at a time"));
  EXPECT_THAT(refusal("INSERT INTO t VALUES (1) PARALLEL WITH DROP TABLE t"), HasSubstr("unexpected word"));
}

// ClickHouse 26.7 finds a row in each of these comments and quoted tokens.
TEST(Parser, RefusesRowsThatHideInValues) {
  EXPECT_THAT(refusal("INSERT INTO t VALUES (1) /* /* */ (2) -- */\n (3)"), HasSubstr("do not nest"));
  EXPECT_THAT(refusal("INSERT INTO t VALUES (1 - -abs(5)), (1--abs(7)), (\n+1)"), HasSubstr("between rows"));
  EXPECT_THAT(refusal(R"(INSERT INTO t VALUES (["]), (7), (["]))"), HasSubstr("single quotes"));
  EXPECT_THAT(refusal("INSERT INTO t VALUES ([$$]), (7), ([$$])"), HasSubstr("single quotes"));
  EXPECT_EQ(refusal("INSERT INTO t VALUES (1, -- the id\n $$it's (fine)$$), -- Bob's (old) row\n (2, /* a, b */ 'x')"),
            "parsed");
}

TEST(Parser, WhiteSpaceIsKeptWhereItIsPartOfAValue) {
  EXPECT_EQ(parse("SELECT  [1,\n 2]::String,  [1,\n 2], (1, /* a */ 2)::String", {})->forward,
            "SELECT [1,\n 2]::String, [1, 2], (1, 2)::String");
}

TEST(Errors, HaveALineAColumnAndACaret) {
  const SyntaxError error = parse_tree("SELECT 1,\r\n\t'\u00E9' FROM t WHERE )\r\nLIMIT 1").error();
  EXPECT_EQ(error.message, "unexpected ')'");
  EXPECT_EQ(error.line, 2U);
  EXPECT_EQ(error.column, 19U);
  EXPECT_EQ(error.excerpt, " '\u00E9' FROM t WHERE )\n                  ^");
}

TEST(Errors, NameTheCause) {
  EXPECT_EQ(refusal("SELECT 'a"), "a string is never closed");
  EXPECT_EQ(refusal("SELECT $a$, $b$, $c$, $d$, $e$, $f$ /*" + std::string(1000, '$') + "*/"),
            "too many heredocs are never closed");
  EXPECT_EQ(refusal("SELECT (1"), "unexpected end of the statement");
  EXPECT_EQ(refusal("DELETE t"), "unexpected word, expected 'FROM'");
  EXPECT_EQ(refusal(" -- nothing"), "there is no statement");
  EXPECT_EQ(refusal("CREATE USER u IDENTIFIED BY hunter2"), "unexpected word");
}

TEST(Errors, ShowOnlyTheSurroundingsAsUtf8) {
  const SyntaxError error = parse_tree("SELECT '" + repeat("\u00E9\xFF", 500) + "' ) " + repeat("a ", 500)).error();
  EXPECT_LT(error.excerpt.size(), 250U);
  EXPECT_TRUE(is_utf8(error.excerpt));
}

TEST(Limits, LargeOrdinaryStatementsPass) {
  for (const std::string& sql : {
           "SELECT 1 WHERE a IN (" + repeat("123456, ", 10'000) + "0)",
           "SELECT 1 WHERE a IN (" + repeat("b, ", 10'000) + "c)",
           "SELECT 1 WHERE " + repeat("a = 1 OR ", 1'000) + "b",
           "SELECT * FROM (" + repeat("(SELECT a FROM t) UNION ALL ", 200) + "(SELECT 1))",
           "SELECT " + repeat("f(", 150) + "1" + repeat(")", 150),
           repeat("SELECT * FROM (", 100) + "SELECT 1" + repeat(")", 100),
           "INSERT INTO t VALUES " + repeat("(1234567, 'some text', -1.5000),", 131'072),
           "INSERT INTO t VALUES " + repeat("(12345, now(), ['a', 'b'], 1.5),", 13'108),
       }) {
    const auto statement = parse(sql, {});
    EXPECT_TRUE(statement) << sql.substr(0, 60) << statement.error().message;
  }
}

TEST(Limits, AreNamedWhenPassed) {
  EXPECT_THAT(refusal(std::string(kMaxBytes + 1, ' ')), HasSubstr("16 MiB"));
  EXPECT_THAT(refusal("SELECT " + repeat("+", kMaxTokens)), HasSubstr("4000000 tokens"));
  EXPECT_THAT(refusal("SELECT " + repeat("a,", 1'000'000) + "a"), HasSubstr("MiB of parse tree"));
  EXPECT_THAT(refusal("SELECT 1 AS " + repeat("a", kMaxNameBytes + 1)), HasSubstr("1024 bytes for a name"));
  EXPECT_THAT(refusal("SELECT " + repeat("a.", kMaxNameBytes / 2) + "a"), HasSubstr("1024 bytes for a name"));
  EXPECT_EQ(refusal("SELECT " + repeat("a", kMaxNameBytes)), "parsed");
  EXPECT_THAT(refusal("SELECT " + repeat("(", 100'000)), HasSubstr("200 levels of brackets"));
  EXPECT_THAT(refusal("SELECT " + repeat("x -> ", 100'000)), HasSubstr("levels of nested syntax"));
  EXPECT_THAT(refusal("SELECT " + repeat("CASE WHEN ", 100'000)), HasSubstr("limit"));
  EXPECT_THAT(refusal("SELECT " + repeat("INTERVAL ", 100'000)), HasSubstr("limit"));
  std::string heredocs = "SELECT 1";
  for (int i = 0; i < 100; ++i) heredocs += fmt::format(", $a{}$", i);
  EXPECT_THAT(refusal(heredocs), HasSubstr("heredocs"));
}

TEST(Limits, WorkStopsAtTheDeadlineOrOnCancellation) {
  const std::string sql = "SELECT 'a' AS password" + repeat(", b", 10'000);
  std::stop_source caller;
  caller.request_stop();
  const auto now = std::chrono::steady_clock::now();
  for (const Budget& budget : {Budget{.deadline = now}, Budget{.cancelled = caller.get_token()}}) {
    const auto tree = parse_tree(sql, budget);
    EXPECT_TRUE(!tree && tree.error().out_of_budget);
    const RedactedSql redacted = redact(sql, false, budget);
    EXPECT_THAT(redacted.sql, ::testing::StartsWith("SELECT '[HIDDEN]' AS password, b"));
    EXPECT_LT(redacted.sql.size(), sql.size() / 10);
    EXPECT_FALSE(redacted.complete);

    const std::string one_string = repeat("a=", 10'000) + ";password=hunter2";
    EXPECT_EQ(redact("SELECT '" + one_string + "'", false, budget).sql, "SELECT '[HIDDEN]'");
    EXPECT_EQ(redact_value(one_string, budget), "[HIDDEN]");
  }
  EXPECT_TRUE(parse_tree(sql, {.deadline = now + std::chrono::hours(1)}));
}

TEST(Limits, TheDeepestTreesFitAWorkersStack) {
  std::jthread([] {
    EXPECT_TRUE(parse("SELECT " + repeat("x -> ", kMaxDepth / 2 - 10) + "1", {}));
    EXPECT_TRUE(parse(repeat("EXPLAIN AST ", kMaxDepth / 2 - 10) + "SELECT 1", {}));
    EXPECT_TRUE(parse("SELECT " + repeat("(SELECT ", kMaxBracketDepth) + "1" + repeat(")", kMaxBracketDepth), {}));
  }).join();
}

TEST(Cache, WarmUpCoversACommonQuery) {
  warm_up();
  const size_t warm = parser_statistics().cache_bytes;
  ASSERT_TRUE(parse_tree("SELECT x, count() AS y FROM d.e WHERE z = 'x' GROUP BY x ORDER BY y DESC LIMIT 3"));
  EXPECT_LT(parser_statistics().cache_bytes - warm, 2'000U);
}

TEST(Cache, IsReplacedPastItsBudgetWhileOthersParse) {
  const size_t replaced = parser_statistics().caches_replaced;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    while (parser_statistics().caches_replaced == replaced && next < 100'000) {
      // Each new nesting of brackets after INTERVAL takes new lookahead.
      std::string inner = "a";
      for (size_t bits = ++next; bits > 0; bits /= 2)
        inner = bits % 2 == 0 ? fmt::format("[{}]", inner) : fmt::format("f({})", inner);
      EXPECT_THAT(sources("SELECT INTERVAL (" + inner + ") DAY FROM t", Rule::Table), ElementsAre("t"));
    }
  };
  {
    const std::array<std::jthread, 3> threads{std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  EXPECT_GT(parser_statistics().caches_replaced, replaced);
  EXPECT_LE(parser_statistics().cache_bytes, kCacheBytes);
}

}  // namespace
}  // namespace chgate::grammar::syntax
