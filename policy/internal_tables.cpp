#include "policy/internal_tables.h"

#include <fmt/format.h>

namespace chgate::policy {
namespace {

constexpr std::string_view kReplacement = "_tmp_replace_";
// tests/e2e/names.test.mjs compares these with the names that the engine gives.
constexpr std::string_view kInnerWords = "inner_id target data samples tags metrics";

}  // namespace

bool is_internal_table(std::string_view name) { return name.starts_with('.') || name.starts_with(kReplacement); }

std::string is_internal_table_sql(std::string_view column) {
  return fmt::format("(startsWith({0}, '.') OR startsWith({0}, '{1}'))", column, kReplacement);
}

bool may_start_internal_table(std::string_view word) {
  return kReplacement.starts_with(word) || word.starts_with(kReplacement);
}

bool may_be_in_internal_table(std::string_view word) {
  const bool could_be_in_a_hash = word.find_first_not_of("0123456789abcdef_") == std::string_view::npos;
  return could_be_in_a_hash || kInnerWords.contains(word) || kReplacement.contains(word) || word.contains("replace_");
}

}  // namespace chgate::policy
