#include <utility>
#include <vector>

#include "grammar/edit.h"
#include "grammar/facts/names.h"
#include "grammar/reads/nodes.h"
#include "grammar/text.h"
#include "grammar/tree_search.h"

namespace chgate::grammar {

std::optional<std::string> fill_identifiers(std::string_view sql, const Parameters& parameters) {
  if (parameters.empty()) return std::string(sql);
  const auto tree = syntax::parse_tree(sql);
  if (!tree) return std::string(sql);
  std::vector<Edit> edits;
  size_t filled_bytes = 0;
  for (const syntax::Node parameter : all_of(*tree, syntax::Rule::Parameter)) {
    if (!facts::has_type(parameter, "Identifier")) continue;
    const std::optional<std::string> name = facts::parameter_value(parameter, parameters);
    if (!name) continue;
    filled_bytes += edits.emplace_back(reads::span_of(parameter), quote_name(*name)).text.size();
    if (filled_bytes > kMaxFilledBytes) return std::nullopt;
  }
  // Placeholders do not overlap.
  return apply_edits(sql, std::move(edits)).value();
}

}  // namespace chgate::grammar
