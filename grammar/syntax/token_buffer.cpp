#include "grammar/syntax/token_buffer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/values.h"

namespace chgate::grammar::syntax {
namespace {

bool opens(TokenType type) {
  return type == type_named("'('") || type == type_named("'['") || type == type_named("'{'");
}
bool closes(TokenType type) {
  return type == type_named("')'") || type == type_named("']'") || type == type_named("'}'");
}
bool is_last(TokenType type) { return type == kEndType || type == type_named("BAD"); }

// ClickHouse's parser reads the arguments of these functions by rules of their own.
bool takes_bare_aliases(std::string_view word) {
  constexpr auto kFunctions = std::to_array<std::string_view>(
      {"dateAdd", "date_add", "dateSub", "date_sub", "dateDiff", "date_diff", "timestampAdd", "timestamp_add",
       "timestampSub", "timestamp_sub", "timestampDiff", "timestamp_diff", "ltrim", "rtrim"});
  if (!std::string_view("dtlrDTLR").contains(word.front())) return false;
  return std::ranges::any_of(kFunctions, [&](std::string_view name) {
    return name.size() == word.size() && equals_ignoring_case(name, word);
  });
}

// Quotes around a function's name do not keep ClickHouse from reading its arguments by the rules for that name.
TokenType type_of_quoted_function(std::string_view name) {
  constexpr std::array kSpecial = {type_named("'CAST'"),        type_named("'EXTRACT'"),  type_named("'OVERLAY'"),
                                   type_named("'OVERLAYUTF8'"), type_named("'POSITION'"), type_named("'SUBSTRING'"),
                                   type_named("'TRIM'")};
  if (takes_bare_aliases(name)) return type_named("ALIASING_FUNCTION");
  const TokenType type = type_of(TokenKind::Word, name);
  return std::ranges::contains(kSpecial, type) ? type : type_named("QUOTED_NAME");
}

// In `SET a = b IN PARTITION -1`, the grammar alone would take PARTITION for a column. ClickHouse never does.
bool starts_partition_value(Scanner ahead) {
  if (!ahead.is(ahead.next(), "PARTITION")) return false;
  const Token next = ahead.next();
  return ahead.is(next, "-") || ahead.is(next, "+") || ahead.is(next, "[");
}

}  // namespace

TokenBuffer::TokenBuffer(std::string_view sql, const Budget& budget, Safeguards safeguards)
    : sql_(sql), budget_(budget), scanner_(sql), finder_(safeguards.data_boundary) {
  const size_t expected_tokens =
      sql.size() < kLargeTextBytes ? std::min<size_t>(sql.size() / 3 + 2, 1024) : std::min(sql.size(), kMaxTokens) + 3;
  tokens_.reserve(expected_tokens);
  types_.reserve(expected_tokens);
  if (type(0) == type_named("'WITH'")) note_with_before_insert();
}

TokenType TokenBuffer::scan_to(size_t index) {
  while (index >= types_.size() && (types_.empty() || !is_last(types_.back()))) scan_one();
  return types_[std::min(index, types_.size() - 1)];
}

void TokenBuffer::scan_one() {
  const Token token = scanner_.next();
  if (token.kind == TokenKind::Bad) return add_bad(token, std::string(scanner_.fault()));
  if (tokens_.size() >= kMaxTokens) return add_bad(token, fmt::format("the limit is {} tokens", kMaxTokens));

  if (out_of_budget(1)) return add_bad(token, "the budget is spent");

  const TokenType type = type_in_context(token);
  if (data_start_) {
    const std::string_view fault = values_fault(scanner_, token, bracket_depth_);
    if (!fault.empty()) return add_bad(token, std::string(fault));
    const bool opens_row = type == type_named("'('") && bracket_depth_ == 0;
    const uint32_t end = opens_row ? skip_plain_rows(scanner_, [this] { return out_of_budget(1); }) : 0;
    if (end != 0) return add({.begin = token.begin, .end = end, .kind = TokenKind::Data}, type_named("DATA"));
  }
  if (opens(type) && ++bracket_depth_ > kMaxBracketDepth) {
    return add_bad(token, fmt::format("the limit is {} levels of brackets", kMaxBracketDepth));
  }
  if (closes(type) && bracket_depth_ > 0) --bracket_depth_;
  add(token, type);
  const InlineDataFinder::Data data = finder_.after(scanner_, token);
  if (data != InlineDataFinder::Data::None) start_data(data);
}

TokenType TokenBuffer::type_in_context(const Token& token) const {
  const std::string_view text = scanner_.text(token);
  const TokenType type = type_of(token.kind, text);
  if (type == type_named("'CASE'") && is_case_a_name()) return type_named("WORD");
  if (type == type_named("'IN'") && starts_partition_value(scanner_)) return type_named("IN_BEFORE_PARTITION");
  if (type == type_named("WORD") && takes_bare_aliases(text) && scanner_.is(Scanner(scanner_).next(), "(")) {
    return type_named("ALIASING_FUNCTION");
  }
  if (token.kind != TokenKind::QuotedName || !scanner_.is(Scanner(scanner_).next(), "(")) return type;
  return type_of_quoted_function(decode(token.kind, text));
}

void TokenBuffer::start_data(InlineDataFinder::Data data) {
  const uint32_t begin = tokens_.back().end;
  if (const std::string_view fault = finder_.fault(scanner_); !fault.empty()) {
    return add_bad(tokens_.back(), std::string(fault));
  }
  data_start_ = tokens_.size();
  if (data == InlineDataFinder::Data::Values) return;
  const auto end = static_cast<uint32_t>(sql_.size());
  add({.begin = begin, .end = end, .kind = TokenKind::Data}, type_named("DATA"));
  add({.begin = end, .end = end, .kind = TokenKind::End}, kEndType);
}

void TokenBuffer::add(Token token, TokenType type) {
  tokens_.push_back(token);
  types_.push_back(type);
}

void TokenBuffer::add_bad(Token token, std::string fault) {
  fault_ = std::move(fault);
  token.kind = TokenKind::Bad;
  add(token, type_named("BAD"));
}

// CASE is a column only where no expression follows. Leaving that to the grammar would cost lookahead at every CASE.
bool TokenBuffer::is_case_a_name() const {
  Scanner ahead = scanner_;
  const Token next = ahead.next();
  if (next.kind == TokenKind::Symbol) {
    const TokenType type = type_of(next.kind, ahead.text(next));
    return !opens(type) && type != type_named("'-'") && type != type_named("'+'") && type != type_named("'*'");
  }
  const auto is_next = [&](const char* word) { return ahead.is(next, word); };
  if (std::ranges::any_of(std::array{"LIKE", "ILIKE", "REGEXP"}, is_next))
    return ahead.next().kind == TokenKind::String;
  if (std::ranges::none_of(std::array{"FROM", "AS", "IN", "IS", "ASC", "DESC"}, is_next))
    return next.kind == TokenKind::End;
  return !ahead.is(ahead.next(), "WHEN");
}

// Spares the parser a look through the whole WITH clause of every query.
void TokenBuffer::note_with_before_insert() {
  for (size_t index = 1; !is_last(type(index)); ++index) {
    if (bracket_depth_ > 0) continue;
    if (types_[index] == type_named("'SELECT'")) return;
    if (types_[index] == type_named("'INTO'") && types_[index - 1] == type_named("'INSERT'")) {
      types_[0] = type_named("WITH_BEFORE_INSERT");
      return;
    }
  }
}

void TokenBuffer::note_end_of_select_item(size_t index) {
  if (type(index) != type_named("','")) return;
  const TokenType next = type(index + 1);
  const bool ends =
      next == type_named("'FROM'") ? !is_from_a_name(index + 1) : next == kEndType || next == type_named("';'");
  if (ends) types_[index] = type_named("TRAILING_COMMA");
}

// After a comma, FROM is a column if a comma, an alias, an operator or a second FROM follows.
bool TokenBuffer::is_from_a_name(size_t index) {
  const TokenType next = type(index + 1);
  if (token(index + 1).kind == TokenKind::Symbol) return next != type_named("'('") && next != type_named("'{'");
  constexpr std::array kAlone = {type_named("'FROM'"),  type_named("'AS'"),      type_named("'AND'"),
                                 type_named("'OR'"),    type_named("'IN'"),      type_named("'LIKE'"),
                                 type_named("'ILIKE'"), type_named("'BETWEEN'"), type_named("'REGEXP'"),
                                 type_named("'MOD'"),   type_named("'DIV'"),     kEndType};
  if (std::ranges::contains(kAlone, next)) return true;
  // These are operators only with the right second word.
  constexpr std::array kFirst = {type_named("'IS'"), type_named("'NOT'"), type_named("'GLOBAL'")};
  constexpr std::array kSecond = {type_named("'NOT'"),    type_named("'NULL'"),    type_named("'DISTINCT'"),
                                  type_named("'IN'"),     type_named("'BETWEEN'"), type_named("'LIKE'"),
                                  type_named("'ILIKE'"),  type_named("'TRUE'"),    type_named("'FALSE'"),
                                  type_named("'UNKNOWN'")};
  return std::ranges::contains(kFirst, next) && std::ranges::contains(kSecond, type(index + 2));
}

}  // namespace chgate::grammar::syntax
