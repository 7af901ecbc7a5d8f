// Secrets in text that does not parse.

#include <algorithm>
#include <set>

#include "common/text.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/secrets.h"
#include "grammar/syntax/vocabulary.h"

namespace chgate::grammar::syntax {
namespace {

using CallKind = CredentialCall::Kind;
using Call = std::optional<CredentialCall>;

// `{name:Identifier}(...)` can be any call.
constexpr CredentialCall kCallByParameter{.first = 1, .end = kMaxTokens};

// Without a tree, an engine cannot be told from a function, and an engine's credentials start no later.
Call credential_call(std::string_view lower) {
  return find_credential_call(lower == "header" ? "headers" : lower, Rule::Engine);
}

class SecretGuesser {
 public:
  SecretGuesser(std::string_view sql, std::span<const Token> tokens)
      : sql_(sql), tokens_(tokens), marks_(tokens.size(), Secrecy::Open) {}

  std::optional<std::vector<Secrecy>> find(const Budget& budget) {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (at % kTokensBetweenChecks == kTokensBetweenChecks - 1 && budget.spent()) return std::nullopt;
      track_brackets(at);
      if (kind(at) == TokenKind::Word && !is(at - 1, "{")) note_clause(at);
      if (is_name(at) || kind(at) == TokenKind::String) note_name(at);
      if (marks_[at] == Secrecy::Open) marks_[at] = secrecy_by_place(at);
      if (is_name(at) && is_credential_argument()) note_credential_name(at);
    }
    hide_aliased_values();
    return std::move(marks_);
  }

 private:
  static constexpr size_t kTokensBetweenChecks = 1024;
  static constexpr size_t kMaxCredentialNames = 1024;
  static constexpr size_t kLongestAliasedValue = 64;  // In tokens.

  struct Bracket {
    Call call;
    Call hidden_by;  // It lies in a secret argument of this outer call.
    bool in_address = false;
    bool in_dictionary_source = false;  // Where options have no equals signs.
    bool pairs_arguments = false;       // As in map('password', 'a').
    size_t argument = 0;
  };

  // What the words so far tell of one statement.
  struct Place {
    bool sets_credentials = false;  // About a user or a named collection, where no word starts a query.
    bool in_query = false;
    bool in_authentication = false;
    bool in_collection = false;
    bool in_dictionary = false;
    bool configures = false;  // In an engine's arguments or among settings.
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
  bool is_parameter_name(size_t at) const { return is(at - 1, "{") && is_name(at) && is(at + 1, ":"); }
  bool is_keyword(size_t at) const {
    return kind(at) == TokenKind::Word && type_of(kind(at), text(at)) != type_named("WORD");
  }
  std::string value(size_t at) const { return decode(kind(at), text(at)); }
  const Bracket& bracket() const { return brackets_.back(); }

  // A missing comma or bracket moves arguments, so the credentials have no end here.
  Call hiding_call() const {
    const Bracket& inner = bracket();
    const bool hides = inner.call && inner.call->first < inner.call->end && inner.argument >= inner.call->first;
    return hides ? inner.call : inner.hidden_by;
  }

  bool is_address_argument() const {
    const Bracket& inner = bracket();
    return inner.call && inner.call->kind < CallKind::Pairs && inner.argument == inner.call->address;
  }

  bool is_credential_argument() const { return hiding_call() || bracket().in_address || is_address_argument(); }

  void open_bracket(size_t at) {
    const std::string name = is(at, "(") && is_name(at - 1) ? to_lower(value(at - 1)) : "";
    brackets_.push_back(
        {.call = is(at, "(") && is(at - 1, "}") ? kCallByParameter : credential_call(name),
         .hidden_by = hiding_call(),
         .in_address = bracket().in_address || is_address_argument(),
         .in_dictionary_source = bracket().in_dictionary_source || (place_.in_dictionary && name == "source"),
         .pairs_arguments = name == "map" || name == "equals"});
  }

  void track_brackets(size_t at) {
    if (kind(at) != TokenKind::Symbol) return;
    if (is_any(at, {"(", "["})) {
      // Such text does not parse, and then every literal is masked.
      if (brackets_.size() <= 2 * kMaxBracketDepth) open_bracket(at);
    } else if (is(at, ";")) {
      brackets_.resize(1);
      place_.in_query = false;
    } else if (brackets_.size() > 1) {
      if (is(at, ",")) ++brackets_.back().argument;
      if (is_any(at, {")", "]"})) brackets_.pop_back();
    }
  }

  // In a query these words are names.
  void note_clause(size_t at) {
    if (is_any(at, {"SELECT", "WHERE", "UPDATE"}) && !place_.sets_credentials && !bracket().in_dictionary_source) {
      place_.in_query = true;
      place_.configures = false;
    }
    if (is_any(at, {"HOST", "VALID", "DEFAULT", "GRANTEES", "SETTINGS", "ON"}) && !is(at - 1, "BY")) {
      place_.in_authentication = false;
    }
    if ((is(at, "SETTINGS") && is(at + 2, "=")) || (is(at, "ENGINE") && is(at + 1, "=") && is(at + 3, "("))) {
      place_.configures = true;
    }
    if (!place_.in_query) note_definition(at);
  }

  void note_definition(size_t at) {
    const bool names_method = is_any(at + 1, {"BY", "WITH"}) || is_literal(at + 1) || text(at + 1).contains('_');
    if ((is(at, "IDENTIFIED") && names_method) || (is(at, "PASSWORD") && is(at + 1, "FOR")) ||
        (place_.sets_credentials && !place_.in_collection && is_any(at, {"PASSWORD", "BY"}) && !is(at - 1, "USER")))
      place_.in_authentication = true;
    if (is(at, "COLLECTION") && is(at - 1, "NAMED")) place_.in_collection = place_.sets_credentials = true;
    if (is(at, "USER") && is_any(at - 1, {"CREATE", "ALTER", "REPLACE"})) place_.sets_credentials = true;
    if (is(at, "DICTIONARY")) place_.in_dictionary = true;
    if (is_any(at, {"SOURCE", "SETTINGS", "SETTING", "ENGINE", "USER"})) place_.configures = true;
  }

  void note_name(size_t at) {
    if (is(at, "BY") && !is_any(at - 1, {"ORDER", "GROUP", "PARTITION", "KEYED", "KEY"})) {
      if (place_.in_authentication || kind(at + 1) == TokenKind::String) hide_value(at + 1);
      return;
    }
    if (is_parameter_name(at) || text(at).size() > kMaxNameBytes) return;
    const bool is_key = is(at, "key") && place_.configures && brackets_.size() > 1;
    if (!is_key && !is_secret_name(to_lower(value(at)))) return;
    if (kind(at) == TokenKind::String && !is_any(at + 1, {"=", ":", "]"}) && !bracket().pairs_arguments) return;
    if (is_any(at - 1, {"=", "==", "!=", "<>"}) && is_name(at)) hide_value_before(at - 1);
    hide_value_after_name(is(at + 1, "]") && kind(at) == TokenKind::String ? at + 1 : at);
  }

  // The token after the operator that follows a name, or after the name itself if there is none.
  size_t skip_operator(size_t name) const {
    const size_t at = name + (is(name + 1, "NOT") ? 2 : 1);
    if (is_any(at, {"=", "==", "!=", "<>", "<=>", ":", "LIKE", "ILIKE", "IN"})) return at + 1;
    if (is(at, ",") && bracket().pairs_arguments) return at + 1;
    return is(at + 1, "DEFAULT") && kind(at + 2) == TokenKind::String ? at + 2 : name + 1;
  }

  // In a query `password = other` compares columns. Where something is configured, a bare word is the value.
  void hide_value_after_name(size_t name) {
    size_t at = skip_operator(name);
    const bool assigned = at > name + 1 || bracket().in_dictionary_source;
    if (assigned && is_any(at, {"-", "+"})) ++at;
    const bool takes_word = place_.configures || bracket().call || kind(at) == TokenKind::QuotedName;
    if (assigned && (is_any(at, {"(", "["}) || (is_name(at) && is(at + 1, "(")))) {
      hide_literals_in_brackets(at);
    } else if (is_literal(at) || is(at, "{") || (assigned && is_name(at) && takes_word)) {
      hide_value(at);
    }
  }

  // With whatever touches it, as a password with a quote in it falls into several tokens, and with what || adds.
  void hide_value(size_t at) {
    if (is(at, "{")) ++at;
    while (at < tokens_.size() && marks_[at] == Secrecy::Open) {
      if (kind(at) != TokenKind::Symbol || !is(at, ".")) marks_[at] = Secrecy::Secret;
      if (is_parameter_name(at) && is(at + 3, "}")) at += 3;
      const bool touches = at + 1 < tokens_.size() && tokens_[at + 1].begin == tokens_[at].end;
      if (is(at + 1, "||")) {
        at += is(at + 2, "{") ? 3 : 2;
      } else if (touches && !is_any(at + 1, {",", "(", ")", ";", ":", "]", "}", "::"})) {
        ++at;
      } else {
        break;
      }
    }
  }

  void hide_if_constant(size_t at) {
    if (is_literal(at) || is_parameter_name(at)) marks_[at] = Secrecy::Secret;
  }

  void hide_literals_in_brackets(size_t at) {
    if (at < hidden_until_) return;
    for (size_t depth = 0; at < tokens_.size(); hidden_until_ = ++at) {
      hide_if_constant(at);
      if (is_any(at, {"(", "["})) ++depth;
      if (is_any(at, {")", "]"}) && --depth == 0) break;
    }
  }

  // Hides a string, a parameter or the constants of a call that ends before the token `end`.
  void hide_value_before(size_t end) {
    size_t depth = 0;
    for (size_t at = end - 1; at < end && end - at <= kLongestAliasedValue; --at) {
      if (is_any(at, {")", "]", "}"})) ++depth;
      if (kind(at) == TokenKind::String || is_parameter_name(at)) marks_[at] = Secrecy::Secret;
      if (is_any(at, {"(", "[", "{"}) && depth-- == 0) break;
      if (depth == 0 && !is(at, "||") && !is(at - 1, "||")) break;
    }
  }

  void note_credential_name(size_t at) {
    if (credential_names_.size() < kMaxCredentialNames && text(at).size() <= kMaxNameBytes)
      credential_names_.insert(value(at));
  }

  // In `WITH 'a' AS p SELECT ... mysql(..., p)` the secret stands far from the call. Backwards, for chains of aliases.
  void hide_aliased_values() {
    for (size_t at = tokens_.size(); at-- > 1;) {
      if (!is(at, "AS") || !is_name(at + 1) || is(at + 2, "(")) continue;
      const std::string alias = value(at + 1);
      if (!credential_names_.contains(alias) && !is_secret_name(to_lower(alias))) continue;
      if (is_name(at - 1)) note_credential_name(at - 1);
      hide_value_before(at);
    }
  }

  // An address that is put together from pieces can have a password as one of them.
  bool is_piece_of_address(size_t at) const {
    if (!is_literal(at) && !is_parameter_name(at)) return false;
    if (bracket().in_address) return true;
    const size_t before = at - (is_literal(at) ? 1 : 2);
    return is_address_argument() && (is(before, "||") || is(at + (is_literal(at) ? 1 : 4), "||"));
  }

  Secrecy secrecy_by_place(size_t at) const {
    if (kind(at) == TokenKind::Symbol || (is(at - 1, ":") && is_parameter_name(at - 2))) return Secrecy::Open;
    if (is_piece_of_address(at)) return Secrecy::SecretArgument;
    const Call call = hiding_call();
    if (is_parameter_name(at)) {
      return place_.in_authentication || place_.in_collection || call ? Secrecy::Secret : Secrecy::Open;
    }
    if (place_.in_authentication && !is_keyword(at)) return Secrecy::Secret;
    if (place_.in_collection && (is_literal(at) || is_any(at - 1, {"=", "."}))) return Secrecy::Secret;
    if (!call || is_format_name(value(at))) return Secrecy::Open;
    const bool bare = call->kind != CallKind::Cipher && is_name(at) && !is_any(at + 1, {"(", "="});
    return is_literal(at) || bare ? Secrecy::SecretArgument : Secrecy::Open;
  }

  std::string_view sql_;
  std::span<const Token> tokens_;
  std::vector<Secrecy> marks_;
  std::vector<Bracket> brackets_ = {Bracket{}};  // The first stands for the statement itself.
  std::set<std::string> credential_names_;
  size_t hidden_until_ = 0;
  Place place_;
};

}  // namespace

std::optional<std::vector<Secrecy>> guess_secrets(std::string_view sql, std::span<const Token> tokens,
                                                  const Budget& budget) {
  return SecretGuesser(sql, tokens).find(budget);
}

}  // namespace chgate::grammar::syntax
