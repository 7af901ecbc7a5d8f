#pragma once

// Fits a table's stand-in into one SELECT, so that the SELECT means what it would on a table of the visible data.

#include <algorithm>
#include <expected>
#include <string>
#include <vector>

#include "grammar/reads/usage.h"
#include "policy/guards/schema.h"
#include "policy/guards/visible_table.h"
#include "policy/refusal.h"

namespace chgate::policy::guards {

// How much more SQL may be written for a statement. It grows with the table's width and types, and not only with the
// caller's text.
struct Room {
  size_t for_copies = size_t{128} << 10U;  // Of conditions. More could pass the server's max_query_size.
  size_t for_rest = size_t{4} << 20U;      // docs/guards.md states this limit.

  // False once it is used up.
  bool take(size_t bytes) {
    for_rest -= std::min(for_rest, bytes);
    return for_rest > 0;
  }
};

struct Site {
  std::string_view sql;
  const grammar::reads::Usage& usage;
  const grammar::reads::Source& source;
  const grammar::TableReference& reference;
  bool calls_sql_functions = false;
  bool old_analyzer = false;
  bool sets_final = false;  // The statement or the profile may turn the setting `final` on.
};

struct Replacement {
  Reading reading;
  std::vector<grammar::Edit> edits;  // To the rest of the SELECT.
};

std::expected<Replacement, Refusal> fit(const TableInfo& table, const VisibleTable& visible, const Site& site,
                                        Room& room);

Refusal out_of_room();

// For a reference outside a SELECT, as after IN.
Reading read_whole(const VisibleTable& visible);

}  // namespace chgate::policy::guards
