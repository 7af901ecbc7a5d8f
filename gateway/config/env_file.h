#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "gateway/config/config.h"

namespace chgate::config {

// The variables of a .env file. ${NAME} is looked up in `outer`, then in the lines above. A fault is told by its line,
// never by the line's text.
std::expected<Variables, std::string> read_env_file(const std::filesystem::path& path, const Variables& outer);

}  // namespace chgate::config
