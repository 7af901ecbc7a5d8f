#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace chgate::grammar {

// Whether `word` stands in `text` with no letter, digit or underscore beside it.
bool holds_word(std::string_view text, std::string_view word);

// The names in a statement, and the words in its strings. It parses once, and can then be asked about many names.
class Mentions {
 public:
  explicit Mentions(std::string_view sql);

  // `a.b` may stand as two names. It errs towards true.
  bool has(std::string_view name) const;

 private:
  std::vector<size_t> hashes_;  // Sorted. A statement can have a million words.
};

}  // namespace chgate::grammar
