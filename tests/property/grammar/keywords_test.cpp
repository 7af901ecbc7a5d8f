// Any keyword can be a name to ClickHouse, as SELECT is in f(SELECT - 1, t). What follows it then means something else
// too. The engine prints keywords in capitals and names as they were written, so odd case shows which it saw.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <set>

#include "common/text.h"
#include "grammar/mentions.h"
#include "grammar/statement.h"
#include "grammar/syntax/tree.h"
#include "tests/property/grammar/agreement.h"
#include "tests/property/grammar/sentences.h"

namespace chgate::testing {
namespace {

using grammar::syntax::Rule;
using grammar::syntax::TokenKind;
using grammar::syntax::Tree;

std::string in_odd_case(std::string_view word) {
  std::string odd = to_upper(word);
  odd.front() = static_cast<char>(std::tolower(odd.front()));
  return odd;
}

// The tokens that are keywords to chgate. A word of one letter has no odd case.
std::vector<uint32_t> keywords_of(const Tree& tree) {
  std::vector<bool> is_name(tree.tokens.size());
  for (const Tree::Entry& node : tree.nodes) {
    if (node.rule == Rule::Name) is_name[node.first_token] = true;
  }
  std::vector<uint32_t> keywords;
  for (uint32_t token = 0; token < tree.tokens.size(); ++token) {
    const bool is_data = tree.data_begin && tree.tokens[token].begin >= *tree.data_begin;
    if (tree.tokens[token].kind == TokenKind::Word && !is_name[token] && !is_data && tree.text(token).size() > 1)
      keywords.push_back(token);
  }
  return keywords;
}

// The statement, with text after each keyword in turn that could also follow a name.
std::vector<std::string> with_continuations(const std::string& sql) {
  constexpr std::array kTexts{"- 1", "+ 1", "(1)", "[1]", "*", "* - 1", ".1", "(a), b", "- 1, b", "NOT - 1", "'a'"};
  const auto tree = grammar::syntax::parse_tree(sql);
  std::vector<std::string> variants{sql};
  for (const uint32_t keyword : tree ? keywords_of(*tree) : std::vector<uint32_t>()) {
    const std::string head = sql.substr(0, tree->tokens[keyword].end) + " ";
    const size_t next_end = tree->tokens[keyword + 1].end;
    for (const std::string text : kTexts) {
      variants.push_back(head + text + " " + sql.substr(next_end));
      variants.push_back(head + text + " + " + sql.substr(tree->tokens[keyword].end));
    }
  }
  return variants;
}

struct Marked {
  std::string sql;
  std::set<std::string> keywords;
};

// The forwarded text with its keywords in odd case. Nothing for a statement that no policy lets through by itself.
std::optional<Marked> mark_keywords(const std::string& sql) {
  const auto statement = grammar::parse(sql, {});
  if (!statement || !statement->unfixed.empty() || !statement->external_accesses.empty() ||
      statement->reading_may_differ || statement->statement_class != grammar::StatementClass::Read) {
    return std::nullopt;
  }
  const auto tree = grammar::syntax::parse_tree(statement->forward);
  if (!tree) return std::nullopt;
  Marked marked{statement->forward};
  for (const uint32_t token : keywords_of(*tree)) {
    // The case of COLUMNS counts after a dot. What stands in braces is printed as it was written.
    const auto holds_it = [&](const Tree::Entry& node) {
      return (node.rule == Rule::Parameter || node.rule == Rule::Map) && node.first_token <= token &&
             token < node.end_token;
    };
    if ((tree->is(token, "COLUMNS") && tree->is(token - 1, ".")) || std::ranges::any_of(tree->nodes, holds_it))
      continue;
    const std::string odd = in_odd_case(tree->text(token));
    marked.sql.replace(tree->tokens[token].begin, odd.size(), odd);
    marked.keywords.insert(odd);
  }
  return marked;
}

// Whether a read can neither define nor use a name of this spelling without the server being asked.
bool is_watched(const std::string& keyword) {
  if (keyword == in_odd_case("INTERPOLATE")) return true;  // It can only be taken for the name of a window.
  const auto asks = [](const std::string& sql) { return grammar::parse(sql, {}).value().reading_may_differ; };
  return asks("SELECT 1 AS `" + keyword + "`") || asks("SELECT `" + keyword + "`");
}

size_t check_keywords(const std::vector<std::string>& statements) {
  std::vector<Marked> all;
  for (const std::string& sql : statements) {
    if (std::optional<Marked> marked = mark_keywords(sql)) all.push_back(std::move(*marked));
  }
  size_t compared = 0;
  for (const auto batch : std::views::chunk(all, 500)) {
    const auto formatted =
        format_with_engine(batch | std::views::transform(&Marked::sql) | std::ranges::to<std::vector>());
    for (const auto& [marked, text] : std::views::zip(batch, formatted)) {
      compared += text.empty() ? 0 : 1;
      std::vector<std::string> names;
      std::ranges::copy_if(marked.keywords, std::back_inserter(names),
                           [&](const std::string& keyword) { return grammar::holds_word(text, keyword); });
      EXPECT_TRUE(names.empty() || std::ranges::any_of(names, is_watched)) << marked.sql << "\n  -> " << text;
    }
  }
  return compared;
}

TEST(Keywords, OneThatTheEngineTakesForANameIsWatched) {
  std::vector<std::string> originals = sample_statements();
  for (uint64_t seed = 0; seed < (is_long_run() ? 100'000 : 3000); ++seed)
    originals.push_back(generate_statement(seed, 2 + seed % 24));
  size_t compared = 0;
  for (const auto some : std::views::chunk(originals, 1000)) {
    std::vector<std::string> statements;
    for (const std::string& sql : some) {
      if (mark_keywords(sql)) statements.append_range(with_continuations(sql));
    }
    compared += check_keywords(statements);
  }
  std::cout << "compared " << compared << "\n";
  EXPECT_GT(compared, 5000);
}

}  // namespace
}  // namespace chgate::testing
