// libFuzzer's target for everything that reads SQL. tools/fuzz builds and runs it.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "common/text.h"
#include "grammar/statement.h"
#include "grammar/syntax/tree.h"

namespace {

using namespace chgate::grammar;

// The grammar is data, so code coverage does not see it. libFuzzer also rewards new counts in this section.
[[gnu::section("__libfuzzer_extra_counters")]] std::array<uint8_t, size_t{1} << 16U> rule_pairs;

void require(bool holds, std::string_view law) {
  if (holds) return;
  std::cerr << "broken: " << law << '\n';
  std::abort();
}

void count_rule_pairs(const syntax::Tree& tree) {
  for (size_t i = 1; i < tree.nodes.size(); ++i) {
    const auto rule = [&](size_t node) { return static_cast<size_t>(tree.nodes[node].rule); };
    rule_pairs[(rule(i - 1) * syntax::kRuleNames.size() + rule(i)) % rule_pairs.size()] = 1;
  }
}

void check_statement(std::string_view sql) {
  const Context context{.parameters = {{"a", "b"}}};
  const auto statement = parse(sql, context);
  if (!statement) return;
  const auto again = parse(statement->forward, context);
  require(again.has_value(), "the forwarded text parses");
  require(again->statement_class == statement->statement_class, "the forwarded text has the same class");
  require(again->objects == statement->objects, "the forwarded text has the same objects");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view sql(reinterpret_cast<const char*>(data), size);
  if (const auto tree = syntax::parse_tree(sql)) {
    count_rule_pairs(*tree);
    check_statement(sql);
  } else {
    require(chgate::is_utf8(tree.error().message + tree.error().excerpt), "an error is UTF-8");
  }
  require(redact(sql, size % 2 == 0).fingerprint.size() == 16, "there is a fingerprint");
  for (const ScriptStatement& piece : split_script(sql)) {
    require(!piece.sql.empty() && sql.contains(piece.sql), "a script's statements are pieces of it");
  }
  return 0;
}
