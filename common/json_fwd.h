#pragma once

#include <nlohmann/json_fwd.hpp>

namespace chgate {

// The one JSON tree type: a second one would double every file's compile time. Where key order or speed matters,
// write text with JsonWriter.
using Json = nlohmann::json;

}  // namespace chgate
