// Secrets inside the value of one string: in URLs, connection strings, JSON and HTTP headers.

#include <algorithm>
#include <array>
#include <optional>

#include "common/text.h"
#include "grammar/syntax/secrets.h"

namespace chgate::grammar::syntax {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestName = 48;

constexpr auto kSecretNameParts = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "auth_header", "connection_string", "access_key", "accesskey"});
// Names such as token_count are no secrets.
constexpr auto kSecretNameEndings = std::to_array<std::string_view>({"pwd",
                                                                     "_pw",
                                                                     "_pass",
                                                                     "secret",
                                                                     "token",
                                                                     "credential",
                                                                     "credentials",
                                                                     "signature",
                                                                     "authorization",
                                                                     "jwt",
                                                                     "secret_key",
                                                                     "secretkey",
                                                                     "accountkey",
                                                                     "account_key",
                                                                     "apikey",
                                                                     "api_key",
                                                                     "api-key",
                                                                     "private_key",
                                                                     "ssl_key",
                                                                     "client_key",
                                                                     "encryption_key",
                                                                     "license_key",
                                                                     "key_base64",
                                                                     "key_hex",
                                                                     "key_pem",
                                                                     "external_id",
                                                                     "sas_key",
                                                                     "_sas",
                                                                     "nkey",
                                                                     "nkey_seed",
                                                                     "credential_file",
                                                                     "credentials_file",
                                                                     "googleaccessid"});

struct SecretBytes {
  size_t begin;
  size_t end;
};

// In scheme://user:password@host. People leave slashes, spaces and at signs in passwords unescaped. The secret ends at
// the first host that it can, so that an at sign in the path does not hide the real one.
std::optional<SecretBytes> url_password(std::string_view value, size_t colon) {
  if (!value.substr(colon).starts_with("://")) return std::nullopt;
  const size_t begin = colon + 3;
  const std::string_view url = value.substr(begin, std::min(value.find("://", begin), value.size()) - begin);
  const size_t first_mark = url.find('@');
  const size_t separator = url.find_first_of(":/?#@[ \n");
  if (first_mark == kNowhere || (url[separator] != ':' && url[separator] != '@')) return std::nullopt;
  const size_t after_port = std::min(url.find_first_not_of("0123456789", separator + 1), url.size() - 1);
  // After a port, a comma starts the next host of a list. No host has an at sign.
  const bool lists_hosts = url[after_port] == ',' && url.find_first_of("/?# \n", after_port) < first_mark;
  const bool ends_port = lists_hosts || std::string_view("/?# \n").contains(url[after_port]);
  if (url[separator] == ':' && after_port > separator + 1 && ends_port) return std::nullopt;
  const size_t mark = url.substr(0, url.find_first_of("/?# \n", first_mark)).rfind('@');
  // Without a password, the user is a token. A user can be a mail address.
  const size_t user_end = url.substr(0, mark).find(':');
  return SecretBytes{begin + (user_end == kNowhere ? 0 : user_end + 1), begin + mark};
}

// In user:password@host, without a scheme.
std::optional<SecretBytes> login_password(std::string_view value, size_t colon) {
  if (value.find_first_of(":/@ ") != colon || value.starts_with("mailto:") || value.substr(colon).starts_with("://"))
    return std::nullopt;
  const size_t mark = value.substr(0, value.find(' ')).rfind('@');
  if (mark == kNowhere || mark < colon) return std::nullopt;
  return SecretBytes{colon + 1, mark};
}

// Past a backslash with its character, and past a doubled `mark`.
size_t closing_mark(std::string_view value, size_t at, char mark) {
  for (; at < value.size(); ++at) {
    if (value[at] == mark && !value.substr(at + 1).starts_with(mark)) return at;
    if (value[at] == mark || (value[at] == '\\' && mark != '}')) ++at;
  }
  return value.size();
}

// In `password=...`, `"token": "..."` or `&sig=...`.
std::optional<SecretBytes> named_value(std::string_view value, size_t sign) {
  std::string_view name = value.substr(0, sign).substr(sign - std::min(sign, kLongestName));
  name = name.substr(0, name.find_last_not_of(" \t\r\n\"'") + 1);
  const size_t before = name.find_last_of(" \t\r\n\"'?&;,{(/=:");
  const std::string lower = to_lower(name.substr(before + 1));
  // An Azure signature can stand alone, as a query without its question mark.
  const bool in_query = before == kNowhere ? lower == "sig" : name[before] == '?' || name[before] == '&';
  if (!is_secret_name(lower) && !(in_query && (lower == "sig" || lower == "key"))) return std::nullopt;

  const size_t begin = value.find_first_not_of(" \t\r\n", sign + 1);
  if (begin == kNowhere) return std::nullopt;
  if (value[begin] == '"' || value[begin] == '\'' || value[begin] == '{') {
    return SecretBytes{begin + 1, closing_mark(value, begin + 1, value[begin] == '{' ? '}' : value[begin])};
  }
  return SecretBytes{begin, std::min(value.find_first_of(in_query ? "&" : ";\n", begin), value.size())};
}

std::optional<SecretBytes> bearer_token(std::string_view value, size_t space) {
  constexpr std::string_view kScheme = "Bearer";
  if (!value.substr(0, space).ends_with(kScheme)) return std::nullopt;
  return SecretBytes{space + 1, std::min(value.find_first_of(" \"'", space + 1), value.size())};
}

std::optional<SecretBytes> secret_after(std::string_view value, size_t at) {
  if (value[at] == ' ') return bearer_token(value, at);
  if (const std::optional<SecretBytes> password = url_password(value, at)) return password;
  if (const std::optional<SecretBytes> named = named_value(value, at)) return named;
  return value[at] == ':' && at < kLongestName ? login_password(value, at) : std::nullopt;
}

}  // namespace

bool is_secret_name(std::string_view lower) {
  return lower == "pass" || lower == "pw" ||
         std::ranges::any_of(kSecretNameParts, [&](std::string_view part) { return lower.contains(part); }) ||
         std::ranges::any_of(kSecretNameEndings, [&](std::string_view ending) { return lower.ends_with(ending); });
}

std::string hide_inner_secrets(std::string_view value, Secrets& secrets, const Budget& budget) {
  std::string shown;
  size_t copied = 0;
  size_t steps = 0;
  for (size_t at = value.find_first_of(":= "); at != kNowhere;
       at = value.find_first_of(":= ", std::max(at + 1, copied))) {
    if (++steps % 1024 == 0 && budget.spent()) {
      secrets.add(kHidden);
      return shown.append(kHidden);
    }
    const std::optional<SecretBytes> secret = secret_after(value, at);
    if (!secret || secret->begin == secret->end) continue;
    shown.append(value.substr(copied, secret->begin - copied)).append(kHidden);
    secrets.add(value.substr(secret->begin, secret->end - secret->begin));
    copied = secret->end;
  }
  return shown.append(value.substr(copied));
}

}  // namespace chgate::grammar::syntax
