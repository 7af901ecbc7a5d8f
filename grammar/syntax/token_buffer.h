#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "grammar/syntax/scanner.h"
#include "grammar/syntax/vocabulary.h"

namespace chgate::grammar::syntax {

// A statement's tokens with their types in the grammar. They are scanned on demand, as only the parser can tell where
// inline data starts. The few types that depend on the neighbours are decided here, as ClickHouse decides them.
class TokenBuffer {
 public:
  explicit TokenBuffer(std::string_view sql);

  // End and Bad tokens repeat for ever.
  TokenType type(size_t index) { return index < types_.size() ? types_[index] : scan_to(index); }
  const Token& token(size_t index) {
    type(index);
    return tokens_[std::min(index, tokens_.size() - 1)];
  }
  std::string_view text(size_t index) { return scanner_.text(token(index)); }
  // Why the last token is Bad.
  const std::string& fault() const { return fault_; }

  // Each takes the index of the first token that the parser has not consumed.
  void note_end_of_select_item(size_t index);
  void start_values(size_t index);
  void start_opaque_data(size_t index);

  std::vector<Token> release() { return std::move(tokens_); }

 private:
  TokenType scan_to(size_t index);
  void scan_one();
  void add(Token token, TokenType type);
  void add_bad(Token token, std::string fault);
  void rewind(size_t index);
  bool is_case_a_name() const;
  bool is_from_a_name(size_t index);
  void note_with_before_insert();

  std::string_view sql_;
  Scanner scanner_;
  std::vector<Token> tokens_;
  std::vector<TokenType> types_;
  std::string fault_;
  size_t bracket_depth_ = 0;
  bool in_values_ = false;
};

}  // namespace chgate::grammar::syntax
