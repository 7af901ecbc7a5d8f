#pragma once

// Views, dictionaries, Distributed tables, SQL functions and the like lead to other tables. One that leads to a guarded
// table is closed, unless the operator's rules cover it too.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policy/guards/schema.h"
#include "policy/guards/visible_table.h"
#include "policy/refusal.h"

namespace chgate::policy::guards {

// Whether a table of this engine has no rows of its own, and shows another table's under the same column names.
bool passes_rows_on(std::string_view engine);

class Dependencies {
 public:
  Dependencies(const Policy& policy, Schema& schema, std::string default_database = "")
      : policy_(policy), schema_(schema), default_database_(std::move(default_database)) {}

  // Fetches these tables and all that they lead to, with a few queries for each level.
  Objection load(std::vector<TableName> tables);
  // The same for the SQL functions among these names. Refuses if one leads to a guarded table. Adds the names in their
  // bodies to `used_names`.
  Objection load_functions(const std::set<std::string, std::less<>>& names, std::set<std::string>& used_names);

  // Adds the names in the bodies of the SQL functions that the table's rules call to its `free_names`.
  Objection add_names_in_functions(const TableName& table, VisibleTable& visible);

  bool is_sql_function(const std::string& name) const { return functions_ && functions_->contains(name); }

  // These are for tables that were loaded. The first gives null if there is no such table.
  std::shared_ptr<const TableInfo> find(const TableName& table) const;
  TableInfos bases_of(const TableInfo& table) const;
  TableInfos reached_from(const TableName& table) const;
  Objection check_open(const TableName& table) const;
  // A rule opens a table as the operator defined it. With another column, a Merge table would show more.
  Objection check_change(const TableName& table, bool only_inserts) const;
  // ClickHouse looks up a view's names at each read. So another column in a table that an opened view reads can take
  // the place of a guarded or hidden table's column there. An empty name stands for every table of the database.
  Objection check_new_columns(const std::vector<TableName>& tables);
  // For a table or dictionary in a function's argument, which ClickHouse can find where the gateway cannot.
  Objection check_listed(const TableName& table) const;
  // Whether its definition has that property, or that of any table beneath it, open or not.
  bool leads_to(const TableName& table, bool Definition::* property) const;

 private:
  using Key = std::pair<std::string, std::string>;
  struct Entry {
    std::shared_ptr<const TableInfo> info;
    std::vector<TableName> reads;
    std::vector<TableName> may_read;  // If they exist.
    bool understood = true;
    bool may_match_unlisted = false;  // A pattern can match tables that the ClickHouse user does not see.
  };
  struct Reached {
    TableInfos all;
    TableInfos guarded;
    bool missing = false;
    bool unknown = false;
  };

  std::expected<Entry, Refusal> entry_for(const Definition& definition);
  void follow(const Entry& entry, std::set<Key>& seen, Reached& reached) const;
  std::set<Key> with_all_beneath(const TableName& table) const;
  std::expected<std::vector<TableName>, Refusal> opened_tables() const;
  bool is_opened(const TableName& table) const;
  bool is_opened_whole(const TableName& table) const;
  Objection fetch_functions();
  bool is_pass_through(const TableInfo& table) const;
  bool has_rules_of(const TableInfo& table, const TableInfo& base) const;
  bool is_covered(const TableInfo& table, const Reached& reached) const;

  const Policy& policy_;
  Schema& schema_;
  std::string default_database_;  // The caller's.
  std::map<Key, Entry> entries_;
  std::shared_ptr<const Functions> functions_;
};

Refusal catalogue_failed(std::string_view cause, const Policy& policy);

}  // namespace chgate::policy::guards
