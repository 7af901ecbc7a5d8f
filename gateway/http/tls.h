#pragma once

#include <openssl/types.h>

#include <expected>
#include <memory>
#include <string>

#include "gateway/config/config.h"

namespace chgate::http {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Null if no certificate is configured.
std::expected<TlsContext, std::string> load_tls(const config::Network& network);

}  // namespace chgate::http
