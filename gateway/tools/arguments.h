#pragma once

// A tool's arguments: their schema, and reading them as clients really send them.

#include <expected>
#include <span>
#include <string>

#include "common/json.h"
#include "common/json_writer.h"
#include "gateway/tools/tool.h"

namespace chgate::tools {

void write_input_schema(JsonWriter& json, std::span<const Argument> arguments);

// An object of the declared arguments, each in its declared type. A value in another form is converted if it has only
// one meaning, as "1" has for a number. Null and "" leave an optional argument unset. Other arguments are left out.
std::expected<Json, std::string> read_arguments(std::span<const Argument> arguments, const Json& given);

// Whether the call has a true `dry_run` that the tool does not take. To ignore that one would do harm.
bool asks_for_dry_run(std::span<const Argument> arguments, const Json& given);

// Clients add arguments of their own, such as `toolCallId`, which are ignored silently. For one that the caller seems
// to have meant for the tool, this gives a sentence that says it was ignored. Otherwise it is empty.
std::string ignored_arguments_notice(std::span<const Argument> arguments, const Json& given);

// Clients send "" for an option that they leave unset. (Json::empty() is false for every string.)
inline bool is_empty_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().empty();
}

}  // namespace chgate::tools
