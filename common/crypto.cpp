#include "common/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "common/text.h"

namespace chgate {
namespace {

constexpr size_t kDigestBytes = 32;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* writable_bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Fetched once: OpenSSL otherwise looks the algorithm up for every digest.
const EVP_MD* sha256() {
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return kAlgorithm;
}

}  // namespace

std::string sha256_hex(std::string_view bytes) {
  std::string digest(kDigestBytes, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), writable_bytes(digest), nullptr, sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return to_hex(digest);
}

std::string hmac_sha256_hex(std::string_view key, std::string_view bytes) {
  std::string digest(kDigestBytes, '\0');
  if (HMAC(sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(bytes), bytes.size(),
           writable_bytes(digest), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute HMAC-SHA-256");
  }
  return to_hex(digest);
}

bool equals_in_constant_time(std::string_view a, std::string_view b) {
  return CRYPTO_memcmp(sha256_hex(a).data(), sha256_hex(b).data(), 2 * kDigestBytes) == 0;
}

std::string random_hex(size_t bytes) {
  std::string random(bytes, '\0');
  if (getrandom(random.data(), bytes, 0) != static_cast<ssize_t>(bytes)) {
    throw std::system_error(errno, std::generic_category(), "getrandom");
  }
  return to_hex(random);
}

std::string random_uuid() {
  std::string uuid = random_hex(18);
  for (const size_t dash : {8, 13, 18, 23}) uuid[dash] = '-';
  uuid[14] = '4';
  uuid[19] = "89ab"[uuid[19] % 4];
  return uuid;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(writable_bytes(text), unsigned_bytes(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int length = EVP_DecodeBlock(writable_bytes(bytes), unsigned_bytes(text), static_cast<int>(text.size()));
  const auto padding = std::ranges::count(text, '=');
  if (length < padding) return std::nullopt;
  bytes.resize(static_cast<size_t>(length - padding));
  // OpenSSL is lenient; a token has one spelling.
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace chgate
