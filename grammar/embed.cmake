# Usage: cmake -DINTERP=ClickHouse.interp -DOUT=FOLDER -P embed.cmake
# Turns ANTLR's description of the grammar into two headers: the rules that leave nodes, and the automaton.
file(READ "${INTERP}" interp)
string(REPLACE "';'" "'\\073'" interp "${interp}")
string(REPLACE "'['" "'\\133'" interp "${interp}")
string(REPLACE "']'" "'\\135'" interp "${interp}")

function(read_section title variable)
  string(FIND "${interp}" "${title}:\n" begin)
  string(LENGTH "${title}:\n" length)
  math(EXPR begin "${begin} + ${length}")
  string(SUBSTRING "${interp}" ${begin} -1 rest)
  string(FIND "${rest}" "\n\n" end)
  string(SUBSTRING "${rest}" 0 ${end} section)
  string(REPLACE "\n" ";" section "${section}")
  set(${variable} "${section}" PARENT_SCOPE)
endfunction()

read_section("token literal names" literals)
read_section("token symbolic names" symbols)
read_section("rule names" rules)
read_section("atn" atn)
string(REGEX REPLACE "[][]" "" atn "${atn}")

set(token_names "")
foreach(literal symbol IN ZIP_LISTS literals symbols)
  if(literal STREQUAL "null")
    string(APPEND token_names "\"${symbol}\", ")
  else()
    string(APPEND token_names "\"${literal}\", ")
  endif()
endforeach()

set(nodes "")
set(rule_table "")
foreach(rule IN LISTS rules)
  if(rule MATCHES "_$")
    string(APPEND rule_table "{\"${rule}\", std::nullopt},\n")
  else()
    string(REGEX MATCH "^(.)([^_]*)" _ "${rule}")
    string(TOUPPER "${CMAKE_MATCH_1}" initial)
    list(APPEND nodes "${initial}${CMAKE_MATCH_2}")
    string(APPEND rule_table "{\"${rule}\", Rule::${initial}${CMAKE_MATCH_2}},\n")
  endif()
endforeach()
list(REMOVE_DUPLICATES nodes)
list(SORT nodes)
list(JOIN nodes ",\n" enumerators)
list(JOIN nodes "\", \"" node_names)

file(CONFIGURE OUTPUT "${OUT}/rule.h" @ONLY CONTENT [[
#pragma once
#include <array>
#include <cstdint>
#include <string_view>
namespace chgate::grammar::syntax {
enum class Rule : uint16_t {
@enumerators@
};
inline constexpr auto kRuleNames = std::to_array<std::string_view>({"@node_names@"});
}
]])

file(CONFIGURE OUTPUT "${OUT}/automaton_data.h" @ONLY CONTENT [[
#pragma once
#include <optional>
#include "grammar/syntax/rule.h"
namespace chgate::grammar::syntax {
struct GrammarRule {
  std::string_view name;
  std::optional<Rule> node;
};
inline constexpr GrammarRule kGrammarRules[] = {
@rule_table@};
inline constexpr std::string_view kTokenNames[] = {@token_names@};
inline constexpr int32_t kSerializedAtn[] = {@atn@};
}
]])
