#pragma once

// ClickHouse leaves {name:Identifier} unfilled in some places, such as the lambda of APPLY, and then reads a table of
// the default database. So the gateway writes these names into the text, and decides on that text.

#include <optional>
#include <string>
#include <vector>

#include "grammar/statement.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::facts {

// docs/grammar.md states this limit.
inline constexpr size_t kMaxFilledBytes = size_t{1} << 20U;

struct FilledText {
  std::string sql;  // Empty if there was nothing to fill.
  std::vector<Placeholder> placeholders;
};

// Nothing if the names together take more than kMaxFilledBytes. The query of a plain view keeps its placeholders.
std::optional<FilledText> fill_identifiers(const syntax::Tree& tree, const Parameters& parameters);

// Whether the node is a CREATE VIEW whose placeholders are filled by whoever reads the view.
bool is_plain_view(syntax::Node node);

}  // namespace chgate::grammar::facts
