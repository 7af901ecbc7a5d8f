#pragma once

// ClickHouse leaves {name:Identifier} unfilled in some places, such as the lambda of APPLY, and then reads a table of
// the default database. So the gateway writes these names into the text, and decides on that text.

#include <optional>
#include <string>
#include <vector>

#include "grammar/edit.h"
#include "grammar/statement.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::facts {

// docs/grammar.md states this limit.
inline constexpr size_t kMaxFilledBytes = size_t{1} << 20U;

struct FilledNames {
  std::vector<Edit> edits;  // Of the tree's own text.
  std::vector<Placeholder> placeholders;
};

// Nothing if the names together take more than kMaxFilledBytes. The query of a plain view keeps its placeholders.
std::optional<FilledNames> fill_identifiers(const syntax::Tree& tree, const Parameters& parameters);

// Whether the node is a CREATE VIEW whose placeholders are filled by whoever reads the view.
bool is_plain_view(syntax::Node node);

}  // namespace chgate::grammar::facts
