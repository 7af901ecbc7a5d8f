#pragma once

// The sides of IN. A name on the right can be a column, an alias, a CTE or a table, and which it is can depend on the
// schema, the analyzer and the release. Where the text cannot tell, the name is recorded as ambiguous, with an edit
// under which it can only be a value.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "grammar/facts/aliases.h"
#include "grammar/facts/place.h"

namespace chgate::grammar::facts {

class Walker;

// The names by which a FROM clause's sources can qualify a column.
struct SourceNames {
  std::set<std::string, std::less<>> given;      // Aliases, and the names of tables that have none.
  std::set<std::string, std::less<>> replaced;   // The bare names of tables that have an alias.
  std::set<std::string, std::less<>> qualified;  // The same of those that are written with their database.
};

class InOperands {
 public:
  explicit InOperands(Walker& walker) : walker_(walker) {}

  // `seeks_string` says that a string or a parameter stands on the left.
  void read(Node operand, bool seeks_string, const Place& place);
  void read_left(Node operand, const Place& place);
  const SourceNames& source_names(Node from);
  void finish();

 private:
  // One name after IN, and how far its aliases have been followed.
  struct Site {
    Node node;
    bool seeks_string = false;
    int steps_left = 0;
  };
  // An alias that is used in a CTE, and is lost if its own definition leads into that CTE.
  struct UseInCte {
    Node site;
    Object table;
    uint32_t cte_from;
  };

  void prevent_folding(const Condition& condition);
  void read_name(Site& site, Node name, const Place& place);
  void read_shorter_names(Node site, const Path& path, const Place& place);
  void read_alias(Node site, const std::string& name, const Aliases::Definitions& alias, const Place& place);
  void read_column_or_table(const Site& site, Node name, const Path& path, const Place& place);
  bool names_a_source(const std::string& name, const Place& place);
  bool may_qualify_a_column(const std::string& name, const Place& place);
  void add_ambiguous(Node site, Object table, bool by_schema);

  Walker& walker_;
  std::map<uint32_t, SourceNames> source_names_;  // By the index of the FROM clause.
  std::vector<UseInCte> uses_in_ctes_;
  std::set<const Aliases::Definitions*> unfolded_aliases_;
};

}  // namespace chgate::grammar::facts
