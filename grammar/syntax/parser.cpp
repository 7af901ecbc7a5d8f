// Follows the grammar's automaton over a statement's tokens, without recursion, and builds the tree.

#include <algorithm>
#include <format>

#include "common/text.h"
#include "grammar/syntax/automaton.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {
namespace {

class Parser {
 public:
  Parser(std::string_view sql, Prediction prediction) : tokens_(sql), predictor_(tokens_, prediction) {
    tree_.sql = sql;
    tree_.nodes.reserve(std::min<size_t>(sql.size() / 2 + 8, 2048));
    frames_.reserve(64);
  }

  std::expected<Tree, SyntaxError> parse() {
    tree_.nodes.push_back({.rule = Rule::Root});
    if (!run()) return std::unexpected(std::move(error_));
    close_node(0);
    tree_.tokens = tokens_.release();
    return std::move(tree_);
  }

  // Whether it stopped for a reason that another way of predicting would not change.
  bool failed_for_good() const { return failed_for_good_; }
  bool exhausted() const { return predictor_.exhausted(); }

 private:
  bool run() {
    const Automaton& grammar = automaton();
    uint16_t state = grammar.start;
    while (true) {
      const Step& step = grammar.steps[state];
      switch (step.kind) {
        case Step::Kind::Match:
          if (tokens_.type(index_) != step.operand) return fail_unexpected(step.operand);
          if (step.operand == kEndType) return true;
          ++index_;
          state = step.next;
          break;
        case Step::Kind::MatchSet:
          if (!grammar.sets[step.operand][tokens_.type(index_)]) return fail_unexpected();
          ++index_;
          state = step.next;
          break;
        case Step::Kind::Call:
          if (!enter(state, step.operand)) return false;
          state = step.callee;
          break;
        case Step::Kind::Return: {
          const Step& call = grammar.steps[frames_.back().call];
          if (!leave(call.operand)) return false;
          state = call.next;
          break;
        }
        case Step::Kind::Decide: {
          const size_t alternative = predictor_.choose(step.operand, index_, frames_);
          if (alternative == 0) return fail_unexpected();
          state = grammar.alternatives[step.operand][alternative - 1];
          break;
        }
      }
    }
  }

  bool enter(uint16_t call, uint16_t rule) {
    frames_.push_back({.call = call, .node = static_cast<uint32_t>(tree_.nodes.size())});
    if (const std::optional<Rule> node = kGrammarRules[rule].node) {
      if (++depth_ >= kMaxDepth) return refuse(std::format("the limit is {} levels of nested syntax", kMaxDepth));
      tree_.nodes.push_back({.rule = *node, .first_token = index_});
    }
    if (rule == rule_named("valuesData")) {
      tree_.data_begin = tokens_.token(index_ - 1).end;
      tokens_.start_values(index_);
    }
    return true;
  }

  bool leave(uint16_t rule) {
    if (kGrammarRules[rule].node) {
      close_node(frames_.back().node);
      --depth_;
    }
    frames_.pop_back();
    if (rule == rule_named("selectItem_")) tokens_.note_end_of_select_item(index_);
    if (rule == rule_named("dataFormat")) return start_opaque_data();
    if (rule == rule_named("valuesData")) return end_values();
    return true;
  }

  void close_node(uint32_t node) {
    tree_.nodes[node].end_token = index_;
    tree_.nodes[node].end_node = static_cast<uint32_t>(tree_.nodes.size());
  }

  bool start_opaque_data() {
    const Token format = tokens_.token(index_ - 1);
    if (equals_ignoring_case(decode(format.kind, tokens_.text(index_ - 1)), "Values")) {
      return refuse("write FORMAT Values without quotes, and then rows in brackets");
    }
    tree_.data_begin = format.end;
    tokens_.start_opaque_data(index_);
    return true;
  }

  // To ClickHouse all that follows is data, so no rule may go on here.
  bool end_values() {
    const TokenType next = tokens_.type(index_);
    return next == kEndType || next == type_named("';'") || fail_unexpected(type_named("'('"));
  }

  bool refuse(std::string message) {
    failed_for_good_ = true;
    error_ = error_at(tree_.sql, tokens_.token(index_).begin, std::move(message));
    return false;
  }

  bool fail_unexpected(TokenType expected = kEndType) {
    if (exhausted()) return refuse("the statement passes the limit on lookahead: write this part more simply");
    if (tokens_.type(0) == kEndType) return refuse("there is no statement");
    if (index_ > 0 && tokens_.type(index_ - 1) == type_named("';'")) {
      return refuse("more follows the semicolon: send one statement at a time");
    }
    const size_t index = std::max<size_t>(index_, predictor_.furthest_token());
    const Token token = tokens_.token(index);
    failed_for_good_ = token.kind == TokenKind::Bad;
    std::string message = failed_for_good_ ? tokens_.fault() : "unexpected " + describe(index);
    if (!failed_for_good_ && index == index_ && kTokenNames[expected].starts_with('\'')) {
      message += std::format(", expected {}", kTokenNames[expected]);
    }
    error_ = error_at(tree_.sql, token.begin, std::move(message));
    return false;
  }

  // A message is recorded, so it repeats no name or literal: either could be a password.
  std::string describe(size_t index) {
    switch (tokens_.token(index).kind) {
      case TokenKind::End:
        return "end of the statement";
      case TokenKind::Number:
        return "number";
      case TokenKind::String:
        return "string";
      case TokenKind::Symbol:
        return std::format("'{}'", tokens_.text(index));
      default:
        return "word";
    }
  }

  TokenBuffer tokens_;
  Predictor predictor_;
  Tree tree_;
  std::vector<Frame> frames_;
  uint32_t index_ = 0;
  size_t depth_ = 0;
  SyntaxError error_;
  bool failed_for_good_ = false;
};

}  // namespace

std::expected<Tree, SyntaxError> parse_tree(std::string_view sql) {
  if (sql.size() > kMaxBytes) {
    return std::unexpected(error_at(sql, 0, std::format("the limit is {} MiB for a statement", kMaxBytes >> 20)));
  }
  Parser quick(sql, Prediction::Sll);
  auto first = quick.parse();
  if (first || quick.failed_for_good()) return first;

  Parser thorough(sql, Prediction::Ll);
  auto second = thorough.parse();
  if (thorough.exhausted()) return first;
  return second;
}

}  // namespace chgate::grammar::syntax
