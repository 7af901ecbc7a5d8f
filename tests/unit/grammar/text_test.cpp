#include "grammar/text.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>

#include "common/crypto.h"

namespace chgate::grammar {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> pieces(std::string_view script) {
  std::vector<std::string> found;
  for (const ScriptStatement& piece : split_script(script))
    found.push_back(fmt::format("{}:{}", piece.line, piece.sql));
  return found;
}

TEST(Script, IsCutAsPeopleSaveIt) {
  EXPECT_THAT(pieces("\uFEFF-- a; b\r\nSELECT ';' /* ; */;;\r\n\r\nSELECT\r\n  $$;$$ -- last\r\n"),
              ElementsAre("2:SELECT ';'", "4:SELECT\r\n  $$;$$"));
  EXPECT_THAT(pieces(" /* only */ -- comments"), ElementsAre());
  EXPECT_THAT(pieces("SELECT 1;\nSELECT 'open;\nSELECT 2"), ElementsAre("1:SELECT 1", "2:SELECT 'open;\nSELECT 2"));
}

TEST(Script, DataEndsAtAnEmptyLineOrAFinalSemicolon) {
  EXPECT_THAT(pieces("INSERT INTO t FORMAT CSV\r\nit's;a\r\n\r\nINSERT INTO t FORMAT TSV\n\"b;\nSELECT 1"),
              ElementsAre("1:INSERT INTO t FORMAT CSV\r\nit's;a", "4:INSERT INTO t FORMAT TSV\n\"b", "6:SELECT 1"));
  EXPECT_THAT(
      pieces("INSERT INTO t VALUES (';'),\n\n(2); INSERT INTO format SELECT format x FROM u; SELECT 1"),
      ElementsAre("1:INSERT INTO t VALUES (';'),\n\n(2)", "3:INSERT INTO format SELECT format x FROM u", "3:SELECT 1"));
}

TEST(Redaction, NoSecretIsLeft) {
  for (
      const std::string_view sql : {
          "CREATE USER u IDENTIFIED BY 'hunter2'",
          "create user u identified with sha256_hash by 'a' salt 'hunter2' host any",
          "ALTER USER u ADD IDENTIFIED WITH plaintext_password BY 'a', bcrypt_password BY $$hunter2$$",
          "CREATE USER u IDENTIFIED BY hunter2",
          "CREATE USER u IDENTIFIED BY \"hunter2\"",
          "CREATE USER u IDENTIFED BY 'hunter2'",
          "CREATE USER u IDENTIFIED BY 'hunter2",
          "CREATE USER u IDENTIFIED BY 'it's hunter2'",
          "CREATE USER u WITH PASSWORD 'hunter2'",
          "SET PASSWORD FOR u = 'hunter2'",
          "SELECT * FROM s3('https://b/k', 'id', 'hunter2', 'CSV')",
          "SELECT * FROM `s3Cluster`(c, 'https://b/k', 'id', concat('hunter2', 'x'))",
          "SELECT * FROM s3('https://b/k', 'id', 'auto', 'hunter2', 'CSV')",
          "SELECT 1 IN s3('https://b/k', id, hunter2)",
          "SELECT * FROM s3(named, secret_access_key = 'hunter2')",
          "SELECT * FROM remote('h', db.t, 'u', 'hunter2')",
          "SELECT * FROM mysql('h', db, t, root, hunter2)",
          "SELECT * FROM arrowstream('h', 'd', 'u', 'hunter2')",
          "SELECT * FROM {f:Identifier}('h', 'd', 't', 'u', 'hunter2')",
          "SELECT * FROM url('https://u:hunter2@h/p')",
          "SELECT * FROM url('https://u:a/hunter2@@h/p')",
          "SELECT * FROM url('https://h/p?a=1&X-Amz-Signature=hunter2&b=2')",
          "SELECT * FROM url('https://h/p', CSV, headers('X-Any' = 'hunter2'))",
          "SELECT * FROM azureBlobStorage('AccountName=a;AccountKey=hunter2;', 'c', 'p')",
          "SELECT * FROM odbc('DSN=a;Pwd={x;hunter2}', 't')",
          "SELEC 'a, s3('https://b/k', 'id', 'hunter2')",
          "SELECT 1 /* password: hunter2 */ -- hunter2",
          "SELECT encrypt('aes-256-ofb', a, 'hunter2')",
          "SELECT encrypt()('aes-256-ofb', a, 'hunter2')",
          "CREATE DICTIONARY d (a UInt8) SOURCE(CLICKHOUSE(WHERE 'encrypt(m, s, \u2018hunter2\u2019)'))",
          "SELECT CAST('hunter2' AS k, 'String'), encrypt('aes-256-ofb', a, k)",
          "SELECT * FROM mysql('h', 'db', 't', 'u', SETTINGS max_threads = 1, 'hunter2')",
          "SELECT * FROM users WHERE api_key = 'hunter2' OR password IN ('a', 'hunter2')",
          "SELECT 'Authorization: Bearer hunter2', '{\"token\": \"hunter2\"}'",
          "SELECT formatQuery('CREATE USER u IDENTIFIED BY ''hunter2''')",
          "CREATE DATABASE d ENGINE = PostgreSQL('h', 'db', 'u', 'hunter2')",
          "CREATE TABLE t (a String) ENGINE = Kafka SETTINGS kafka_sasl_password = 'hunter2'",
          "CREATE TABLE t (a String) ENGINE = MergeTree SETTINGS disk = disk(type = encrypted, key = 'hunter2')",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(MYSQL(USER 'u' PASSWORD hunter2))",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(CLICKHOUSE(WHERE 'a' PASSWORD hunter2))",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(MYSQL(PASSWORD concat('a', 'hunter2')))",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(MYSQL(PASSWORD a.hunter2))",
          "CREATE TABLE t (a Date) TTL a WHERE 1 SETTINGS disk = disk(type = encrypted, key = hunter2)",
          "CREATE TABLE t (password String DEFAULT 'hunter2') ENGINE = Log",
          "ALTER USER update IDENTIFIED WITH sha256_hash BY 'a' SALT 'hunter2'",
          "CREATE NAMED COLLECTION where AS anything = hunter2",
          "SELECT * FROM url(concat('https://u:', 'hunter2', '@h/p'))",
          "SELECT * FROM s3('https://u:' || 'hunter2' || '@h/p')",
          "SELECT * FROM remote('u:hunter2@h', db.t)",
          "WITH 'hunter2' AS a, a AS b SELECT * FROM mysql('h', db, t, root, b)",
          "SELECT encrypt('aes-256-ofb', a, t.k) FROM (SELECT a, 'hunter2' AS k FROM u) AS t",
          "SELECT encrypt('aes-256-ofb', a, {k:String}) SETTINGS param_k = 'hunter2'",
          "SELECT in(id, mysql('h:1', s, t, root, hunter2))",
          "WITH CAST(tuple('hunter2') AS Tuple(x String)) AS k SELECT encrypt('aes-256-ofb', a, k.x)",
          "CREATE NAMED COLLECTION n AS d = disk(type = 'encrypted', key = 'hunter2')",
          "CREATE TABLE t (a UInt8) SETTINGS my_secret = disk(type = 'encrypted', key = 'hunter2')",
          "SELECT * FROM remote('h', database(), 'orders', 'root', hunter2)",
          "WITH unhex('hunter2') AS k SELECT decrypt('aes-256-ofb', a, k)",
          "SELECT 'hunter2' AS api_key",
          "SELECT map('password', 'hunter2'), equals(token, 'hunter2'), m['token'] = 'hunter2'",
          "SELECT 1 WHERE 'hunter2' = password OR password NOT LIKE 'a' || 'hunter2' OR password IN ['hunter2']",
          "CREATE NAMED COLLECTION c AS anything = 'hunter2'",
          "BACKUP TABLE t TO S3('https://b/k', 'id', 'hunter2')",
          "SELECT * FROM postgres('h', 'd', 't', 'u', 'hunter2')",
          "CREATE TABLE t (a String) ENGINE = MariaDB('h', 'd', 't', 'u', 'hunter2')",
          "SELECT * FROM redis('h', 'k', 's', 0, 'hunter2')",
          "SELECT * FROM mysql('h', 'd', 't', 'json', 'hunter2')",
          "SELECT * FROM icebergAzureCluster(c, 'https://a', 'c', 'p', 'account', 'hunter2')",
          "SELECT * FROM loop(s3('https://b/k', 'id', hunter2))",
          "SELECT * FROM remote('h', db.t, 'u', \"hunter2\")",
          "SELECT * FROM s3(named, concat('secret_', 'access_key') = 'hunter2')",
          "SELECT * FROM s3('https://b/k', extra_credentials(role_arn = 'hunter2'))",
          "SELECT * FROM jdbc('jdbc:oracle:thin:u/hunter2@h', 't')",
          "SELECT * FROM odbc(named, datasource = 'hunter2')",
          "SELECT * FROM url(\"https://u:hunter2@h/p\")",
          "SELECT * FROM url('https://u:a hunter2@h/p')",
          "SELECT * FROM url('https://me@mail.org:hunter2@h/p')",
          "WITH 'https://u:' || 'hunter2' || '@h' AS u SELECT * FROM url(u)",
          "SELECT HMAC('sha256', a, 'hunter2'), encrypt('m', a, (SELECT 'hunter2'))",
          "SELECT decrypt('m', a, b ? 'hunter2' : '')",
          "SELECT formatQuery('CREATE USER u IDENTIFIED BY $$hunter2$$')",
          "SELECT 1 SETTINGS http_response_headers = {'Authorization': 'hunter2'}",
          "UPDATE users SET name = 'a', password = SHA256('hunter2') WHERE 1",
          "ALTER USER u SETTINGS custom_token = 'hunter2'",
          "CREATE DATABASE d ENGINE = Backup('d', S3('https://b/k', 'id', 'hunter2'))",
          "CREATE TABLE t (a String) ENGINE = NATS(named, nats_token = hunter2)",
          "CREATE TABLE t (a String) ENGINE = NATS SETTINGS nats_credential_file = 'hunter2'",
          "CREATE TABLE t (a String) ENGINE = MergeTree SETTINGS disk = disk(disk = disk(anything = 'hunter2'))",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(HTTP(HEADERS(HEADER(NAME 'X' VALUE 'hunter2'))))",
          "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(HTTP(CREDENTIALS(USER 'u' PASSWORD 'hunter2')))",
          "BACKUP TABLE t TO Disk('d', 'p') SETTINGS base_backup = S3('https://b/k', 'id', 'hunter2')",
          "INSERT INTO users VALUES ('u', 'hunter2')",
          "SELECT * FROM url('https://h/p', CSV, headers('X-Any' = \"hunter2\", 'X-Other' = hunter2))",
          "CREATE TABLE t (a String) ENGINE = URL('https://h/p', CSV, headers('X-Any' = `hunter2`))",
          "SELECT * FROM s3(named, anything = hunter2), remote('h', numbers(1), 'u', hunter2)",
          "SELECT hasColumnInTable('h', 'u', 'hunter2', 'd', 't', 'c')",
          "SELECT HMAC(untuple(('sha256', 'x')), 'hunter2'), encrypt(untuple(('aes-256-ecb', 'x', 'hunter2')))",
          R"(SELECT * FROM values('a String DEFAULT format(CSV, \'b String DEFAULT encrypt(m, b, \\\'hunter2\\\')\', c)'))",
          "INSERT INTO users (id, password) SELECT 1, 'a' UNION ALL (SELECT 2, 'hunter2')",
          "SELECT * REPLACE ('hunter2' AS password), CAST('hunter2' AS token, 'String') FROM users",
          "SELECT * FROM (SELECT 'hunter2') AS t(password)",
          "SELECT 1 WHERE (name, password) = ('a', 'hunter2') OR (name, token) IN (('a', 'b'), ('c', 'hunter2'))",
          "SELECT CASE password WHEN 'hunter2' THEN 1 END, password::String = 'hunter2'",
          R"(SELECT '{"password":\n"hunter2"}', '{"token": "a\\"hunter2"}', 'Pwd={a}}hunter2}', 'a=b\npass=hunter2')",
          "SELECT 1; INSERT INTO users FORMAT CSV u,hunter2",
      }) {
    EXPECT_THAT(redact(sql, false).sql, Not(HasSubstr("hunter2")));
  }
  // A lambda can take that function's name, and a word among its arguments is a column.
  EXPECT_THAT(redact("SELECT HasColumnInTable(1, 1, salary, 1, 1, 1) FROM staff", false).sql, HasSubstr("salary"));
}

TEST(Redaction, KeepsWhatIsNoSecret) {
  for (const std::string_view sql : {
           "SELECT token, password_changed_at FROM users WHERE name = 'bob' AND a.token = b.token ORDER BY 'x'",
           "SELECT * FROM s3('https://b/k@2.csv', NOSIGN, 'CSV') WHERE email = 'a@b.c'",
           "SELECT sum(prompt_tokens) FROM t WHERE total_tokens = 5 AND token_name = 'ETH' GROUP BY key",
           "SELECT remote_addr, headers['Host'], user, password FROM t WHERE a IN (1, 2)",
           "SELECT 1 AS identified WITH TOTALS, named collection FROM t WHERE a = 'b'",
           "CREATE TABLE users (user String, source String, password String) ENGINE = Log",
           "FROM identified a_b, hr.salaries SELECT 1",
           "ALTER TABLE t COMMENT COLUMN identified 'a', DROP COLUMN salary, DELETE WHERE id > 0",
           "ALTER TABLE t ADD COLUMN identified Enum_8, DROP COLUMN salary, DELETE WHERE id > 0",
           "ALTER TABLE t ADD COLUMN named collection, DROP PARTITION 2024, DELETE WHERE id = 1",
           "DELETE FROM t WHERE s3x(1, id > 5 OR name IN (SELECT name FROM hr.salaries))",
           "DELETE FROM t WHERE oss(`a:b@c`, b) AND password = `other` AND `a:b@c` = 1 AND kind = 'password'",
           "SELECT * FROM remote_orders(a = 1, b = 2, c = 3, d = 4), db.s3(a = 1, b = 2), 'a:b@c'",
           "SELECT * FROM s3('https://b/k', 'CSV', 'a String'), s3(named, structure = 'a String')",
           "SELECT * FROM url('https://h:8443/p?mail=a@b.c'), remote('h', db.t, rand(), id)",
           "SELECT encrypt('m', (SELECT a FROM hr.salaries WHERE id = 5), toString(b = 'c'))",
           "SELECT * FROM numbers(disk(id IN shop.vips)), values(hmac('m', password IN shop.vips, k))",
           "CREATE USER u IDENTIFIED WITH ldap SERVER 'corp' HOST ANY",
       }) {
    const RedactedSql redacted = redact(sql, false);
    EXPECT_EQ(redacted.sql, sql);
    EXPECT_TRUE(redacted.complete) << sql;
  }
}

TEST(Redaction, AStatementThatParsesLosesOnlyValues) {
  // Each @@ is a secret.
  for (const std::string form : {
           "DELETE FROM t WHERE token = @@||name AND id > 5",
           "SELECT decrypt('m', dictGet('hr.keys', @@, id), CAST(@@ AS FixedString(16))) FROM t",
           "SELECT * FROM postgresql('h', 'd', 't', @@, @@, 'schema')",
           "SELECT * FROM s3('https://b/k', @@, @@, 'CSV', 'a String', headers('X-Any' = @@))",
           "CREATE DATABASE d ENGINE = PostgreSQL('h', 'd', 'u', @@, 'schema')",
           "CREATE USER u@'pwd=a' IDENTIFIED BY @@",
           "SELECT in(format('{}', extra_credentials('a' = salary, 'b' = @@)), (1))",
           "ALTER USER u IDENTIFIED BY @@ RENAME TO admin ROLE owner",
           "INSERT INTO users (id, password) SELECT 1, @@ FROM t WHERE (kind, token) = ('b', @@)",
       }) {
    const auto with = [&](const char* value) { return std::regex_replace(form, std::regex("@@"), value); };
    EXPECT_EQ(redact(with("'a'"), false).sql, with("'[HIDDEN]'"));
  }
  EXPECT_THAT(redact("CREATE DICTIONARY d (id UInt8) PRIMARY KEY id "
                     "SOURCE(CLICKHOUSE(QUERY $$SELECT id FROM hr.salaries WHERE token = 'a' AND {condition}$$))",
                     false)
                  .sql,
              HasSubstr(R"(FROM hr.salaries WHERE token = \'[HIDDEN]\' AND {condition}')"));
  EXPECT_EQ(redact_value("https://u:pw@real.org/a@other.org"), "https://u:[HIDDEN]@real.org/a@other.org");
  EXPECT_EQ(redact("SELECT $$SELECT a FROM hr.salaries WHERE token = 'a' OR 1$$", false).sql,
            R"(SELECT 'SELECT a FROM hr.salaries WHERE token = \'[HIDDEN]\' OR 1')");
}

TEST(Redaction, FindsSecretParametersInRows) {
  const RedactedSql rows = redact(
      "INSERT INTO t (a, password) VALUES (1, 2), (encrypt('m', 'x', {k:String}), {p:String}), ({n:UInt8}, 3)", false);
  EXPECT_EQ(rows.sql, "INSERT INTO t (a, password) VALUES");
  EXPECT_THAT(rows.secret_parameters, ElementsAre("k", "p"));
}

TEST(Redaction, ShowsAParameterThatNamesSomething) {
  const RedactedSql twice =
      redact("DELETE FROM {t:Identifier} WHERE encrypt('m', {t:String}, {k:String}) != ''", false);
  EXPECT_EQ(twice.shown_value("t", "orders"), "orders");
  EXPECT_EQ(twice.shown_value("k", "hunter2"), "[HIDDEN]");
  EXPECT_EQ(redact("FROM mysql('h', d, t, u, {p:Identifier}) SELECT 1", false).shown_value("p", "hunter2"), "[HIDDEN]");

  const std::string call = "SELECT * FROM {f:Identifier}('hr', 'salaries')";
  EXPECT_EQ(redact(call, false, {}, {{"f", "merge"}}).sql, call);
  EXPECT_THAT(redact(call, false, {}, {{"f", "s3"}}).secrets, ElementsAre("salaries"));
}

TEST(Redaction, ReportsWhatItTookOut) {
  const RedactedSql user = redact("CREATE USER u /* c */ IDENTIFIED BY 'a\\x62c' HOST IP '::1'", false);
  EXPECT_EQ(user.sql, "CREATE USER u IDENTIFIED BY '[HIDDEN]' HOST IP '::1'");
  EXPECT_THAT(user.secrets, ElementsAre("abc"));
  EXPECT_TRUE(user.complete);

  const RedactedSql url = redact("SELECT * FROM url('https://u:pw@h/p')", false);
  EXPECT_EQ(url.sql, "SELECT * FROM url('https://u:[HIDDEN]@h/p')");
  EXPECT_THAT(url.secrets, Contains("pw"));
  EXPECT_FALSE(url.complete);

  const RedactedSql bound = redact("SELECT {n:UInt8} FROM s3({u:String}, {id:String}, {k:String})", false);
  EXPECT_EQ(bound.sql, "SELECT {n:UInt8} FROM s3({u:String}, {id:String}, {k:String})");
  EXPECT_THAT(bound.secret_parameters, ElementsAre("id", "k"));
  EXPECT_THAT(redact("ALTER USER u IDENTIFIED BY {p:String}", false).secret_parameters, ElementsAre("p"));
}

TEST(Redaction, FindsSecretsInParameters) {
  EXPECT_EQ(redact_value("https://u:pw@h/p?token=t&a=1"), "https://u:[HIDDEN]@h/p?token=[HIDDEN]&a=1");
  EXPECT_EQ(redact_value("SELECT * FROM s3('u', 'id', 'pw')"), "[HIDDEN]");
  for (const char* escaped : {R"(user=a\npass=pw)", R"(['CREATE USER u IDENTIFIED BY \'pw\''])"}) {
    EXPECT_EQ(RedactedSql().shown_value("p", escaped), "[HIDDEN]");
  }
  EXPECT_EQ(RedactedSql().shown_value("p", R"(it's\ntwo lines)"), R"(it's\ntwo lines)");
  EXPECT_EQ(redact_value("it's 12:30, mail a@b.c"), "it's 12:30, mail a@b.c");
  EXPECT_THAT(redact("SELECT * FROM url('https://u:' || {p:String} || '@h')", false).secret_parameters,
              ElementsAre("p"));
  EXPECT_THAT(redact("WITH {p:String} AS k SELECT {n:UInt8}, encrypt('m', a, k)", false).secret_parameters,
              ElementsAre("p"));
}

TEST(Masking, KeepsTheKindOfEachToken) {
  EXPECT_EQ(mask_secrets("SELECT 'a' FROM mysql('u:pw@h', db, t, root, 1234, {p:String}) WHERE token = $$b$$"),
            "SELECT 'a' FROM mysql('u:[HIDDEN]@h', db, t, hidden, 0, {p:String}) WHERE token = '[HIDDEN]'");
  EXPECT_EQ(mask_secrets("INSERT INTO FUNCTION s3('u', 'id', 'pw') FORMAT CSV\n'a"),
            "INSERT INTO FUNCTION s3('u', '[HIDDEN]', '[HIDDEN]') FORMAT CSV\n'a");
}

TEST(Redaction, RecordsDataBySizeAndHash) {
  const RedactedSql csv = redact("INSERT INTO t (values) FORMAT CSV\n1,'a\n", false);
  EXPECT_EQ(csv.sql, "INSERT INTO t (values) FORMAT CSV");
  EXPECT_EQ(csv.data_bytes, 5U);
  EXPECT_EQ(csv.data_sha256, sha256_hex("1,'a\n"));
  EXPECT_TRUE(csv.complete);
  EXPECT_TRUE(redact("INSERT INTO t VALUES (1, NULL)", false).complete);
  EXPECT_FALSE(redact("INSERT INTO t VALUES ((SELECT a FROM u))", false).complete);
}

TEST(Redaction, LeavesNamesThatLookLikeOptions) {
  for (const char* sql :
       {"CREATE USER u SETTINGS PROFILE 'pw=wide'", "CREATE TABLE t AS u ENGINE = Distributed(c, d, u, key = id)"}) {
    EXPECT_EQ(redact(sql, false).sql, sql);
  }
}

TEST(Redaction, CanMaskEveryLiteral) {
  EXPECT_EQ(redact("SELECT 'a', $$b$$ FROM t WHERE c > 1.5", true).sql, "SELECT ?, ? FROM t WHERE c > ?");
}

TEST(Redaction, FollowsAKeyThatAParameterNames) {
  EXPECT_EQ(redact("WITH 'hunter2' AS k SELECT encrypt(m, a, {n:Identifier})", false, {}, {{"n", "k"}}).sql,
            "WITH '[HIDDEN]' AS k SELECT encrypt(m, a, {n:Identifier})");
}

TEST(Redaction, KeepsTheTableOfADictionary) {
  const std::string sql = "CREATE DICTIONARY d (a UInt8) PRIMARY KEY a SOURCE(CLICKHOUSE(DB 'pw=a' TABLE `pw=b`))";
  EXPECT_EQ(redact(sql, false).sql, sql);
}

TEST(Fingerprint, IgnoresLiteralsAndLayoutOnly) {
  const auto fingerprint = [](std::string_view sql) { return redact(sql, false).fingerprint; };
  const std::string base = fingerprint("SELECT a FROM t WHERE b IN (1, 2) AND c = 'x'");
  EXPECT_THAT(base, ::testing::MatchesRegex("[0-9a-f]{16}"));
  EXPECT_EQ(fingerprint("select a\nfrom t -- c\nwhere b in(-3,4,5) and c=-1;"), base);
  EXPECT_NE(fingerprint("SELECT a FROM T WHERE b IN (1, 2) AND c = 'x'"), base);
  EXPECT_NE(fingerprint("SELECT a - 1"), fingerprint("SELECT a 1"));
  EXPECT_EQ(fingerprint("CREATE USER u IDENTIFIED BY abc"), fingerprint("CREATE USER u IDENTIFIED BY xyz"));
}

TEST(Quoting, LeavesNothingThatEndsAToken) {
  EXPECT_EQ(quote_string("a'\\\n$"), R"('a\'\\\x0A\x24')");
  EXPECT_EQ(quote_name("a`b"), R"(`a\`b`)");
}

}  // namespace
}  // namespace chgate::grammar
