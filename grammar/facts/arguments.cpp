// What the arguments of a function or engine name, by the shape of the call.

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "grammar/facts/calls.h"
#include "grammar/facts/embedded_sql.h"
#include "grammar/facts/walker.h"
#include "grammar/syntax/inline_data.h"

namespace chgate::grammar::facts {
namespace {

// Without one of these words, a list of columns holds no expression.
bool may_hold_expressions(std::string_view structure) {
  const std::string upper = to_upper(structure);
  for (const std::string_view word : {"DEFAULT", "ALIAS", "MATERIALIZED", "EPHEMERAL", "TTL", "CODEC", "STATISTICS"}) {
    for (size_t at = upper.find(word, 1); at != std::string::npos; at = upper.find(word, at + 1)) {
      if (std::isalnum(static_cast<unsigned char>(upper[at - 1])) == 0 && upper[at - 1] != '_') return true;
    }
  }
  return false;
}

// Whether nothing but +, -, * and / stands between the parts of an expression.
bool has_only_arithmetic(Node expression) {
  constexpr std::array kOperators{"+", "-", "*", "/"};
  const auto is_operator = [&](uint32_t token) {
    return std::ranges::any_of(kOperators, [&](const char* symbol) { return expression.tree().is(token, symbol); });
  };
  uint32_t token = expression.first_token();
  for (const Node operand : expression.children()) {
    for (; token < operand.first_token(); ++token) {
      if (!is_operator(token)) return false;
    }
    token = operand.end_token();
  }
  return token == expression.end_token();
}

bool has_binary_operator(Node expression) {
  uint32_t token = expression.first_child()->first_token();
  for (const Node part : expression.children()) {
    if (part.first_token() != std::exchange(token, part.end_token())) return true;
  }
  return false;
}

// Whether the first argument of values() is plainly a row. ClickHouse takes whatever gives a string for a structure.
bool is_row(Node node) {
  const auto casts_to_no_string = [](Node cast) {
    const std::optional<Node> type = cast.child(Rule::DataType);
    return type && (gives_no_string("to" + type->value()) || type->value() == "Decimal");
  };
  switch (node.rule()) {
    case Rule::Parenthesized:
      return !node.child(Rule::QueryTail);
    case Rule::Array:
      return true;
    case Rule::FunctionCall:
      return gives_no_string(node.value());
    case Rule::SpecialCall:
      return casts_to_no_string(node);
    case Rule::Expression: {
      // ClickHouse drops a plus sign in front, and makes a minus sign part of the number, before any cast.
      if (node.starts_with("+") || !node.first_child() || !has_only_arithmetic(node)) return false;
      if (has_binary_operator(node)) return true;
      const std::vector<Node> casts = node.children(Rule::CastSuffix);
      if (!casts.empty()) return casts.back().end_token() == node.end_token() && casts_to_no_string(casts.back());
      return node.starts_with("-") && node.first_child()->end_token() == node.end_token();
    }
    default:
      return false;
  }
}

bool is_object_store(const Invocation& call) {
  return call.callee.shape == Shape::Url && !equals_ignoring_case(call.name, "url");
}

// In lower case. headers() takes no place among them.
std::vector<std::string> positional_texts(const Invocation& call) {
  std::vector<std::string> texts;
  for (const Argument& argument : call.arguments) {
    if (argument.kind != Argument::Kind::Computed) texts.push_back(to_lower(argument.text));
  }
  return texts;
}

// The place of the argument that ClickHouse takes for the format. Nothing if there is none, or if that is in doubt.
std::optional<size_t> format_place(const Invocation& call, const std::vector<std::string>& texts) {
  const auto is_format = [&](size_t at) {
    return at < texts.size() && std::ranges::contains(syntax::input_formats(), texts[at]);
  };
  if (!is_object_store(call)) return is_format(1) ? std::optional<size_t>(1) : std::nullopt;
  if (texts.size() < 2 || std::ranges::contains(texts, "auto")) return std::nullopt;
  // An object store takes NOSIGN, or two keys and maybe a token, before the format. A function also takes a structure
  // after it, and both a compression. With more arguments than that, what looks like a format is a key.
  const size_t most_after = call.is_engine() ? 1 : 2;
  for (const size_t at : texts[1] == "nosign" ? std::vector<size_t>{2} : std::vector<size_t>{1, 3, 4}) {
    if (is_format(at)) return texts.size() <= at + 1 + most_after ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

// An object store's key and token go into HTTP headers unchecked, where a line break starts another request. Only the
// structure, which follows the format, may span lines.
bool may_break_header(const Invocation& call) {
  if (!is_object_store(call)) return false;
  std::vector<std::string> texts = positional_texts(call);
  if (const auto format = format_place(call, texts); format && *format + 1 < texts.size()) texts[*format + 1].clear();
  return std::ranges::any_of(texts | std::views::drop(1) | std::views::join, [](unsigned char c) { return c < ' '; });
}

// Without a format, ClickHouse goes by the extension and then by the content, and can arrive at Values.
bool fixes_format(const Invocation& call) {
  constexpr std::array kFormats{"csv", "tsv",   "tabseparated", "json",   "jsonl",     "ndjson",       "parquet",
                                "orc", "arrow", "avro",         "native", "rowbinary", "lineasstring", "rawblob"};
  const std::vector<std::string> texts = positional_texts(call);
  const std::optional<size_t> place = format_place(call, texts);
  const std::string named = place ? texts[*place] : "";
  const std::string location = to_lower(call.arguments.front().text);
  // The client of an object store decodes a name, and ends it at a line break or a byte that is not UTF-8.
  const bool ends_in_a_name =
      location.find_first_of("?%") == std::string::npos && !location.contains("::") && is_printable_utf8(location);
  return std::ranges::any_of(kFormats, [&](std::string_view format) {
    return named.starts_with(format) || (ends_in_a_name && location.ends_with("." + std::string(format)));
  });
}

// `'name' = a`, or `'name' = a || b`. After any other operator, all that stands before it could be the name.
bool is_named_value(Node pair) {
  if (pair.rule() != Rule::Expression) return false;
  uint32_t end = pair.first_token();
  size_t count = 0;
  for (const Node part : pair.children()) {
    const bool fits = count == 0 ? part.first_token() == end && is_string(part)
                                 : part.first_token() == end + 1 && pair.tree().is(end, count == 1 ? "=" : "||");
    if (!fits) return false;
    end = part.end_token();
    ++count;
  }
  return count > 1 && end == pair.end_token();
}

// Behind a proxy that serves several sites, these headers and not the URL pick the site. In an object store they pick
// the source of a copy or the target of a link. With the last two, a body could pass for a second request.
bool may_pick_another_site(Node headers) {
  const auto is_harmless = [](Node header) {
    const Node pair = unwrap(header);
    if (!is_named_value(pair)) return false;
    const std::string lower = to_lower(pair.value());
    constexpr std::array kPicking{"host",    "forwarded",      "-url",
                                  "-uri",    "copy-source",    "rename-source",
                                  "symlink", "content-length", "transfer-encoding"};
    // ClickHouse takes white space out of a name.
    return lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos &&
           std::ranges::none_of(kPicking, [&](const char* part) { return lower.contains(part); });
  };
  return !std::ranges::all_of(headers.children(Rule::Arguments),
                              [&](Node list) { return std::ranges::all_of(list.children(), is_harmless); });
}

// Whether a Keeper path is of a usual form that ends in the table's own name or holds its UUID. Another could be a
// second table's, or lie inside it.
bool is_own_keeper_path(std::string_view path, const Object& table) {
  constexpr std::array kShared{"clickhouse", "tables",  "{installation}",  "{cluster}",
                               "{layer}",    "{shard}", "{layer}-{shard}", "{uuid}"};
  constexpr size_t kLongestPath = 4096;
  if (!path.starts_with('/') || path.size() > kLongestPath) return false;
  auto parts = std::views::split(path.substr(1), '/') | std::ranges::to<std::vector<std::string>>();
  const bool ends_in_name = parts.size() > 2 && (parts.back() == "{table}" || parts.back() == table.name) &&
                            (parts.end()[-2] == "{database}" || parts.end()[-2] == table.database);
  if (ends_in_name) parts.resize(parts.size() - 2);
  return (ends_in_name || std::ranges::contains(parts, "{uuid}")) &&
         std::ranges::all_of(parts, [&](const std::string& part) { return std::ranges::contains(kShared, part); });
}

// The first argument of a Replicated engine: columns, or a path.
bool shares_no_rows(const Invocation& call, const Object& table) {
  const Argument& first = call.arguments.front();
  // A database has no columns, and reads a word as its path.
  if (call.construct != Construct::TableEngine) return false;
  const bool is_tuple = first.node.rule() == Rule::Parenthesized && first.node.children(Rule::Aliased).size() > 1;
  return first.kind == Argument::Kind::Word || is_tuple || is_own_keeper_path(first.text, table);
}

template <Rule rule>
bool has_rule(Node statement) {
  return statement.rule() == rule;
}

// The string that stands between the brackets could close them itself, and go on with clauses of CREATE TABLE.
bool ends_with_columns(Node statement) {
  const std::optional<Node> columns = statement.child(Rule::TableElements);
  return statement.rule() == Rule::CreateTable && columns && columns->end_token() == statement.end_token();
}

class ArgumentReader {
 public:
  ArgumentReader(Walker& walker, const Invocation& call, const Place& place)
      : walker_(walker), findings_(walker.findings()), call_(call), place_(place) {}

  void follow();

 private:
  std::optional<std::string> name_in(size_t index, const std::string& if_empty = "");
  std::optional<std::string> database_in(size_t index);
  void follow_qualified();
  void follow_pair(size_t first);
  void follow_table();
  void follow_merge();
  void follow_remote();
  void follow_format();
  void follow_aggregate();
  void follow_structure(const Argument& structure);
  void follow_location();
  bool name_file_format();
  void fix_word(const Argument& argument);

  // By a later reader or on a shard, where a bare name is in another database.
  bool is_read_elsewhere() const { return place_.is_stored() || place_.is_sent_as_written; }
  void add_table(Node name, Object table) {
    walker_.add_reference(name, std::move(table), TableReference::Position::Argument, place_);
  }
  void not_a_literal() {
    findings_.unfixed("an argument of " + call_.name +
                      " decides what it reaches, and is not a literal. Write it as a string");
  }

  Walker& walker_;
  Findings& findings_;
  const Invocation& call_;
  const Place& place_;
};

void ArgumentReader::follow() {
  const std::vector<Argument>& arguments = call_.arguments;
  switch (call_.callee.shape) {
    case Shape::Local:
    case Shape::Query:
    case Shape::HigherOrder:
      return;
    case Shape::Sample:
      if (arguments.empty() || arguments.front().kind == Argument::Kind::Text) return;
      return findings_.add_external(ExternalAccess::Kind::Outside, Construct::NamedCollection, "NAMED COLLECTION");
    case Shape::Structure:
      if (arguments.empty() && call_.construct == Construct::Function) return not_a_literal();
      if (arguments.empty()) return;
      if (equals_ignoring_case(call_.name, "values") && !place_.rebindable && is_row(arguments.front().node)) return;
      return follow_structure(arguments.front());
    case Shape::Aggregate:
      return follow_aggregate();
    case Shape::Format:
      return follow_format();
    case Shape::Merge:
      return follow_merge();
    case Shape::Qualified:
      return follow_qualified();
    case Shape::Table:
      return follow_table();
    case Shape::DatabaseTable:
      return follow_pair(0);
    case Shape::Database:
      if (const std::optional<std::string> database = database_in(0)) findings_.add_object({*database, ""});
      return;
    case Shape::ColumnLookup:
      if (arguments.size() > 3)
        findings_.add_external(ExternalAccess::Kind::Outside, Construct::RemoteFunction, call_.name);
      return follow_pair(std::max<size_t>(arguments.size(), 3) - 3);
    case Shape::Keeper:
      if (arguments.empty() || shares_no_rows(call_, place_.statement->target)) return;
      return findings_.add_external(ExternalAccess::Kind::Outside, Construct::KeeperPath, call_.name);
    case Shape::Remote:
      findings_.add_external(ExternalAccess::Kind::Outside, call_.construct, call_.name);
      return follow_remote();
    case Shape::Cluster:
      return follow_remote();
    case Shape::Macro:
      findings_.add_object({"system", "macros"});
      return;
    case Shape::File:
    case Shape::Url:
      return follow_location();
    case Shape::Outside:
      return findings_.add_external(ExternalAccess::Kind::Outside, call_.construct, call_.name);
    case Shape::Internal:
      return findings_.unscoped(abbreviate(call_.name, 100) +
                                " is ClickHouse's own, and can read what a view computed. Leave it out");
    case Shape::In:
    case Shape::Opaque:
      return findings_.unfixed("the " + std::string(to_string(call_.construct)) + " " + call_.name +
                               " reaches tables that the text does not name. Query them by name");
  }
}

// A bare word could also be a column that holds another name, so it is forwarded as a string.
std::optional<std::string> ArgumentReader::name_in(size_t index, const std::string& if_empty) {
  if (index >= call_.arguments.size() || !call_.arguments[index].is_fixed_text()) {
    not_a_literal();
    return std::nullopt;
  }
  const Argument& argument = call_.arguments[index];
  const bool changes_with_reader =
      is_read_elsewhere() && (argument.text.empty() || argument.node.rule() == Rule::FunctionCall);
  std::string name = argument.text.empty() ? if_empty : argument.text;
  // Before ON CLUSTER passes a definition on, ClickHouse fills in the database for this one spelling.
  const bool is_other_spelling = is_current_database(argument.node) && argument.node.value() != "currentDatabase";
  if (call_.is_engine() ? is_other_spelling : argument.kind == Argument::Kind::Word || changes_with_reader) {
    walker_.qualify(argument.node, quote_string(name));
  }
  return name;
}

// An empty name means the default database.
std::optional<std::string> ArgumentReader::database_in(size_t index) {
  std::optional<std::string> name = name_in(index, walker_.context().default_database);
  if (!name || !call_.is_engine() || index != 0 || !call_.arguments.front().text.empty()) return name;
  // A Buffer without a table needs no database either.
  const bool names_table = call_.arguments.size() > 1 && !call_.arguments[1].text.empty();
  if (names_table || call_.callee.shape == Shape::Merge) {
    findings_.server_wide("each server that makes the table would pick the database. Name it");
  }
  return name;
}

// A format or a structure that is stored as a bare word could be given another meaning by an alias of its reader.
void ArgumentReader::fix_word(const Argument& argument) {
  if (argument.kind != Argument::Kind::Word || !place_.is_stored() || call_.is_engine()) return;
  const std::optional<Span> span = walker_.editable_span(argument.node);
  span ? walker_.add_edit({*span, quote_string(argument.text)}) : not_a_literal();
}

void ArgumentReader::follow_qualified() {
  if (call_.arguments.empty() || !call_.arguments.front().is_fixed_text()) return not_a_literal();
  const Argument& argument = call_.arguments.front();
  Object object = split_name(argument.text, place_.database);
  if (object.name.empty() || argument.text.starts_with('.')) return findings_.unbound_name();
  object.access = call_.access;
  const bool bare = !argument.text.contains('.');
  if (looks_like_uuid(argument.text)) findings_.unscoped("a UUID can pick any dictionary. Write its name");
  const std::string qualified = quote_string(object.database + "." + object.name);
  const bool is_function = !call_.is_engine();
  const bool is_word = argument.kind == Argument::Kind::Word;
  if ((bare && is_read_elsewhere()) || (is_function && (is_word || (bare && walker_.may_reach_shards())))) {
    walker_.qualify(argument.node, qualified);
  } else if (const std::optional<Span> span = walker_.forwarded_span(argument.node); span && bare && is_function) {
    walker_.add_edit({*span, qualified, Edit::Purpose::FixDictionary});
  }
  add_table(argument.node, std::move(object));
}

void ArgumentReader::follow_pair(size_t first) {
  const std::optional<std::string> database = database_in(first);
  const std::optional<std::string> table = name_in(first + 1);
  if (!database || !table) return;
  if (!table->empty()) return add_table(call_.arguments[first + 1].node, {*database, *table, call_.access});
  // A Buffer without a table keeps its rows to itself.
  if (call_.name != "Buffer") findings_.unbound_name();
}

void ArgumentReader::follow_table() {
  if (call_.arguments.size() != call_.callee.trailing + 1) return follow_pair(0);
  const Argument& argument = call_.arguments.front();
  // The others compute a name from a call, and format() is a scalar function too.
  if (call_.name == "loop" && argument.node.rule() == Rule::FunctionCall && !argument.is_fixed_text()) {
    return read_table_function(walker_, argument.node, call_.access, place_);
  }
  if (!argument.is_fixed_text() || argument.text.empty()) return not_a_literal();
  if (!call_.is_engine() && place_.is_reached_by_renames(argument.node)) {
    findings_.unscoped("in a stored expression, RENAME COLUMN can change the table's name in " + call_.name +
                       "(). Read the table itself");
  }
  Object table = split_name(argument.text, place_.database);
  table.access = call_.access;
  const bool one_token = argument.node.token_count() == 1 || argument.node.sole_child();
  // Some callees split a single name at its dot, and others do not.
  if (one_token && argument.text.contains('.')) {
    add_table(argument.node, {std::string(place_.database), argument.text, call_.access});
  }
  const std::optional<Span> span = walker_.forwarded_span(argument.node);
  if (is_read_elsewhere() && !argument.text.contains('.')) {
    // After a restart a stored name is in the server's default database, which can be protected even without a scope.
    if (span && call_.access == Access::Write && !call_.is_engine()) {
      walker_.add_edit({*span, qualified_sql(table)});
    } else {
      walker_.qualify(argument.node, qualified_sql(table));
    }
  }
  add_table(argument.node, std::move(table));
}

void ArgumentReader::follow_merge() {
  if (call_.arguments.empty() || call_.arguments.back().kind == Argument::Kind::Computed) {
    return not_a_literal();
  }
  const Argument& pattern = call_.arguments.back();
  if (call_.arguments.size() > 1 && is_call_of(call_.arguments.front().node, "REGEXP")) {
    return findings_.unscoped("REGEXP() can match any database. Name one");
  }
  const std::optional<std::string> database =
      call_.arguments.size() > 1 ? database_in(0) : walker_.context().default_database;
  if (!database) return;
  if (call_.arguments.size() == 1 && (is_read_elsewhere() || pattern.kind == Argument::Kind::Word)) {
    walker_.qualify(pattern.node, quote_string(*database) + ", " + quote_string(pattern.text));
  }
  findings_.add_pattern(*database, pattern.kind == Argument::Kind::Text ? pattern.text : "");
  findings_.add_object({*database, "", call_.access});
}

void ArgumentReader::follow_remote() {
  if (call_.arguments.size() < 2) {
    const bool named_collection = call_.arguments.empty() || call_.arguments.front().kind != Argument::Kind::Text;
    if (named_collection) findings_.server_wide("a named collection can point at any table. Name the table");
    return;
  }
  const Argument& target = call_.arguments[1];
  if (!call_.is_engine() && target.node.rule() == Rule::FunctionCall && !target.is_fixed_text()) {
    // A release that lacks this table function would compute the table's name with a lambda that is named like it.
    const std::optional<Path> function = read_path(*target.node.first_child(), *place_.parameters);
    if (function && walker_.aliases().find(function->front())) return not_a_literal();
    return read_table_function(walker_, target.node, call_.access, place_);
  }
  if (call_.name == "Distributed" || !target.is_fixed_text() || !target.text.contains('.')) {
    if (target.text.empty()) findings_.server_wide("each server would pick the database. Name it");
    return follow_pair(1);
  }
  Object table = split_name(*name_in(1), "");
  table.access = call_.access;
  add_table(target.node, std::move(table));
}

void ArgumentReader::follow_format() {
  const std::vector<Argument>& arguments = call_.arguments;
  if (arguments.empty()) return;
  if (arguments.size() > 1) fix_word(arguments.front());
  if (arguments.size() > 2) follow_structure(arguments[1]);
  const bool detected = arguments.size() == 1 || equals_ignoring_case(arguments.front().text, "auto");
  if (!detected && !arguments.front().is_fixed_text()) return not_a_literal();
  if (!detected && !equals_ignoring_case(arguments.front().text, "Values")) return;
  // The Values format evaluates expressions.
  const Argument& data = arguments.back();
  if (data.kind != Argument::Kind::Text) return not_a_literal();
  if (detected && !data.text.contains('(')) return;
  const std::string_view database = place_.is_stored() ? std::string_view() : walker_.context().default_database;
  constexpr std::string_view kLead = " VALUES";
  const std::optional<std::string> insert =
      rebuild_embedded(walker_, {"INSERT INTO t VALUES " + data.text, has_rule<Rule::Insert>, database}, place_);
  if (!insert) {
    return findings_.unfixed(
        "the data of format() can hold SQL, and does not parse as rows of VALUES. Name another format");
  }
  // Only the printed rows have one reading.
  const std::string_view rows = trim(std::string_view(*insert).substr(insert->find(kLead) + kLead.size()));
  if (rows == trim(data.text)) return;
  const std::optional<Span> span = detected ? std::nullopt : walker_.editable_span(data.node);
  if (span) return walker_.add_edit({*span, quote_string(rows)});
  findings_.unfixed(detected ? "the data of format() could be rows of VALUES, and so hold SQL. Name the format"
                             : "inside data or a string, these rows of format() can be read in two ways. Use values()");
}

void ArgumentReader::follow_aggregate() {
  if (call_.arguments.empty() || call_.arguments.front().kind != Argument::Kind::Text) {
    return not_a_literal();
  }
  const std::string& function = call_.arguments.front().text;
  const size_t parameters = function.find('(');
  if (parameters != std::string::npos &&
      !walk_embedded(walker_, {"SELECT tuple" + function.substr(parameters), has_rule<Rule::Query>}, place_)) {
    findings_.unfixed("the function's parameters in " + call_.name + " can hold SQL, and do not parse");
  }
}

void ArgumentReader::follow_structure(const Argument& structure) {
  if (structure.kind == Argument::Kind::Constant) return;
  if (structure.kind == Argument::Kind::Computed) return not_a_literal();
  fix_word(structure);
  if (!may_hold_expressions(structure.text)) return;
  if (!walk_embedded(walker_, {"CREATE TABLE t (" + structure.text + "\n)", ends_with_columns}, place_)) {
    findings_.unfixed("an argument of " + call_.name + " looks like columns with expressions, and does not parse");
  }
}

// `a.csv` can be a folder, whose files ClickHouse reads by their own extensions. So the path's extension is sent as the
// format. False if that cannot be done.
bool ArgumentReader::name_file_format() {
  const std::vector<Argument>& arguments = call_.arguments;
  if (arguments.size() > 1 && !equals_ignoring_case(arguments[1].text, "auto")) return true;
  const std::string& path = arguments.front().text;
  const std::string format = quote_string(path.substr(path.rfind('.') + 1));
  const std::optional<Span> span = walker_.editable_span(arguments[arguments.size() > 1 ? 1 : 0].node);
  if (!span) return false;
  walker_.add_edit(arguments.size() > 1 ? Edit{*span, format} : Edit{{span->end, span->end}, ", " + format});
  return true;
}

void ArgumentReader::follow_location() {
  const bool is_file = call_.callee.shape == Shape::File;
  ExternalAccess access{is_file ? ExternalAccess::Kind::File : ExternalAccess::Kind::Url, call_.construct, call_.name};
  bool plain = !call_.arguments.empty() && call_.arguments.front().kind == Argument::Kind::Text;
  // The second argument of the scalar file() is only a default value.
  for (size_t index = 1; index < call_.arguments.size() && call_.construct != Construct::Function; ++index) {
    const Argument& argument = call_.arguments[index];
    if (argument.kind == Argument::Kind::Computed) {
      plain =
          plain && !place_.rebindable && is_call_of(argument.node, "headers") && !may_pick_another_site(argument.node);
    } else if (equals_ignoring_case(argument.text, "Values")) {
      findings_.unfixed("data in the Values format can hold SQL. Use another format");
    } else if (!is_file || index != 1 || call_.access != Access::Read || !equals_ignoring_case(argument.text, "auto")) {
      follow_structure(argument);  // name_file_format() replaces that `auto`.
    }
  }
  if (may_break_header(call_)) {
    findings_.unfixed("a line break in an argument of " + call_.name +
                      " can start another request. Only a structure after a named format may span lines");
  }
  // The gateway switches off the expressions in Values data, but cannot for a later read or beside VALUES of its own.
  const bool unguarded = place_.is_stored() || findings_.statement().has_values();
  if (plain && unguarded && call_.construct != Construct::Function && call_.access == Access::Read &&
      (!fixes_format(call_) || (is_file && !name_file_format()))) {
    findings_.unfixed("data in a format that is only detected can hold SQL. Name the format");
  }
  // The rows' values then become a part of the path.
  const bool is_written = call_.is_engine() || call_.access == Access::Write;
  if (plain && is_written) {
    const syntax::Tree& tree = call_.arguments.front().node.tree();
    findings_.charge(tree.nodes.size());  // A statement can repeat its ENGINE.
    plain = !contains(Node(tree), Rule::PartitionBy);
  }
  if (plain) {
    access.location = call_.arguments.front().text;
    access.location_span = walker_.forwarded_span(call_.arguments.front().node);
  }
  findings_.add_external(std::move(access));
}

}  // namespace

void follow_arguments(Walker& walker, const Invocation& call, const Place& place) {
  ArgumentReader(walker, call, place).follow();
}

}  // namespace chgate::grammar::facts
