#include "gateway/tools/parameters/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/json.h"
#include "common/text.h"
#include "gateway/tools/arguments.h"
#include "gateway/tools/parameters/parameter_type.h"
#include "gateway/tools/parameters/scalar_text.h"
#include "gateway/upstream/clickhouse/client.h"

namespace chgate::tools {
namespace {

using Kind = ParameterType::Kind;

constexpr size_t kMaxParameters = 500;
constexpr size_t kMaxShownBytes = 100;

// ClickHouse reads a parameter's own value as a TSV field, and the values inside it as SQL literals.
enum class Depth { Top, Nested };

// A value is written once for each type that it has, and for each alternative of a Variant. That product needs a limit.
class Work {
 public:
  struct Spent : std::exception {};

  explicit Work(const grammar::Budget& budget) : budget_(budget) {}

  void charge(size_t bytes) {
    if (bytes > left_ || budget_.spent()) throw Spent();
    left_ -= bytes;
  }

 private:
  const grammar::Budget& budget_;
  size_t left_ = size_t{64} << 20U;
};

ParameterText write_value(const Json& value, const ParameterType& type, Depth depth, Work& work);

std::string write_text(std::string_view text, Depth depth) {
  return depth == Depth::Top ? escape_parameter(text) : grammar::quote_string(text);
}

// Values between brackets. The first that does not fit its type ends the list.
class List {
 public:
  List(char opening, Work& work) : text_(std::string(1, opening)), work_(work) {}

  void add(const Json& value, const ParameterType& type, char separator = ',') {
    if (!text_) return;
    const ParameterText element = write_value(value, type, Depth::Nested, work_);
    if (!element) {
      text_ = element;
      return;
    }
    if (text_->size() > 1) *text_ += separator;
    *text_ += *element;
  }

  ParameterText close(char bracket) {
    if (text_) *text_ += bracket;
    return std::move(text_);
  }

 private:
  ParameterText text_;
  Work& work_;
};

ParameterText write_array(const Json& value, const ParameterType& element_type, Work& work) {
  if (!value.is_array()) return std::unexpected("a list");
  List list('[', work);
  for (const Json& element : value) list.add(element, element_type);
  return list.close(']');
}

ParameterText write_tuple(const Json& value, const ParameterType& type, Work& work) {
  const auto is_given = [&](const std::string& name) { return value.contains(name); };
  const bool by_name = value.is_object() && !type.names.empty() && std::ranges::all_of(type.names, is_given);
  if ((!by_name && !value.is_array()) || value.size() != type.parts.size()) {
    return std::unexpected(type.names.empty() ? fmt::format("a list of {} values", type.parts.size())
                                              : "an object with the keys " + join(type.names, ", "));
  }
  List list('(', work);
  for (size_t i = 0; i < type.parts.size(); ++i)
    list.add(by_name ? value.at(type.names[i]) : value.at(i), type.parts[i]);
  return list.close(')');
}

// From an object, or from a list of pairs, which can also fix the keys' order.
ParameterText write_map(const Json& value, const ParameterType& key_type, const ParameterType& value_type, Work& work) {
  const auto is_pair = [](const Json& entry) { return entry.is_array() && entry.size() == 2; };
  if (!value.is_object() && !(value.is_array() && std::ranges::all_of(value, is_pair))) {
    return std::unexpected("an object");
  }
  List list('{', work);
  for (const auto& [key, entry] : value.items()) {
    const Json own_key = value.is_object() ? Json(key) : Json();  // A key of a pair can be large, so it is not copied.
    list.add(value.is_object() ? own_key : entry.at(0), key_type);
    list.add(value.is_object() ? entry : entry.at(1), value_type, ':');
  }
  return list.close('}');
}

ParameterText write_untyped(const Json& value, Depth depth, Work& work) {
  if (value.is_array()) return write_array(value, {}, work);
  if (value.is_object()) return write_map(value, {}, {}, work);
  return value.is_string() ? write_text(value.get_ref<const std::string&>(), depth) : to_text(value);
}

bool is_compound(const ParameterType& type) {
  return type.kind == Kind::Array || type.kind == Kind::Tuple || type.kind == Kind::Map || type.kind == Kind::Json;
}

// ClickHouse finds a Variant's type from the text. Only a list or an object can be written in several ways.
ParameterText write_variant(const Json& value, const ParameterType& type, Depth depth, Work& work) {
  for (const ParameterType& alternative : type.parts) {
    if (!value.is_structured() || !is_compound(alternative)) continue;
    if (ParameterText text = write_value(value, alternative, depth, work)) return text;
  }
  return write_untyped(value, depth, work);
}

ParameterText write_compound(const Json& value, const ParameterType& type, Depth depth, Work& work) {
  if (value.is_string()) {
    // A map's keys, and every argument of some clients, are JSON text. Other text is already in ClickHouse's own form.
    const auto& text = value.get_ref<const std::string&>();
    const auto parsed =
        type.kind == Kind::Json || has_too_many_values(text) ? Json() : parse_json(text).value_or(Json());
    if (parsed.is_structured()) return write_compound(parsed, type, depth, work);
    if (depth == Depth::Top || type.kind == Kind::Json) return write_text(text, depth);
  }
  if (type.kind == Kind::Array) return write_array(value, type.parts.front(), work);
  if (type.kind == Kind::Tuple) return write_tuple(value, type, work);
  if (type.kind == Kind::Map) return write_map(value, type.parts.front(), type.parts.back(), work);
  if (!value.is_object()) return std::unexpected("an object");
  return write_text(to_text(value), depth);
}

ParameterText write_by_kind(const Json& value, const ParameterType& type, Depth depth, Work& work) {
  // Clients that fill in a form send "" for what is not set.
  const bool takes_text = type.kind == Kind::Text || type.kind == Kind::Enum || type.kind == Kind::Unknown;
  if (value.is_null() || (type.nullable && !takes_text && is_empty_text(value)))
    return depth == Depth::Top ? "\\N" : "NULL";
  if (is_compound(type)) return write_compound(value, type, depth, work);
  switch (type.kind) {
    case Kind::Bool:
      // A digit also fits an integer placeholder of the same name, but ClickHouse takes none inside a list.
      return number_text(value, type).transform([&](const std::string& word) {
        return depth == Depth::Top ? std::string(1, word == "true" ? '1' : '0') : word;
      });
    case Kind::Integer:
    case Kind::Float:
    case Kind::Decimal:
      return number_text(value, type);
    case Kind::Date:
    case Kind::DateTime:
    case Kind::DateTime64:
      return time_text(value, type).transform([&](const std::string& text) { return write_text(text, depth); });
    case Kind::Text:
      if (value.is_array() && depth == Depth::Top) return write_untyped(value, depth, work);
      // Some clients turn any text that looks like JSON into a value.
      return write_text(value.is_string() ? value.get<std::string>() : to_text(value), depth);
    case Kind::Variant:
      return write_variant(value, type, depth, work);
    default:
      return write_untyped(value, depth, work);
  }
}

ParameterText write_value(const Json& value, const ParameterType& type, Depth depth, Work& work) {
  constexpr size_t kBytesPerValue = 32;
  // Parsing a string as JSON costs much more than copying it.
  const size_t weight = is_compound(type) ? kBytesPerValue / 2 : 1;
  work.charge(kBytesPerValue + value.size() + type.parts.size() +
              (value.is_string() ? weight * value.get_ref<const std::string&>().size() : 0));
  ParameterText text = write_by_kind(value, type, depth, work);
  work.charge(text ? text->size() : text.error().size());
  return text;
}

size_t bytes_of(const ParameterType& type) {
  size_t bytes = sizeof type;
  for (const ParameterType& part : type.parts) bytes += bytes_of(part);
  return bytes;
}

// ClickHouse takes one text for a name, however many types its placeholders have.
ParameterText bind_parameter(const Json& value, const std::vector<std::string_view>& types, Work& work) {
  std::optional<std::string> bound;
  for (const std::string_view type : types) {
    // Each level of a type is cut out of the one around it.
    work.charge(type.size() * static_cast<size_t>(std::ranges::count(type, '(')));
    const ParameterType read = read_parameter_type(type);
    work.charge(bytes_of(read));
    ParameterText text = write_value(value, read, Depth::Top, work);
    if (!text) {
      return std::unexpected(
          fmt::format("does not fit {}: expected {}", abbreviate(type, kMaxShownBytes), text.error()));
    }
    if (bound && *bound != *text) return std::unexpected("is used with types that read it differently: use two names");
    bound = std::move(*text);
  }
  return bound ? std::move(*bound) : write_value(value, {}, Depth::Top, work);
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

std::expected<grammar::Parameters, std::string> bind_parameters(const Json& params,
                                                                std::span<const grammar::Placeholder> placeholders,
                                                                const grammar::Budget& budget) {
  if (params.size() > kMaxParameters) return std::unexpected(fmt::format("more than {} params", kMaxParameters));
  std::map<std::string_view, std::vector<std::string_view>> types;
  for (const grammar::Placeholder& placeholder : placeholders) types[placeholder.name].push_back(placeholder.type);
  grammar::Parameters parameters;
  Work work(budget);
  size_t bytes = 0;
  for (const auto& [name, value] : params.items()) {
    ParameterText text;
    try {
      text = bind_parameter(value, types[name], work);
    } catch (const Work::Spent&) {
      text = std::unexpected("is too large, or is used with too many types: send fewer or shorter parameters");
    }
    if (!text)
      return std::unexpected(fmt::format("the parameter `{}` {}", abbreviate(name, kMaxShownBytes), text.error()));
    bytes += name.size() + text->size();
    if (bytes > clickhouse::kMaxParameterBytes) {
      return std::unexpected(fmt::format("the parameters take more than {} bytes: send fewer or shorter ones",
                                         clickhouse::kMaxParameterBytes));
    }
    parameters.emplace(name, std::move(*text));
  }
  return parameters;
}

}  // namespace chgate::tools
