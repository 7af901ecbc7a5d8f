#include "policy/guards/guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "grammar/facts/names.h"
#include "grammar/reads/usage.h"
#include "policy/decide.h"
#include "policy/guards/descriptions.h"
#include "policy/guards/merged_logs.h"
#include "policy/guards/reached_tables.h"
#include "policy/guards/replacement.h"
#include "policy/guards/rules.h"
#include "policy/guards/side_channels.h"
#include "policy/guards/system_tables.h"
#include "policy/guards/unreplaced.h"
#include "policy/scope.h"

namespace chgate::policy::guards {
namespace {

using grammar::Edit;
using grammar::Object;
using grammar::Statement;
using grammar::TableReference;
using grammar::reads::span_of;
using grammar::syntax::Node;
using NodeRule = grammar::syntax::Rule;
using Position = TableReference::Position;

// Each read adds a query to the text, and each table or pattern can cost a question to the server.
constexpr size_t kMaxGuardedReads = 100;
constexpr size_t kMaxTablesAsked = 1000;
constexpr size_t kMaxGuardedBytes = size_t{256} << 10U;
constexpr uint64_t kMaxGuardingWork = 20'000'000;
constexpr std::string_view kNoTable = "system.one";

bool is_cluster_function(Node node) {
  return node.rule() == NodeRule::TableFunction && (node.value() == "cluster" || node.value() == "clusterAllReplicas");
}

class Guarding {
 public:
  Guarding(const Statement& statement, const grammar::syntax::Tree& tree, const grammar::Context& context,
           const Policy& policy, bool for_listing)
      : statement_(statement),
        root_(tree),
        body_(*root_.first_child()->first_child()),
        context_(context),
        policy_(policy),
        for_listing_(for_listing),
        usage_(tree, statement, context.parameters),
        tables_(policy, context, for_listing, guard_) {}

  std::expected<Guarded, Refusal> run() && {
    for (const auto step : {&Guarding::check_size, &Guarding::check_dependencies, &Guarding::replace_merges,
                            &Guarding::replace_references, &Guarding::check_nothing_left, &Guarding::check_statement}) {
      if (Objection objection = (this->*step)()) return std::unexpected(std::move(*objection));
    }
    auto sql = grammar::apply_edits(statement_.forward, edits_);
    if (!sql) return std::unexpected(cannot_rewrite());
    if (!emptied_.empty()) finish_cost_queries();
    guard_.rules_run_query = replaces_ && tables_.rules_run_query();
    const bool is_unchecked = !policy_.schema && (has_restrictions(policy_) || !guard_.tables.empty());
    if (is_unchecked || !guard_.tables.empty()) guard_.original = statement_.forward;
    return Guarded{is_unchecked ? "" : std::move(*sql), std::move(guard_)};
  }

 private:
  using Table = ReachedTables::Table;

  static Refusal cannot_rewrite() {
    return {Rule::Rewrite,
            "The gateway cannot put a guarded table's visible rows into this statement. Read the table "
            "in a plain FROM or JOIN, under an alias."};
  }

  void finish_cost_queries() {
    for (auto& [index, text] : emptied_) edits_[index].text = std::move(text);
    guard_.cost.without_rows = grammar::apply_edits(statement_.forward, edits_).value_or("");
    guard_.cost.other_tables = tables_.behind_unguarded(statement_);
  }

  Objection check_size() {
    if (!usage_.is_whole()) {
      return Refusal{Rule::GuardedTable,
                     fmt::format("This is too large to check against guarded tables: it has over {} different names "
                                 "and aliases. Split it up.",
                                 grammar::reads::Usage::kMaxNames)};
    }
    const auto is_guarded_read = [this](const TableReference& reference) {
      return tables_.needs_guard(reference.table);
    };
    const size_t reads =
        std::ranges::count_if(statement_.references, is_guarded_read) + statement_.table_patterns.size();
    const bool is_long =
        statement_.forward.size() - statement_.data_bytes > kMaxGuardedBytes || usage_.work() > kMaxGuardingWork;
    if (statement_.objects.size() + statement_.ambiguous_names.size() <= kMaxTablesAsked && reads <= kMaxGuardedReads &&
        (reads == 0 || !is_long)) {
      return std::nullopt;
    }
    return Refusal{Rule::GuardedTable,
                   fmt::format("This is too large to check against guarded tables. A statement can name {} tables, and "
                               "read guarded ones {} times in {} KiB of SQL. Split it up.",
                               kMaxTablesAsked, kMaxGuardedReads, kMaxGuardedBytes >> 10U)};
  }

  Objection check_dependencies() { return tables_.load(statement_, usage_); }

  // The cluster() or clusterAllReplicas() that has this text among its arguments, after the cluster's name.
  std::optional<std::pair<Node, grammar::Span>> cluster_around(grammar::Span span) const {
    for (const Node call : cluster_calls_) {
      const std::vector<Node> arguments = call.child(NodeRule::Arguments)->children(NodeRule::Aliased);
      for (size_t index = 1; index < std::min<size_t>(arguments.size(), 3); ++index) {
        if (span_of(arguments[index]) == span) {
          return std::pair(call, grammar::Span{span_of(arguments[1]).begin, span_of(arguments.back()).end});
        }
      }
    }
    return std::nullopt;
  }

  Objection replace_merges() {
    std::vector<Node> calls = grammar::reads::descendants(root_, NodeRule::TableFunction);
    std::ranges::copy_if(calls, std::back_inserter(cluster_calls_), is_cluster_function);
    if (statement_.table_patterns.empty() || !is_scoped(policy_, "system")) return std::nullopt;
    calls.append_range(grammar::reads::descendants(root_, NodeRule::FunctionCall));
    for (const Node call : calls) {
      const std::optional<MergedLogs> logs = merged_logs(call);
      const auto cluster = logs ? cluster_around(span_of(call)) : std::nullopt;
      if (!logs || (!cluster && call.rule() != NodeRule::TableFunction) || !runs_now(span_of(call))) continue;
      const Object table{"system", logs->table};
      if (Objection objection = check_visible(table, policy_)) return objection;
      const std::string from = fmt::format("merge('system', {})", grammar::quote_string(logs->pattern));
      if (!tables_.needs_guard(table)) {
        edits_.push_back({span_of(call), from});
        neutral_.push_back({span_of(call), std::string(kNoTable)});
      } else if (Objection objection =
                     replace({.table = table}, cluster ? cluster->first : call, span_of(call), from)) {
        return objection;
      }
    }
    return std::nullopt;
  }

  // Whether the text at this place runs once, as part of this statement. A view would keep it for others to run.
  bool runs_now(grammar::Span span) const {
    if (statement_.statement_class == grammar::StatementClass::Read || body_.rule() == NodeRule::Insert) return true;
    if (body_.rule() != NodeRule::CreateTable) return false;
    const std::optional<Node> source = body_.child(NodeRule::TableSource);
    const std::optional<Node> query = source ? source->child(NodeRule::Query) : std::nullopt;
    return query && grammar::reads::encloses(span_of(*query), span);
  }

  Objection replace_references() {
    if (body_.has("PROCESSLIST") || body_.has("MERGES")) return replace_show();
    for (const TableReference& reference : statement_.references) {
      if (reference.embedded || reference.table.access != grammar::Access::Read) continue;
      const bool shows_hidden =
          body_.rule() == NodeRule::ShowCreate && tables_.definition_names_hidden(reference.table);
      if (!shows_hidden && !tables_.needs_guard(reference.table)) continue;
      if (context_.budget.spent()) return out_of_budget(context_.budget);
      const size_t earlier = edits_.size();
      if (Objection objection = replace_reference(reference)) return objection;
      if (edits_.size() > earlier && !room_.take(edits_[earlier].text.size())) return out_of_room();
    }
    return std::nullopt;
  }

  Objection replace_reference(const TableReference& reference) {
    const std::optional<Node> node = usage_.table_at(reference.name.begin);
    if (node && describes(*node)) return replace_description(reference, *node);
    if (reference.position == Position::From && node) return replace(reference, *node, reference.name, "");
    if (reference.position == Position::In && is_operand_of_in(reference.name)) return replace_set(reference);
    const auto cluster = is_system_database(reference.table.database) ? cluster_around(reference.name) : std::nullopt;
    return cluster ? replace({.table = reference.table}, cluster->first, cluster->second, "") : std::nullopt;
  }

  bool is_operand_of_in(grammar::Span name) const {
    return std::ranges::any_of(grammar::reads::descendants(root_, NodeRule::InOperand), [name](Node operand) {
      return span_of(grammar::facts::unwrap(operand)) == name && !grammar::facts::contains(operand, NodeRule::Alias);
    });
  }

  // Gives the table, or null if there is nothing more to do.
  std::expected<const Table*, Refusal> begin_replacing(const Object& object, grammar::Span span) {
    if (!runs_now(span)) return nullptr;
    replaces_ = true;
    neutral_.push_back({span, std::string(kNoTable)});
    auto table = tables_.table_for(object);
    if (table && *table != nullptr && has_private_values((*table)->visible) && is_applied(span)) {
      return std::unexpected(Refusal{
          Rule::GuardedTable,
          fmt::format("{} is guarded, so it cannot be read inside APPLY. Read it in a CTE, and select from that.",
                      shown_table(object))});
    }
    return table;
  }

  // Inside APPLY, ClickHouse fills in no query parameter, which is how attributes are sent. Nor does it keep the key of
  // `hash` out of its logs there.
  static bool has_private_values(const VisibleTable& table) {
    return table.uses_attributes || std::ranges::contains(table.masks, Mask::Kind::Hash, &Mask::kind);
  }

  bool is_applied(grammar::Span span) const {
    return std::ranges::any_of(
        grammar::reads::descendants(root_, NodeRule::ColumnTransformer), [span](Node transformer) {
          return transformer.starts_with("APPLY") && grammar::reads::encloses(span_of(transformer), span);
        });
  }

  Objection replace_set(const TableReference& reference) {
    const auto table = begin_replacing(reference.table, reference.name);
    if (!table) return table.error();
    if (*table == nullptr) return std::nullopt;
    Reading reading = read_whole((*table)->visible);
    // A set's columns need no names, and the old analyzer would take the caller's alias for a column of its name.
    for (const auto [index, column] : std::views::enumerate(reading.columns)) {
      if (column.expression.empty()) column.expression = input_name(column.name);
      column.name = fmt::format("{}{}", kReservedPrefix, index);
    }
    emit(**table, (*table)->visible, std::move(reading), {reference.name, true});
    return std::nullopt;
  }

  // `source` is the table, or the table function around it. `from` is what to read, if not the table itself.
  Objection replace(const TableReference& reference, Node source, grammar::Span span, const std::string& from) {
    const auto table = begin_replacing(reference.table, span);
    if (!table) return table.error();
    if (*table == nullptr) return std::nullopt;
    VisibleTable visible = (*table)->visible;
    if (!from.empty()) {
      visible.from = from;
      visible.inputs.push_back({"_table", row_column("_table")});
      visible.columns.push_back({.name = "_table", .in_star = false});
    }
    const std::optional<grammar::reads::Source> used = usage_.source(source);
    if (!used) return cannot_rewrite();
    auto fitted = fit(*(*table)->info, visible,
                      {statement_.forward, usage_, *used, reference, !tables_.function_names().empty(),
                       policy_.schema->uses_old_analyzer(), sets_final()},
                      room_);
    if (!fitted) return fitted.error();
    const bool needs_alias = source.rule() == NodeRule::Table && !used->has_alias;
    // The old analyzer sends only a table or a subquery to the shards.
    const bool as_subquery = policy_.schema->uses_old_analyzer() && is_joined_globally(source);
    const std::string alias = needs_alias ? " AS " + grammar::quote_name(used->alias) : "";
    emit(**table, visible, std::move(fitted->reading), {span, as_subquery, alias});
    edits_.append_range(fitted->edits);
    neutral_.back().text += alias;
    neutral_.append_range(fitted->edits);
    return std::nullopt;
  }

  bool is_joined_globally(Node source) const {
    const std::optional<Node> join = usage_.parent(*usage_.parent(source));
    return join && join->rule() == NodeRule::Join && join->starts_with("GLOBAL");
  }

  bool sets_final() const {
    return std::ranges::contains(statement_.settings, "final", &grammar::Setting::name) ||
           policy_.schema->reads_final();
  }

  // A subquery can become a join, and a SQL function can hold one.
  bool may_join() const {
    return grammar::facts::contains(root_, NodeRule::Join) || !tables_.function_names().empty() ||
           grammar::reads::descendants(root_, NodeRule::Select).size() > 1;
  }

  // Where a stand-in goes, and what stands around it there.
  struct Slot {
    grammar::Span span;
    bool as_subquery = false;
    std::string alias;

    std::string filled_with(const std::string& query) const {
      return (as_subquery ? "(SELECT * FROM " + query + ")" : query) + alias;
    }
  };

  void emit(const Table& table, const VisibleTable& visible, Reading reading, const Slot& slot) {
    const TableName& name = table.info->name;
    const bool has_rule = is_guarded(policy_, name.database, name.name);
    if (policy_.schema->uses_old_analyzer()) {
      reading.aliases.append_range(usage_.with_aliases());
      reading.outer_barrier = reading.barrier && std::ranges::any_of(reading.columns, [](const VisibleColumn& column) {
                                return !column.expression.empty();
                              });
    } else if (has_rule && may_join()) {
      reading.barrier = reading.hides_estimate = true;
    }
    if (has_rule && policy_.max_scan_rows != 0) {
      guard_.cost.visible_rows.push_back(visible_rows(visible, reading));
      emptied_.emplace_back(edits_.size(), slot.filled_with(empty_stand_in(visible, reading)));
    }
    edits_.push_back({slot.span, slot.filled_with(stand_in(visible, reading))});
  }

  Objection replace_show() {
    const bool of_processes = body_.has("PROCESSLIST");
    const Object object{"system", of_processes ? "processes" : "merges"};
    if (!tables_.needs_guard(object) || (!of_processes && body_.rule() != NodeRule::ShowServer)) return std::nullopt;
    if (!of_processes && body_.token_count() > 2)
      return Refusal{Rule::GuardedTable, "Your role sees only a part of system.merges. To filter it, use a SELECT."};
    const auto table = tables_.table_for(object);
    if (!table) return table.error();
    replaces_ = true;
    neutral_.push_back({span_of(body_), "SELECT 1"});
    if (*table == nullptr) return std::nullopt;
    const VisibleTable& visible = (*table)->visible;
    edits_.push_back(
        {span_of(body_), "SELECT * FROM " + stand_in(visible, read_whole(visible)) + " ORDER BY elapsed DESC"});
    return std::nullopt;
  }

  // Whether the statement only asks for this table's definition.
  bool describes(Node table) const {
    const Node owner = *usage_.parent(table);
    const NodeRule rule = body_.rule();
    if (table.rule() != NodeRule::Table) return false;
    if (rule == NodeRule::Describe) return usage_.parent(owner) == body_;
    return owner == body_ &&
           (rule == NodeRule::ShowCreate || rule == NodeRule::ShowColumns || rule == NodeRule::Exists);
  }

  Objection replace_description(const TableReference& reference, Node node) {
    const std::optional<Node> database = body_.child(NodeRule::Database);
    neutral_.push_back({reference.name, database ? "one" : std::string(kNoTable)});
    if (database) neutral_.push_back({span_of(*database), "system"});
    if (body_.rule() == NodeRule::Exists || is_system_database(reference.table.database)) return std::nullopt;
    const auto table = tables_.table_for(reference.table);
    if (!table) return table.error();
    if (*table == nullptr) return std::nullopt;
    const auto edit = description_edit(root_, database.value_or(node), **table);
    if (!edit) return edit.error();
    if (*edit) edits_.push_back(**edit);
    return std::nullopt;
  }

  // The statement is parsed once more as it will be sent, but with a harmless table wherever one was replaced. So a way
  // of naming a table that the code above does not know ends in a refusal, and so does an edit that makes a new name.
  Objection check_nothing_left() {
    if (neutral_.empty()) return check_unreplaced(statement_, tables_, policy_);
    const auto text = grammar::apply_edits(statement_.forward, neutral_);
    if (!text) return cannot_rewrite();
    const auto rest = grammar::parse(*text, context_);
    if (!rest && rest.error().out_of_budget) return out_of_budget(context_.budget);
    if (!rest || !names_no_more(*rest, statement_)) return cannot_rewrite();
    return check_unreplaced(*rest, tables_, policy_);
  }

  Objection check_statement() {
    const auto has = [this](NodeRule rule) { return grammar::facts::contains(root_, rule); };
    if (has_restrictions(policy_) && (has(NodeRule::CreateFunction) || has(NodeRule::DropFunction))) {
      return Refusal{Rule::GuardedTable,
                     "A SQL function can decide what a table rule shows, so a role with such rules cannot create or "
                     "drop one. Write its body into the statement."};
    }
    const auto is_system = [](const Object& object) { return is_system_database(object.database); };
    const bool filters_catalogue = (has(NodeRule::RowPolicyStatement) || has(NodeRule::MaskingPolicyStatement)) &&
                                   std::ranges::any_of(statement_.objects, is_system);
    if (has_restrictions(policy_) && (has(NodeRule::StoredSetting) || filters_catalogue)) {
      return Refusal{Rule::GuardedTable,
                     "A user's settings, or a policy on a system table, can change what a table rule shows. A role "
                     "with such rules cannot set either."};
    }
    if (Objection objection = has_restrictions(policy_) ? check_kept_settings(statement_, policy_) : std::nullopt)
      return objection;
    const bool inserts = body_.rule() == NodeRule::Insert ||
                         (body_.rule() == NodeRule::CreateTable && has(NodeRule::TableSource) && has(NodeRule::Query));
    if (Objection objection =
            has_restrictions(policy_) && inserts ? check_insert_settings(statement_, policy_) : std::nullopt)
      return objection;
    if (!replaces_ || for_listing_) return std::nullopt;
    if (has(NodeRule::Explain)) {
      return Refusal{Rule::GuardedTable,
                     "EXPLAIN would show what the rules of a guarded table hide. Run the query with a LIMIT instead."};
    }
    if (Objection objection = tables_.check_aliases(usage_.with_aliases())) return objection;
    if (Objection objection = tables_.check_aliases(usage_.common_tables())) return objection;
    if (policy_.schema && policy_.schema->uses_old_analyzer()) {
      if (!usage_.with_aliases().empty() && tables_.may_read_shards()) {
        return Refusal{Rule::GuardedTable,
                       "The old analyzer copies an alias of WITH to the shards of a table, where it could change a "
                       "guarded table's rules. Write the expression in place, or in a CTE."};
      }
      if (Objection objection = check_captured_masks(tables_.masked_columns(), usage_.with_aliases(), usage_.names()))
        return objection;
      if (Objection objection = check_printed_subqueries(root_, tables_.function_names())) return objection;
      if (tables_.rules_run_query()) {
        if (Objection objection = check_shared_subqueries(root_, tables_.has_unguarded_scalar_subquery(statement_)))
          return objection;
      }
    }
    if (tables_.rules_have_scalar_subquery()) {
      const auto replaced = neutral_ | std::views::transform(&Edit::span) | std::ranges::to<std::vector>();
      if (Objection objection =
              check_similar_subqueries(root_, replaced, tables_.has_unguarded_scalar_subquery(statement_)))
        return objection;
    }
    std::set<std::string> names = tables_.function_names();
    std::set<std::string> called = names;
    called.insert_range(names.empty() ? usage_.called_names() : usage_.names());
    names.insert_range(usage_.names());
    return check_side_channels(statement_, names, called, tables_.rules_run_query(), policy_);
  }

  const Statement& statement_;
  Node root_;
  Node body_;
  const grammar::Context& context_;
  const Policy& policy_;
  bool for_listing_;
  grammar::reads::Usage usage_;
  Guard guard_;
  ReachedTables tables_;
  Room room_;
  std::vector<Node> cluster_calls_;
  bool replaces_ = false;
  std::vector<Edit> edits_;
  std::vector<Edit> neutral_;
  std::vector<std::pair<size_t, std::string>> emptied_;  // For some of `edits_`, their text with an empty table.
};

std::expected<Guarded, Refusal> guard_parsed(const Statement& statement, const grammar::Context& context,
                                             const Policy& policy, bool for_listing) {
  const auto tree = grammar::syntax::parse_tree(statement.forward, context.budget);
  if (!tree && tree.error().out_of_budget) return std::unexpected(out_of_budget(context.budget));
  if (!tree) return std::unexpected(Refusal{Rule::Rewrite, tree.error().message});
  return Guarding(statement, *tree, context, policy, for_listing).run();
}

std::expected<Guarded, Refusal> guard_text(const std::string& sql, const grammar::Context& context,
                                           const Policy& policy, bool for_listing) {
  const auto statement = grammar::parse(sql, context);
  if (!statement) return std::unexpected(Refusal{Rule::Rewrite, statement.error().message});
  return guard_parsed(*statement, context, policy, for_listing);
}

// Without table rules only system tables are guarded, and most queries name none. Those are spared a second parse.
bool is_plainly_unguarded(const Statement& statement, const Policy& policy) {
  const auto is_system = [](const Object& table) { return is_system_database(table.database); };
  return !has_restrictions(policy) && statement.kind.verb == grammar::Verb::Select &&
         statement.table_patterns.empty() && std::ranges::none_of(statement.objects, is_system) &&
         std::ranges::none_of(statement.ambiguous_names, is_system, &grammar::AmbiguousName::table);
}

}  // namespace

bool needs_schema(const Policy& policy) { return has_restrictions(policy) || policy.scoped_system_tables; }

std::expected<Guarded, Refusal> guard(const Statement& statement, std::string sql, const grammar::Context& context,
                                      const Policy& policy) {
  const bool lists_names = statement.listing && !statement.listing->has_expressions;
  if (!needs_schema(policy) || lists_names || is_plainly_unguarded(statement, policy)) return Guarded{std::move(sql)};
  return sql == statement.forward ? guard_parsed(statement, context, policy, false)
                                  : guard_text(sql, context, policy, false);
}

std::expected<Guarded, Refusal> guard_listing(std::string sql, const grammar::Context& context, const Policy& policy) {
  if (!has_restrictions(policy)) return Guarded{std::move(sql)};
  return guard_text(sql, context, policy, true);
}

}  // namespace chgate::policy::guards
