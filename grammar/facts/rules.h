#pragma once

// What each rule of the grammar means to the walker. The table is in rules.cpp.

#include "grammar/facts/names.h"
#include "grammar/facts/place.h"

namespace chgate::grammar::facts {

class Walker;

using Handler = void(Walker& walker, Node node, Node parent, const Place& place);

// What the walker does after a rule's handler, if it has one.
enum class Descent {
  Undeclared,  // The table lacks the rule, so a statement that uses it is refused.
  Children,    // It goes on into the node's children.
  None,        // The handler has walked the children, or they can name nothing.
};

struct Meaning {
  Descent descent = Descent::Undeclared;
  Handler* handler = nullptr;
};

const Meaning& meaning_of(Rule rule);

// clauses.cpp
Handler walk_statement, walk_explain, walk_values, read_table_name, read_target, read_setting, read_reset_settings,
    read_stored_setting, note_uuid, note_check, note_forbidden_clause, note_forbidden_command, note_named_collection,
    check_file_name;
// nested_members.cpp
Handler check_member_definition, check_member_assignments;
// queries.cpp
Handler walk_query, walk_select, walk_subquery, walk_from, walk_apart_from_select, walk_aliased, walk_transformer,
    check_alias, read_qualifier, read_left_of_in, read_in_operand;
// calls.cpp
Handler walk_call, walk_lambda, walk_table_function, read_engine;
// sql_functions.cpp
Handler walk_sql_function;
// dictionaries.cpp
Handler check_dictionary, read_dictionary_source, read_dictionary_layout, walk_dictionary_attribute;
// show.cpp
Handler walk_show;
// operations.cpp
Handler read_kill, walk_system;
// privileges.cpp
Handler walk_privileges, read_policy_target;

}  // namespace chgate::grammar::facts
