#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "common/json_fwd.h"
#include "grammar/statement.h"

namespace chgate::tools {

// A string as ClickHouse reads the value of a {name:String} placeholder.
std::string escape_parameter(std::string_view text);

// The `params` argument, a JSON object or null, for the placeholders of `sql`.
std::expected<grammar::Parameters, std::string> bind_parameters(const Json& params, std::string_view sql);

}  // namespace chgate::tools
