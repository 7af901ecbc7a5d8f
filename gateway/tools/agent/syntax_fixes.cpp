#include "gateway/tools/agent/syntax_fixes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "common/text.h"
#include "gateway/tools/near_names.h"
#include "grammar/statement.h"

namespace chgate::tools {
namespace {

// Each candidate costs a parse.
constexpr size_t kMaxMendedBytes = 16'384;
constexpr int kMaxParses = 30;
constexpr std::chrono::milliseconds kMaxTime{500};
constexpr size_t kContextBytes = 30;
constexpr std::string_view kSpace = " \t\r\n";

constexpr auto kCommonKeywords = std::to_array<std::string_view>(
    {"SELECT", "FROM",     "WHERE",   "GROUP",    "ORDER",    "HAVING", "LIMIT",  "JOIN",
     "UNION",  "DISTINCT", "BETWEEN", "INTERVAL", "SETTINGS", "FINAL",  "INSERT", "VALUES",
     "CREATE", "TABLE",    "ALTER",   "DESCRIBE", "DESC",     "SHOW",   "WITH",   "LIKE"});

bool is_word_byte(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool starts_clause(std::string_view word) {
  constexpr auto kClauses = std::to_array<std::string_view>(
      {"JOIN", "LEFT", "INNER", "ARRAY", "PREWHERE", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "FINAL", "SAMPLE"});
  return std::ranges::contains(kClauses, to_upper(word));
}

size_t offset_of(std::string_view sql, const grammar::SyntaxError& error) {
  size_t offset = 0;
  for (size_t line = 1; line < error.line; ++line) offset = sql.find('\n', offset) + 1;
  for (size_t column = 1; column < error.column && offset < sql.size(); ++column) {
    offset += std::max<size_t>(utf8_character_length(sql.substr(offset)), 1);
  }
  return offset;
}

// The place of a syntax error. A slip is often one word earlier, as almost any word can be an alias.
struct ErrorPlace {
  ErrorPlace(std::string_view text, const grammar::SyntaxError& error) : sql(text), offset(offset_of(sql, error)) {
    const std::string_view rest = sql.substr(offset);
    word = rest.substr(0, std::ranges::find_if_not(rest, is_word_byte) - rest.begin());
    previous_end = sql.substr(0, offset).find_last_not_of(kSpace) + 1;
    previous_start = previous_end;
    while (previous_start > 0 && is_word_byte(sql[previous_start - 1])) --previous_start;
    previous = sql.substr(previous_start, previous_end - previous_start);
  }

  std::string_view sql;
  size_t offset;
  std::string_view word;
  size_t previous_start = 0;
  size_t previous_end = 0;
  std::string_view previous;
};

struct Candidate {
  size_t offset = 0;
  size_t length = 0;
  std::string text;
  std::string advice;
};

void add_respellings(std::vector<Candidate>& candidates, std::string_view word, size_t offset) {
  for (const std::string_view keyword : kCommonKeywords) {
    const int distance = name_distance(word, keyword);
    if (word.size() < 3 || distance < 1 || distance > 2) continue;
    candidates.push_back({offset, word.size(), std::string(keyword), fmt::format("write {} for {}", keyword, word)});
  }
}

// The likeliest first.
std::vector<Candidate> candidates_at(const ErrorPlace& place) {
  std::vector<Candidate> candidates;
  add_respellings(candidates, place.previous, place.previous_start);
  add_respellings(candidates, place.word, place.offset);
  for (const size_t end : {place.offset, place.previous_start}) {
    const size_t last = place.sql.substr(0, end).find_last_not_of(kSpace);
    if (last != std::string_view::npos && place.sql[last] == ',') candidates.push_back({last, 1, "", "remove a comma"});
  }
  if (!place.word.empty() || place.previous_end < place.offset)
    candidates.push_back({place.offset, 0, "BY ", "add BY"});
  candidates.push_back({place.previous_end, 0, ")", "close the bracket"});
  if (place.sql.substr(place.offset).starts_with(')')) candidates.push_back({place.offset, 1, "", "remove a bracket"});
  // A clause's keyword would parse as an alias too, but was not meant as one.
  if (starts_clause(place.word)) return candidates;
  candidates.push_back({place.offset, 0, "AS ", "this alias needs AS"});
  candidates.push_back({place.previous_end, 0, ",", "a comma seems to be missing"});
  return candidates;
}

// Whole words around an edit, on one line.
std::string words_around(std::string_view sql, size_t offset) {
  size_t start = offset - std::min(offset, kContextBytes);
  if (start > 0) start = std::min(sql.find_first_of(kSpace, start), offset);
  const size_t end = std::min(sql.find_first_of(kSpace, offset + (kContextBytes / 2)), sql.size());
  std::string text = abbreviate(sql.substr(start, end - start), 4 * kContextBytes);
  std::ranges::replace_if(text, [](char c) { return kSpace.contains(c); }, ' ');
  return join(split_list(text, ' '), " ");
}

// Advice for this error and any later ones, if together they make the statement parse.
std::optional<std::string> mend(const ErrorPlace& place, int& parses_left, const grammar::Budget& budget) {
  for (const Candidate& candidate : candidates_at(place)) {
    if (parses_left-- <= 0) break;
    const std::string mended = std::string(place.sql).replace(candidate.offset, candidate.length, candidate.text);
    std::string advice = fmt::format("Fix: {}, as in: {}", candidate.advice, words_around(mended, candidate.offset));
    const auto statement = grammar::parse(mended, {.budget = budget});
    if (statement) return advice;
    if (statement.error().out_of_budget) break;
    const ErrorPlace next(mended, statement.error());
    if (next.previous_start + candidate.length <= place.offset + candidate.text.size()) continue;
    if (const auto more = mend(next, parses_left, budget)) return advice + "\n" + *more;
  }
  return std::nullopt;
}

// For what other dialects have, and ClickHouse writes another way.
std::string_view dialect_advice(const ErrorPlace& place) {
  const std::string word = to_upper(place.word);
  const std::string previous = to_upper(place.previous);
  const std::string_view before = place.sql.substr(0, place.previous_end);
  const std::string_view rest = place.sql.substr(place.offset);
  if (trim(place.sql).starts_with("```")) return "send the SQL alone, without a Markdown fence.";
  if (rest.starts_with("\\n")) return "send real line breaks, not a backslash and an n.";
  if (previous == "FINAL" && !word.empty()) return "FINAL comes after the alias: FROM t AS a FINAL.";
  if (before.ends_with("->") || rest.starts_with("->") || rest.starts_with("#>")) {
    return "read JSON text with JSONExtractString(c, 'key'), a JSON column with c.key, and a Map with c['key'].";
  }
  if (rest.starts_with('~') || rest.starts_with("!~")) return "match a regular expression with match(c, 'pattern').";
  if (rest.starts_with('?') || rest.starts_with(':') || rest.starts_with('$') || rest.starts_with('}')) {
    return "a placeholder is written {name:Type}, as in {id:UInt64}, and its value goes in `params`.";
  }
  if (word == "LATERAL" || previous == "LATERAL") return "expand an array with ARRAY JOIN arr AS item.";
  return {};
}

std::string_view order_advice(const ErrorPlace& place) {
  if (!starts_clause(place.word)) return {};
  return "clauses come once each, in this order: FROM t FINAL SAMPLE, JOIN, PREWHERE, WHERE, GROUP BY, HAVING, "
         "ORDER BY, LIMIT, SETTINGS.";
}

}  // namespace

std::string syntax_fix(std::string_view sql, const grammar::SyntaxError& error) {
  if (sql.size() > kMaxMendedBytes) return {};
  const ErrorPlace place(sql, error);
  if (const std::string_view advice = dialect_advice(place); !advice.empty()) return fmt::format("Fix: {}", advice);
  int parses_left = kMaxParses;
  if (auto advice = mend(place, parses_left, grammar::Budget::lasting(kMaxTime))) return std::move(*advice);
  const std::string_view advice = order_advice(place);
  return advice.empty() ? "" : fmt::format("Fix: {}", advice);
}

}  // namespace chgate::tools
