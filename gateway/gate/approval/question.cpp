#include "gateway/gate/approval/question.h"

#include <fmt/format.h>

#include <set>
#include <vector>

#include "common/json.h"
#include "common/json_writer.h"
#include "common/text.h"
#include "gateway/gate/preview/display.h"
#include "gateway/gate/preview/report.h"

namespace chgate::approval {
namespace {

using preview::printable;

constexpr size_t kMostPreviewBytes = 16'000;

// What the person must type out: the names that a DROP TABLE or DROP DATABASE removes. Else empty.
std::string name_to_type(const grammar::Statement& statement) {
  const auto [verb, noun] = statement.kind;
  if (verb != grammar::Verb::Drop || (noun != grammar::Noun::Table && noun != grammar::Noun::Database)) return "";
  std::vector<std::string> names;
  names.reserve(statement.changes.size());
  for (const grammar::Change& change : statement.changes)
    names.push_back(printable(preview::Name::of(change.target).shown()));
  return join(names, ", ");
}

// The statement and its parameters. The margin keeps the caller's text from passing for the gateway's.
std::string statement_lines(const preview::Subject& subject) {
  const std::string& sql = subject.judgement.decision.plain_text();
  const grammar::RedactedSql redacted = grammar::redact(sql, false, {}, subject.base.parameters);
  // The trail leaves inline data out, but the person has to see it: rows of VALUES can hold subqueries.
  const std::string data = redacted.data_bytes == 0 ? "" : " " + sql.substr(sql.size() - redacted.data_bytes);
  std::string lines = preview::indented(redacted.secrets.empty() ? sql : redacted.sql + data, "    | ");
  // The names that parameters give stand in the text already.
  std::set<std::string_view> values;
  for (const auto& [name, type] : subject.judgement.statement.placeholders) {
    if (type != "Identifier") values.insert(name);
  }
  std::string parameters;
  for (const auto& [name, value] : subject.base.parameters) {
    if (values.contains(name))
      parameters += fmt::format("    {} = {}\n", printable(name), printable(redacted.shown_value(name, value)));
  }
  return parameters.empty() ? lines : lines + "\nParameters:\n" + parameters;
}

// One line for each object that the statement changes.
std::string changed_lines(const grammar::Statement& statement) {
  std::string lines;
  for (const grammar::Object& object : statement.objects) {
    if (object.access == grammar::Access::Read) continue;
    lines += fmt::format("It changes {}{}.\n", object.name.empty() ? "the database " : "",
                         printable(preview::Name::of(object).shown()));
  }
  return lines;
}

std::string message(const preview::Subject& subject, const upstream::Target& target, std::string_view preview_text,
                    std::string_view fingerprint) {
  const grammar::Statement& statement = subject.judgement.statement;
  const std::string name = name_to_type(statement);
  return fmt::format("Run this {} statement on {}?\n{}\n{}\n{}\n{}Approval fingerprint: {}",
                     to_string(statement.statement_class), place_of(target), changed_lines(statement),
                     statement_lines(subject), abbreviate(preview_text, kMostPreviewBytes),
                     name.empty() ? "" : "To confirm, also type \"" + name + "\".\n", fingerprint);
}

}  // namespace

std::string place_of(const upstream::Target& target) {
  if (!target.connection.empty()) return "the connection " + target.connection;
  return target.address.empty() ? "the embedded engine" : "the server " + target.address;
}

std::string question(const preview::Subject& subject, const upstream::Target& target, std::string_view preview_text,
                     std::string_view fingerprint) {
  const std::string name = name_to_type(subject.judgement.statement);
  JsonWriter json;
  json.begin_object().field("message", message(subject, target, preview_text, fingerprint));
  json.key("requestedSchema").begin_object().field("type", "object").key("properties").begin_object();
  json.key("confirm")
      .begin_object()
      .field("type", "boolean")
      .field("title", "Run it")
      .field("default", false)
      .end_object();
  if (!name.empty())
    json.key("typed").begin_object().field("type", "string").field("title", "Type " + name).end_object();
  json.end_object().key("required").begin_array().value("confirm");
  if (!name.empty()) json.value("typed");
  return json.end_array().end_object().end_object().take();
}

Outcome read_answer(const preview::Subject& subject, const Json& result) {
  const std::string_view action = string_member(result, "action");
  const Json& content = member(result, "content");
  if (action != "accept" && action != "decline" && action != "cancel")
    return refused("the client's answer could not be read");
  if (action != "accept" || member(content, "confirm") != Json(true)) {
    return {.kind = Outcome::Kind::Declined,
            .reason = "Statement cancelled: the user did not approve it. Nothing was run."};
  }
  const std::string name = name_to_type(subject.judgement.statement);
  if (!name.empty() && trim(string_member(content, "typed")) != trim(name)) {
    return refused("the typed confirmation did not match \"" + name + "\"");
  }
  return {.kind = Outcome::Kind::Approved};
}

Outcome refused(std::string_view cause) {
  return {.kind = Outcome::Kind::Refused,
          .reason = fmt::format("The statement was not approved: {}. Nothing was run.", cause)};
}

}  // namespace chgate::approval
