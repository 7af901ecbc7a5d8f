#include "policy/decide.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tests/corpus/world.h"
#include "tests/support/paths.h"

namespace chgate::policy {
namespace {

namespace fs = std::filesystem;
using grammar::Access;
using grammar::Change;
using grammar::Object;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::world_policy;

Judgement judged(std::string_view sql, const Policy& policy = world_policy(), grammar::Parameters parameters = {}) {
  return parse_and_decide({sql, {"shop", std::move(parameters)}, {.opens_files = true}}, policy);
}

std::string rule_of(std::string_view sql, const Policy& policy, grammar::Parameters parameters = {}) {
  return std::string(to_string(judged(sql, policy, std::move(parameters)).decision.rule));
}

// No known statement has a faulty edit, so these are given one.
TEST(Decide, RefusesAnEditThatReachesWhatTheStatementMayNot) {
  const auto rule_after = [](std::string_view sql, std::string replacement) {
    const Request request{sql, {"shop"}};
    grammar::Statement statement = grammar::parse(sql, request.context).value();
    statement.edits = {{statement.references.front().name, std::move(replacement)}};
    return decide(statement, request, world_policy(Tier::ReadWrite)).rule;
  };
  EXPECT_EQ(rule_after("SELECT * FROM orders", "shop.orders"), Rule::Allowed);
  for (const char* text :
       {"hr.salaries", "url('https://example.com/a.csv')", "orders; SELECT 1", "orders SETTINGS madeUp = 1"})
    EXPECT_EQ(rule_after("SELECT * FROM orders", text), Rule::Rewrite) << text;
  EXPECT_EQ(rule_after("INSERT INTO orders SELECT 1", "shop.orders"), Rule::Allowed);
  EXPECT_EQ(rule_after("INSERT INTO orders SELECT 1", "ledger.entries"), Rule::Rewrite);
}

TEST(Corpus, EveryCaseIsDecidedRightAtEveryTier) {
  for (const testing::Case& one : testing::read_cases()) {
    SCOPED_TRACE(one.sql);
    bool allowed = false;
    for (const Tier tier : testing::kTiers) {
      allowed = allowed || to_string(tier) == one.needs;
      const Judgement judgement = one.decide(world_policy(tier));
      EXPECT_EQ(judgement.decision.verdict, allowed ? Verdict::Allow : Verdict::Deny) << judgement.decision.reason;
      EXPECT_EQ(to_string(judgement.decision.needs), one.needs);
      EXPECT_TRUE(one.rule.empty() || one.rule == to_string(judgement.decision.rule)) << judgement.decision.reason;
      if (one.needs != "never" && !one.statement_class.empty()) {
        EXPECT_EQ(to_string(judgement.statement.statement_class), one.statement_class);
      }
    }
  }
}

TEST(Tiers, ARefusalNamesTheVariablesOfItsProfile) {
  Policy policy = world_policy(Tier::ReadWrite);
  EXPECT_EQ(rule_of("DROP TABLE orders", policy), "mode");
  EXPECT_THAT(judged("DROP TABLE orders", policy).decision.reason, HasSubstr("CLICKHOUSE_MODE=admin"));
  EXPECT_EQ(rule_of("DROP TABLE orders", world_policy(Tier::Admin)), "delete-flag");
  policy.profile = Profile::Official;
  EXPECT_EQ(rule_of("DROP TABLE orders", policy), "delete-flag");
  EXPECT_THAT(judged("DROP TABLE orders", policy).decision.reason, HasSubstr("CLICKHOUSE_ALLOW_DROP"));
}

TEST(Tiers, TheDeleteFlagCountsOnlyInAdminMode) {
  EXPECT_EQ(rule_of("DROP TABLE orders", {.mode = Mode::ReadWrite, .allow_delete = true}), "mode");
}

TEST(Tiers, ADryRunRunsReadsAndStillRefuses) {
  Policy policy = world_policy(Tier::ReadWrite);
  policy.dry_run = true;
  EXPECT_EQ(judged("SELECT 1", policy).decision.verdict, Verdict::Allow);
  EXPECT_EQ(judged("OPTIMIZE TABLE orders", policy).decision.verdict, Verdict::DryRun);
  EXPECT_EQ(judged("DROP TABLE orders", policy).decision.verdict, Verdict::Deny);
}

TEST(Tiers, StatementKindsLimitAllButReads) {
  Policy policy = world_policy();
  policy.statement_kinds = {"insert", "ALTER", "CREATE VIEW"};
  for (const char* sql : {"SELECT 1", "SHOW TABLES", "WITH 1 AS a INSERT INTO orders (id) SELECT a",
                          "ALTER TABLE orders ADD COLUMN a UInt8", "CREATE VIEW v AS SELECT 1"}) {
    EXPECT_EQ(rule_of(sql, policy), "allowed") << sql;
  }
  for (const char* sql : {"CREATE TABLE t AS orders", "DROP TABLE orders", "DELETE FROM orders WHERE 1"}) {
    EXPECT_EQ(rule_of(sql, policy), "statement-kind") << sql;
  }
}

TEST(Scope, OnlyAStatementInScopeHasTextToForward) {
  const Decision protected_one = judged("TRUNCATE ledger.entries").decision;
  EXPECT_TRUE(protected_one.in_scope);
  EXPECT_EQ(protected_one.forward, "TRUNCATE ledger.entries");
  const Decision hidden = judged("INSERT INTO ledger.entries SELECT * FROM hr.salaries").decision;
  EXPECT_FALSE(hidden.in_scope);
  EXPECT_EQ(hidden.forward, "");
}

TEST(Scope, ARefusalAfterInSaysHowToWriteAColumn) {
  EXPECT_THAT(judged("SELECT 1 FROM orders WHERE 1 IN items.qty").decision.reason, HasSubstr("has()"));
  EXPECT_THAT(judged("SELECT 1 FROM items.qty").decision.reason, Not(HasSubstr("has()")));
}

TEST(Scope, ServerWideCommandsStopAtADatabaseThatTheOperatorProtects) {
  Policy policy{.mode = Mode::Admin};
  for (const char* sql : {"SYSTEM STOP MERGES", "GRANT ALL ON *.* TO a", "KILL MUTATION WHERE 1"}) {
    policy.protected_databases = {"system"};
    EXPECT_EQ(rule_of(sql, policy), "allowed") << sql;
    policy.protected_databases = {"ledger"};
    EXPECT_EQ(rule_of(sql, policy), "protected") << sql;
  }
  EXPECT_EQ(rule_of("CREATE DATABASE LEDGER", policy), "protected");
  EXPECT_EQ(rule_of("REVOKE ALL ON *.* FROM a", policy), "allowed");
}

TEST(Scope, DeniedTablesCloseTheSystemTablesThatDescribeThem) {
  const Policy policy{.deny_tables = {{"shop", "customers"}, {"hr", "*"}}};
  for (const char* sql : {"SELECT * FROM system.columns", "SELECT * FROM INFORMATION_SCHEMA.TABLES", "SHOW PROCESSLIST",
                          "SELECT * FROM merge('system', '^parts$')", "SELECT * FROM system.databases",
                          "SHOW TABLES FROM hr", "SELECT * FROM merge(REGEXP('.'), '^a$')"}) {
    EXPECT_EQ(rule_of(sql, policy), "deny-tables") << sql;
  }
  EXPECT_EQ(rule_of("SELECT * FROM system.functions", policy), "allowed");
  EXPECT_EQ(decide_lookup("shop", "customers", policy).verdict, Verdict::Deny);
  EXPECT_EQ(decide_lookup("shop", "", policy).verdict, Verdict::Allow);
}

TEST(Parameters, AreJudgedByTheirValues) {
  const Policy policy = world_policy();
  for (const char* sql : {"SELECT * FROM {d:Identifier}.t", "SELECT * FROM merge({d:String}, 't')",
                          "SELECT 1 IN {d:Identifier}.t", "DROP DATABASE {d:Identifier}"}) {
    EXPECT_EQ(rule_of(sql, policy, {{"d", "shop"}}), "allowed") << sql;
    EXPECT_EQ(rule_of(sql, policy, {{"d", "hr"}}), "allow-list") << sql;
    EXPECT_EQ(rule_of(sql, policy, {{"d", "\\x68r"}}), "unfixed-name") << sql;
  }
  EXPECT_EQ(rule_of("SELECT arrayMap({f:Identifier}, ['a'])", policy, {{"f", "file"}}), "file");
  for (const std::string& name : {std::string(1025, 'a'), std::string("a\\\\b")})
    EXPECT_EQ(rule_of("SELECT {c:Identifier} FROM orders", policy, {{"c", name}}), "unfixed-name");
  EXPECT_EQ(rule_of("SELECT * FROM merge({d:FixedString(2)}, 't')", policy, {{"d", "shop"}}), "unfixed-name");
  // ClickHouse stores a view with its placeholders unfilled.
  EXPECT_EQ(rule_of("CREATE VIEW v AS SELECT * FROM {d:Identifier}.t", policy, {{"d", "shop"}}), "unfixed-name");
}

TEST(Forward, DropsCommentsAndTheFormatButNoByteOfData) {
  EXPECT_EQ(judged("SELECT/**/1, -- a\n'--' FORMAT JSON SETTINGS max_threads=1;").decision.forward,
            "SELECT 1, '--' SETTINGS max_threads=1");
  const Judgement insert = judged("INSERT /**/ INTO orders FORMAT CSV\n1, /* a */\r\n");
  EXPECT_EQ(insert.decision.forward, "INSERT INTO orders FORMAT CSV\n1, /* a */\r\n");
  EXPECT_EQ(insert.statement.data_format, "CSV");
  EXPECT_EQ(insert.statement.data_bytes, 13U);
}

TEST(Forward, IsRewrittenOnlyToRuleOutAHiddenTable) {
  const std::string sql = "SELECT 1 FROM scratch.notes WHERE 1 IN a";
  EXPECT_EQ(judged(sql).decision.forward, sql);
  EXPECT_THAT(judged(sql).statement.objects, ElementsAre(Object{"scratch", "notes"}, Object{"shop", "a"}));
  const Judgement confined = judged(sql, {.databases = std::vector<std::string>{"scratch"}});
  EXPECT_EQ(confined.decision.forward, "SELECT 1 FROM scratch.notes WHERE 1 IN if(1 = 1, a, `not a table`)");
  EXPECT_THAT(confined.statement.objects, ElementsAre(Object{"scratch", "notes"}));
}

TEST(Forward, AnInsertedNameCannotCloseAHeredoc) {
  const std::string forward = judged(R"(SELECT 1 AS $a$ FROM `\x24a\x24`(i = 1))").decision.forward;
  EXPECT_EQ(forward.find("$a$"), forward.rfind("$a$")) << forward;
}

TEST(Changes, HoldQualifiedPiecesForEachCommand) {
  const std::vector<Change> changes =
      judged(
          "ALTER TABLE scratch.notes DELETE IN PARTITION 1 WHERE id IN (SELECT id FROM old), MODIFY COLUMN a.b Int8, "
          "MOVE PARTITION ID 'p' TO TABLE orders, MODIFY TTL d TO DISK 'cold', d + 1 DELETE WHERE x",
          {})
          .statement.changes;
  ASSERT_EQ(changes.size(), 4U);
  EXPECT_EQ(changes[0].target, (Object{"scratch", "notes", Access::Write}));
  EXPECT_EQ(changes[0].predicate, "id IN (SELECT id FROM `scratch`.`old`)");
  EXPECT_EQ(changes[0].partition, "PARTITION 1");
  EXPECT_EQ(changes[1].column + " " + changes[1].type, "a.b Int8");
  EXPECT_EQ(changes[2].other, (Object{"shop", "orders", Access::Write}));
  ASSERT_EQ(changes[3].ttls.size(), 2U);
  EXPECT_FALSE(changes[3].ttls[0].deletes);
  EXPECT_EQ(changes[3].ttls[1].expression + " " + changes[3].ttls[1].predicate, "d + 1 x");
  EXPECT_EQ(judged("WITH c AS (SELECT * FROM orders) INSERT INTO t SELECT * FROM c").statement.changes.at(0).query,
            "WITH c AS (SELECT * FROM `shop`.`orders`) SELECT * FROM c");
}

TEST(DeniedTables, AWildcardRefusesOnlyThePatternsThatCouldMatchIt) {
  Policy policy = world_policy();
  policy.deny_tables = {{"shop", "secret*"}, {"shop", "old_*_pay"}};
  const auto rule_for = [&](const std::string& pattern) {
    return rule_of("SELECT * FROM merge('shop', '" + pattern + "')", policy);
  };
  for (const char* pattern : {"^orders$", "^(orders|old_1_log)$", "^orders", "^sec$"})
    EXPECT_EQ(rule_for(pattern), "allowed") << pattern;
  for (const char* pattern :
       {"orders", "^sec", "^secrets", "^(orders|secret_1)$", "^old_1", "^old_1_pay$", "^sex?cret"})
    EXPECT_EQ(rule_for(pattern), "deny-tables") << pattern;
}

TEST(Engines, GetTheCallersDatabaseOnEveryServer) {
  EXPECT_EQ(judged("CREATE TABLE m ON CLUSTER c (a UInt8) ENGINE = Merge(database(), '^orders$')").decision.forward,
            "CREATE TABLE m ON CLUSTER c (a UInt8) ENGINE = Merge('shop', '^orders$')");
}

TEST(Engines, NoTableStandsInForAPartOfATimeSeries) {
  EXPECT_EQ(judged("CREATE TABLE x AS timeSeriesMetrics(ts)", {.mode = Mode::ReadWrite}).decision.rule,
            Rule::UnfixedName);
}

TEST(OperatorLists, OpenJustWhatTheyName) {
  Policy policy = world_policy();
  policy.allow_functions = {"remote", "Distributed", "getMacro", "http"};
  policy.allow_settings = {"workload"};
  EXPECT_EQ(rule_of("SELECT getMacro('a') FROM remote('a', shop.orders) SETTINGS workload = 'a'", policy), "allowed");
  EXPECT_EQ(rule_of("CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(HTTP(URL 'a'))", policy), "allowed");
  EXPECT_EQ(rule_of("SELECT * FROM remoteSecure('a', shop.orders)", policy), "outside");
  EXPECT_EQ(rule_of("SELECT 1 SETTINGS readonly = 0", policy), "setting");
  for (const char* target : {"hr.salaries", "'hr.salaries'", "hr, salaries", "merge('hr', '.')"}) {
    EXPECT_EQ(rule_of(fmt::format("SELECT * FROM remote('a', {})", target), policy), "allow-list") << target;
  }
  EXPECT_EQ(rule_of("CREATE TABLE t AS orders ENGINE = Distributed(a, ledger, entries)", policy), "protected");
  EXPECT_EQ(rule_of("INSERT INTO FUNCTION remote('a', ledger.entries) VALUES (1)", policy), "protected");
}

TEST(OperatorLists, AUrlMustStayUnderItsPrefix) {
  Policy policy = world_policy();
  policy.url_prefixes = {"https://data.invalid/open", "https://all.invalid"};
  const auto decision = [&](std::string_view url) {
    return judged(fmt::format("SELECT * FROM url({}, CSV)", grammar::quote_string(url)), policy).decision;
  };
  for (const char* url : {"https://data.invalid/open/a.csv?b=1,2", "https://data.invalid/open/{1..3}/{a,b}.csv",
                          "https://all.invalid/a"}) {
    EXPECT_TRUE(decision(url).settings.contains("max_http_get_redirects")) << url;
  }
  for (const char* url :
       {"https://data.invalid/opener", "https://data.invalid/open=1/a", "https://data.invalid/open/..%3b/a",
        "https://data.invalid/open/../a", "https://data.invalid/open/%2E%2e/a", "https://data.invalid/open/{.,a}./a",
        "https://data.invalid/open/..\xff/a", "https://data.invalid/open/..;/a", "https://data.invalid/open/..\\a",
        "https://data.invalid/open/{a,b},https://other.invalid/", "https://data.invalid/open/a|https://other.invalid/",
        "https://all.invalid.other.invalid/", "https://all.invalid@other.invalid/", "https://all.invalid:1/",
        "https://all.invalid{/,.other.invalid/}", "http://all.invalid/", "https://data.invalid/{open/a,open/b}",
        "https://data.invalid/open/{a%2C.,b}./c", "https://data.invalid/open/{./,?}%{2..2}e%{2..2}e/a"}) {
    EXPECT_EQ(decision(url).rule, Rule::Url) << url;
  }
  EXPECT_EQ(rule_of("SELECT * FROM url('https://data.invalid/open?a=1', CSV)", policy), "allowed");
  const auto with_header = [&](const char* header) {
    return rule_of(fmt::format("SELECT * FROM url('https://all.invalid/a', CSV, headers({} = 'a'))", header), policy);
  };
  EXPECT_EQ(with_header("'Accept'"), "allowed");
  EXPECT_EQ(with_header("'Authorization' = 'Bearer ' || 'b', 'Accept'"), "allowed");
  for (const char* header : {"'Host'", "'X-Forwarded-Host'", "'Content-Length'", "'Transfer-Encoding'", "'Ho' || 'st'",
                             "'Ho st'", "'x-amz-copy-source'", "'a' = 'b' IS NULL::Enum8('Host' = 0)::String"}) {
    EXPECT_EQ(with_header(header), "url");
  }

  policy.mode = Mode::ReadWrite;
  EXPECT_EQ(rule_of("INSERT INTO FUNCTION s3('https://data.invalid/open/a', 'CSV', 'p String') SELECT 'a'", policy),
            "allowed");
  for (const char* sql :
       {"SELECT * FROM s3('https://data.invalid/open/%7B..,x%7D/a', 'CSV')",
        "INSERT INTO FUNCTION s3('https://data.invalid/open/a', 'CSV', 'p String') PARTITION BY p SELECT '..'",
        "CREATE TABLE scratch.t (p String) ENGINE = S3('https://data.invalid/open/a', 'CSV') PARTITION BY p"}) {
    EXPECT_EQ(rule_of(sql, policy), "url") << sql;
  }
  EXPECT_EQ(rule_of("SELECT * FROM s3('https://data.invalid/open?**', CSV)", policy), "url");
  EXPECT_EQ(rule_of("SELECT * FROM s3('https://data.invalid/open/?.csv', CSV)", policy), "allowed");
  EXPECT_EQ(rule_of("SELECT * FROM s3('https://all.invalid/a', url = 'https://other.invalid/')", policy), "url");
  for (const char* sql : {"SELECT * FROM url('https://all.invalid/a', 'Values')",
                          "CREATE TABLE t (a UInt8) ENGINE = URL('https://all.invalid/a')",
                          "CREATE VIEW v AS SELECT * FROM url('https://all.invalid/a.values?.csv', auto)",
                          "CREATE TABLE t (a UInt8) ENGINE = S3('https://all.invalid/a', 'csvkey', 'secret')",
                          "CREATE TABLE t (a UInt8) ENGINE = S3('https://all.invalid/a', 'CSV', 'secret', 'token')",
                          "CREATE VIEW v AS SELECT * FROM s3('https://all.invalid/a.values%0a.csv', NOSIGN)",
                          "CREATE VIEW v AS SELECT * FROM s3('https://all.invalid/a.values%ff.csv', NOSIGN)",
                          "CREATE VIEW v AS SELECT * FROM s3('https://all.invalid/a', 'key', 'CSV')",
                          "INSERT INTO t VALUES (arrayReduce('f((SELECT * FROM url(''https://all.invalid/a'')))', []))",
                          "INSERT INTO t VALUES ((SELECT * FROM url('https://all.invalid/a')))"}) {
    EXPECT_EQ(rule_of(sql, policy), "unfixed-name") << sql;
  }
  for (const char* arguments : {"'https://all.invalid/a', CSVWithNames", "'https://all.invalid/a.parquet'"}) {
    EXPECT_EQ(rule_of(fmt::format("CREATE VIEW v AS SELECT * FROM url({})", arguments), policy), "allowed");
  }
  for (const char* arguments :
       {"CSV", "NOSIGN, CSV, 'a UInt8'", "'k', 's', CSV", "'k', 's', 'token', CSV, 'a UInt8'"}) {
    const std::string sql = fmt::format("CREATE VIEW v AS SELECT * FROM s3('https://all.invalid/a', {})", arguments);
    EXPECT_EQ(rule_of(sql, policy), "allowed") << sql;
  }
  EXPECT_EQ(rule_of("SELECT * FROM url('https://all.invalid/a', CSV, 'a String ALIAS file(''b'')')", policy), "file");
}

TEST(OperatorLists, AFileMustStayUnderItsRoot) {
  const testing::ScratchFolder scratch;
  const fs::path base = fs::canonical(scratch.path());
  for (const char* folder : {"root/plain", "root/linked/deep", "rootless"}) fs::create_directories(base / folder);
  for (const char* file : {"root/plain/a.csv", "rootless/a.csv"}) std::ofstream(base / file) << "1\n";
  fs::create_symlink(base / "root/plain/a.csv", base / "root/plain/inside.csv");
  fs::create_symlink(base / "root/plain", base / "root/plain/circle");
  fs::create_symlink(base / "rootless/a.csv", base / "root/linked/deep/out.csv");
  fs::create_symlink(base / "rootless/new.csv", base / "root/linked/dangling");
  fs::create_symlink(base / "rootless", base / "root/door");
  Policy policy = world_policy();
  policy.file_roots = {(base / "root").string()};
  const auto sql = [&](const char* path) { return fmt::format("SELECT * FROM file('{}/{}')", base.string(), path); };

  for (const char* path : {"root/plain/a.csv", "root/plain/inside.csv", "root/plain/**", "root/plain/{a,b}.csv",
                           "root/plain/new.csv", "root/linked/deep/*.tsv"}) {
    EXPECT_EQ(rule_of(sql(path), policy), "allowed") << path;
  }
  for (const char* path :
       {"rootless/a.csv", "root/../rootless/a.csv", "root/{.,a}./rootless/a.csv", "root*/a.csv", "root{,less}/a.csv",
        "root/door/a.csv", "root/*/a.csv", "root/linked/deep/o?t.csv", "root/linked/deep", "root/linked/**.csv",
        "root/linked/dangling", "root/{_partition_id}", "root/linked/deep/out.csv :: a.csv"}) {
    EXPECT_EQ(rule_of(sql(path), policy), "file") << path;
  }
  EXPECT_EQ(judged("SELECT * FROM file('plain/a.csv')", policy).decision.forward, sql("root/plain/a.csv"));
  EXPECT_EQ(parse_and_decide({sql("root/plain/a.csv")}, policy).decision.rule, Rule::File);
}

TEST(Errors, LoseHintsAndNamesFromOutsideTheScope) {
  Policy policy = world_policy();
  policy.deny_tables = {{"shop", "customers"}, {"shop", "old\\customers"}, {"shop", "a`customers"}};
  const auto filtered = [&](std::string_view text) {
    return filter_error(fmt::format("Code: 60. DB::Exception: {}", text), policy, "SELECT o.amount FROM orders o");
  };
  for (const char* text : {"Maybe you meant hr.salaries?. (UNKNOWN_TABLE)", "Maybe you meant `h r`.`salaries?`?",
                           "Maybe you meant hr.`Who? salaries`?. (UNKNOWN_TABLE)",
                           "Maybe you meant shop.`old\\\\customers`?", "Tables depend on it: shop.`a\\`customers`",
                           "Table shop.a does not exist. Maybe you meant customers?", "Maybe you meant shop.customers?",
                           "Database shop does not exist. Maybe you meant salaries?. (UNKNOWN_DATABASE)",
                           "In scope SELECT 'Maybe you meant shop.a'. Maybe you meant customers?",
                           "Cannot drop shop.orders, because some tables depend on it: 2024_hr.salaries",
                           "Cannot drop shop.orders, because some tables depend on it: hr.salaries, `hr`.`salaries`"}) {
    EXPECT_THAT(filtered(text), ::testing::AllOf(Not(HasSubstr("salaries")), Not(HasSubstr("customers"))));
  }
  EXPECT_EQ(filter_error("No table `a`: Maybe you meant hr.salaries?. (CODE)", world_policy()), "No table `a`. (CODE)");
  EXPECT_EQ(filter_error("No table. Maybe you meant hr.salaries?: In scope", world_policy()), "No table: In scope");
  for (const char* text : {"Maybe you meant shop.orders?. (UNKNOWN_TABLE) (version 26.7.2.1)",
                           "Exception happened during execution of mutation 'mutation_5.txt'",
                           "Code: 1000, e.code() = 0, e.displayText() = Not found",
                           "Unknown identifier `o.amount`. Maybe you meant: ['amount']"}) {
    EXPECT_THAT(filtered(text), HasSubstr(text));
  }
  for (size_t tail = 480; tail < 510; ++tail) {
    EXPECT_THAT(filtered(std::string(20'000, ' ') + "hr.salaries " + std::string(tail, 'a')), Not(HasSubstr("ries")));
  }
  EXPECT_THAT(filtered(std::string(64'000, ' ') + "shop.custom" + std::string(kErrorWasCut)), Not(HasSubstr("custom")));
  const std::string long_one = filtered(std::string(100'000, 'a') + " (TYPE_MISMATCH)");
  EXPECT_LE(long_one.size(), 2000U);
  EXPECT_THAT(long_one, ::testing::EndsWith("(TYPE_MISMATCH)"));
}

}  // namespace
}  // namespace chgate::policy
