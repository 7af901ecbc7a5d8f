#pragma once

#include <string_view>

namespace chgate {

std::string_view version();

}  // namespace chgate
