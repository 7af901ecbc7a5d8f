#pragma once

// The tables that one statement reaches: which are closed, which need a stand-in, and what the caller may see of those.

#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "grammar/reads/usage.h"
#include "policy/guards/dependencies.h"
#include "policy/guards/guard.h"
#include "policy/guards/system_tables.h"
#include "policy/guards/visible_table.h"

namespace chgate::policy::guards {

class ReachedTables {
 public:
  using Names = std::set<std::string, std::less<>>;

  struct Table {
    std::shared_ptr<const TableInfo> info;
    VisibleTable visible;
    bool hides_names = false;  // Its stored definition can name something that the caller may not see.
  };

  // Notes in `guard` what applies to each table that is asked for.
  ReachedTables(const Policy& policy, const grammar::Context& context, bool for_listing, Guard& guard);

  // Fetches the statement's tables, and the SQL functions that it calls. Refuses if one of them is closed.
  Objection load(const grammar::Statement& statement, const grammar::reads::Usage& usage);

  bool needs_guard(const grammar::Object& table) const;
  // Null without a schema.
  std::expected<const Table*, Refusal> table_for(const grammar::Object& object);

  // These are for what was loaded.
  bool exists(const grammar::Object& table) const;
  bool definition_names_hidden(const grammar::Object& table) const;
  const std::set<std::string>& function_names() const { return function_names_; }  // The words in their bodies.

  // These are for the tables that were asked for.
  Objection check_aliases(const Names& aliases) const;
  std::vector<std::string> masked_columns() const;  // Also those that a scoped system table withholds.
  bool rules_run_query() const;
  // Or may have: in a filter, a mask, a SQL function of theirs, or a guarded view.
  bool rules_have_scalar_subquery() const;
  // In the definition of an unguarded table of the statement, or of one that it leads to.
  bool has_unguarded_scalar_subquery(const grammar::Statement& statement) const;
  // Whether a guarded table, or a query of its rules, may lead to a Distributed table.
  bool may_read_shards() const;

  // The statement's tables that need no guard, and those of that kind which they lead to.
  std::optional<std::vector<TableName>> behind_unguarded(const grammar::Statement& statement) const;

 private:
  Objection check_changes(const grammar::Statement& statement);
  Objection check_opened_names(const grammar::Statement& statement, const std::vector<TableName>& defined) const;
  std::vector<TableName> with_new_columns(const grammar::Statement& statement) const;
  std::expected<std::vector<TableName>, Refusal> tables_to_check(const grammar::Statement& statement) const;
  void note(const TableName& name, bool is_system, const Table& table);

  const Policy& policy_;
  const grammar::Budget& budget_;
  bool for_listing_;
  Guard& guard_;
  std::optional<Dependencies> dependencies_;
  std::set<std::string> function_names_;
  std::map<std::pair<std::string, std::string>, Table> tables_;
};

std::string shown_table(const grammar::Object& table);
Refusal reaches_by_pattern(const std::string& database);

}  // namespace chgate::policy::guards
