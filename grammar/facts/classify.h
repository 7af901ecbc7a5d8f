#pragma once

#include "grammar/facts/names.h"
#include "grammar/statement.h"

namespace chgate::grammar::facts {

// Both take the first child of a Statement node. One without a rule is of class Invalid.
StatementClass class_of(Node statement);
StatementKind kind_of(Node statement);

// CREATE OR REPLACE, or REPLACE.
bool replaces(Node create);

// A view with REFRESH ... TO and no APPEND replaces all the rows of its target.
bool overwrites_target(Node view);

// What a column's name has up to its first dot. Nothing if a parameter leaves that open.
std::optional<std::string> nested_prefix(syntax::Node column);

}  // namespace chgate::grammar::facts
