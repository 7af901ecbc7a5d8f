#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace chgate {

std::string sha256_hex(std::string_view bytes);
std::string hmac_sha256_hex(std::string_view key, std::string_view bytes);
// Takes the same time wherever the two differ, whatever their lengths.
bool equals_in_constant_time(std::string_view a, std::string_view b);

std::string random_hex(size_t bytes);
std::string random_uuid();

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace chgate
