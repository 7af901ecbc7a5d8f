#include "grammar/mentions.h"

#include <algorithm>
#include <functional>

#include "common/words.h"
#include "grammar/tree_search.h"

namespace chgate::grammar {

bool holds_word(std::string_view text, std::string_view word) {
  const auto continues = [&](size_t at) { return at < text.size() && is_word_character(text[at]); };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !continues(at - 1)) && !continues(at + word.size())) return true;
  }
  return false;
}

Mentions::Mentions(std::string_view sql) {
  const auto add = [this](std::string_view word) { hashes_.push_back(std::hash<std::string_view>()(word)); };
  if (const auto tree = syntax::parse_tree(sql)) {
    for (const syntax::Node name : all_of(*tree, syntax::Rule::Name))
      std::ranges::for_each(words_of(name.value()), add);
    for (size_t token = 0; token < tree->tokens.size(); ++token) {
      if (tree->tokens[token].kind == syntax::TokenKind::String)
        std::ranges::for_each(words_of(tree->value(token)), add);
    }
  } else {
    std::ranges::for_each(words_of(sql), add);
  }
  std::ranges::sort(hashes_);
}

bool Mentions::has(std::string_view name) const {
  return std::ranges::all_of(words_of(name), [this](std::string_view word) {
    return std::ranges::binary_search(hashes_, std::hash<std::string_view>()(word));
  });
}

}  // namespace chgate::grammar
