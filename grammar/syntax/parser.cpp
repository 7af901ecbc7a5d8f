// Follows the grammar's automaton over a statement's tokens, without recursion, and builds the tree.

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "grammar/syntax/automaton.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/tree.h"

namespace chgate::grammar::syntax {
namespace {

constexpr size_t kNodesBetweenChecks = 256;
constexpr std::string_view kUnclearData =
    "it is unclear whether inline data starts here: put backticks on a table or column that is named like a keyword";

class Parser {
 public:
  Parser(std::string_view sql, Prediction prediction, const Budget& budget, Safeguards safeguards)
      : tokens_(sql, budget, safeguards),
        predictor_(tokens_, prediction),
        max_bytes_(budget.free_tree_bytes + (kTreeBytesPerByte * sql.size())) {
    tree_.sql = sql;
    tree_.nodes.reserve(sql.size() < kLargeTextBytes ? std::min<size_t>(sql.size() / 2 + 8, 2048)
                                                     : max_bytes_ / sizeof(Tree::Entry));
    frames_.reserve(64);
  }

  std::expected<Tree, SyntaxError> parse() {
    tree_.nodes.push_back({.rule = Rule::Root});
    if (!run() || !check_data_was_read()) {
      return std::unexpected(tokens_.out_of_budget(0) ? out_of_budget() : std::move(error_));
    }
    close_node(0);
    tree_.tokens = tokens_.release_tokens();
    tree_.types = tokens_.release_types();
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
    if (rule == rule_named("afterAlias_")) {
      const uint32_t aliased = frames_.back().node;
      frames_.push_back({.call = call, .node = make_operand_of(aliased)});
      return !tokens_.out_of_budget(tree_.nodes.size() - aliased);
    }
    frames_.push_back({.call = call, .node = static_cast<uint32_t>(tree_.nodes.size())});
    const std::optional<Rule> node = kGrammarRules[rule].node;
    if (!node) return true;
    if (++depth_ >= kMaxDepth) return refuse(fmt::format("the limit is {} levels of nested syntax", kMaxDepth));
    if (tree_.nodes.size() >= next_check_ && !check_resources()) return false;
    tree_.nodes.push_back({.rule = *node, .first_token = index_});
    return (*node != Rule::ValuesData && *node != Rule::OpaqueData) || start_data();
  }

  bool leave(uint16_t rule) {
    const uint32_t index = frames_.back().node;
    frames_.pop_back();
    if (rule == rule_named("selectItem_")) tokens_.note_end_of_select_item(index_);
    if (rule == rule_named("afterAlias_")) close_node(index);
    const std::optional<Rule> node = kGrammarRules[rule].node;
    if (!node) return true;
    close_node(index);
    --depth_;
    if (*node == Rule::ValuesData) return end_values();
    const bool is_name = *node == Rule::ColumnReference || *node == Rule::Name || *node == Rule::Table ||
                         *node == Rule::ColumnName || *node == Rule::Parameter;
    return !is_name || check_name_length(tree_.nodes[index].first_token);
  }

  void close_node(uint32_t node) {
    tree_.nodes[node].end_token = index_;
    tree_.nodes[node].end_node = static_cast<uint32_t>(tree_.nodes.size());
  }

  // Moves what the open node `aliased` holds so far into the first operand of a new expression, and returns that
  // expression. Else `'a' AS b || 'c'` would have the shape of the constant 'a' with an alias.
  uint32_t make_operand_of(uint32_t aliased) {
    const uint32_t first_token = tree_.nodes[aliased].first_token;
    for (size_t moved = aliased + 1; moved < tree_.nodes.size(); ++moved) tree_.nodes[moved].end_node += 2;
    tree_.nodes.insert(tree_.nodes.begin() + aliased + 1, {{.rule = Rule::Expression, .first_token = first_token},
                                                           {.rule = Rule::Aliased, .first_token = first_token}});
    close_node(aliased + 2);
    return aliased + 1;
  }

  bool check_resources() {
    next_check_ = tree_.nodes.size() + kNodesBetweenChecks;
    if (tokens_.out_of_budget(kNodesBetweenChecks)) return refuse("the budget is spent");
    if (tokens_.bytes() + tree_.nodes.size() * sizeof(Tree::Entry) <= max_bytes_) return true;
    return refuse(fmt::format("the statement has too many parts: the limit for its size is {} MiB of parse tree",
                              max_bytes_ >> 20));
  }

  bool check_name_length(uint32_t first_token) {
    size_t bytes = 0;
    for (uint32_t token = first_token; token < index_; ++token) bytes += tokens_.text(token).size();
    if (bytes <= kMaxNameBytes) return true;
    index_ = first_token;
    return refuse(fmt::format("the limit is {} bytes for a name", kMaxNameBytes));
  }

  // The grammar must find data exactly where the tokens alone showed it.
  bool start_data() {
    const TokenType next = tokens_.type(index_);
    if (tokens_.data_start() == index_) {
      tree_.data_begin = tokens_.token(index_ - 1).end;
      return true;
    }
    if (next == type_named("BAD")) return fail_unexpected();
    return next == kEndType || next == type_named("';'") || refuse(std::string(kUnclearData));
  }

  bool check_data_was_read() {
    if (tree_.data_begin || !tokens_.data_start()) return true;
    index_ = static_cast<uint32_t>(*tokens_.data_start() - 1);
    return refuse(std::string(kUnclearData));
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
      message += fmt::format(", expected {}", kTokenNames[expected]);
    }
    error_ = error_at(tree_.sql, token.begin, std::move(message));
    return false;
  }

  // A message is recorded, so it repeats no name or literal: either could be a password.
  std::string describe(size_t index) {
    switch (tokens_.token(index).kind) {
      case TokenKind::End:
        return "end of the statement";
      case TokenKind::Data:
        return "inline data";
      case TokenKind::Number:
        return "number";
      case TokenKind::String:
        return "string";
      case TokenKind::Symbol:
        return fmt::format("'{}'", tokens_.text(index));
      default:
        return "word";
    }
  }

  TokenBuffer tokens_;
  Predictor predictor_;
  size_t max_bytes_;
  Tree tree_;
  std::vector<Frame> frames_;
  uint32_t index_ = 0;
  size_t depth_ = 0;
  size_t next_check_ = kNodesBetweenChecks;
  SyntaxError error_;
  bool failed_for_good_ = false;
};

}  // namespace

std::expected<Tree, SyntaxError> parse_tree(std::string_view sql, const Budget& budget, Safeguards safeguards) {
  if (sql.size() > kMaxBytes) {
    return std::unexpected(error_at(sql, 0, fmt::format("the limit is {} MiB for a statement", kMaxBytes >> 20)));
  }
  std::optional<Parser> parser(std::in_place, sql, Prediction::Sll, budget, safeguards);
  auto first = parser->parse();
  if (!first && parser->exhausted()) LookaheadWatch::note_failure();
  if (first || parser->failed_for_good()) return first;

  parser.emplace(sql, Prediction::Ll, budget, safeguards);
  auto second = parser->parse();
  if (parser->exhausted() && !second && !second.error().out_of_budget) return first;
  return second;
}

}  // namespace chgate::grammar::syntax
