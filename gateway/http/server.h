#pragma once

#include <expected>
#include <stop_token>
#include <string>

#include "gateway/gate/services.h"

namespace chgate::http {

// Serves the network transport until `stop`, then drains. Logs "Listening on URL" once it does.
std::expected<void, std::string> serve(gate::Services& services, const std::stop_token& stop);

}  // namespace chgate::http
