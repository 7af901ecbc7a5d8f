// ClickHouse suggests names from every database, and names the objects that depend on the one in a statement.

#include <algorithm>
#include <ranges>
#include <set>

#include "common/text.h"
#include "common/words.h"
#include "grammar/text.h"
#include "policy/decide.h"
#include "policy/guards/rules.h"
#include "policy/scope.h"

namespace chgate::policy {
namespace {

constexpr size_t kMaxErrorBytes = 2000;
constexpr size_t kKeptEndBytes = 500;
// No table's name is longer, with its quotes and escapes.
constexpr size_t kLongestName = 1024;

// The length of the bare or backquoted name that starts `text`.
size_t name_length(std::string_view text) {
  text = text.substr(0, kLongestName);
  if (!text.starts_with('`'))
    return static_cast<size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
  for (size_t index = 1; index < text.size(); ++index) {
    if (text[index] == '`') return index + 1;
    if (text[index] == '\\') ++index;
  }
  return 0;
}

std::string unquoted(std::string_view name) {
  const bool is_quoted = name.starts_with('`') && name.size() > 1;
  return is_quoted ? grammar::unquote_name(name) : std::string(name);
}

using Words = std::set<std::string_view>;

Words words_not_in(std::string_view sql, std::string_view error) {
  Words words = std::ranges::to<Words>(words_of(error));
  for (const std::string_view word : words_of(sql)) words.erase(word);
  return words;
}

// These views are listed without their databases, so there is no telling which of them the caller may see.
std::string without_dependent_views(std::string message) {
  constexpr std::string_view kLead = "referenced by materialized view ";
  const size_t lead = message.find(kLead);
  if (lead == std::string::npos) return message;
  const size_t begin = lead + kLead.size();
  const size_t end = message.rfind(']');
  return message.replace(begin, end == std::string::npos || end < begin ? std::string::npos : end + 1 - begin,
                         "[hidden]");
}

// For a table's name without its database.
bool may_name_a_table(std::string_view name, const Policy& policy) {
  const auto matches = [name](const TableName& table) { return guards::matches(table.name, name); };
  const auto denies = [&](const TableName& table) { return table.name != "*" && matches(table); };
  return std::ranges::none_of(policy.deny_tables, denies) &&
         (!policy.allow_tables || std::ranges::any_of(*policy.allow_tables, matches));
}

bool may_suggest(std::string_view hint, bool of_database, const Policy& policy) {
  const size_t first = name_length(hint);
  const std::string name = unquoted(hint.substr(0, first));
  if (first == hint.size()) {
    return of_database ? !check_visible({name, ""}, policy) : may_name_a_table(name, policy);
  }
  return first > 0 && hint[first] == '.' && !check_visible({name, unquoted(hint.substr(first + 1))}, policy);
}

// Hints at tables and databases end in `?`. Those at columns and functions are lists, drawn from the query's own
// tables.
std::string without_hints(std::string text, const Policy& policy) {
  constexpr std::string_view kHint = "Maybe you meant ";
  const bool of_database = text.contains("UNKNOWN_DATABASE") || text.contains("Database ");
  for (size_t at = text.find(kHint); at != std::string_view::npos; at = text.find(kHint, at)) {
    const size_t begin = at + kHint.size();
    const size_t end = std::min(text.find('?', begin), text.size());
    if (may_suggest(std::string_view(text).substr(begin, end - begin), of_database, policy)) {
      at = begin;  // These words can come from the caller's statement, and the real hint before the `?`.
    } else {
      // The name can hold a `?` too.
      const size_t last = end == text.size() ? end : text.rfind('?') + 1;
      // The punctuation before it goes too, or that would tell of a hidden table with a similar name.
      const std::string_view before = std::string_view(text).substr(0, at);
      if (before.ends_with(". ") || before.ends_with(": ")) at -= 2;
      text.erase(at, last - at);
    }
  }
  return text;
}

// The two parts of `a.b`, as the error spells them. That can also be a number, or a column of an alias, so it is kept
// if the caller wrote both.
bool is_foreign(std::string_view first, std::string_view second, const Policy& policy, const Words& unwritten) {
  constexpr std::string_view kAnalyzersAlias = "__table";
  constexpr std::string_view kMutation = "mutation_";
  if (is_digits(first) && is_digits(second.substr(0, 1))) return false;
  // ClickHouse words an exception of a library as "e.code() = 0, e.displayText() = ...".
  if (first == "e" && (second == "code" || second == "displayText" || second == "what")) return false;
  if (first.starts_with(kMutation) && is_digits(first.substr(kMutation.size())) && second == "txt") return false;
  if (first.starts_with(kAnalyzersAlias) && is_digits(first.substr(kAnalyzersAlias.size()))) return false;
  const auto was_written = [&](std::string_view name) {
    auto words = words_of(name);
    return !words.empty() && std::ranges::none_of(words, [&](auto word) { return unwritten.contains(word); });
  };
  const grammar::Object object{unquoted(first), unquoted(second)};
  return check_visible(object, policy) && !(was_written(object.database) && was_written(object.name));
}

std::string without_foreign_names(std::string_view text, const Policy& policy, std::string_view sql) {
  const Words unwritten = words_not_in(sql, text);
  std::string kept;
  while (!text.empty()) {
    const size_t first = name_length(text);
    const size_t second = first > 0 && text.substr(first).starts_with('.') ? name_length(text.substr(first + 1)) : 0;
    // A lone quoted name is looked into, as messages also quote whole dotted names.
    size_t length = second > 0 ? first + 1 + second : (first == 0 || text.front() == '`' ? 1 : first);
    const bool foreign =
        second > 0 && is_foreign(text.substr(0, first), text.substr(first + 1, second), policy, unwritten);
    while (foreign && text.substr(length).starts_with('.') && name_length(text.substr(length + 1)) > 0) {
      length += 1 + name_length(text.substr(length + 1));
    }
    kept += foreign ? "[hidden]" : text.substr(0, length);
    text.remove_prefix(length);
  }
  return kept;
}

// The cause stands at the start, and the hint and the error's name at the end.
std::string bounded(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  std::string_view end = text.substr(text.size() - kKeptEndBytes);
  while (!end.empty() && utf8_character_length(end) == 0) end.remove_prefix(1);
  return abbreviate(text, max_bytes - kKeptEndBytes - 4) + " " + std::string(end);
}

}  // namespace

std::string filter_error(std::string_view message, const Policy& policy, std::string_view sql) {
  const std::string unguarded =
      guards::without_guard_details(message.substr(0, message.find("Stack trace")), sql, policy);
  message = trim(unguarded);
  // The gateway's own messages, about the connection, name no object.
  const bool from_clickhouse = message.contains("Code: ") || message.contains("DB::") || message.contains("Maybe you");
  if (!hides_objects(policy) || !from_clickhouse) return bounded(message, kMaxErrorBytes);
  // The cut comes last, as a part of a hint or a name would not be known for one.
  std::string text =
      without_foreign_names(without_hints(without_dependent_views(std::string(message)), policy), policy, sql);
  if (message.contains(kErrorWasCut) && text.size() > kLongestName)
    text = abbreviate(text, std::min(text.size() - kLongestName, kMaxErrorBytes));
  return bounded(text, kMaxErrorBytes);
}

}  // namespace chgate::policy
