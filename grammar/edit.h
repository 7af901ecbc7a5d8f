#pragma once

// The one way in which the text to forward is changed.

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace chgate::grammar {

// Some bytes of `Statement::forward`. An empty span is a place between two tokens.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  bool empty() const { return begin == end; }
  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
  auto operator<=>(const Span&) const = default;
};

// Replaces a span, or inserts text at an empty one.
struct Edit {
  enum class Purpose {
    Required,       // Applies under every policy.
    Qualify,        // Spells out a name that ClickHouse might look up in another place than the gateway did.
    FixDictionary,  // Names the database of a dictionary, as one from the server's configuration could have its name.
    RuleOutTable,   // Keeps ClickHouse from taking `Statement::ambiguous_names[ambiguous_name]` for a table.
    FixSource,      // Names the database of a dictionary's source, which would else follow the dictionary in a RENAME.
    Preview,        // Qualifies a table in the pieces of a `Change` only.
    ReplaceTable,   // Puts something else in place of a table reference, which then needs no qualifying.
  };
  Span span;
  std::string text;
  Purpose purpose = Purpose::Required;
  size_t ambiguous_name = 0;
};

// Fails with the place where two edits overlap. Equal edits count once, and insertions at one place keep their order.
std::expected<std::string, Span> apply_edits(std::string_view text, std::vector<Edit> edits);

}  // namespace chgate::grammar
