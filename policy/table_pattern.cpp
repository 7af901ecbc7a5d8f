#include "policy/table_pattern.h"

#include <algorithm>
#include <ranges>

#include "policy/guards/rules.h"
#include "policy/internal_tables.h"

namespace chgate::policy {
namespace {

constexpr std::string_view kWordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view leading_word(std::string_view text) { return text.substr(0, text.find_first_not_of(kWordCharacters)); }

bool starts_with_quantifier(std::string_view text) {
  return !text.empty() && std::string_view("*?{").contains(text[0]);
}

// `branch` has no alternatives, and must match at the start of the name. `ends` says that `$` follows it.
bool may_match_at_start(std::string_view branch, bool ends, std::string_view table) {
  std::string_view word = leading_word(branch);
  const std::string_view rest = branch.substr(word.size());
  if (word.empty()) return true;
  if (rest == "$" || (rest.empty() && ends)) return guards::matches(table, word) || is_internal_table(word);
  // `ab*` and `ab+?` need only the `a`.
  if (!rest.empty() && (starts_with_quantifier(rest) || rest[0] == '+' || rest[0] == '(' || rest.starts_with("\\Q"))) {
    word.remove_suffix(1);
  }
  const size_t wildcard = table.find('*');
  if (wildcard != std::string_view::npos && word.starts_with(table.substr(0, wildcard))) return true;
  return table.starts_with(word) || may_start_internal_table(word);
}

bool may_match_branch(std::string_view branch, std::string_view table) {
  if (branch.starts_with('^')) return may_match_at_start(branch.substr(1), false, table);
  return branch != leading_word(branch) || table.contains('*') || table.contains(branch) ||
         may_be_in_internal_table(branch);
}

template <typename Test>
bool any_branch(std::string_view alternatives, Test test) {
  return alternatives.empty() || std::ranges::any_of(std::views::split(alternatives, '|'),
                                                     [&](auto branch) { return test(std::string_view(branch)); });
}

}  // namespace

bool may_match(std::string_view pattern, std::string_view table) {
  if (table == "*") return true;
  if (!pattern.starts_with("^(")) {
    // With brackets or escapes, a `|` need not part two whole branches.
    if (pattern.contains('|') && pattern.find_first_of("([\\") != std::string_view::npos) return true;
    return any_branch(pattern, [table](std::string_view branch) { return may_match_branch(branch, table); });
  }
  const size_t close = pattern.find(')');
  if (close == std::string_view::npos) return true;
  const std::string_view group = pattern.substr(2, close - 2);
  const std::string_view rest = pattern.substr(close + 1);
  if (group.find_first_of("([\\") != std::string_view::npos || !(rest.empty() || rest == "$")) return true;
  return any_branch(group, [&](std::string_view branch) { return may_match_at_start(branch, rest == "$", table); });
}

}  // namespace chgate::policy
