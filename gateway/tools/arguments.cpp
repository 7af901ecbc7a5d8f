#include "gateway/tools/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "common/json.h"
#include "common/text.h"
#include "gateway/tools/near_names.h"

namespace chgate::tools {
namespace {

constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxArgumentNameBytes = 100;

std::string_view schema_members(Argument::Type type) {
  switch (type) {
    case Argument::Type::PositiveInteger:
      return R"("type":"integer","minimum":1)";
    case Argument::Type::Boolean:
      return R"("type":"boolean")";
    case Argument::Type::Object:
      return R"("type":"object")";
    case Argument::Type::Parameter:
      return "";
    default:
      return R"("type":"string")";
  }
}

// Clients that template their calls send every value as text. What is not JSON stays as it is.
Json without_quotes(const Json& value) {
  if (!value.is_string()) return value;
  const std::string_view text = trim(value.get_ref<const std::string&>());
  const std::string word = text.size() <= 5 ? to_lower(text) : "";
  if (text.empty() || word == "none") return nullptr;
  return parse_json(word.empty() ? text : word).value_or(value);
}

std::optional<Json> as_text(const Json& value) {
  if (value.is_string()) return value;
  // A database can be called 2024, which some clients turn into a number.
  return value.is_number_integer() ? std::optional<Json>(to_text(value)) : std::nullopt;
}

std::optional<Json> as_positive_integer(const Json& value) {
  if (value.is_number_unsigned() && value.get<uint64_t>() > 0) return value;
  const double number = value.is_number_float() ? value.get<double>() : 0;
  if (number < 1 || number > 1e18 || number != std::floor(number)) return std::nullopt;
  return Json(static_cast<uint64_t>(number));
}

std::optional<Json> as_boolean(const Json& value) {
  if (value.is_boolean()) return value;
  if (value == 0 || value == 1) return Json(value == 1);
  return std::nullopt;
}

// The value in the argument's type, or null if it is unset. Fails with what it should have been.
std::expected<Json, std::string> convert(const Json& given, const Argument& argument) {
  const auto or_else = [](std::optional<Json> value, std::string wanted) -> std::expected<Json, std::string> {
    if (!value) return std::unexpected(std::move(wanted));
    return std::move(*value);
  };
  if (given.is_null() || (!argument.required && is_empty_text(given))) return nullptr;
  if (argument.type == Argument::Type::Parameter) return given;
  if (argument.type == Argument::Type::String) return or_else(as_text(given), "a string");
  if (argument.type == Argument::Type::Name) {
    auto name = as_text(given);
    if (name && (is_empty_text(*name) || name->get_ref<const std::string&>().size() > kMaxNameBytes)) name.reset();
    return or_else(std::move(name), fmt::format("a string of 1 to {} bytes", kMaxNameBytes));
  }
  if (given.is_string() && has_too_many_values(given.get_ref<const std::string&>())) {
    return std::unexpected(fmt::format("JSON of at most {} values", kMaxCallerValues));
  }
  Json value = without_quotes(given);
  if (value.is_null()) return nullptr;
  if (argument.type == Argument::Type::Boolean) return or_else(as_boolean(value), "true or false");
  if (argument.type == Argument::Type::PositiveInteger) {
    return or_else(as_positive_integer(value), "an integer greater than 0");
  }
  // Some languages write an empty map as an empty list.
  if (value.is_array() && value.empty()) return nullptr;
  if (!value.is_object()) return std::unexpected("an object");
  return value;
}

}  // namespace

void write_input_schema(JsonWriter& json, std::span<const Argument> arguments) {
  json.begin_object().field("type", "object").key("properties").begin_object();
  for (const Argument& argument : arguments) {
    json.key(argument.name).begin_object();
    for (const std::string_view members : {schema_members(argument.type), std::string_view(argument.schema)}) {
      if (!members.empty()) json.raw(members);
    }
    json.field("description", argument.description).end_object();
  }
  json.end_object().key("required").begin_array();
  for (const Argument& argument : arguments) {
    if (argument.required) json.value(argument.name);
  }
  json.end_array().end_object();
}

std::expected<Json, std::string> read_arguments(std::span<const Argument> arguments, const Json& given) {
  Json read = Json::object();
  for (const Argument& argument : arguments) {
    const Json& value = member(given, argument.name);
    auto converted = convert(value, argument);
    if (!converted) return std::unexpected(fmt::format("`{}` must be {}", argument.name, converted.error()));
    if (converted->is_null() && argument.required)
      return std::unexpected(fmt::format("`{}` is required", argument.name));
    read[argument.name] = std::move(*converted);
  }
  return read;
}

bool asks_for_dry_run(std::span<const Argument> arguments, const Json& given) {
  return std::ranges::any_of(std::array{"dry_run", "dryRun"}, [&](const char* name) {
    return !std::ranges::contains(arguments, name, &Argument::name) &&
           convert(member(given, name), {.type = Argument::Type::Boolean}).value_or(Json()) == true;
  });
}

std::string ignored_arguments_notice(std::span<const Argument> arguments, const Json& given) {
  // Arguments that other tools and servers have, and that would have changed the answer.
  constexpr std::array<std::string_view, 7> kMeaningful{"database", "table", "params", "parameters",
                                                        "limit",    "sql",   "query"};
  std::vector<std::string> declared;
  for (const auto& [name, value] : given.items()) {
    if (name.size() > kMaxArgumentNameBytes || value.is_null() || is_empty_text(value)) continue;
    if (std::ranges::contains(arguments, name, &Argument::name)) continue;
    if (declared.empty()) std::ranges::transform(arguments, std::back_inserter(declared), &Argument::name);
    if (near_names(name, declared).empty() && !std::ranges::contains(kMeaningful, name)) continue;
    return fmt::format("The argument `{}` was ignored: this tool takes {}.", name,
                       declared.empty() ? "none" : "`" + join(declared, "`, `") + "`");
  }
  return {};
}

}  // namespace chgate::tools
