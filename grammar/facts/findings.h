#pragma once

// Writes what the walk finds into a Statement, and keeps the cost of that in proportion to the statement's size.

#include <cstddef>
#include <exception>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "grammar/statement.h"

namespace chgate::grammar::facts {

// Ends the walk from any depth. `parse` turns it into an error.
struct WalkStopped : std::exception {
  enum class Cause { TooManyNames, OutOfBudget };
  explicit WalkStopped(Cause why) : cause(why) {}
  Cause cause;
};

class Findings {
 public:
  Findings(Statement& statement, size_t sql_bytes, const Budget& budget);

  // A short text can stand for many long names, through aliases, parameters and the database of a bare name. So every
  // copy of a name is counted here. Throws WalkStopped past the limit, the deadline or a cancellation.
  void charge(size_t bytes);

  // False if the object was already known, or if only the server knows its database, which is noted as unscoped.
  bool add_object(Object object);
  TableReference& add_reference(TableReference reference);
  void add_pattern(std::string database, std::string pattern);
  void add_trigger(Object table);
  void add_possible_column(Object table);
  // Returns its index in `Statement::ambiguous_names`.
  size_t add_ambiguous_name(Object table, bool by_schema);
  void add_external(ExternalAccess::Kind kind, Construct construct, std::string_view name);
  void add_external(ExternalAccess access);
  void add_setting(Setting setting);
  void add_name_in_string(std::string name);

  // Each keeps the first reason that it is given. See the fields of these names in Statement.
  void unfixed(std::string_view reason);
  void unscoped(std::string_view reason);
  void server_wide(std::string_view reason);
  void unbound_name();

  // How many times objects have been named so far.
  struct Mentions {
    size_t in_system = 0;
    size_t elsewhere = 0;
  };
  Mentions mentions() const { return mentions_; }

  // ClickHouse sends the whole query to the cluster, so the tables beside such a call are read there too.
  void note_cluster_function(std::string_view name) { cluster_function_ = name; }
  // Adds what follows from the statement as a whole.
  void finish();

  Statement& statement() { return statement_; }
  bool changes_something() const { return statement_.statement_class != StatementClass::Read; }

 private:
  void mention(const Object& object);

  Statement& statement_;
  const Budget& budget_;
  size_t bytes_left_;
  Mentions mentions_;
  std::string cluster_function_;
  std::set<std::tuple<std::string, std::string, Access>, std::less<>> objects_;
  std::map<std::tuple<std::string, std::string, bool>, size_t> ambiguous_names_;
};

}  // namespace chgate::grammar::facts
