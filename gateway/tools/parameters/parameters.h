#pragma once

#include <expected>
#include <span>
#include <string>
#include <string_view>

#include "common/json_fwd.h"
#include "grammar/statement.h"

namespace chgate::tools {

// A string as ClickHouse reads the value of a {name:String} placeholder.
std::string escape_parameter(std::string_view text);

// Writes each member of `params`, a JSON object or null, as its placeholder's type asks. Whatever a result holds can go
// back in. Fails with the parameter's name and what it should have been, or once the budget is spent.
std::expected<grammar::Parameters, std::string> bind_parameters(const Json& params,
                                                                std::span<const grammar::Placeholder> placeholders,
                                                                const grammar::Budget& budget);

}  // namespace chgate::tools
