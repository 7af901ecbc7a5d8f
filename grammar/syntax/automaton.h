#pragma once

// The grammar as ANTLR compiled it (its ATN), and ANTLR's choice among alternatives.

#include <bitset>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "grammar/syntax/token_buffer.h"

namespace chgate::grammar::syntax {

// What the parser does in one state of the ATN.
struct Step {
  enum class Kind : uint8_t {
    Match,     // The token type `operand`.
    MatchSet,  // Any type of the set `operand`.
    Call,      // The rule `operand`, which starts at `callee`.
    Return,
    Decide,  // The decision `operand`.
  };
  Kind kind = Kind::Return;
  uint16_t operand = 0;
  uint16_t callee = 0;
  uint16_t next = 0;
};

struct Automaton {
  uint16_t start = 0;
  std::vector<Step> steps;
  std::vector<std::bitset<kTokenTypes>> sets;
  std::vector<std::vector<uint16_t>> alternatives;  // The first state of each, by decision.
};

const Automaton& automaton();

// A rule that is being parsed.
struct Frame {
  uint16_t call;  // The state that called it.
  uint32_t node;
};

// SLL ignores which rules are being parsed. It is cached and quick, and what it accepts LL reads the same way.
enum class Prediction { Sll, Ll };

// Makes the decisions of one parse. All threads share one cache.
class Predictor {
 public:
  Predictor(TokenBuffer& tokens, Prediction prediction);
  ~Predictor();

  // The alternative, counted from 1, that fits the tokens from `index` on. If none does, 0.
  size_t choose(size_t decision, size_t index, std::span<const Frame> frames);

  size_t furthest_token() const;
  // Whether a limit on lookahead was passed. Choices made since are worthless.
  bool exhausted() const;

 private:
  class Simulator;

  TokenBuffer& tokens_;
  std::unique_ptr<Simulator> simulator_;
};

struct ParserStatistics {
  size_t cache_bytes = 0;  // An estimate.
  size_t caches_replaced = 0;
  size_t ll_parses = 0;
};

ParserStatistics parser_statistics();

}  // namespace chgate::grammar::syntax
