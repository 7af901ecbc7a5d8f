#include "gateway/tools/registry.h"

#include <algorithm>
#include <chrono>
#include <format>

#include "common/json.h"
#include "common/text.h"
#include "gateway/tools/answers.h"

namespace chgate::tools {
namespace {

using Type = Argument::Type;

constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxQuotedBytes = 100;

std::vector<const Tool*> offered(const gate::Services& services) {
  std::vector<const Tool*> tools;
  if (services.config.main_tools) {
    for (const Tool& tool : is_official(services) ? official_tools() : tiered_tools()) tools.push_back(&tool);
  }
  if (services.config.chdb_tool) tools.push_back(&chdb_tool());
  if (!tools.empty()) tools.push_back(&preview_tool());
  return tools;
}

std::string_view schema_type(Type type) {
  switch (type) {
    case Type::PositiveInteger:
      return "integer";
    case Type::Boolean:
      return "boolean";
    case Type::Object:
      return "object";
    default:
      return "string";
  }
}

void write_input_schema(JsonWriter& json, const Tool& tool) {
  json.begin_object().field("type", "object").key("properties").begin_object();
  for (const Argument& argument : tool.arguments) {
    json.key(argument.name).begin_object().field("type", schema_type(argument.type));
    if (argument.type == Type::PositiveInteger) json.field("minimum", 1);
    if (!argument.default_json.empty()) json.key("default").raw(argument.default_json);
    json.field("description", argument.description).end_object();
  }
  json.end_object().key("required").begin_array();
  for (const Argument& argument : tool.arguments) {
    if (argument.required) json.value(argument.name);
  }
  json.end_array().end_object();
}

void write_annotations(JsonWriter& json, const Tool& tool, const policy::Policy& policy) {
  const bool writes = tool.effect != Tool::Effect::Reads && policy.mode != policy::Mode::ReadOnly;
  const bool destroys = tool.effect == Tool::Effect::Writes || (writes && policy.mode == policy::Mode::Admin);
  json.begin_object().field("title", tool.title).field("readOnlyHint", !writes).field("destructiveHint", destroys);
  json.field("idempotentHint", !writes).field("openWorldHint", true).end_object();
}

// What the value should have been, or nothing if it fits.
std::optional<std::string> misfit(const Json& value, Type type) {
  const auto unless = [](bool fits, std::string wanted) {
    return fits ? std::nullopt : std::optional(std::move(wanted));
  };
  switch (type) {
    case Type::Name: {
      const size_t size = value.is_string() ? value.get_ref<const std::string&>().size() : 0;
      return unless(size != 0 && size <= kMaxNameBytes, std::format("a string of 1 to {} bytes", kMaxNameBytes));
    }
    case Type::PositiveInteger:
      return unless(value.is_number_unsigned() && value.get<uint64_t>() > 0, "an integer greater than 0");
    case Type::Boolean:
      return unless(value.is_boolean(), "true or false");
    case Type::Object:
      return unless(value.is_object(), "an object");
    default:
      return unless(value.is_string(), "a string");
  }
}

std::optional<std::string> check_arguments(const Tool& tool, const Json& arguments, bool refuse_unknown) {
  for (const Argument& argument : tool.arguments) {
    const Json& value = member(arguments, argument.name);
    if (value.is_null()) {
      if (argument.required) return std::format("`{}` is required", argument.name);
    } else if (const auto wanted = misfit(value, argument.type)) {
      return std::format("`{}` must be {}", argument.name, *wanted);
    }
  }
  if (!refuse_unknown) return std::nullopt;
  for (const auto& [name, value] : arguments.items()) {
    if (!std::ranges::contains(tool.arguments, name, &Argument::name)) {
      return std::format("there is no argument `{}`", abbreviate(name, kMaxQuotedBytes));
    }
  }
  return std::nullopt;
}

}  // namespace

void write_list(JsonWriter& json, const gate::Services& services, const policy::Policy& policy) {
  json.begin_array();
  for (const Tool* tool : offered(services)) {
    if (tool->effect == Tool::Effect::Writes && policy.mode == policy::Mode::ReadOnly) continue;
    json.begin_object().field("name", tool->name).field("title", tool->title).field("description", tool->description);
    write_input_schema(json.key("inputSchema"), *tool);
    if (is_official(services)) {
      json.key("outputSchema")
          .raw(R"({"type":"object","properties":{"result":{"type":"string"}},"required":["result"]})");
    }
    write_annotations(json.key("annotations"), *tool, policy);
    json.end_object();
  }
  json.end_array();
}

Answer call(gate::Services& services, const mcp::Exchange& exchange, const Json& request) {
  const Json& params = member(request, "params");
  const std::string_view name = string_member(params, "name");
  const std::vector<const Tool*> tools = offered(services);
  const auto found = std::ranges::find(tools, name, &Tool::name);
  if (found == tools.end()) return error("Unknown tool: " + abbreviate(name, kMaxQuotedBytes));
  const Tool& tool = **found;

  // Of the two replaced servers, one refuses arguments that it does not know and the other ignores them.
  const Json& arguments = member(params, "arguments");
  if (const auto fault = check_arguments(tool, arguments, is_official(services))) {
    return error(std::format("Invalid arguments for {}: {}.", tool.name, *fault));
  }
  const auto started = std::chrono::steady_clock::now();
  const policy::Upstream upstream = &tool == &chdb_tool() ? policy::Upstream::Embedded : services.main_upstream();
  Answer answer = tool.run({services, exchange, request, tool.name, upstream}, arguments);
  services.metrics->observe_call(tool.name,
                                 std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  return answer;
}

void write_result(JsonWriter& json, const gate::Services& services, const Answer& answer) {
  const bool failed = answer.kind == Answer::Kind::Error;
  const bool structured = is_official(services) && !failed;
  // Escaping adds about a tenth to rows.
  json.reserve(((answer.text.size() + answer.text.size() / 4) * (structured ? 2 : 1)) + 256);

  const size_t text_start = json.key("content").begin_array().begin_object().field("type", "text").key("text").size();
  const size_t text_end = json.value(answer.text).size();
  json.end_object();
  if (!answer.note.empty()) json.begin_object().field("type", "text").field("text", answer.note).end_object();
  json.end_array().field("isError", failed);
  if (structured) json.key("structuredContent").begin_object().key("result").repeat(text_start, text_end).end_object();
}

}  // namespace chgate::tools
