#include "grammar/syntax/secret_arguments.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "grammar/facts/calls.h"
#include "grammar/facts/catalog.h"
#include "grammar/facts/names.h"
#include "grammar/syntax/limits.h"
#include "grammar/syntax/operands.h"

namespace chgate::grammar::syntax {
namespace {

using CallKind = CredentialCall::Kind;
using facts::unwrap;

// Of a call that takes credentials, and of disk(). Any other named argument of theirs is taken for a secret.
constexpr auto kAddressOptions = std::to_array<std::string_view>(
    {"url", "uri", "endpoint", "storage_account_url", "host", "hostname", "addresses_expr"});
constexpr auto kCompressions = std::to_array<std::string_view>(
    {"auto", "none", "gzip", "gz", "deflate", "brotli", "br", "xz", "lzma", "zstd", "zst", "lz4", "bz2", "snappy"});
constexpr auto kOpenOptions = std::to_array<std::string_view>({"port",
                                                               "user",
                                                               "username",
                                                               "database",
                                                               "db",
                                                               "schema",
                                                               "table",
                                                               "collection",
                                                               "query",
                                                               "external_database",
                                                               "external_table",
                                                               "filename",
                                                               "path",
                                                               "container",
                                                               "container_name",
                                                               "blob_path",
                                                               "format",
                                                               "structure",
                                                               "compression",
                                                               "compression_method",
                                                               "method",
                                                               "http_method",
                                                               "partition_strategy",
                                                               "type",
                                                               "name",
                                                               "disk",
                                                               "max_size",
                                                               "metadata_type",
                                                               "object_storage_type"});

// A misspelt or new table function or engine can take credentials after its address.
bool is_unknown_source(Node node) {
  if (node.first_child()->token_count() != 1) return false;
  const std::string name = node.first_child()->value();
  if (node.rule() == Rule::Engine) return !facts::find_table_engine(name) && !facts::find_database_engine(name);
  return node.rule() == Rule::TableFunction && !facts::find_table_function(name);
}

// A word is a named collection in the place of the address, and can be a sharding key in remote().
bool takes_word(const CredentialCall& call, const std::vector<Node>& arguments, size_t at) {
  if (call.kind != CallKind::Remote) return at != call.address;
  const Node source = unwrap(arguments[1]);
  const bool has_whole_table =
      source.source().contains('.') || (source.rule() == Rule::FunctionCall && !facts::is_current_database(source));
  const bool has_user = !has_whole_table || facts::is_string(unwrap(arguments[2]));
  return has_user && at == (has_whole_table ? call.first : call.first + 1);
}

}  // namespace

bool is_address_option(std::string_view lower) { return std::ranges::contains(kAddressOptions, lower); }

std::optional<SecretArguments::NamedArgument> SecretArguments::as_named(Node argument) const {
  const Node node = unwrap(argument);
  if (node.rule() == Rule::FunctionCall && marks_.name_of(node) == "equals") {
    const std::vector<Node> pair = arguments_of(node);
    if (pair.size() == 2) return NamedArgument{marks_.spelling_of(pair[0]), {pair[1]}};
  }
  if (node.rule() != Rule::Expression) return std::nullopt;
  auto operands = operands_of(node) | std::views::take(3) | std::ranges::to<std::vector>();
  if (operands.size() != 2) return std::nullopt;
  const uint32_t sign = operands[0].parts.back().end_token();
  if (!node.tree().is(sign, "=") && !node.tree().is(sign, "==")) return std::nullopt;
  return NamedArgument{marks_.spelling_of(operands[0].parts.back()), std::move(operands[1].parts)};
}

void SecretArguments::note_table_function(Node call) {
  if (call.rule() == Rule::FunctionCall && facts::find_table_function(call.value()))
    places_[call.index()] = Place::Source;
}

void SecretArguments::note_database_engine(Node statement) {
  const std::optional<Node> storage = statement.child(Rule::Storage);
  if (!storage) return;
  for (const Node engine : storage->children(Rule::Engine)) places_[engine.index()] = Place::DatabaseEngine;
}

void SecretArguments::note_call_as_value(Node value) {
  if (const std::optional<Node> call = value.child(Rule::FunctionCall)) places_[call->index()] = Place::Source;
}

void SecretArguments::read_call(Node node, const std::optional<std::string>& name) {
  const bool is_source = this->is_source(node);
  const Rule rule = node.rule() == Rule::Engine ? Rule::Engine : Rule::TableFunction;
  std::optional<CredentialCall> call = CredentialCall{.kind = CallKind::Cipher, .first = 1, .end = kMaxTokens};
  if (name)
    call = find_credential_call(*name, places_[node.index()] == Place::DatabaseEngine ? Rule::CreateDatabase : rule);
  if (is_source && name == "disk") call = CredentialCall();
  if (facts::find_function(node.value()).value_or(facts::Callee()).shape == facts::Shape::In) {
    for (const Node argument : arguments_of(node) | std::views::drop(1)) note_table_function(unwrap(argument));
  }
  if (name == "hascolumnintable") return read_column_lookup(arguments_of(node));
  if (!call && !is_source) return;

  const std::vector<Node> arguments = arguments_of(node);
  const bool is_cipher = call && call->kind == CallKind::Cipher;
  // A sharding or sorting key is an expression, in which `key = id` is no option.
  if (is_source && !is_cipher)
    note_sources(arguments, call || (node.rule() == Rule::Engine && name && name != "distributed" &&
                                     !name->ends_with("mergetree")));
  if (!call && is_unknown_source(node)) {
    for (const Node argument : arguments | std::views::drop(1)) {
      if (!as_named(argument)) marks_.hide(argument, Secrecy::SecretArgument);
    }
  }
  if (is_cipher) {
    // Mode, text and key can come as fewer arguments, through untuple() or an alias for it.
    const size_t first = arguments.size() < 3 || std::ranges::any_of(arguments, facts::expands) ? 0 : call->first;
    for (size_t at = first; at < arguments.size(); ++at) marks_.hide(arguments[at], Secrecy::SecretArgument);
  } else if (call) {
    read_credentials(*call, arguments, is_source);
  }
}

// Older releases take a host, a user and a password before the column's three names.
void SecretArguments::read_column_lookup(const std::vector<Node>& arguments) {
  if (arguments.size() > 5) marks_.hide(arguments[2], Secrecy::SecretArgument);
}

// As in remote('h', mysql(...)) and disk(disk = disk(...)).
void SecretArguments::note_sources(const std::vector<Node>& arguments, bool takes_options) {
  for (const Node argument : arguments) {
    const std::optional<NamedArgument> named = as_named(argument);
    const Node value = unwrap(named ? named->value.front() : argument);
    places_[value.index()] = Place::Source;
    if (takes_options && named && (is_secret_name(named->name) || named->name == "key"))
      marks_.hide_value(value, Secrecy::SecretArgument);
  }
}

void SecretArguments::read_credentials(const CredentialCall& call, std::vector<Node> arguments, bool is_source) {
  // These can stand anywhere, and take no place among the others. They are visited as calls of their own.
  std::erase_if(arguments, [this](Node given) {
    const Node argument = unwrap(given);
    return argument.rule() == Rule::FunctionCall &&
           (marks_.name_of(argument) == "headers" || marks_.name_of(argument) == "extra_credentials");
  });
  size_t end = call.end;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const Node argument = unwrap(arguments[at]);
    if (const std::optional<NamedArgument> named = as_named(argument)) {
      for (const Node part : named->value)
        read_option(call.kind == CallKind::Pairs ? "" : named->name, part, is_source);
      continue;
    }
    // A key's ID is always followed by its secret.
    const bool may_be_format = call.kind == CallKind::Store && at >= call.first && at != call.first + 1;
    if (may_be_format && ends_credentials(arguments, at)) end = 0;
    if (at == call.address && call.kind != CallKind::Pairs) marks_.read_address(argument, is_source);
    if (at < call.first || at >= end) continue;
    marks_.hide(argument, Secrecy::SecretArgument);
    if (is_source && takes_word(call, arguments, at)) marks_.hide_value(argument, Secrecy::SecretArgument);
  }
}

// A key's ID can spell a format too. After a real format come only a structure and a compression.
bool SecretArguments::ends_credentials(const std::vector<Node>& arguments, size_t at) const {
  const std::string word = marks_.spelling_of(arguments[at]);
  if (!is_format_name(word)) return false;
  const auto is_plain = [this](Node argument) { return !marks_.spelling_of(argument).empty(); };
  const auto next = arguments | std::views::drop(at + 1) | std::views::take(3);
  if (word == "nosign" || next.empty()) return true;
  const std::string after = marks_.spelling_of(next.front());
  const bool can_follow = as_named(next.front()) || after.contains(' ') || std::ranges::contains(kCompressions, after);
  return can_follow && std::ranges::count_if(next, is_plain) < 3;
}

void SecretArguments::read_option(std::string_view name, Node value, bool is_source) {
  if (is_address_option(name)) return marks_.read_address(unwrap(value), is_source);
  if (std::ranges::contains(kOpenOptions, name)) return;
  is_source ? marks_.hide_value(value, Secrecy::SecretArgument) : marks_.hide(value, Secrecy::SecretArgument);
}

}  // namespace chgate::grammar::syntax
