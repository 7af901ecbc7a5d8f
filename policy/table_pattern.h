#pragma once

#include <string_view>

namespace chgate::policy {

// False only if it is plain from the text of a regular expression that it matches neither `table` nor an internal table
// that holds its rows. A `*` in `table` stands for any text.
bool may_match(std::string_view pattern, std::string_view table);

}  // namespace chgate::policy
