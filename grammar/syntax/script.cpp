#include <algorithm>

#include "common/text.h"
#include "grammar/syntax/inline_data.h"
#include "grammar/text.h"

namespace chgate::grammar {
namespace {

using syntax::InlineDataFinder;
using syntax::Scanner;
using syntax::Token;
using syntax::TokenKind;

struct Extent {
  size_t end;   // Of the statement.
  size_t rest;  // Where the script goes on.
};

// Data that is not SQL ends at an empty line, as in ClickHouse's own client, or at a semicolon that ends a line.
Extent extent_of_data(std::string_view script, size_t begin) {
  size_t end = begin;
  for (size_t at = begin; at < script.size();) {
    const size_t line_end = std::min(script.find('\n', at), script.size());
    const std::string_view line = script.substr(at, line_end - at);
    if (at > begin && (line.empty() || line == "\r")) return {end, at};
    if (trim(line).ends_with(';')) return {at + line.rfind(';'), line_end};
    end = line_end - (line.ends_with('\r') ? 1 : 0);
    at = line_end + 1;
  }
  return {end, script.size()};
}

Extent extent_of_statement(std::string_view script, Scanner& scanner, Token token) {
  InlineDataFinder finder;
  size_t end = token.end;
  for (; token.kind != TokenKind::End && !scanner.is(token, ";"); token = scanner.next()) {
    end = token.end;
    if (finder.after(scanner, token) != InlineDataFinder::Data::Opaque) continue;
    const Extent extent = extent_of_data(script, end);
    scanner = Scanner(script, extent.rest);
    return extent;
  }
  return {end, token.end};
}

}  // namespace

std::vector<ScriptStatement> split_script(std::string_view script) {
  std::vector<ScriptStatement> statements;
  Scanner scanner(script);
  size_t line = 1;
  size_t counted = 0;
  for (Token first = scanner.next(); first.kind != TokenKind::End; first = scanner.next()) {
    if (scanner.is(first, ";")) continue;
    line += std::ranges::count(script.substr(counted, first.begin - counted), '\n');
    counted = first.begin;
    const size_t end = extent_of_statement(script, scanner, first).end;
    statements.push_back({.sql = std::string(script.substr(first.begin, end - first.begin)), .line = line});
  }
  return statements;
}

}  // namespace chgate::grammar
