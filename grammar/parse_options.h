#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

#include "grammar/syntax/limits.h"

namespace chgate::grammar {

// How long the work on one statement may go on, by default without end, and how much memory its tree may take.
struct Budget {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::stop_token cancelled;
  size_t free_tree_bytes =
      size_t{40} << 20U;  // Beside those that grow with the text. docs/grammar.md states this limit.

  // For SQL in a string, whose tree is held together with the statement's.
  Budget inside_string() const { return {deadline, cancelled, size_t{8} << 20U}; }

  // That many bytes of the text then add nothing to the memory that its tree may take, as far as the free bytes go.
  void discount_text(size_t bytes) { free_tree_bytes -= std::min(free_tree_bytes, syntax::kTreeBytesPerByte * bytes); }

  static Budget lasting(std::chrono::milliseconds time) {
    return {.deadline = std::chrono::steady_clock::now() + time};
  }

  // What is left of a call's timeout, where zero means none.
  static Budget of_call(std::chrono::milliseconds timeout, std::stop_token cancelled,
                        std::chrono::nanoseconds spent = {}) {
    // A process's first statement meets a cold parser, which a very short timeout would mistake for a hard statement.
    constexpr std::chrono::milliseconds kLeast{1000};
    Budget budget{.cancelled = std::move(cancelled)};
    if (timeout.count() > 0) budget.deadline = std::chrono::steady_clock::now() + std::max(timeout, kLeast) - spent;
    return budget;
  }

  // Reads the clock, so a loop should ask only once in about a thousand steps.
  bool spent() const {
    return cancelled.stop_requested() || (deadline && std::chrono::steady_clock::now() >= *deadline);
  }
};

// Whether a text passes the limit on lookahead depends on the parser's cache, which all calls share. So a text that
// parsed for the decision can fail when it is parsed again, as for its record. This notices that on its own thread.
class LookaheadWatch {
 public:
  bool saw_failure() const { return failures() != before_; }
  static void note_failure() { ++failures(); }

 private:
  static size_t& failures() {
    thread_local size_t count = 0;
    return count;
  }

  size_t before_ = failures();
};

// The two safeguards that lie in the parser. Only tests turn one off, to show that the others hold without it.
struct Safeguards {
  bool one_spelling = true;   // Off: tokens are forwarded as the caller wrote them.
  bool data_boundary = true;  // Off: whatever follows the first FORMAT and a word in an INSERT is taken for data.
};

}  // namespace chgate::grammar
