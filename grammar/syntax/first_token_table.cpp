#include "grammar/syntax/first_token_table.h"

#include <Token.h>
#include <atn/ATN.h>
#include <atn/DecisionState.h>
#include <atn/RuleTransition.h>

#include <ranges>

namespace chgate::grammar::syntax {
namespace {

namespace atn = antlr4::atn;

constexpr uint8_t kUnknown = 0;

// A decision's cell holds an alternative, or one of these.
constexpr uint8_t kNoAlternative = 0x7E;
constexpr uint8_t kSeveral = 0x7F;
constexpr uint8_t kUnlessItFollows = 0x80;  // Added to an alternative, when another one is empty.

// A call's cell tells whether the token can come after the call.
constexpr uint8_t kFollows = 1;
constexpr uint8_t kCannotFollow = 2;
constexpr uint8_t kUpToCaller = 3;

bool is_call(const atn::ATNState* state) {
  return state != nullptr && !state->transitions.empty() && atn::RuleTransition::is(*state->transitions[0]);
}

}  // namespace

FirstTokenTable::FirstTokenTable(const atn::ATN& network) : network_(network), rows_(network.getNumberOfDecisions()) {
  for (const atn::ATNState* state : network.states) {
    row_of_call_.push_back(static_cast<uint16_t>(is_call(state) ? rows_++ : 0));
  }
  cells_ = std::vector<std::atomic<uint8_t>>(rows_ * kTokenTypes);
}

template <typename Compute>
uint8_t FirstTokenTable::cell(size_t row, TokenType type, Compute compute) {
  std::atomic<uint8_t>& stored = cells_[type * rows_ + row];
  uint8_t value = stored.load(std::memory_order_relaxed);
  if (value == kUnknown) {
    value = compute();
    stored.store(value, std::memory_order_relaxed);
  }
  return value;
}

std::optional<size_t> FirstTokenTable::decide(size_t decision, TokenType type, std::span<const Frame> frames) {
  const uint8_t choice = cell(decision, type, [&] { return compute_choice(decision, type); });
  if (choice < kNoAlternative) return choice;
  if (choice == kNoAlternative) return 0;
  if (choice == kSeveral || can_follow(type, frames)) return std::nullopt;
  return choice - kUnlessItFollows;
}

bool FirstTokenTable::can_follow(TokenType type, std::span<const Frame> frames) {
  for (const Frame& frame : std::views::reverse(frames)) {
    const uint8_t sequel = cell(row_of_call_[frame.call], type, [&] { return compute_sequel(frame.call, type); });
    if (sequel != kUpToCaller) return sequel == kFollows;
  }
  return false;
}

uint8_t FirstTokenTable::compute_choice(size_t decision, TokenType type) const {
  std::vector<uint8_t> starting;
  std::vector<uint8_t> empty;
  uint8_t alternative = 0;
  for (const auto& way : network_.getDecisionState(decision)->transitions) {
    ++alternative;
    const antlr4::misc::IntervalSet& first = network_.nextTokens(way->target);
    if (first.contains(antlr_type(type))) {
      starting.push_back(alternative);
    } else if (first.contains(antlr4::Token::EPSILON)) {
      empty.push_back(alternative);
    }
  }
  if (starting.size() == 1) return empty.empty() ? starting.front() : starting.front() + kUnlessItFollows;
  if (!starting.empty() || empty.size() > 1) return kSeveral;
  return empty.empty() ? kNoAlternative : empty.front();
}

uint8_t FirstTokenTable::compute_sequel(size_t call, TokenType type) const {
  const auto& transition = static_cast<const atn::RuleTransition&>(*network_.states[call]->transitions[0]);
  const antlr4::misc::IntervalSet& next = network_.nextTokens(transition.followState);
  if (next.contains(antlr_type(type))) return kFollows;
  return next.contains(antlr4::Token::EPSILON) ? kUpToCaller : kCannotFollow;
}

}  // namespace chgate::grammar::syntax
