#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "gateway/gate/wording.h"
#include "tests/unit/gate/fixture.h"

namespace {
std::atomic<bool> disk_fails = false;
}

// Stands in for the C library's.
extern "C" int fdatasync(int descriptor) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (!disk_fails) return static_cast<int>(syscall(SYS_fdatasync, descriptor));
  errno = EIO;
  return -1;
}

namespace chgate::gate {
namespace {

TEST_F(Gate, TheCostGuardStandsAfterAFailedSync) {
  policy.max_scan_rows = 100;
  disk_fails = true;
  EXPECT_THAT(run("INSERT INTO scratch.notes (id) VALUES (900)"), StartsWith("refused audit"));
  EXPECT_THAT(run("SELECT sum(number) FROM numbers(1000)"), StartsWith("refused cost"));
  EXPECT_EQ(run("SELECT toUInt8(sum(number)) FROM numbers(3)"), "[[3]]");
  disk_fails = false;
  EXPECT_EQ(world().sql("SELECT count() FROM scratch.notes WHERE id = 900"), "0");
}

TEST_F(Gate, ACancelledCheckIsRefusedAndRecorded) {
  const std::stop_source stop;
  context.cancelled = stop.get_token();
  stop.request_stop();
  std::string sql = "SELECT 'hunter2'";
  for (int i = 0; i < 20'000; ++i) sql += ", 1";
  EXPECT_THAT(run(sql), AllOf(StartsWith("refused budget"), HasSubstr("cancelled")));
  EXPECT_EQ(last_record().at("decision"), "DENY");
  EXPECT_EQ(last_record().at("rule"), "budget");
  EXPECT_THAT(last_record().dump(), Not(HasSubstr("hunter2")));
}

TEST(Budget, APassedDeadlineRefusesEvenAShortStatement) {
  const grammar::Context context{.budget = {.deadline = std::chrono::steady_clock::now()}};
  const policy::Decision decision = policy::parse_and_decide({"SELECT 1", context}, {}).decision;
  EXPECT_EQ(decision.rule, policy::Rule::Budget);
  EXPECT_THAT(decision.reason, HasSubstr("timed out"));
}

TEST_F(Gate, APasswordInsideAParameterStaysOutOfTheTrail) {
  send({.sql = "SELECT * FROM url({u:String})", .parameters = {{"u", "https://ann:hunter2@host.invalid/a.csv"}}});
  EXPECT_THAT(last_record().dump(), AllOf(HasSubstr("host.invalid"), Not(HasSubstr("hunter2"))));
}

TEST_F(Gate, ARefusalOfABareNameSaysHowToQualifyIt) {
  policy.databases = {"shop"};
  EXPECT_THAT(send({.sql = "SELECT count() FROM orders", .default_database = "default"}),
              AllOf(HasSubstr("default.orders is outside"), HasSubstr("write `shop.orders`")));
  EXPECT_THAT(run("SELECT * FROM hr.salaries"), Not(HasSubstr("shop.salaries")));
}

TEST_F(Gate, ARemoteCallerIsToldOfTheirRoleAndTheTrailOfTheVariable) {
  context.caller.address = "192.0.2.1";
  EXPECT_THAT(run("DROP TABLE orders"), HasSubstr("a role in admin mode that may delete. Your role is analyst."));
  EXPECT_THAT(last_record().at("reason").get<std::string>(), HasSubstr("CLICKHOUSE_MODE=admin"));
}

TEST_F(Gate, APreviewTellsARemoteCallerOfTheirRoleToo) {
  context.caller.address = "192.0.2.1";
  policy.max_scan_rows = 1;
  for (const std::string_view sql : {"SELECT sum(amount) FROM orders", "DELETE FROM orders WHERE amount > 1"}) {
    EXPECT_THAT(send({.sql = sql, .intent = policy::Intent::Preview}),
                AllOf(HasSubstr("your role's max_scan_rows"), Not(HasSubstr("CHGATE_"))));
  }
}

TEST(Wording, NoRefusalOfTheCorpusNamesAVariableToARemoteCaller) {
  const identity::Caller caller{.role = std::make_shared<policy::Role>(), .address = "192.0.2.1"};
  for (const testing::Case& one : testing::read_cases()) {
    const std::string reason = one.decide(testing::world_policy(policy::Tier::ReadOnly)).decision.reason;
    EXPECT_THAT(worded_for(caller, reason), AllOf(Not(HasSubstr("CLICKHOUSE_")), Not(HasSubstr("CHGATE_")))) << one.sql;
  }
}

TEST(Wording, OnStdioOnlyTheRoleOfTheVariablesIsToldAboutThem) {
  const auto worded = [](const char* role) {
    return worded_for({.role = policy::make_role(role, {})}, "It needs CLICKHOUSE_MODE=read-write.");
  };
  EXPECT_EQ(worded("default"), "It needs CLICKHOUSE_MODE=read-write.");
  EXPECT_EQ(worded("analyst"), "It needs a role in read-write mode. Your role is analyst.");
}

TEST_F(Gate, ErrorsTellNothingOfHiddenObjectsThatAStatementSetsToWork) {
  world().sql("CREATE TABLE scratch.watched (id UInt8, v String) ORDER BY id");
  world().sql(
      "CREATE MATERIALIZED VIEW hr.secret_view ENGINE = Memory AS "
      "SELECT v, throwIf(id = 7, 'secret_text') FROM scratch.watched");
  policy = testing::world_policy();
  for (const auto& [sql, cause] : {std::pair{"ALTER TABLE scratch.watched DROP COLUMN v", "referenced by materialized"},
                                   {"INSERT INTO scratch.watched VALUES (7, '')", "FUNCTION_THROW_IF"}}) {
    EXPECT_THAT(world().try_sql(sql).text, HasSubstr("secret_"));
    EXPECT_THAT(run(sql), AllOf(StartsWith("error: Code: "), HasSubstr(cause), Not(HasSubstr("secret_"))));
  }
}

TEST(Errors, OfACommandOnTheWholeServerKeepOnlyTheirCode) {
  const policy::Policy policy = testing::world_policy();
  const policy::Judgement flush = policy::parse_and_decide({"SYSTEM FLUSH LOGS"}, policy);
  const std::string message = "Code: 6. DB::Exception: Cannot parse 'secret'. (CANNOT_PARSE_TEXT) (version 26.7.2.1)";
  EXPECT_THAT(policy::filter_error(message, policy, flush),
              AllOf(StartsWith("Code: 6. "), HasSubstr("(CANNOT_PARSE_TEXT)"), Not(HasSubstr("secret"))));
  EXPECT_EQ(policy::filter_error(message, {}, flush), message);
}

}  // namespace
}  // namespace chgate::gate
