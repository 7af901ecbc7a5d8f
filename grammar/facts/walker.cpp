#include "grammar/facts/walker.h"

#include "common/text.h"
#include "grammar/facts/other_readings.h"
#include "grammar/facts/renamed_calls.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/unquoted_names.h"

namespace chgate::grammar::facts {

void Walker::run(Storage storage) {
  // These checks see every node, also one that the walk below skips.
  const syntax::Tree& tree = statement_.tree();
  OtherReadings other_readings(*this);
  for (uint32_t index = 1; index < tree.nodes.size(); ++index) {
    const Node node(tree, index);
    check_unquoted_names(*this, node);
    other_readings.check(node);
    if (node.rule() == Rule::FunctionCall) check_renamed_call(*this, node);
  }
  visit(statement_, statement_,
        {.parameters = &context_.parameters,
         .database = context_.default_database,
         .storage = storage,
         .rebindable = in_string(),
         .is_sent_as_written = in_string()});
  in_operands_.finish();
  common_tables_.finish();
}

void Walker::visit(Node node, Node parent, const Place& place) {
  findings_.charge(0);
  const Meaning& meaning = meaning_of(node.rule());
  if (meaning.descent == Descent::Undeclared) {
    return findings_.unfixed("it has no rule for a clause of the form " + std::string(to_string(node.rule())));
  }
  if (meaning.handler != nullptr) meaning.handler(*this, node, parent, place);
  if (meaning.descent == Descent::Children) visit_children(node, place);
}

void Walker::visit_children(Node node, const Place& place) {
  for (const Node child : node.children()) visit(child, node, place);
}

TableReference* Walker::add_reference(Node name, Object table, TableReference::Position position, const Place& place) {
  const bool is_new = findings_.add_object(table);
  const std::optional<Span> span = forwarded_span(name);
  // Rows of VALUES can call dictGet a million times, and one such reference says as much as all.
  const bool repeats = !is_new && !span && position == TableReference::Position::Argument;
  if (table.database.empty() || table.name.empty() || repeats) return nullptr;
  return &findings_.add_reference({.table = std::move(table),
                                   .position = position,
                                   .stored = place.is_kept() && position != TableReference::Position::Target,
                                   .embedded = !span,
                                   .name = span.value_or(Span{}),
                                   .whole = span.value_or(Span{}),
                                   .node = name.index()});
}

TableReference* Walker::read_table(Node name, const Path& path, TableReference::Position position, const Place& place) {
  const bool bare = path.size() == 1;
  Object table{bare ? std::string(place.database) : path.front(), path.back()};
  // In the body of a CTE, its own name is a table. That must hold when the CTE is renamed too.
  const bool beside_a_cte = bare && forwarded_span(name) && CommonTables::has_the_name_of_one(table.name, place);
  // An INSERT between two Distributed tables runs on the shards, as it was written.
  const bool may_run_on_shards = place.is_sent_as_written || (place.sources != nullptr && forwarded_span(name) &&
                                                              findings_.statement().kind.verb == Verb::Insert);
  if (bare && (place.is_kept() || may_run_on_shards || beside_a_cte) && !table.database.empty()) {
    qualify(name, qualified_sql(table));
  } else if (bare && findings_.changes_something()) {
    if (const std::optional<Span> span = forwarded_span(name)) {
      add_edit({*span, qualified_sql(table), Edit::Purpose::Preview});
    }
  }
  if (place.trigger_of && position == TableReference::Position::From)
    common_tables_.add_source(*place.trigger_of, table);
  return add_reference(name, std::move(table), position, place);
}

void Walker::qualify(Node name, const std::string& text) {
  if (const std::optional<Span> span = forwarded_span(name)) return add_edit({*span, text, Edit::Purpose::Qualify});
  findings_.unscoped("inside data or a string, a bare name can mean something else. Write " + abbreviate(text, 100));
}

void Walker::add_edit(Edit edit) {
  findings_.charge(sizeof(Edit) + edit.text.size());
  text_.edits->push_back(std::move(edit));
}

std::optional<std::string> Walker::value_of(Node parameter, const Place& place) {
  const auto found = place.parameters->find(parameter.first_child()->value());
  if (found != place.parameters->end()) findings_.charge(found->second.size());
  return parameter_value(parameter, *place.parameters);
}

std::optional<Span> Walker::editable_span(Node node) const {
  return text_.printed != nullptr ? text_.printed->span_of(node) : std::nullopt;
}

std::optional<Span> Walker::forwarded_span(Node node) const { return in_string() ? std::nullopt : editable_span(node); }

bool Walker::may_reach_shards() {
  if (!has_from_) has_from_ = contains(statement_, Rule::FromClause);
  return *has_from_ || in_string();
}

const Aliases& Walker::aliases() {
  if (!aliases_) aliases_.emplace(statement_.tree(), context_.parameters, findings_);
  return *aliases_;
}

}  // namespace chgate::grammar::facts
