#pragma once

// What a statement could learn about hidden data from the way ClickHouse stores and runs it.

#include <set>
#include <string>
#include <vector>

#include "grammar/statement.h"
#include "grammar/syntax/tree.h"
#include "policy/policy.h"
#include "policy/refusal.h"

namespace chgate::policy::guards {

// For a statement that reads a guarded table. `names` are all that it uses, and `called` those that can mean a
// function. `rules_run_query` says that a query of the operator's decides what is seen.
Objection check_side_channels(const grammar::Statement& statement, const std::set<std::string>& names,
                              const std::set<std::string>& called, bool rules_run_query, const Policy& policy);

// For a role with table rules. A view's settings act on the whole of each statement that reads the view.
Objection check_kept_settings(const grammar::Statement& statement, const Policy& policy);

// For a role with table rules, and a statement that puts rows into a table. Its settings reach the queries of the
// materialized views on that table.
Objection check_insert_settings(const grammar::Statement& statement, const Policy& policy);

// The old analyzer prints a window's definition or a column transformer into a column's name, with the text of any
// subquery in it. `function_names` are the words in the bodies of the SQL functions that the statement calls.
Objection check_printed_subqueries(grammar::syntax::Node root, const std::set<std::string>& function_names);

// For the old analyzer. An alias of WITH that has a masked column's name moves the mask among the caller's aliases,
// where a subquery can apply it to any text. And the key of `hash` is a subquery, which a name such as _subquery7
// means.
Objection check_captured_masks(const std::vector<std::string>& masked,
                               const std::set<std::string, std::less<>>& with_aliases,
                               const std::set<std::string, std::less<>>& names);

// Both analyzers also take two scalar subqueries for one if they differ only in the clause where an expression stands,
// such as LIMIT or OFFSET. One with a `replaced` table in it cannot look like a rule's.
Objection check_similar_subqueries(grammar::syntax::Node root, const std::vector<grammar::Span>& replaced,
                                   bool in_other_definitions);

// The old analyzer runs a scalar subquery once for all that look alike, and does not look at their aliases. So one of
// the caller's, or one in the definition of an unguarded table that is read too, could stand in for a rule's.
Objection check_shared_subqueries(grammar::syntax::Node root, bool in_other_definitions);

}  // namespace chgate::policy::guards
