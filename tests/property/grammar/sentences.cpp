#include "tests/property/grammar/sentences.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "common/text.h"
#include "grammar/syntax/automaton.h"
#include "grammar/text.h"

namespace chgate::testing {
namespace {

using namespace grammar::syntax;

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <typename Items>
  auto pick(const Items& items) {
    return items[below(std::size(items))];
  }
  std::string pick_of(std::initializer_list<const char*> texts) { return texts.begin()[below(texts.size())]; }

 private:
  std::mt19937_64 random_;
};

std::string spell(size_t type, Dice& dice) {
  const std::string_view name = kTokenNames[type];
  if (name.starts_with('\'')) return std::string(name.substr(1, name.size() - 2));
  if (name == "NUMBER") return dice.pick_of({"1", "2", "0.5"});
  if (name == "STRING") return dice.pick_of({"'s'", "'u.v'", "'00000000-0000-0000-0000-000000000001'"});
  if (name == "WORD" || name == "QUOTED_NAME") return dice.pick_of({"a", "b", "t", "db", "file", "UInt8", "`q r`"});
  if (name == "ALIASING_FUNCTION") return dice.pick_of({"dateDiff", "date_add", "ltrim"});
  if (name == "WITH_BEFORE_INSERT") return "WITH";
  if (name == "IN_BEFORE_PARTITION") return "IN";
  return name == "TRAILING_COMMA" ? "," : "";
}

// For each state, the fewest tokens that finish its rule.
std::vector<size_t> distances_to_return() {
  constexpr size_t kFar = 1'000'000;
  const Automaton& grammar = automaton();
  std::vector<size_t> distances(grammar.steps.size(), kFar);
  const auto through = [&](const Step& step) -> size_t {
    if (step.kind == Step::Kind::Return) return 0;
    if (step.kind == Step::Kind::Call) return distances[step.callee] + distances[step.next];
    if (step.kind != Step::Kind::Decide) return 1 + distances[step.next];
    size_t least = kFar;
    for (const uint16_t state : grammar.alternatives[step.operand]) least = std::min(least, distances[state]);
    return least;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t state = distances.size(); state-- > 0;) {
      const size_t distance = std::min(kFar, through(grammar.steps[state]));
      changed = changed || distance != distances[state];
      distances[state] = distance;
    }
  }
  return distances;
}

class Generator {
 public:
  Generator(uint64_t seed, size_t detours) : dice_(seed), detours_(detours) {}

  std::string generate() {
    follow(automaton().start, 0);
    return sql_;
  }

 private:
  static constexpr size_t kStatementDepth = 3;

  void follow(uint16_t state, size_t depth) {
    const Automaton& grammar = automaton();
    while (grammar.steps[state].kind != Step::Kind::Return) {
      const Step& step = grammar.steps[state];
      if (step.kind == Step::Kind::Decide) {
        state = choose(grammar.alternatives[step.operand], depth);
        continue;
      }
      if (step.kind == Step::Kind::Call) {
        call(step, depth);
      } else {
        sql_ += spell(step.kind == Step::Kind::Match ? step.operand : member(grammar.sets[step.operand]), dice_) + " ";
      }
      state = step.next;
    }
  }

  void call(const Step& step, size_t depth) {
    const bool is_name = kGrammarRules[step.operand].node == Rule::Name;
    if (is_name && !dice_.one_in(6)) {
      sql_ += spell(type_named("WORD"), dice_) + " ";
    } else if (step.operand == rule_named("statement") && dice_.one_in(3)) {
      follow(start_of_query(), depth + 1);
    } else if (step.operand != rule_named("opaqueData")) {
      follow(step.callee, depth + 1);
    }
  }

  static uint16_t start_of_query() {
    const auto calls_query = [](const Step& step) {
      return step.kind == Step::Kind::Call && step.operand == rule_named("query");
    };
    static const uint16_t start = std::ranges::find_if(automaton().steps, calls_query)->callee;
    return start;
  }

  uint16_t choose(const std::vector<uint16_t>& alternatives, size_t depth) {
    static const std::vector<size_t> distances = distances_to_return();
    const bool picks_statement = depth > 0 && depth <= kStatementDepth && alternatives.size() > 2;
    if (picks_statement) return dice_.pick(alternatives);
    if (depth > 0 && detours_ > 0 && dice_.one_in(2 + depth / 2)) {
      --detours_;
      return dice_.pick(alternatives);
    }
    std::vector<uint16_t> shortest = alternatives;
    const size_t least = distances[std::ranges::min(alternatives, {}, [](uint16_t state) { return distances[state]; })];
    std::erase_if(shortest, [&](uint16_t state) { return distances[state] != least; });
    return dice_.pick(shortest);
  }

  size_t member(const std::bitset<kTokenTypes>& set) {
    size_t type = dice_.below(kTokenTypes);
    while (!set[type]) type = dice_.below(kTokenTypes);
    return type;
  }

  Dice dice_;
  size_t detours_;
  std::string sql_;
};

std::string with_escapes(std::string_view value, char quote, Dice& dice) {
  std::string text(1, quote);
  for (const char c : value) {
    if (dice.one_in(8)) text += "\\N";
    const bool escaped = c == quote || c == '\\' || dice.one_in(4);
    text += escaped ? fmt::format("\\x{:02x}", static_cast<unsigned char>(c)) : std::string(1, c);
  }
  return text + quote;
}

std::string respell(TokenKind kind, std::string_view text, Dice& dice) {
  const std::string value = decode(kind, text);
  if (kind == TokenKind::String) {
    return dice.pick(std::array{with_escapes(value, '\'', dice), "$h$" + value + "$h$", "x'" + to_hex(value) + "'",
                                "\u2018" + value + "\u2019"});
  }
  if (kind != TokenKind::Word && kind != TokenKind::QuotedName) return text == "-" ? "\u2212" : std::string(text);
  if (kind == TokenKind::Word && (dice.one_in(2) || type_of(kind, text) != type_named("WORD"))) {
    return dice.one_in(2) ? to_lower(text) : to_upper(text);
  }
  return dice.pick(
      std::array{with_escapes(value, '`', dice), with_escapes(value, '"', dice), "\u201C" + value + "\u201D"});
}

std::string odd_gap(Dice& dice) {
  return dice.pick_of({"", "\n", "\t\r\n", "\u00A0", "\u200B", "\uFEFF", "/**/", "/* /* ' */ FROM x */",
                       " -- '\rFROM x\n", "// ;\n", "# \"\n", "#!`\n"});
}

void edit_one(std::vector<std::string>& words, Dice& dice) {
  std::string& word = words[dice.below(words.size())];
  const std::string keyword = " " + spell(dice.below(kTokenTypes), dice) + " ";
  word = dice.pick(std::array{std::string(), word + " " + word, keyword, word + keyword, " " + dice.pick(words) + " "});
}

}  // namespace

std::string generate_statement(uint64_t seed, size_t detours) { return Generator(seed, detours).generate(); }

std::string disguise(std::string_view sql, uint64_t seed, size_t token_edits) {
  Dice dice(seed);
  Scanner scanner(sql);
  std::vector<std::string> words;
  for (Token token = scanner.next(); token.kind != TokenKind::End; token = scanner.next()) {
    const std::string_view text = scanner.text(token);
    const std::string gap = dice.one_in(6) ? odd_gap(dice) : std::string(scanner.gap());
    words.push_back(gap + (dice.one_in(4) ? respell(token.kind, text, dice) : std::string(text)));
  }
  for (size_t edit = 0; edit < token_edits && !words.empty(); ++edit) edit_one(words, dice);
  return join(words, "");
}

}  // namespace chgate::testing
