#pragma once

// What can be done with SQL text whether or not it parses. All of it works on any bytes, and is safe from any thread.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/parse_options.h"

namespace chgate::grammar {

using Parameters = std::map<std::string, std::string, std::less<>>;

struct SyntaxError {
  std::string message;
  size_t line = 1;
  size_t column = 1;
  std::string excerpt;         // The text around the place and, below it, a caret. Holds the caller's literals.
  bool out_of_budget = false;  // The work was stopped, so the text may well be valid.
};

std::string quote_name(std::string_view name);
std::string unquote_name(std::string_view quoted);
std::string quote_string(std::string_view text);

struct ScriptStatement {
  std::string sql;
  size_t line = 1;  // Of its first token.
  // If not empty, why it is unclear where its inline data ends. Such a statement must be refused.
  std::string ambiguity;
};

// Cuts a script as people save it (BOM, CRLF, comments, no last semicolon) into its statements.
std::vector<ScriptStatement> split_script(std::string_view script);

// A statement as the audit trail may hold it.
struct RedactedSql {
  std::string sql;          // Without comments, inline data and secrets.
  std::string fingerprint;  // 16 hex digits, the same for statements that differ only in literals and layout.
  size_t data_bytes = 0;    // Of inline data.
  std::string data_sha256;  // Empty without inline data.
  bool complete = true;     // False if something that a decision can rest on was taken out.
  // The first thousand secrets taken out, decoded, so that they can be taken out of error text too.
  std::vector<std::string> secrets;
  // Sorted names of the {name:Type} parameters that stand where a secret does, and of those that name something.
  std::vector<std::string> secret_parameters;
  std::vector<std::string> naming_parameters;

  bool names_something(std::string_view parameter) const;
  // A parameter's value as it may be shown beside the statement.
  std::string shown_value(std::string_view parameter, std::string_view value, const Budget& budget = {}) const;
};

// Masks passwords, keys and tokens; with `mask_all_literals`, every literal. A statement that parses loses only values.
// Other text can lose words too. Once the budget is spent, it keeps only the start of a long statement.
RedactedSql redact(std::string_view sql, bool mask_all_literals, const Budget& budget = {},
                   const Parameters& parameters = {});

// A parameter's value without the secrets inside it, such as the password in a URL.
std::string redact_value(std::string_view value, const Budget& budget = {});

// The statement with each secret replaced by a token of the same kind, so that it still parses. Inline data stays.
std::string mask_secrets(std::string_view sql);

// Parses sample statements, so that the first real one meets a warm parser. Call it on a background thread.
void warm_up();

}  // namespace chgate::grammar
