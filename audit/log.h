#pragma once

// The server's other lines on stderr: {"ts", "level", "message"}. They never mix with a record's bytes, and are dropped
// rather than wait for a reader that has stalled.

#include <string_view>

namespace chgate::audit {

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

}  // namespace chgate::audit
