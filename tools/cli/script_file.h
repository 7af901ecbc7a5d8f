#pragma once

#include <expected>
#include <istream>
#include <memory>
#include <string>
#include <vector>

#include "grammar/text.h"

namespace chgate::cli {

// "-" is standard input.
std::expected<std::unique_ptr<std::istream>, std::string> open_input(const std::string& path);

std::expected<std::vector<grammar::ScriptStatement>, std::string> read_script(const std::string& path);

}  // namespace chgate::cli
