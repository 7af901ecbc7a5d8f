// The readers of SQL treat some names specially, and must cope with each of them in every place of the grammar.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <random>

#include "common/text.h"
#include "grammar/outline.h"
#include "grammar/reads/columns.h"
#include "grammar/rehearsal_text.h"
#include "grammar/syntax/scanner.h"
#include "grammar/text.h"
#include "tests/property/grammar/agreement.h"
#include "tests/property/grammar/sentences.h"
#include "tests/support/engine_parser.h"

namespace chgate::testing {
namespace {

// The engine's table functions and engines, and the functions that name something or take credentials.
const std::vector<std::string>& special_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found = split_list(
        EngineParser::instance()
            .run("SELECT name FROM system.table_functions UNION ALL SELECT name FROM system.table_engines ORDER BY 1")
            .value(),
        '\n');
    // As often as all of those together.
    const std::vector<std::string> frequent = split_list(
        "format values view merge cluster remote loop url file s3 mysql lambda untuple tuple map in notIn if multiIf "
        "dictGet joinGet "
        "arrayMap arrayReduce arrayPartialSort hasColumnInTable headers disk encrypt equals currentDatabase count "
        "REGEXP CLICKHOUSE Buffer Distributed Merge Alias password system {p:Identifier} {p:String}",
        ' ');
    for (size_t index = 0, count = found.size(); index < count; ++index)
      found.push_back(frequent[index % frequent.size()]);
    return found;
  }();
  return names;
}

std::string with_special_names(const std::string& sql, uint64_t seed) {
  std::mt19937_64 random(seed);
  grammar::syntax::Scanner scanner(sql);
  std::string text;
  size_t copied = 0;
  for (auto token = scanner.next();
       token.kind != grammar::syntax::TokenKind::End && token.kind != grammar::syntax::TokenKind::Bad;
       token = scanner.next()) {
    const std::string_view word = scanner.text(token);
    if (token.kind != grammar::syntax::TokenKind::Word || word == to_upper(word) || random() % 3 != 0) continue;
    text += sql.substr(copied, token.begin - copied) + special_names()[random() % special_names().size()];
    copied = token.end;
  }
  return text + sql.substr(copied);
}

// False if it does not parse.
bool read_in_every_way(const std::string& sql) {
  const grammar::Context context{.parameters = {{"p", "format"}, {"a", "b"}}};
  EXPECT_EQ(grammar::redact(sql, false, {}, context.parameters).fingerprint.size(), 16U) << sql;
  const auto statement = grammar::parse(sql, context);
  if (!statement) return false;
  // Without its FORMAT clause, what follows or precedes that can be a syntax error.
  if (sql.contains("FORMAT")) return true;
  const auto again = grammar::parse(statement->forward, context);
  EXPECT_TRUE(again && again->statement_class == statement->statement_class) << sql;
  EXPECT_LE(grammar::reads::named_columns(*statement, context.parameters).size(), statement->references.size()) << sql;
  EXPECT_TRUE(grammar::outline(statement->forward)) << sql;
  EXPECT_TRUE(grammar::parse(grammar::mask_secrets(statement->forward), context)) << sql;
  for (const std::string& stand_in : grammar::stand_ins(statement->forward)) EXPECT_FALSE(stand_in.empty()) << sql;
  return true;
}

TEST(SpecialNames, StandAnywhere) {
  constexpr std::array kFrames{"{}", "{}", "CREATE VIEW v AS {}", "SELECT * FROM numbers(({}))", "SELECT 1 IN ({})"};
  const std::vector<std::string> samples = sample_statements();
  const size_t batch = is_long_run() ? 10'000 : 200;
  size_t made = 0;
  size_t parsed = 0;
  EXPECT_TRUE(rc::check([&] {
    const uint64_t first = *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
    for (uint64_t seed = first; seed != first + batch; ++seed, ++made) {
      const std::string sql =
          seed % 4 == 0 ? samples[seed / 4 % samples.size()] : generate_statement(seed, 2 + seed % 40);
      const char* const frame = sql.starts_with("SELECT") ? kFrames[seed % kFrames.size()] : "{}";
      parsed += read_in_every_way(fmt::format(fmt::runtime(frame), with_special_names(sql, seed))) ? 1 : 0;
    }
  }));
  EXPECT_GT(parsed, made / 3);
  EXPECT_TRUE(read_in_every_way("CREATE VIEW v AS SELECT * APPLY format FROM t"));
}

}  // namespace
}  // namespace chgate::testing
