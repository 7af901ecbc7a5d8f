#include "grammar/syntax/secrets.h"

#include <algorithm>
#include <array>
#include <optional>

#include "common/text.h"
#include "grammar/syntax/vocabulary.h"

namespace chgate::grammar::syntax {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr auto kSecretNameParts = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "auth_header", "connection_string", "access_key", "accesskey"});
// Names such as token_count are no secrets.
constexpr auto kSecretNameEndings = std::to_array<std::string_view>(
    {"pwd", "secret", "token", "credential", "credentials", "signature", "authorization", "secret_key", "accountkey",
     "account_key", "apikey", "api_key", "api-key", "private_key", "customer_key_base64", "key_hex", "external_id"});

bool is_secret_name(std::string_view lower) {
  return std::ranges::any_of(kSecretNameParts, [&](std::string_view part) { return lower.contains(part); }) ||
         std::ranges::any_of(kSecretNameEndings, [&](std::string_view ending) { return lower.ends_with(ending); });
}

// Functions, engines and backup locations that take credentials, by the start of their names.
struct CredentialCall {
  std::string_view prefix;
  size_t open_arguments;    // None of this many leading arguments is a secret as a whole.
  bool hides_names = true;  // A bare word there is taken as a string.
};

constexpr auto kCredentialCalls = std::to_array<CredentialCall>({
    {"s3", 1},
    {"gcs", 1},
    {"oss", 1},
    {"cosn", 1},
    {"iceberg", 1},
    {"deltalake", 1},
    {"hudi", 1},
    {"paimon", 1},
    {"datalakecatalog", 1},
    {"azure", 3},
    {"remote", 3},
    {"mysql", 3},
    {"postgresql", 3},
    {"materializedmysql", 3},
    {"materializedpostgresql", 3},
    {"mongodb", 3},
    {"redis", 2},
    {"ytsaurus", 2},
    {"arrowflight", 2},
    {"externaldistributed", 4},
    {"headers", 0},
    {"header", 0, false},
    {"extra_credentials", 0},
    {"encrypt", 1, false},
    {"decrypt", 1, false},
    {"trydecrypt", 1, false},
    {"aes_", 1, false},
    {"hmac", 1, false},
});

std::optional<CredentialCall> credential_call(std::string_view lower) {
  for (CredentialCall call : kCredentialCalls) {
    if (!lower.starts_with(call.prefix)) continue;
    if (lower.ends_with("cluster")) ++call.open_arguments;
    return call;
  }
  return std::nullopt;
}

// These stand among credentials, and readers of the trail want to see them.
bool is_format_name(std::string_view value) {
  constexpr auto kFormats = std::to_array<std::string_view>(
      {"CSV", "CSVWithNames", "TSV", "TSVWithNames", "TabSeparated", "TabSeparatedWithNames", "JSON", "JSONEachRow",
       "JSONAsString", "LineAsString", "Parquet", "ORC", "Avro", "Arrow", "Native", "NOSIGN", "auto", "gzip", "zstd"});
  return std::ranges::any_of(kFormats, [&](std::string_view format) { return equals_ignoring_case(format, value); });
}

class SecretFinder {
 public:
  SecretFinder(std::string_view sql, std::span<const Token> tokens)
      : sql_(sql), tokens_(tokens), marks_(tokens.size(), Secrecy::Open) {}

  std::vector<Secrecy> find() {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      track_brackets(at);
      if (is_name(at)) note_name(at);
      if (marks_[at] == Secrecy::Open) marks_[at] = secrecy_by_place(at);
    }
    return std::move(marks_);
  }

 private:
  struct Bracket {
    std::optional<CredentialCall> call;
    size_t argument = 0;
    std::optional<CredentialCall> hidden_by;  // It lies in a secret argument of this outer call.
  };

  TokenKind kind(size_t at) const { return at < tokens_.size() ? tokens_[at].kind : TokenKind::End; }
  std::string_view text(size_t at) const {
    return at < tokens_.size() ? sql_.substr(tokens_[at].begin, tokens_[at].end - tokens_[at].begin) : "";
  }
  bool is(size_t at, std::string_view spelling) const { return equals_ignoring_case(text(at), spelling); }
  bool is_any(size_t at, std::initializer_list<std::string_view> spellings) const {
    return std::ranges::any_of(spellings, [&](std::string_view spelling) { return is(at, spelling); });
  }
  bool is_name(size_t at) const { return kind(at) == TokenKind::Word || kind(at) == TokenKind::QuotedName; }
  bool is_literal(size_t at) const { return kind(at) == TokenKind::String || kind(at) == TokenKind::Number; }
  bool is_keyword(size_t at) const {
    return kind(at) == TokenKind::Word && type_of(kind(at), text(at)) != type_named("WORD");
  }
  std::string lower_value(size_t at) const { return to_lower(decode(kind(at), text(at))); }

  std::optional<CredentialCall> hiding_call() const {
    if (brackets_.empty()) return std::nullopt;
    const Bracket& inner = brackets_.back();
    return inner.call && inner.argument >= inner.call->open_arguments ? inner.call : inner.hidden_by;
  }

  void track_brackets(size_t at) {
    if (kind(at) != TokenKind::Symbol) return;
    if (is_any(at, {"(", "["})) {
      brackets_.push_back({.call = is(at, "(") && is_name(at - 1) ? credential_call(lower_value(at - 1)) : std::nullopt,
                           .hidden_by = hiding_call()});
    } else if (is(at, ";")) {
      brackets_.clear();
      in_query_ = false;
    } else if (!brackets_.empty()) {
      if (is(at, ",")) ++brackets_.back().argument;
      if (is_any(at, {")", "]"})) brackets_.pop_back();
    }
  }

  // A query cannot hide itself from the trail by using these words as names.
  void note_clause(size_t at) {
    if (is_any(at, {"SELECT", "WHERE", "UPDATE"})) {
      in_query_ = true;
      configures_ = false;
    }
    const bool names_method = is_any(at + 1, {"BY", "WITH"}) || is_literal(at + 1) || text(at + 1).contains('_');
    if (!in_query_ && ((is(at, "IDENTIFIED") && names_method) || (is(at, "PASSWORD") && is(at + 1, "FOR")))) {
      in_authentication_ = true;
    }
    if (is_any(at, {"HOST", "VALID", "DEFAULT", "GRANTEES", "SETTINGS", "ON"}) && !is(at - 1, "BY")) {
      in_authentication_ = false;
    }
    if (!in_query_ && is(at, "COLLECTION") && is(at - 1, "NAMED")) in_collection_ = true;
    if (!in_query_ && is_any(at, {"SOURCE", "SETTINGS", "SETTING", "ENGINE", "USER"})) configures_ = true;
    if (is(at, "SOURCE") && is(at + 1, "(")) has_source_ = true;
  }

  void note_name(size_t at) {
    note_clause(at);
    if (is(at, "BY") && !is_any(at - 1, {"ORDER", "GROUP", "PARTITION", "KEYED", "KEY"})) {
      if (in_authentication_ || kind(at + 1) == TokenKind::String) hide_value(at + 1);
    } else if (is_secret_name(lower_value(at)) || (is(at, "key") && configures_ && !brackets_.empty())) {
      note_secret_name(at);
    }
  }

  // In a query `password = other` compares columns. Where something is configured, a bare word is the value.
  void note_secret_name(size_t at) {
    const bool assigned = is_any(at + 1, {"=", "==", "!=", "<>", ":", "LIKE", "IN"});
    const size_t value = at + (assigned ? 2 : 1);
    const bool in_call = !brackets_.empty() && brackets_.back().call;
    const bool bare = is_name(value) && (assigned || (is(at, "PASSWORD") && !is_keyword(value) && has_source_)) &&
                      (configures_ || in_call);
    const bool computed = assigned && (is(value, "(") || is(value + 1, "("));
    if (computed) {
      hide_literals_in_brackets(value);
    } else if (is_literal(value) || is(value, "{") || (assigned && kind(value) == TokenKind::QuotedName) || bare) {
      hide_value(value);
    }
  }

  // With whatever touches it: a password with a quote in it falls into several tokens.
  void hide_value(size_t at) {
    if (is(at, "{")) ++at;
    for (; at < tokens_.size() && marks_[at] == Secrecy::Open; ++at) {
      marks_[at] = Secrecy::Secret;
      const bool touches = at + 1 < tokens_.size() && tokens_[at + 1].begin == tokens_[at].end;
      if (!touches || is_any(at + 1, {",", ")", ";", ":", "]", "::"})) break;
    }
  }

  void hide_literals_in_brackets(size_t at) {
    if (at < hidden_until_) return;
    for (size_t depth = 0; at < tokens_.size(); hidden_until_ = ++at) {
      if (is_literal(at) || is(at - 1, "{")) marks_[at] = Secrecy::Secret;
      if (is(at, "(")) ++depth;
      if (is(at, ")") && --depth == 0) break;
    }
  }

  Secrecy secrecy_by_place(size_t at) const {
    if (kind(at) == TokenKind::Symbol || is(at - 1, ":")) return Secrecy::Open;
    if (is(at - 1, "{")) {
      const bool hidden = in_authentication_ || in_collection_ || hiding_call();
      return hidden ? Secrecy::Secret : Secrecy::Open;
    }
    if (in_authentication_ && !is_keyword(at)) return Secrecy::Secret;
    if (in_collection_ && (is_literal(at) || is(at - 1, "="))) return Secrecy::Secret;
    const std::optional<CredentialCall> call = hiding_call();
    if (!call || is_format_name(decode(kind(at), text(at)))) return Secrecy::Open;
    const bool bare = call->hides_names && is_name(at) && !is_any(at + 1, {"(", "="});
    return is_literal(at) || bare ? Secrecy::SecretArgument : Secrecy::Open;
  }

  std::string_view sql_;
  std::span<const Token> tokens_;
  std::vector<Secrecy> marks_;
  std::vector<Bracket> brackets_;
  size_t hidden_until_ = 0;
  bool in_query_ = false;
  bool in_authentication_ = false;
  bool in_collection_ = false;
  bool configures_ = false;
  bool has_source_ = false;  // Of a dictionary, whose options have no equals signs.
};

struct Span {
  size_t begin;
  size_t end;
};

// In scheme://user:password@host. People leave slashes and at signs in passwords unescaped.
std::optional<Span> url_password(std::string_view value, size_t colon) {
  if (!value.substr(colon).starts_with("://")) return std::nullopt;
  const size_t begin = colon + 3;
  const std::string_view url = value.substr(begin, std::min(value.find("://", begin), value.size()) - begin);
  const size_t mark = url.substr(0, url.find_first_of(" \n")).rfind('@');
  const size_t separator = url.find_first_of(":/@");
  if (mark == kNone || url[separator] == '/') return std::nullopt;
  // Without a password, the user is a token.
  return Span{begin + (url[separator] == ':' ? separator + 1 : 0), begin + mark};
}

// In `password=...`, `"token": "..."` or `&sig=...`.
std::optional<Span> named_value(std::string_view value, size_t sign) {
  constexpr size_t kLongestName = 48;
  std::string_view name = value.substr(0, sign).substr(sign - std::min(sign, kLongestName));
  name = name.substr(0, name.find_last_not_of(" \"'") + 1);
  const size_t before = name.find_last_of(" \"'?&;,{(/=:");
  const std::string lower = to_lower(name.substr(before + 1));
  const bool in_query = before != kNone && (name[before] == '?' || name[before] == '&');
  if (!is_secret_name(lower) && !(in_query && (lower == "sig" || lower == "key"))) return std::nullopt;

  size_t begin = value.find_first_not_of(' ', sign + 1);
  if (begin == kNone) return std::nullopt;
  std::string_view stops = in_query ? "&" : ";\n";
  if (value[begin] == '"' || value[begin] == '\'' || value[begin] == '{') {
    stops = value[begin] == '{' ? "}" : value.substr(begin, 1);
    ++begin;
  }
  return Span{begin, std::min(value.find_first_of(stops, begin), value.size())};
}

std::optional<Span> bearer_token(std::string_view value, size_t space) {
  constexpr std::string_view kScheme = "Bearer";
  if (!value.substr(0, space).ends_with(kScheme)) return std::nullopt;
  return Span{space + 1, std::min(value.find_first_of(" \"'", space + 1), value.size())};
}

std::optional<Span> secret_after(std::string_view value, size_t at) {
  if (value[at] == ' ') return bearer_token(value, at);
  if (const std::optional<Span> password = url_password(value, at)) return password;
  return named_value(value, at);
}

}  // namespace

std::vector<Secrecy> find_secret_tokens(std::string_view sql, std::span<const Token> tokens) {
  return SecretFinder(sql, tokens).find();
}

std::string hide_inner_secrets(std::string_view value, std::vector<std::string>& secrets) {
  std::string shown;
  size_t copied = 0;
  for (size_t at = value.find_first_of(":= "); at != kNone; at = value.find_first_of(":= ", std::max(at + 1, copied))) {
    const std::optional<Span> secret = secret_after(value, at);
    if (!secret || secret->begin == secret->end) continue;
    shown.append(value.substr(copied, secret->begin - copied)).append(kHidden);
    secrets.emplace_back(value.substr(secret->begin, secret->end - secret->begin));
    copied = secret->end;
  }
  return shown.append(value.substr(copied));
}

}  // namespace chgate::grammar::syntax
