#include "tests/property/grammar/agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <ranges>
#include <set>
#include <stdexcept>

#include "common/crypto.h"
#include "common/text.h"
#include "grammar/reads/nodes.h"
#include "grammar/statement.h"
#include "grammar/syntax/tree.h"
#include "tests/support/engine_parser.h"

namespace chgate::testing {
namespace {

using grammar::Statement;
using grammar::StatementClass;
using grammar::syntax::Node;
using grammar::syntax::Rule;
using grammar::syntax::Tree;
using EngineClass = EngineParser::Class;

constexpr size_t kBatch = 500;
const std::string kParameterValue = "p";

std::vector<Node> nodes_of(const Tree& tree, Rule rule) {
  std::vector<Node> nodes;
  for (uint32_t index = 0; index < tree.nodes.size(); ++index) {
    if (tree.nodes[index].rule == rule) nodes.emplace_back(tree, index);
  }
  return nodes;
}

struct Reading {
  std::string_view sql;
  Tree tree;
  Statement statement;
};

std::optional<Reading> read(std::string_view sql) {
  auto tree = grammar::syntax::parse_tree(sql);
  if (!tree) return std::nullopt;
  grammar::Context context;
  for (const Node node : nodes_of(*tree, Rule::Parameter)) {
    context.parameters[node.first_child()->value()] = kParameterValue;
  }
  auto statement = grammar::parse(sql, context);
  if (!statement) return std::nullopt;
  return Reading{sql, std::move(*tree), std::move(*statement)};
}

// Without what EXPLAIN would act on or ask for: settings, output clauses, parameters and data.
std::string inert_text(const Tree& tree) {
  std::vector<std::string> words;
  for (size_t token = 0; token + 1 < tree.tokens.size(); ++token) {
    if (tree.data_begin && tree.tokens[token].begin >= *tree.data_begin) break;
    const bool touches = token > 0 && tree.tokens[token - 1].end == tree.tokens[token].begin;
    words.push_back((touches ? "" : " ") + std::string(tree.text(token)));
  }
  for (const Rule rule : {Rule::Parameter, Rule::SettingsClause, Rule::IntoOutfile, Rule::FormatClause}) {
    for (const Node node : nodes_of(tree, rule)) {
      if (node.end_token() > words.size()) continue;
      std::fill(words.begin() + node.first_token(), words.begin() + node.end_token(), " ");
      if (rule == Rule::Parameter) words[node.first_token()] += kParameterValue + " ";
    }
  }
  return join(words, "");
}

// The engine itself must confirm that the text is one statement that only reads.
std::optional<std::string> explain_ast(const Tree& tree) {
  const std::string sql = "EXPLAIN AST " + inert_text(tree);
  const std::string upper = to_upper(sql);
  if (upper.contains("SETTINGS") || upper.contains("OUTFILE") || upper.contains("INFILE")) return std::nullopt;
  const EngineParser::Analysis analysis = EngineParser::instance().classify(sql);
  if (analysis.statements != 1 || analysis.statement_class != EngineClass::ReadOnly) return std::nullopt;
  const auto ast = EngineParser::instance().run(sql);
  return ast ? std::optional(*ast) : std::nullopt;
}

// Tables of queries, and the names directly under a statement that changes a table.
std::vector<std::string_view> names_in(std::string_view ast) {
  // Under DELETE, UPDATE and INSERT INTO FUNCTION such a name can be a column.
  constexpr std::array kChanging = {"CreateQuery",   "AlterQuery",  "DropQuery",     "DetachQuery",
                                    "TruncateQuery", "InsertQuery", "OptimizeQuery", "Rename"};
  const bool changes = std::ranges::any_of(kChanging, [&](const char* root) { return ast.starts_with(root); }) &&
                       !(ast.starts_with("InsertQuery") && ast.contains("\n Function "));
  std::vector<std::string_view> names;
  for (const auto range : std::views::split(ast, '\n')) {
    std::string_view line(range);
    if (!trim(line).starts_with("TableIdentifier ") && !(changes && line.starts_with(" Identifier "))) continue;
    line.remove_prefix(line.find("Identifier ") + std::string_view("Identifier ").size());
    names.push_back(line.substr(0, line.find(" (alias ")));
  }
  return names;
}

// Every way in which the engine can print one of our objects or CTEs.
std::set<std::string, std::less<>> spellings(const Reading& reading) {
  std::set<std::string, std::less<>> names;
  for (const grammar::Object& object : reading.statement.objects) {
    names.insert({object.database, object.name, object.database + "." + object.name});
  }
  for (const Node table : nodes_of(reading.tree, Rule::CommonTable)) names.insert(table.value());
  return names;
}

// What a decision rests on.
std::set<std::string> facts_of(const Statement& statement) {
  std::set<std::string> facts;
  const auto add_object = [&](const grammar::Object& object) {
    facts.insert(fmt::format("object {}.{}", object.database, object.name));
    if (object.access == grammar::Access::Write)
      facts.insert(fmt::format("change {}.{}", object.database, object.name));
  };
  for (const grammar::Object& object : statement.objects) add_object(object);
  for (const grammar::AmbiguousName& doubt : statement.ambiguous_names) add_object(doubt.table);
  // The engine spells BACKUP ... ASYNC as a setting. No policy allows the statement.
  if (statement.kind.verb != grammar::Verb::Backup && statement.kind.verb != grammar::Verb::Restore) {
    for (const grammar::Setting& setting : statement.settings) facts.insert("setting " + setting.name);
  }
  if (!statement.external_accesses.empty() || !statement.unfixed.empty())
    facts.insert("a reach outside or an unfixed name");
  return facts;
}

std::string without_format_clause(const Tree& tree) {
  std::string sql(tree.sql);
  if (const std::optional<Node> clause = Node(tree).first_child()->child(Rule::FormatClause)) {
    sql.replace(tree.tokens[clause->first_token()].begin, clause->source().size(), " ");
  }
  return sql;
}

// To the engine a comment in `[1, /* a */ 2]::T` is part of the value, but comments are never forwarded.
bool has_comment_in_cast_text(const Tree& tree) {
  for (const Rule rule : {Rule::Array, Rule::Parenthesized, Rule::Literal}) {
    for (const Node operand : nodes_of(tree, rule)) {
      if (!tree.is(operand.end_token(), "::")) continue;
      for (size_t token = operand.first_token(); token < operand.end_token(); ++token) {
        const size_t begin = tree.tokens[token - 1].end;
        if (!grammar::syntax::is_plain_gap(tree.sql.substr(begin, tree.tokens[token].begin - begin))) return true;
      }
    }
  }
  return false;
}

// The engine prints a parameter's type as it was written, with its quotes and spaces.
std::string with_plain_parameters(std::string_view formatted) {
  const auto tree = grammar::syntax::parse_tree(formatted);
  if (!tree) return std::string(formatted);
  std::vector<grammar::Edit> edits;
  for (const Node parameter : nodes_of(*tree, Rule::Parameter)) {
    std::string text;
    for (uint32_t token = parameter.first_token(); token < parameter.end_token(); ++token) text += tree->value(token);
    edits.push_back({grammar::reads::span_of(parameter), text});
  }
  return grammar::apply_edits(formatted, edits).value_or(std::string(formatted));
}

class Comparison {
 public:
  Comparison(const Reading& ours, Agreement& agreement) : ours_(ours), agreement_(agreement) {}

  void check_class() {
    const EngineClass theirs = EngineParser::instance().classify(ours_.sql).statement_class;
    const bool mutates = theirs == EngineClass::Mutating || theirs == EngineClass::MutatingGlobal;
    if (mutates && ours_.statement.statement_class == StatementClass::Read) fault("a change is read for us");
  }

  void check_tables(const std::string& formatted) {
    const bool is_query = ours_.statement.kind.verb == grammar::Verb::Select;
    if (is_query && !formatted.contains(" FROM ")) return;
    // A window view's watermark can be a column, which the AST shows where it shows tables.
    if (formatted.contains(" WATERMARK ")) return;
    const std::optional<std::string> ast = explain_ast(ours_.tree);
    if (!ast) return;
    ++agreement_.explained;
    const auto known = spellings(ours_);
    for (const std::string_view name : names_in(*ast)) {
      if (!known.contains(name)) fault(fmt::format("we miss the table {}", name));
    }
  }

  void check_forward(const std::string& formatted, const std::string& formatted_forward) {
    if (formatted_forward == formatted || has_comment_in_cast_text(ours_.tree)) return;
    if (with_plain_parameters(formatted_forward) == with_plain_parameters(formatted)) return;
    // A parameter such as {$1:String} has no spelling that every release reads alike. In backticks the server refuses
    // it.
    if (formatted_forward.empty() && formatted.contains("{$")) return;
    fault(fmt::format("it is formatted as {}, but the forwarded text as {}", formatted, formatted_forward));
  }

  void check_own_spelling(const std::string& formatted) {
    // The first is always refused, and the second is judged as touching everything.
    if (ours_.statement.statement_class == StatementClass::Session || !ours_.statement.server_wide.empty()) return;
    const std::optional<Reading> theirs = read(formatted);
    if (!theirs) return;
    if (theirs->statement.statement_class > ours_.statement.statement_class) fault("a higher class in " + formatted);
    if (has_unseen_matcher(theirs->tree)) fault("we miss a matcher in " + formatted);
    std::set<std::string> known = facts_of(ours_.statement);
    known.merge(harmless_additions(formatted));
    for (const std::string& fact : facts_of(theirs->statement)) {
      const std::string whole_database = fact.substr(0, fact.find('.') + 1);
      const bool swept = !ours_.statement.table_patterns.empty() && known.contains(whole_database);
      if (!known.contains(fact) && !swept) fault(fmt::format("we miss {} in {}", fact, formatted));
    }
  }

 private:
  // The engine also writes `*` of its own, in the subqueries that it makes of ANY, VALUES, EXPLAIN and bracketed
  // tables.
  bool has_unseen_matcher(const Tree& theirs) const {
    const bool adds_query = nodes_of(theirs, Rule::Select).size() > nodes_of(ours_.tree, Rule::Select).size();
    return !adds_query && ours_.statement.unfixed.empty() && nodes_of(ours_.tree, Rule::Asterisk).empty() &&
           !nodes_of(theirs, Rule::Asterisk).empty();
  }

  // The engine spells db.t in SHOW as `t FROM db`, and (EXPLAIN ...) as a call, in which we trust no CTE.
  std::set<std::string> harmless_additions(const std::string& formatted) const {
    std::set<std::string> facts;
    if (formatted.starts_with("SHOW ")) {
      for (const grammar::Object& object : ours_.statement.objects) facts.insert("object " + object.database + ".");
    }
    if (formatted.contains("viewExplain(")) {
      for (const Node table : nodes_of(ours_.tree, Rule::CommonTable)) facts.insert("object default." + table.value());
    }
    return facts;
  }

  void fault(const std::string& what) { agreement_.faults.push_back(fmt::format("{}\n  -> {}", ours_.sql, what)); }

  const Reading& ours_;
  Agreement& agreement_;
};

void compare_batch(std::span<const std::string> statements, size_t explain_every, Agreement& agreement) {
  std::vector<Reading> readings;
  std::vector<std::string> texts;
  for (const std::string& sql : statements) {
    std::optional<Reading> reading = read(sql);
    if (!reading) continue;
    // Without values, the forwarded text keeps its placeholders, as the original does.
    const std::string forward = grammar::parse(sql, {}).value_or(reading->statement).forward;
    texts.insert(texts.end(), {without_format_clause(reading->tree), forward});
    readings.push_back(std::move(*reading));
  }
  if (readings.empty()) return;
  const std::vector<std::string> formatted = format_with_engine(texts);
  for (size_t i = 0; i < readings.size(); ++i) {
    const std::string& original = formatted.at(2 * i);
    const std::string& forward = formatted.at(2 * i + 1);
    if (original.empty() && forward.empty()) continue;
    Comparison comparison(readings[i], agreement);
    ++agreement.compared;
    // The forwarded text is what runs, even if the original would not have.
    if (!original.empty()) comparison.check_forward(original, forward);
    comparison.check_class();
    if (i % explain_every == 0) comparison.check_tables(forward);
    comparison.check_own_spelling(forward);
  }
}

}  // namespace

std::vector<std::string> format_with_engine(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += fmt::format("'{}',", to_hex(text));
  const auto output = EngineParser::instance().run(
      "SELECT base64Encode(ifNull(formatQuerySingleLineOrNull(unhex(arrayJoin([" + list + "'']))), ''))");
  if (!output) throw std::runtime_error(output.error());
  std::vector<std::string> formatted;
  for (const auto line : std::views::split(*output, '\n')) {
    formatted.push_back(from_base64(std::string_view(line)).value_or(""));
  }
  return formatted;
}

Agreement compare_with_engine(std::span<const std::string> statements, size_t explain_every) {
  Agreement agreement;
  for (const auto batch : std::views::chunk(statements, kBatch)) compare_batch(batch, explain_every, agreement);
  return agreement;
}

std::vector<std::string> sample_statements() {
  std::ifstream file("tests/property/grammar/samples.sql");
  std::vector<std::string> statements;
  for (std::string line; std::getline(file, line);) statements.push_back(line);
  return statements;
}

bool is_long_run() { return std::getenv("TEST_LONG") != nullptr; }

}  // namespace chgate::testing
