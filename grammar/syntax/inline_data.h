#pragma once

#include <cstddef>

#include "grammar/syntax/scanner.h"

namespace chgate::grammar::syntax {

// Finds where an INSERT's inline data starts from its tokens alone, so also in text that does not parse.
// The parser does not rely on it.
class InlineDataFinder {
 public:
  enum class Data { None, Values, Opaque };

  // Takes each token of a statement in turn, as `scanner` has just read it. Tells what data starts right after it.
  Data after(const Scanner& scanner, const Token& token);

 private:
  enum class Place { Start, OtherStatement, BeforeInsert, Target, AfterTarget, Query, FormatName };

  Data after_target(const Scanner& scanner, const Token& token);

  Place place_ = Place::Start;
  size_t depth_ = 0;
  Token previous_;
};

}  // namespace chgate::grammar::syntax
