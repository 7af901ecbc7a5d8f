#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "grammar/syntax/automaton.h"

namespace antlr4::atn {
class ATN;
}

namespace chgate::grammar::syntax {

inline size_t antlr_type(TokenType type) { return type == kEndType ? SIZE_MAX : type; }

// Makes the decisions that one token settles, as a generated parser does with a switch. That is most of them, and
// ANTLR's cache would spend most of its memory on them. Filled on demand, and safe from any thread.
class FirstTokenTable {
 public:
  explicit FirstTokenTable(const antlr4::atn::ATN& network);

  // The only alternative that `type` allows, counted from 1, or 0 if it allows none. Nothing if it allows several.
  std::optional<size_t> decide(size_t decision, TokenType type, std::span<const Frame> frames);

 private:
  template <typename Compute>
  uint8_t cell(size_t row, TokenType type, Compute compute);
  uint8_t compute_choice(size_t decision, TokenType type) const;
  uint8_t compute_sequel(size_t call, TokenType type) const;
  bool can_follow(TokenType type, std::span<const Frame> frames);

  const antlr4::atn::ATN& network_;
  std::vector<uint16_t> row_of_call_;  // By state. The rows of the decisions come first.
  size_t rows_;
  std::vector<std::atomic<uint8_t>> cells_;
};

}  // namespace chgate::grammar::syntax
