#pragma once

// The settings that go with a statement, because the decision on it does not hold without them.

#include <array>
#include <string_view>

#include "grammar/statement.h"
#include "policy/decide.h"
#include "policy/outside.h"

namespace chgate::policy {

// What a file or a URL holds was not checked, so it must not lead anywhere.
Settings fences_for(const grammar::Statement& statement, const Openings& openings);

// A user's profile can change what text and names mean, directly or through `compatibility`. These are the values
// under which the gateway read the statement.
PinnedSettings pins_for(const grammar::Statement& statement, const Policy& policy);

// The pins that some supported releases do not have.
constexpr auto kNewerPins = std::to_array<std::string_view>({"implicit_select", "implicit_table_at_top_level",
                                                             "enable_scopes_for_with_statement", "s3_path_filter_limit",
                                                             "allow_experimental_url_wildcard_from_index_pages"});

}  // namespace chgate::policy
