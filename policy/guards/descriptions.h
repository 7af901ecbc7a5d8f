#pragma once

// Queries that answer in place of DESCRIBE, SHOW COLUMNS and SHOW CREATE, for a table with hidden or masked columns.
// They hold nothing but the constants that the caller gets.

#include <expected>
#include <optional>
#include <string_view>

#include "grammar/edit.h"
#include "grammar/syntax/tree.h"
#include "policy/guards/reached_tables.h"

namespace chgate::policy::guards {

// Nothing if the server's own answer will do. `last_name` is the statement's last name of a table or a database.
std::expected<std::optional<grammar::Edit>, Refusal> description_edit(grammar::syntax::Node root,
                                                                      grammar::syntax::Node last_name,
                                                                      const ReachedTables::Table& table);

// Whether a definition that reads tables names a hidden one, or a column that any rule hides.
bool reads_hidden_things(const Definition& definition, const Policy& policy);

// The same for the text of a CREATE statement, whose own columns can be hidden too.
bool names_hidden_things(std::string_view definition, const Policy& policy);

}  // namespace chgate::policy::guards
