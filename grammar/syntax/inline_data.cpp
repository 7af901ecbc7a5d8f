#include "grammar/syntax/inline_data.h"

#include <algorithm>
#include <array>
#include <utility>

namespace chgate::grammar::syntax {
namespace {

bool is_name(const Token& token) { return token.kind == TokenKind::Word || token.kind == TokenKind::QuotedName; }

// Whether the word FORMAT between these tokens is a column or a table.
bool is_format_a_name(const Scanner& scanner, const Token& before, const Token& after) {
  constexpr auto kBefore = std::to_array<std::string_view>(
      {"SELECT", "DISTINCT", "FROM", "JOIN", "WHERE", "HAVING", "BY", "AS", "AND", "OR", "NOT", "ON", "WHEN", "THEN"});
  if (!is_name(after)) return true;
  if (before.kind == TokenKind::Symbol) return !std::string_view(")]}*").contains(scanner.text(before));
  return std::ranges::any_of(kBefore, [&](std::string_view word) { return scanner.is(before, word); });
}

}  // namespace

InlineDataFinder::Data InlineDataFinder::after(const Scanner& scanner, const Token& token) {
  if (place_ == Place::OtherStatement) return Data::None;
  if (scanner.is(token, "(")) ++depth_;
  if (scanner.is(token, ")") && depth_ > 0) --depth_;

  Data data = Data::None;
  if (place_ == Place::Start) {
    const bool may_insert = scanner.is(token, "INSERT") || scanner.is(token, "WITH") || scanner.is(token, "EXPLAIN");
    place_ = may_insert ? Place::BeforeInsert : Place::OtherStatement;
  } else if (place_ == Place::BeforeInsert) {
    if (scanner.is(previous_, "INSERT") && scanner.is(token, "INTO")) place_ = Place::Target;
  } else if (place_ == Place::Target) {
    if (!scanner.is(token, "TABLE") && !scanner.is(token, "FUNCTION")) place_ = Place::AfterTarget;
  } else if (place_ == Place::FormatName) {
    data = scanner.is(token, "VALUES") ? Data::Values : Data::Opaque;
  } else if (depth_ == 0) {
    data = after_target(scanner, token);
  }
  if (data != Data::None) place_ = Place::OtherStatement;
  previous_ = token;
  return data;
}

InlineDataFinder::Data InlineDataFinder::after_target(const Scanner& scanner, const Token& token) {
  if (scanner.is(previous_, ".")) return Data::None;
  if (place_ == Place::AfterTarget && scanner.is(token, "VALUES")) return Data::Values;
  if (scanner.is(token, "SELECT") || scanner.is(token, "FROM")) place_ = Place::Query;
  if (scanner.is(token, "FORMAT") && !is_format_a_name(scanner, previous_, Scanner(scanner).next())) {
    place_ = Place::FormatName;
  }
  return Data::None;
}

}  // namespace chgate::grammar::syntax
