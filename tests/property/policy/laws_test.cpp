// Laws of the policy. For a long run: RC_PARAMS="seed=2 max_success=100000" build/bin/property_policy

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cctype>

#include "common/text.h"
#include "policy/decide.h"
#include "tests/corpus/world.h"

namespace chgate::policy {
namespace {

using testing::Case;
using testing::world_policy;
using Texts = std::vector<std::string>;

size_t below(size_t end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, end)); }

template <typename List>
auto one_of(const List& list) {
  return list[below(list.size())];
}

// One trial is cheap, so each of RapidCheck's rounds makes several.
void check_law(const std::function<void()>& trial) {
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 10; ++round) trial();
  }));
}

// Each `@` is a place for an expression, each `#` for a table, and `~` is a database.
const Texts kStatements{
    "SELECT @",
    "FROM # SELECT @",
    "SELECT 1 FROM # AS a JOIN # AS b ON @",
    "SELECT 1 FROM orders ARRAY JOIN @ PREWHERE @ WHERE @ GROUP BY @ HAVING @ QUALIFY @",
    "SELECT 1 FROM orders WINDOW w AS (PARTITION BY @) ORDER BY @ WITH FILL FROM @ LIMIT 1 BY @ LIMIT @",
    "WITH @ AS a, c AS (SELECT * FROM #) SELECT DISTINCT ON (@) * REPLACE (@ AS a) APPLY (x -> @) FROM c",
    "SELECT 1 UNION ALL (SELECT @ EXCEPT SELECT 1 FROM #)",
    "EXPLAIN SYNTAX SELECT @",
    "DESCRIBE #",
    "SHOW TABLES WHERE @",
    "INSERT INTO scratch.notes VALUES (1, 'a'), (@, 1) (2, @)",
    "INSERT INTO scratch.notes SELECT @ FROM #",
    "CREATE TABLE t (a UInt8 DEFAULT @, CONSTRAINT c CHECK @) ORDER BY @ TTL d WHERE @",
    "CREATE TABLE t ENGINE = Memory AS SELECT * FROM #",
    "CREATE VIEW v AS SELECT @ FROM #",
    "CREATE FUNCTION f AS x -> 1 + @",
    "ALTER TABLE scratch.notes ADD COLUMN a UInt8 ALIAS @, ADD INDEX i @ TYPE minmax",
    "ALTER TABLE scratch.notes UPDATE a = @ WHERE @",
    "ALTER TABLE scratch.notes DROP PARTITION tuple(@)",
    "ALTER TABLE scratch.view MODIFY QUERY SELECT 1 FROM #",
    "DELETE FROM scratch.notes WHERE @",
    "CREATE ROW POLICY p ON orders USING @ TO ALL",
    "KILL QUERY WHERE query_id = 'a' AND (@)",
};
const Texts kNestingExpressions{
    "f(1, @)",
    "(@, 1)",
    "[@][1]",
    "(1 + @)",
    "(NOT @)",
    "(1 ? @ : 2)",
    "(1 BETWEEN @ AND 2)",
    "CAST(@ AS String)",
    "CASE WHEN @ THEN 1 END",
    "arrayMap(x -> @, [1])",
    "sum(1) OVER (ORDER BY @)",
    "sum(1) FILTER (WHERE @)",
    "quantile(@)(1)",
    "SUBSTRING('a' FROM @)",
    "(INTERVAL (@) DAY)",
    "(SELECT @)",
    "(SELECT 1 FROM #)",
    "EXISTS (SELECT 1 FROM #)",
    "(1 IN (SELECT 1 FROM #))",
    "(1 = ANY (SELECT 1 FROM #))",
};
const Texts kNamingExpressions{
    "(1 IN ~.t)",
    "(1 GLOBAL NOT IN ((+~.t AS a)))",
    "notNullIn(1, ~.t)",
    "notNullIn()(1, ~.t)",
    "(1 IN TRIM(BOTH '' FROM ~.t))",
    "arrayReduce('topK(1 IN ~.t)', [1])",
    "dictGet('~.t', 'a', 1)",
    "dictHas(~.t, 1)",
    "joinGet(`~.t`, 'a', 1)",
    "hasColumnInTable('~', 't', 'a')",
};
const Texts kNestingTables{
    "(SELECT @)",           "(SELECT 1 FROM #)", "view(SELECT 1 FROM #)",     "numbers(@)",
    "values('a UInt8', @)", "(VALUES (@))",      "(EXPLAIN SELECT 1 FROM #)", "(WITH c AS (SELECT 1 FROM #) SELECT 1)",
};
const Texts kNamingTables{
    "~.t",
    "`~`.\"t\"",
    "merge('~', 't')",
    "loop(~.t)",
    "dictionary('~.t')",
    "mergeTreeIndex('~', 't')",
    "~.v(a = 1)",
    "format(Values, '((SELECT 1 FROM ~.t))')",
    "generateRandom('a UInt8 DEFAULT 1 IN ~.t')",
};

// Fills one place of a template, at any depth, with something that names `~`, and the others with nothing of note.
std::string fill(std::string_view form, size_t depth) {
  size_t chosen = below(std::ranges::count_if(form, [](char c) { return c == '@' || c == '#'; }));
  std::string text;
  for (const char c : form) {
    if (c != '@' && c != '#') {
      text += c;
    } else if (chosen-- != 0) {
      text += c == '@' ? "1" : "orders";
    } else if (depth == 0) {
      text += one_of(c == '@' ? kNamingExpressions : kNamingTables);
    } else {
      text += fill(one_of(c == '@' ? kNestingExpressions : kNestingTables), depth - 1);
    }
  }
  return text;
}

std::string naming(std::string form, std::string_view database) {
  for (size_t at = form.find('~'); at != std::string::npos; at = form.find('~', at)) form.replace(at, 1, database);
  return form;
}

Case generated_case() {
  const std::string database = one_of(Texts{"shop", "scratch", "ledger", "hr"});
  return {.sql = naming(fill(one_of(kStatements), below(4)), database), .database = "shop"};
}

Case any_case() {
  static const std::vector<Case> kCases = testing::read_cases();
  return below(2) == 0 ? one_of(kCases) : generated_case();
}

bool allows(const Case& one, const Policy& policy) { return one.decide(policy).decision.verdict == Verdict::Allow; }

std::string in_any_case(std::string word) {
  for (char& c : word) c = below(2) == 0 ? c : static_cast<char>(std::tolower(c));
  return word;
}

std::string in_any_quotes(const std::string& name) {
  const std::string escaped = fmt::format("\\x{:02x}\\N{}", name.front(), name.substr(1));
  return one_of(Texts{name, "`" + name + "`", "\"" + escaped + "\"", "“" + name + "”"});
}

// Keywords are the words in capitals.
std::string respelled(std::string_view sql) {
  static const Texts kGaps{" ", "\n", "\t ", "/* ' /* */ \" */", " -- '\n", " # /*\n", " //\r'\n", "\u200b", "\u00a0"};
  static const Texts kNames{"shop", "scratch", "ledger", "hr", "orders", "notes", "dictGet", "merge", "notNullIn"};
  const bool has_data = sql.contains("notes VALUES");
  std::string text;
  while (!sql.empty()) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    size_t length = std::max<size_t>(1, std::ranges::find_if_not(sql, is_letter) - sql.begin());
    if (std::string_view("'`\"").contains(sql.front())) length = sql.find(sql.front(), 1) + 1;
    const std::string token(sql.substr(0, length));
    sql.remove_prefix(length);
    if (token == " ") {
      // In rows of VALUES, ClickHouse does not know every kind of comment.
      text += kGaps[below(has_data ? 3 : kGaps.size())];
    } else if (std::ranges::contains(kNames, token)) {
      text += in_any_quotes(token);
    } else {
      text += length > 1 && is_letter(token.front()) && token == to_upper(token) ? in_any_case(token) : token;
    }
  }
  return text;
}

TEST(Laws, AHigherTierNeverAllowsLess) {
  check_law([] {
    const Case one = any_case();
    const size_t lower = below(3);
    RC_LOG() << one.sql << '\n';
    RC_ASSERT(!allows(one, world_policy(testing::kTiers.at(lower))) ||
              allows(one, world_policy(testing::kTiers.at(lower + 1 + below(3 - lower)))));
  });
}

TEST(Laws, AShorterAllowListOrANewDenialNeverAllowsMore) {
  check_law([] {
    const Case one = any_case();
    Policy wide = world_policy();
    wide.databases = {"shop", "scratch", "ledger", "hr", "system"};
    std::erase_if(*wide.databases, [](const std::string&) { return below(5) == 0; });
    Policy narrow = wide;
    std::erase_if(*narrow.databases, [](const std::string&) { return below(3) == 0; });
    if (below(3) == 0) narrow.deny_tables = {{"shop", one_of(Texts{"orders", "t", "*"})}};
    if (below(3) == 0) narrow.protected_databases.emplace_back("scratch");
    if (below(3) == 0) wide.databases.reset();
    RC_LOG() << one.sql << '\n';
    RC_ASSERT(!allows(one, narrow) || allows(one, wide));
  });
}

TEST(Laws, SpellingNeverChangesADecision) {
  check_law([] {
    Case one = generated_case();
    const Judgement plain = one.decide(world_policy());
    one.sql = respelled(one.sql);
    const Judgement other = one.decide(world_policy());
    RC_LOG() << one.sql << '\n' << other.decision.reason << '\n';
    RC_ASSERT(plain.decision.rule == other.decision.rule);
    RC_ASSERT(plain.decision.needs == other.decision.needs);
    RC_ASSERT(plain.statement.objects == other.statement.objects);
  });
}

// With `scratch` in its place the statement passes, so it is the reference that is refused.
TEST(Laws, AForbiddenReferenceIsRefusedWhereverItStands) {
  check_law([] {
    const std::string form = fill(one_of(kStatements), below(5));
    const auto decision = [&](std::string_view database) {
      return Case{.sql = naming(form, database), .database = "shop"}.decide(world_policy()).decision;
    };
    const Decision permitted = decision("scratch");
    RC_LOG() << form << '\n' << permitted.reason << '\n';
    const bool word_in_data = form.contains("notes VALUES") && (form.contains("dictHas") || form.contains("joinGet"));
    const bool word_in_lambda =
        (form.contains("loop(") || form.contains("format(")) && (form.contains("->") || form.contains("POLICY"));
    const bool refused_form = permitted.reason.contains("in APPLY or REPLACE") ||
                              permitted.reason.contains("cannot hold an EXPLAIN") ||
                              permitted.reason.contains("RENAME COLUMN can change");
    RC_ASSERT(permitted.verdict == Verdict::Allow || refused_form || word_in_data || word_in_lambda ||
              form.starts_with("KILL") || (form.starts_with("CREATE FUNCTION") && form.contains("AS a")));
    RC_ASSERT(decision("hr").verdict == Verdict::Deny);
    RC_ASSERT(decision("hr").rule != Rule::Syntax);
  });
}

TEST(Laws, WhatIsForwardedWouldBeAllowedAsItStands) {
  check_law([] {
    Case one = any_case();
    const Judgement first = one.decide(world_policy());
    if (first.decision.verdict != Verdict::Allow || first.statement.listing) return;
    one.sql = first.decision.forward;
    RC_LOG() << one.sql << '\n';
    RC_ASSERT(one.decide(world_policy()).decision.needs == first.decision.needs);
  });
}

// Any bytes, and many of those that end a quote or a comment, as one string, name or comment.
std::string enclosed_bytes() {
  static const Texts kMarks{"'",  "\"", "`",  "\\", "$", "$t$",    "--",
                            "/*", "*/", "\n", "\r", ";", "\u2019", " FROM orders "};
  std::string bytes = "a";
  for (size_t count = below(8); count > 0; --count) {
    bytes += below(3) == 0 ? std::string(1, static_cast<char>(below(256))) : one_of(kMarks);
  }
  const auto escaped = [&](char quote) {
    std::string text(1, quote);
    for (const char c : bytes) text += c == quote || c == '\\' ? std::string{'\\', c} : std::string{c};
    return text + quote;
  };
  std::string line = bytes;
  std::erase(line, '\n');
  return one_of(Texts{escaped('\''), escaped('"'), escaped('`'), "$tag$" + bytes + "$tag$", "1 --" + line + "\n"});
}

TEST(Laws, BytesInQuotesAndCommentsNeverChangeWhatIsRead) {
  check_law([] {
    const std::string form = fmt::format("SELECT {}, {} FROM ", enclosed_bytes(), enclosed_bytes());
    RC_LOG() << form << '\n';
    const Judgement hidden = Case{.sql = form + "hr.salaries", .database = "shop"}.decide(world_policy());
    RC_ASSERT(hidden.decision.rule == Rule::AllowList);
    const Judgement visible = Case{.sql = form + "customers", .database = "shop"}.decide(world_policy());
    RC_ASSERT(visible.decision.verdict == Verdict::Allow);
    const auto forwarded = grammar::parse(visible.decision.forward, {.default_database = "shop"});
    RC_ASSERT(forwarded && forwarded->objects == (std::vector<grammar::Object>{{"shop", "customers"}}));
  });
}

TEST(Laws, ADamagedStatementIsRefusedOrStaysInScope) {
  check_law([] {
    Case one = any_case();
    const std::string donor = any_case().sql;
    const std::string patch = below(2) == 0 ? donor.substr(below(donor.size()), below(30))
                                            : std::string(below(2), *rc::gen::arbitrary<char>());
    one.sql.replace(below(one.sql.size()), below(8), patch);
    const Judgement judgement = one.decide(world_policy());
    RC_LOG() << one.sql << '\n';
    if (judgement.decision.verdict == Verdict::Deny) {
      RC_ASSERT(!judgement.decision.reason.empty());
      return;
    }
    RC_ASSERT(grammar::parse(judgement.decision.forward, {}).has_value());
    RC_ASSERT(!std::ranges::contains(judgement.statement.objects, "hr", &grammar::Object::database));
  });
}

}  // namespace
}  // namespace chgate::policy
