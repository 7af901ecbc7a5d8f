#include "grammar/reads/usage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "common/text.h"
#include "grammar/facts/names.h"

namespace chgate::grammar::reads {
namespace {

bool join_has(Node join, std::initializer_list<std::string_view> words) {
  const std::optional<Node> join_operator = join.child(Rule::JoinOperator);
  return join_operator && std::ranges::any_of(words, [&](std::string_view word) { return join_operator->has(word); });
}

// Whether leaving out rows on the join's left side only leaves their own rows out of its result.
bool keeps_left_rows_apart(Node join) {
  return !join_has(join, {"RIGHT", "FULL", "PASTE"}) && (!join_has(join, {"ANY"}) || join_has(join, {"LEFT"}));
}

bool keeps_right_rows_apart(Node join) {
  return !join_has(join, {"LEFT", "RIGHT", "FULL", "PASTE", "ANY", "ASOF", "SEMI", "ANTI", "ONLY"});
}

}  // namespace

class Usage::SourceReader {
 public:
  SourceReader(const Usage& usage, Node table, Node select)
      : usage_(usage), table_(table), expression_(*usage.parent(table)), select_(select) {}

  Source read() && {
    const std::vector<Member>& members = usage_.members_of(select_);
    const Member& self = *std::ranges::find(members, expression_, &Member::expression);
    const std::optional<Node> alias = expression_.child(Rule::Alias);
    source_.name = span_of(table_);
    source_.has_alias = alias.has_value();
    source_.alias = alias || !self.table ? self.alias : own_name(self, members);
    source_.modifiers = {span_of(alias.value_or(table_)).end, span_of(expression_).end};
    source_.is_alone = members.size() == 1;
    source_.is_only_select =
        select_.first_token() == 0 && select_.end_token() + 1 == select_.tree().tokens.size() && !has_subquery();
    is_first_ = members.front().expression == expression_;
    read_names();
    read_clauses();
    return std::move(source_);
  }

 private:
  struct OwnName {
    std::vector<std::string> written;
    std::vector<std::string> parts;  // Without the source's alias or name in front.
    Span span;

    bool is_qualified() const { return parts.size() < written.size(); }
  };

  static std::string own_name(const Member& self, const std::vector<Member>& members) {
    const bool is_taken = std::ranges::any_of(members, [&](const Member& other) {
      const bool unaliased = other.alias.empty() && other.table;
      return &other != &self && (unaliased ? other.table->name : other.alias) == self.table->name;
    });
    if (!is_taken) return self.table->name;
    const auto twins_before = std::count_if(members.data(), &self, [&](const Member& other) {
      return other.alias.empty() && other.table && other.table->database == self.table->database &&
             other.table->name == self.table->name;
    });
    const std::string name = fmt::format("{}_{}", self.table->database, self.table->name);
    return twins_before == 0 ? name : fmt::format("{}_{}", name, twins_before + 1);
  }

  // A subquery can use this source's columns, under names that only ClickHouse resolves for sure.
  bool has_subquery() const {
    return std::ranges::any_of(select_.children(), [](Node clause) { return facts::contains(clause, Rule::Select); });
  }

  struct Owner {
    const Member* member = nullptr;
    size_t parts = 0;  // How many name it.
  };

  // The source that the first parts of a name stand for, in the nearest SELECT that has one.
  Owner owner_of(Node node, const std::vector<std::string>& path, size_t most) const {
    for (auto select = usage_.enclosing(node, Rule::Select); select && most > 0;
         select = usage_.enclosing(*select, Rule::Select)) {
      Owner by_name;
      for (const Member& member : usage_.members_of(*select)) {
        if (member.alias == path[0]) return {&member, 1};
        if (!member.table) continue;
        if (most > 1 && member.table->database == path[0] && member.table->name == path[1]) return {&member, 2};
        if (member.table->name == path[0] && (!by_name.member || member.alias.empty())) by_name = {&member, 1};
      }
      if (by_name.member) return by_name;
    }
    return {};
  }

  // Takes this source's name off the front. False if the name is another source's.
  bool unqualify(Node node, std::vector<std::string>& path, size_t most) {
    const Owner owner = owner_of(node, path, most);
    if (!owner.member) return true;
    if (owner.member->expression != expression_) return false;
    if (owner.parts == 2 || path[0] != source_.alias) {
      const Node last = *std::next(node.children().begin(), static_cast<ptrdiff_t>(owner.parts) - 1);
      source_.qualifiers.push_back(span_of(node.tree(), node.first_token(), last.end_token()));
    }
    path.erase(path.begin(), path.begin() + static_cast<ptrdiff_t>(owner.parts));
    return true;
  }

  bool is_whole_item(Node node) const {
    Node owner = *usage_.parent(node);
    while (owner.sole_child() && (owner.rule() == Rule::Expression || owner.rule() == Rule::Aliased)) {
      owner = *usage_.parent(owner);
    }
    if (owner.rule() == Rule::OrderItem && !owner.child(Rule::WithFill)) owner = *usage_.parent(owner);
    const Rule rule = owner.rule();
    return (rule == Rule::SelectClause || rule == Rule::GroupByClause || rule == Rule::OrderByClause) &&
           usage_.parent(owner) == select_;
  }

  void read_mention(Node node) {
    std::vector<std::string> path = usage_.path_of(node);
    const size_t written = path.size();
    if (path.empty() || !unqualify(node, path, written - 1)) return;
    own_names_.emplace(span_of(node).begin, OwnName{usage_.path_of(node), path, span_of(node)});
    std::optional<Node> nearest = usage_.enclosing(node, Rule::Select);
    while (nearest != select_ && !nearest->child(Rule::FromClause)) nearest = usage_.enclosing(*nearest, Rule::Select);
    const bool qualified = path.size() < written;
    source_.mentions.push_back(
        {std::move(path), span_of(node), is_whole_item(node), qualified, qualified || nearest == select_});
  }

  // The tokens come first, as the search for a call costs more the deeper a star stands.
  bool is_count_of_rows(Node star) const {
    const syntax::Tree& tree = star.tree();
    const uint32_t token = star.first_token();
    return token > 1 && tree.is(token - 2, "COUNT") && tree.is(token - 1, "(") && tree.is(token + 1, ")") &&
           usage_.enclosing(star, Rule::FunctionCall).transform(&Node::token_count) == 4;
  }

  void read_star(Node star) {
    if (!usage_.names_a_lambda_ && is_count_of_rows(star)) return;
    std::vector<std::string> path;
    for (const Node part : star.children()) {
      if (part.rule() == Rule::Name || part.rule() == Rule::Parameter) path.append_range(usage_.path_of(part));
    }
    const bool is_bare = path.empty();
    source_.is_beside_star = source_.is_beside_star || (!is_bare && !source_.is_alone);
    if (is_bare ? usage_.enclosing(star, Rule::Select) != select_ : !unqualify(star, path, path.size())) return;
    if (!path.empty()) {
      source_.mentions.push_back({std::move(path), span_of(star)});
      return;
    }
    // COLUMNS(a, b) names its columns.
    if (star.child(Rule::ColumnReference)) return;
    const std::optional<Node> transformer = star.child(Rule::ColumnTransformer);
    const uint32_t last = (transformer ? transformer->first_token() : star.end_token()) - 1;
    source_.stars.push_back({star.tree().tokens[last].end, is_bare && !source_.is_alone,
                             !transformer && is_whole_item(star), !star.tree().is(last, "*")});
  }

  void read_names() {
    for (const Node node : descendants(select_, Rule::ColumnReference)) read_mention(node);
    for (const Node star : descendants(select_, Rule::Asterisk)) read_star(star);
    // An alias of an outer WITH can stand for an expression over this source's columns.
    uint32_t end_of_last = 0;
    for (const Node item : usage_.with_items_) {
      // An item inside the last one has been read with it.
      if (encloses(span_of(select_), span_of(item)) || item.first_token() < end_of_last) continue;
      end_of_last = item.end_token();
      for (const Node node : descendants(item, Rule::ColumnReference)) {
        if (auto path = usage_.path_of(node); !path.empty()) source_.mentions.push_back({path, span_of(node)});
      }
    }
  }

  const OwnName* own_name_at(std::optional<Node> name) const {
    const auto found = name ? own_names_.find(span_of(*name).begin) : own_names_.end();
    return found == own_names_.end() ? nullptr : &found->second;
  }

  // Whether the word, at this place, can be a name that the statement defines. An alias that `is_harmless` is none.
  bool is_defined(const std::string& word, Span place, const auto& is_harmless) const {
    if (usage_.with_aliases_.contains(word) || usage_.common_tables_.contains(word)) return true;
    const auto [first_lambda, last_lambda] = usage_.lambdas_.equal_range(word);
    const auto [first, last] = usage_.aliases_.equal_range(word);
    return std::any_of(first_lambda, last_lambda, [&](const auto& entry) { return encloses(entry.second, place); }) ||
           std::any_of(first, last, [&](const auto& entry) {
             return encloses(span_of(select_), span_of(entry.second)) && !is_harmless(entry.second);
           });
  }

  // In `x.id`, an alias `x` can be a tuple. The source's alias counts too, as it is sent in place of any qualifier.
  bool has_defined_part(const OwnName& name) const {
    if (name.written.size() == 1) return false;
    std::vector<std::string> words = name.written;
    if (name.is_qualified() && name.parts.size() == 1) words.pop_back();
    if (name.is_qualified()) words.append_range(std::array{source_.alias, source_.alias + "." + join(name.parts, ".")});
    words.push_back(join(name.written, "."));
    return std::ranges::any_of(
        words, [&](const std::string& word) { return is_defined(word, name.span, [](Node) { return false; }); });
  }

  // Whether the name can mean something else than the column.
  bool is_shadowed(const OwnName& name) const {
    const auto renames_itself = [&](Node definition) {
      const OwnName* value = own_name_at(facts::bare_name(definition));
      return value != nullptr && value->parts == name.parts && (name.is_qualified() || source_.is_alone) &&
             usage_.parent(definition)->rule() == Rule::SelectClause && !has_defined_part(*value);
    };
    return has_defined_part(name) || is_defined(name.parts.front(), name.span, renames_itself);
  }

  bool adopt(Comparison& comparison) const {
    const auto own = own_names_.find(comparison.column.begin);
    if (own == own_names_.end() || own->second.parts.size() != 1) return false;
    comparison.name = own->second.parts;
    return (own->second.is_qualified() || is_first_) && !is_shadowed(own->second);
  }

  std::vector<Condition> own_conditions(Node clause, bool applicable) const {
    std::vector<Condition> conditions = conditions_of(clause);
    for (Condition& condition : conditions) {
      const auto adopts = [this](Comparison& comparison) { return adopt(comparison); };
      if (!applicable || !std::ranges::all_of(condition.comparisons, adopts)) {
        condition.comparisons.clear();
      }
    }
    return conditions;
  }

  bool can_filter_first(Node from) const {
    const Node place = *usage_.parent(expression_);
    if (place != from && (usage_.parent(place) != from || !keeps_right_rows_apart(place))) return false;
    return std::ranges::all_of(from.children(Rule::Join), [&](Node join) {
      return join.first_token() < expression_.end_token() || keeps_left_rows_apart(join);
    });
  }

  // DISTINCT and windows can use a table's order too. An alias can bring a window in from anywhere in the statement.
  bool groups_rows() const {
    const syntax::Tree& tree = select_.tree();
    const auto has_word = [&](size_t first, size_t end, std::string_view word) {
      return std::ranges::any_of(std::views::iota(first, end), [&](size_t token) { return tree.is(token, word); });
    };
    return has_word(select_.first_token(), select_.end_token(), "DISTINCT") || has_word(0, tree.tokens.size(), "OVER");
  }

  bool only_takes_first_rows() const {
    const std::optional<Node> order = select_.child(Rule::OrderByClause);
    const std::optional<Node> limit = select_.child(Rule::LimitClause);
    const auto is_column = [this](Node item) {
      const std::optional<Node> name =
          item.rule() == Rule::OrderItem ? facts::bare_name(*item.first_child()) : std::nullopt;
      const OwnName* own = own_name_at(name);
      return own != nullptr && is_whole_item(*name) && !is_shadowed(*own);
    };
    const auto has = [this](Rule rule) { return select_.child(rule).has_value(); };
    return order && limit && limit->starts_with("LIMIT") && !limit->has("BY") && source_.is_alone &&
           !select_.child(Rule::FromClause)->child(Rule::ArrayJoin) &&
           std::ranges::none_of(std::array{Rule::GroupByClause, Rule::HavingClause, Rule::QualifyClause}, has) &&
           std::ranges::all_of(order->children(), is_column) && !groups_rows() && !has_subquery();
  }

  void read_clauses() {
    const Node from = *select_.child(Rule::FromClause);
    const bool filterable = can_filter_first(from);
    const std::optional<Node> where = select_.child(Rule::WhereClause);
    const auto keyword = [](Node clause) {
      return span_of(clause.tree(), clause.first_token(), clause.first_token() + 1);
    };
    // ARRAY JOIN without an alias gives the array's name to its elements.
    const bool renames_arrays = std::ranges::any_of(from.children(Rule::ArrayJoin), [](Node join) {
      return std::ranges::any_of(join.children(), [](Node item) { return !item.child(Rule::Alias); });
    });
    if (where) source_.conditions = own_conditions(*where, filterable);
    for (Condition& condition : source_.conditions) {
      if (renames_arrays && std::ranges::any_of(condition.comparisons, &Comparison::needs_array)) {
        condition.comparisons.clear();
      }
    }
    if (const std::optional<Node> prewhere = select_.child(Rule::PrewhereClause); prewhere && is_first_) {
      source_.prewhere = {span_of(*prewhere),
                          keyword(*prewhere),
                          own_conditions(*prewhere, true),
                          where.transform(keyword),
                          where ? span_of(*where).end : 0,
                          filterable && !renames_arrays};
    }
    if (only_takes_first_rows()) {
      for (const Node item : select_.child(Rule::OrderByClause)->children())
        source_.first_rows_by.push_back(own_name_at(facts::bare_name(*item.first_child()))->parts);
    }
    source_.uses_every_column =
        std::ranges::any_of(descendants(from, Rule::Join), [](Node join) { return join_has(join, {"NATURAL"}); });
  }

  const Usage& usage_;
  Node table_;
  Node expression_;
  Node select_;
  bool is_first_ = false;
  // Of each mention, by its offset.
  std::map<size_t, OwnName> own_names_;
  Source source_;
};

Usage::Usage(const syntax::Tree& tree, const Statement& statement, const Parameters& parameters)
    : tree_(tree), parameters_(parameters), parents_(tree.nodes.size()), selects_(tree.nodes.size()) {
  for (const TableReference& reference : statement.references) {
    if (!reference.embedded) objects_.emplace(reference.name.begin, reference.table);
  }
  // What is around the node, innermost last. Looking for it anew at each name would take as long as the tree is deep.
  std::vector<Node> argument_lists;
  std::vector<Node> with_parts;  // WITH clauses and the tables that they define.
  for (uint32_t index = 0; index < tree.nodes.size() && is_whole(); ++index) {
    const Node node(tree, index);
    for (std::vector<Node>* around : {&argument_lists, &with_parts}) {
      while (!around->empty() && tree.nodes[around->back().index()].end_node <= index) around->pop_back();
    }
    if (node.rule() == Rule::Arguments) argument_lists.push_back(node);
    if (node.rule() == Rule::WithClause || node.rule() == Rule::CommonTable) with_parts.push_back(node);
    for (const Node child : node.children()) {
      parents_[child.index()] = index;
      selects_[child.index()] = node.rule() == Rule::Select ? index : selects_[index];
    }
    const Node owner(tree, parents_[index]);
    const Rule rule = node.rule();
    if (rule == Rule::Name || rule == Rule::FunctionName || rule == Rule::Parameter || rule == Rule::Alias) {
      names_.insert_range(path_of(node));
      if (may_be_function(node, argument_lists)) called_names_.insert_range(path_of(node));
    }
    if (rule == Rule::Name && owner.rule() == Rule::CommonTable) common_tables_.insert(node.value());
    if (rule == Rule::Table || rule == Rule::TableFunction) tables_.emplace(span_of(node).begin, node);
    if (rule == Rule::Aliased && owner.rule() == Rule::WithClause) with_items_.push_back(node);
    if (facts::is_lambda(node)) {
      has_lambda_ = true;
      names_a_lambda_ = names_a_lambda_ || may_have_alias(node);
    }
    if (owner.rule() == Rule::LambdaParameters) lambdas_.emplace(node.value(), span_of(*parent(owner)));
    const bool replaces = rule == Rule::Name && owner.rule() == Rule::ColumnTransformer && owner.starts_with("REPLACE");
    if (!replaces && (rule != Rule::Alias || owner.rule() == Rule::TableExpression)) continue;
    for (const std::string& name : path_of(node)) {
      aliases_.emplace(name, owner);
      if (!with_parts.empty() && with_parts.back().rule() == Rule::WithClause) with_aliases_.insert(name);
    }
  }
}

// Many constructs can give an alias to what they hold, so only the plain argument of a call or of APPLY has none.
bool Usage::may_have_alias(Node lambda) const {
  Node owner = *parent(lambda);
  while (owner.sole_child() && (owner.rule() == Rule::Expression || owner.rule() == Rule::Aliased))
    owner = *parent(owner);
  return owner.rule() != Rule::Arguments && (owner.rule() != Rule::ColumnTransformer || !owner.starts_with("APPLY"));
}

uint64_t Usage::work() const {
  const auto count = [this](Rule rule) -> uint64_t {
    return std::ranges::count(tree_.nodes, rule, &syntax::Tree::Entry::rule);
  };
  const auto most_of_one_name = [](const auto& definitions) {
    uint64_t most = 0;
    for (auto entry = definitions.begin(); entry != definitions.end(); entry = definitions.upper_bound(entry->first)) {
      most = std::max<uint64_t>(most, definitions.count(entry->first));
    }
    return most;
  };
  const uint64_t sources = count(Rule::TableExpression);
  const uint64_t names = count(Rule::ColumnReference) + count(Rule::Asterisk);
  // Each name is copied part by part, and looked for in the sources of each SELECT around it.
  const uint64_t lookups = std::max<uint64_t>(sources, count(Rule::Select));
  return sources * (count(Rule::Name) + names * (lookups + most_of_one_name(aliases_) + most_of_one_name(lambdas_)));
}

bool Usage::stands_for_expression(const Mention& mention) const {
  const auto [first_lambda, last_lambda] = lambdas_.equal_range(mention.parts.front());
  if (std::any_of(first_lambda, last_lambda, [&](const auto& entry) { return encloses(entry.second, mention.span); }))
    return true;
  const auto [first, last] = aliases_.equal_range(mention.parts.front());
  const auto defines = [&](const auto& entry) { return encloses(span_of(entry.second), mention.span); };
  const auto is_in_sight = [&](const auto& entry) {
    const std::optional<Node> select = enclosing(entry.second, Rule::Select);
    return select && encloses(span_of(*select), mention.span);
  };
  return std::none_of(first, last, defines) && std::any_of(first, last, is_in_sight);
}

// False only where a name is known to mean something else.
bool Usage::may_be_function(Node name, const std::vector<Node>& argument_lists) const {
  const Node owner = *parent(name);
  constexpr std::array kOfOtherThings{Rule::Table, Rule::Database, Rule::Alias, Rule::CommonTable};
  if (name.rule() == Rule::Alias || std::ranges::contains(kOfOtherThings, owner.rule())) return false;
  if (owner.rule() != Rule::ColumnReference) return true;
  // A function's name can stand for a lambda, as in arrayMap(negate, a).
  if (!owner.sole_child() || argument_lists.empty()) return false;
  const Node::Children arguments = argument_lists.back().children();
  return std::next(arguments.begin()) != arguments.end() && facts::unwrap(*arguments.begin()) == owner;
}

std::optional<Node> Usage::table_at(size_t offset) const {
  const auto found = tables_.find(offset);
  return found == tables_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Node> Usage::parent(Node node) const {
  return node.index() == 0 ? std::nullopt : std::optional(Node(tree_, parents_[node.index()]));
}

std::optional<Source> Usage::source(Node table) const {
  const std::optional<Node> select = enclosing(table, Rule::Select);
  if (!select || !std::ranges::contains(members_of(*select), *parent(table), &Member::expression)) return std::nullopt;
  return SourceReader(*this, table, *select).read();
}

std::optional<Node> Usage::enclosing(Node node, Rule rule) const {
  if (rule == Rule::Select) {
    const uint32_t select = selects_[node.index()];
    return select == 0 ? std::nullopt : std::optional(Node(tree_, select));
  }
  std::optional<Node> found = parent(node);
  while (found && found->rule() != rule) found = parent(*found);
  return found;
}

std::vector<std::string> Usage::path_of(Node node) const {
  if (node.rule() == Rule::Name) return {node.value()};
  if (node.rule() == Rule::Parameter) {
    const auto value = facts::has_type(node, "Identifier") ? facts::parameter_value(node, parameters_) : std::nullopt;
    return value ? std::vector{*value} : std::vector<std::string>();
  }
  std::vector<std::string> path;
  for (const Node part : node.children()) path.append_range(path_of(part));
  return path;
}

void Usage::collect_members(Node node, std::vector<Member>& members) const {
  for (const Node child : node.children()) {
    const Rule rule = child.rule();
    if (rule == Rule::FromClause || rule == Rule::Join ||
        (rule == Rule::TableExpression && child.child(Rule::FromClause))) {
      collect_members(child, members);
    } else if (rule == Rule::TableExpression) {
      Member& member = members.emplace_back(child);
      const std::optional<Node> alias = child.child(Rule::Alias);
      if (const auto path = alias ? path_of(*alias) : std::vector<std::string>(); !path.empty()) member.alias = path[0];
      const auto object = objects_.find(span_of(child).begin);
      if (object != objects_.end() && child.child(Rule::Table)) member.table = object->second;
    }
  }
}

const std::vector<Usage::Member>& Usage::members_of(Node select) const {
  const auto [entry, is_new] = members_.try_emplace(select.index());
  if (is_new) collect_members(select, entry->second);
  return entry->second;
}

}  // namespace chgate::grammar::reads
