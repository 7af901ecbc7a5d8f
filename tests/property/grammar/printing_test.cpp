// ClickHouse parses its own printing of a statement, so no name or string that we accept may lose its quotes there.
// Nothing is executed.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <iostream>
#include <map>
#include <ranges>

#include "common/text.h"
#include "grammar/statement.h"
#include "grammar/syntax/scanner.h"
#include "grammar/syntax/tree.h"
#include "tests/property/grammar/agreement.h"
#include "tests/property/grammar/sentences.h"
#include "tests/support/engine_parser.h"

namespace chgate::testing {
namespace {

namespace syntax = grammar::syntax;

// The second one shows a printer that escapes quotes but not backslashes.
const std::array<std::string, 2> kAwkwardTexts{"first'\"` last", R"(first\'\"\` last)"};

// The rules around a token and the keyword or symbol before it.
std::string place_of(const syntax::Tree& tree, uint32_t token) {
  std::vector<std::string_view> rules;
  for (const auto& node : tree.nodes) {
    if (node.first_token <= token && token < node.end_token) rules.push_back(to_string(node.rule));
  }
  return fmt::format("{} {} after {}", to_string(tree.nodes[2].rule),
                     fmt::join(rules | std::views::reverse | std::views::take(3), " in "), tree.types[token - 1]);
}

// Copies of the statements with an awkward text in place of one name or string, a few for each place.
std::vector<std::string> with_awkward_texts(const std::vector<std::string>& statements) {
  std::vector<std::string> copies;
  std::map<std::string, int> tried;
  for (const std::string& sql : statements) {
    const auto tree = syntax::parse_tree(sql);
    if (!tree || tree->data_begin.value_or(0) > 0) continue;
    std::vector<bool> is_name(tree->tokens.size());
    for (const auto& node : tree->nodes) is_name[node.first_token] = node.rule == syntax::Rule::Name;
    for (uint32_t token = 1; token < tree->tokens.size(); ++token) {
      const auto [kind, begin, end] =
          std::tuple(tree->tokens[token].kind, tree->tokens[token].begin, tree->tokens[token].end);
      if ((kind != syntax::TokenKind::String && !is_name[token]) || ++tried[place_of(*tree, token)] > 4) continue;
      for (const std::string& text : kAwkwardTexts) {
        const std::string quoted = is_name[token] ? grammar::quote_name(text) : grammar::quote_string(text);
        copies.push_back(sql.substr(0, begin) + " " + quoted + " " + sql.substr(end));
      }
    }
  }
  return copies;
}

bool keeps_its_quotes(std::string_view printed) {
  syntax::Scanner scanner(printed);
  for (syntax::Token token = scanner.next(); token.kind != syntax::TokenKind::End; token = scanner.next()) {
    if (scanner.text(token).contains("first") != scanner.text(token).contains(" last") &&
        printed.substr(token.begin).contains(" last")) {
      return false;
    }
  }
  return true;
}

bool is_refused_by_every_policy(const std::string& sql) {
  const auto statement = grammar::parse(sql, {.default_database = "shop"});
  const auto is_forbidden = [](const auto& access) { return access.kind == grammar::ExternalAccess::Kind::Forbidden; };
  return !statement || !statement->unfixed.empty() || std::ranges::any_of(statement->external_accesses, is_forbidden);
}

void check_printing(std::vector<std::string> statements) {
  std::erase_if(statements, [](const std::string& sql) { return sql.contains("first") || sql.contains(" last"); });
  std::vector<std::string> valid;
  for (const auto batch : statements | std::views::chunk(200)) {
    const auto printed = format_with_engine(batch | std::ranges::to<std::vector>());
    for (const auto& [sql, spelling] : std::views::zip(batch, printed)) {
      if (!spelling.empty()) valid.push_back(sql);
    }
  }
  size_t accepted = 0;
  size_t unquoted = 0;
  const std::vector<std::string> copies = with_awkward_texts(valid);
  for (const auto batch : copies | std::views::chunk(200)) {
    const auto printed = format_with_engine(batch | std::ranges::to<std::vector>());
    for (const auto& [sql, spelling] : std::views::zip(batch, printed)) {
      accepted += spelling.empty() ? 0 : 1;
      if (keeps_its_quotes(spelling)) continue;
      ++unquoted;
      EXPECT_TRUE(is_refused_by_every_policy(sql)) << sql << "\nis printed as\n" << spelling;
    }
  }
  std::cout << fmt::format("the engine printed {} statements, and dropped quotes in {}\n", accepted, unquoted);
  EXPECT_GT(unquoted, 0);
}

// Statements with `@` at the start of an operand, in places and before tokens that a keyword could make use of.
std::vector<std::string> keyword_templates() {
  constexpr std::array kPlaces{"SELECT {} FROM t",
                               "SELECT 1, {}",
                               "WITH {} SELECT 1",
                               "SELECT f({}) OVER ()",
                               "SELECT (1 IN {}, 1)",
                               "SELECT f() OVER (ROWS {} PRECEDING)",
                               "SELECT 1 FROM a JOIN b ON {} LIMIT day, hr.t"};
  constexpr std::array kOperands{"@", "@(hr.t)", "@((SELECT 1))"};
  constexpr std::array kNext{"", " IS DISTINCT FROM hr.t", " - 1 AND day", " AND when AND then AND end", " AS day"};
  std::vector<std::string> templates;
  for (const auto [place, operand, next] : std::views::cartesian_product(kPlaces, kOperands, kNext)) {
    templates.push_back(fmt::format(fmt::runtime(place), std::string(operand) + next));
  }
  return templates;
}

TEST(Printing, OfNamesThatAreKeywords) {
  // These turn into constants, which name nothing.
  constexpr std::array kHarmless{"true", "false", "inf", "infinity", "nan"};
  const std::vector<std::string> templates = keyword_templates();
  const auto words = EngineParser::instance().run(
      "SELECT DISTINCT lower(arrayJoin(splitByChar(' ', keyword))) AS word FROM system.keywords WHERE word != '' "
      "UNION DISTINCT SELECT arrayJoin(['columns', 'trim', 'position', 'extract', 'substring', 'date'])");
  size_t misread = 0;
  for (const std::string& word : split_list(words.value(), '\n')) {
    if (std::ranges::contains(kHarmless, word)) continue;
    std::vector<std::string> statements = templates;
    for (std::string& sql : statements) sql.replace(sql.find('@'), 1, grammar::quote_name(word));
    const std::vector<std::string> once = format_with_engine(statements);
    const std::vector<std::string> twice = format_with_engine(once);
    for (const auto& [sql, first, second] : std::views::zip(statements, once, twice)) {
      if (second.empty() || first == second) continue;
      ++misread;
      EXPECT_TRUE(is_refused_by_every_policy(sql) || grammar::parse(sql, {})->reading_may_differ)
          << sql << "\nis printed as\n"
          << first << "\nand read as\n"
          << second;
    }
  }
  EXPECT_GT(misread, 0);
}

TEST(Printing, OfSamples) { check_printing(sample_statements()); }

TEST(Printing, OfGeneratedStatements) {
  const auto generate = [](uint64_t seed) { return generate_statement(seed, 2 + seed % 24); };
  check_printing(std::views::iota(0U, is_long_run() ? 200'000U : 5'000U) | std::views::transform(generate) |
                 std::ranges::to<std::vector>());
}

TEST(Printing, OfPublicStatements) {
  const std::filesystem::path file = "../shared/corpus/dev.jsonl.gz";
  if (!is_long_run() || !std::filesystem::exists(file)) GTEST_SKIP() << "needs TEST_LONG and " << file;
  check_printing(read_public_statements(file) | std::views::transform(&PublicStatement::sql) |
                 std::ranges::to<std::vector>());
}

}  // namespace
}  // namespace chgate::testing
