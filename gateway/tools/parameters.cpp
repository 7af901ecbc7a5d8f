#include "gateway/tools/parameters.h"

#include <format>
#include <map>

#include "common/json.h"
#include "common/text.h"

namespace chgate::tools {
namespace {

constexpr size_t kMaxParameters = 500;

// The text after the colon of each {name:Type}. It only chooses whether digits are quoted, so a look-alike in a string
// or a comment does no harm.
std::map<std::string_view, std::string_view> placeholder_types(std::string_view sql) {
  std::map<std::string_view, std::string_view> types;
  for (size_t open = sql.find('{'); open != std::string_view::npos;) {
    const size_t next = sql.find_first_of("{}", open + 1);
    if (next == std::string_view::npos) break;
    const std::string_view inside = sql.substr(open + 1, next - open - 1);
    if (const size_t colon = inside.find(':'); colon != std::string_view::npos) {
      types.emplace(trim(inside.substr(0, colon)), inside.substr(colon + 1));
    }
    open = sql.find('{', next);
  }
  return types;
}

// JSON cannot hold a big integer or a decimal exactly, so callers send them as strings, which ClickHouse does not take
// inside an array of numbers.
bool is_number_in_quotes(std::string_view text, std::string_view type) {
  return (type.contains("Int") || type.contains("Decimal") || type.contains("Float")) && !type.contains("Enum") &&
         !text.empty() && text.find_first_not_of("+-.0123456789") == std::string_view::npos;
}

// Any value but a string or null at the top. False if it is or holds an object.
bool append_value(std::string& out, const Json& value, std::string_view type) {
  if (value.is_object()) return false;
  if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      if (&element != &value.front()) out += ',';
      if (!append_value(out, element, type)) return false;
    }
    out += ']';
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    out += is_number_in_quotes(text, type) ? text : grammar::quote_string(text);
  } else {
    out += value.is_null() ? "NULL" : to_text(value);
  }
  return true;
}

}  // namespace

std::string escape_parameter(std::string_view text) {
  constexpr std::string_view kSpecial("\\\t\n\r\0", 5);
  constexpr std::string_view kEscapes = "\\tnr0";
  std::string escaped;
  for (const char c : text) {
    const size_t special = kSpecial.find(c);
    if (special != std::string_view::npos) escaped += '\\';
    escaped += special == std::string_view::npos ? c : kEscapes[special];
  }
  return escaped;
}

std::expected<grammar::Parameters, std::string> bind_parameters(const Json& params, std::string_view sql) {
  grammar::Parameters parameters;
  if (params.empty()) return parameters;
  if (params.size() > kMaxParameters) return std::unexpected(std::format("more than {} params", kMaxParameters));

  auto types = placeholder_types(sql);
  for (const auto& [name, value] : params.items()) {
    std::string& text = parameters[name];
    if (value.is_null()) {
      text = "\\N";
    } else if (value.is_string()) {
      text = escape_parameter(value.get_ref<const std::string&>());
    } else if (!append_value(text, value, types[name])) {
      return std::unexpected(std::format(
          "the parameter `{}` holds an object. Use scalars, null and arrays, and build a Tuple or Map in SQL",
          abbreviate(name, 100)));
    }
  }
  return parameters;
}

}  // namespace chgate::tools
