#include "gateway/mcp/message.h"

#include "common/json.h"

namespace chgate::mcp {
namespace {

bool is_id(const Json& id) { return id.is_string() || id.is_number_integer(); }

}  // namespace

MessageKind classify(const Json& message) {
  if (string_member(message, "jsonrpc") != "2.0") return MessageKind::Invalid;
  if (!message.contains("method")) {
    return message.contains("result") || message.contains("error") ? MessageKind::Response : MessageKind::Invalid;
  }
  if (!member(message, "method").is_string()) return MessageKind::Invalid;
  if (!message.contains("id")) return MessageKind::Notification;
  return is_id(member(message, "id")) ? MessageKind::Request : MessageKind::Invalid;
}

std::string_view stated_revision(const Json& request) {
  return string_member(member(member(request, "params"), "_meta"), "io.modelcontextprotocol/protocolVersion");
}

JsonWriter begin_reply(const Json& id) {
  JsonWriter json;
  json.begin_object().field("jsonrpc", "2.0").key("id").raw(is_id(id) ? to_text(id) : "null");
  return json;
}

Reply error_reply(const Json& id, int code, std::string_view message, std::string_view data) {
  JsonWriter json = begin_reply(id);
  json.key("error").begin_object().field("code", code).field("message", message);
  if (!data.empty()) json.key("data").raw(data);
  return {.text = json.end_object().end_object().take(), .error_code = code};
}

}  // namespace chgate::mcp
