#include "policy/roles/table_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/placeholder.h"
#include "common/text.h"
#include "common/text_file.h"
#include "grammar/reads/expression.h"
#include "policy/decide.h"
#include "policy/guards/attributes.h"
#include "policy/guards/rules.h"
#include "policy/guards/system_tables.h"

namespace chgate::policy {
namespace {

constexpr size_t kShortestMaskKey = 16;

// Takes a name, bare or in backticks, off the front of `text`. Empty if there is none.
std::string take_name(std::string_view& text, std::string_view forbidden) {
  const bool quoted = text.starts_with('`');
  const size_t end = quoted ? text.find('`', 1) : std::min(text.find('.'), text.size());
  if (end == std::string_view::npos) return {};
  const std::string_view name = quoted ? text.substr(1, end - 1) : text.substr(0, end);
  text.remove_prefix(quoted ? end + 1 : end);
  const bool plain = name.find_first_of(forbidden) == std::string_view::npos && trim_pasted(name) == name;
  return quoted || plain ? std::string(name) : std::string();
}

TableName table_name(const Section& owner, std::string_view key, const std::string& written) {
  std::string_view text = written;
  TableName table{.database = take_name(text, kNotInNames)};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    table.name = take_name(text, kNotInNames.substr(1));
  }
  if (table.database.empty() || table.database == "*" || table.name.empty() || !text.empty()) {
    owner.fail(key, fmt::format("holds {}: write database.table, with backticks around an odd name. A * may stand in "
                                "the table's name",
                                written));
  }
  return table;
}

std::optional<std::vector<TableName>> table_list(Section& role, std::string_view key) {
  return role.names(key).transform([&](const std::vector<std::string>& names) {
    std::vector<TableName> tables;
    tables.reserve(names.size());
    for (const std::string& name : names) tables.push_back(table_name(role, key, name));
    return tables;
  });
}

std::string column_name(const Section& rule, std::string_view key, std::string_view written) {
  const std::string_view name = trim_pasted(written);
  if (name.size() > 2 && name.starts_with('`') && name.ends_with('`')) return std::string(name, 1, name.size() - 2);
  if (name.empty() || name.find_first_of(kNotInNames.substr(1)) != std::string_view::npos) {
    rule.fail(key, fmt::format("holds {}: write one column in each string, with backticks around an odd name", name));
  }
  return std::string(name);
}

std::string expression(Section& owner, std::string_view key) {
  const std::optional<std::string> sql = owner.text(key);
  if (!sql) return {};
  const auto parsed = grammar::reads::parse_expression(*sql);
  if (!parsed) owner.fail(key, "is not one expression of SQL: " + parsed.error());
  if (std::ranges::contains(parsed->placeholders, "Identifier", &grammar::reads::Placeholder::type)) {
    owner.fail(key, "has a placeholder of type Identifier, but an attribute cannot be a name");
  }
  for (const grammar::reads::Placeholder& placeholder : parsed->placeholders) {
    if (guards::is_attribute_type(placeholder.type)) continue;
    owner.fail(key, fmt::format("has a placeholder of type {}, which could change an attribute's value. Write String, "
                                "UUID, Bool, IPv4, IPv6, an integer type such as UInt32, or an Array of one",
                                placeholder.type));
  }
  if (parsed->has_window) {
    owner.fail(key, "has a window function, whose rows the caller's conditions would choose. Put it into a view");
  }
  if (parsed->has_bare_table) owner.fail(key, "must name each table as database.table");
  return *sql;
}

Mask read_mask(const Section& rule, std::string_view column, const toml::node& node) {
  Mask mask{.column = column_name(rule, "mask", column)};
  if (node.is_table() && node.as_table()->contains("sql")) {
    Section custom(node, fmt::format("the mask of {}", column));
    mask.kind = Mask::Kind::Sql;
    mask.sql = expression(custom, "sql");
    custom.refuse_other_keys();
    return mask;
  }
  for (const Mask::Kind kind : {Mask::Kind::Redact, Mask::Kind::Hash, Mask::Kind::Last4}) {
    mask.kind = kind;
    if (equals_ignoring_case(node.value_or(std::string_view()), guards::to_string(kind))) return mask;
  }
  throw Fault(node.source(), fmt::format(R"(the mask of {} must be "redact", "hash", "last4" or {{ sql = "..." }}. )"
                                         "A column's name with a dot needs quotes",
                                         column));
}

TableRule read_rule(const toml::node& node, const std::string& title, bool has_key) {
  Section section(node, title);
  const std::string match = section.name("match");
  if (match.empty()) section.fail("match", "is missing");
  TableRule rule{.match = table_name(section, "match", std::string(trim_pasted(match))),
                 .rows = expression(section, "rows")};
  for (const std::string& name : section.names("hide").value_or(std::vector<std::string>{})) {
    rule.hide.push_back(column_name(section, "hide", name));
  }
  if (const toml::node* const masks = section.find("mask")) {
    if (!masks->is_table()) section.fail("mask", R"(must be a table of columns, such as { email = "redact" })");
    for (const auto& [column, mask] : *masks->as_table()) rule.masks.push_back(read_mask(section, column.str(), mask));
  }
  if (is_system_database(rule.match.database) && (guards::restricts(rule) || !guards::matches_counters(rule.match))) {
    section.fail("match", R"(names a system table: use system_tables = "scoped", or deny_tables)");
  }
  if (!has_key && std::ranges::contains(rule.masks, Mask::Kind::Hash, &Mask::kind)) {
    section.fail("mask", "uses hash, which needs a key in CHGATE_MASK_KEY_FILE: make it with openssl rand -hex 32");
  }
  section.refuse_other_keys();
  return rule;
}

std::string mask_key(Section& role, const Terms& ceiling) {
  const std::string path = role.name("mask_key_file");
  if (path.empty() || !ceiling.mask_key) return ceiling.mask_key.value_or("");
  const auto bytes = read_small_file(path);
  if (!bytes) role.fail("mask_key_file", "cannot be read: " + bytes.error());
  if (is_placeholder(trim(*bytes))) role.fail("mask_key_file", fmt::format("holds what {}", kUnfilledPlaceholder));
  if (trim(*bytes).size() < kShortestMaskKey) {
    role.fail("mask_key_file", "must hold at least 16 bytes: make it with openssl rand -hex 32");
  }
  return std::string(trim(*bytes));
}

std::string attribute_value(const toml::node& node, std::string_view name) {
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  if (node.is_string() && !node.as_string()->get().empty()) return node.as_string()->get();
  throw Fault(node.source(),
              fmt::format("the attribute {} must be text that is not empty, a whole number or a list of these", name));
}

}  // namespace

void read_table_rules(Section& role, const Terms& ceiling, Policy& policy) {
  policy.allow_tables = table_list(role, "allow_tables");
  policy.deny_tables = table_list(role, "deny_tables").value_or(std::vector<TableName>{});
  policy.attributes = read_attributes(role, nullptr);
  policy.mask_key = mask_key(role, ceiling);
  const toml::node* const rules = role.find("tables");
  if (rules == nullptr) return;
  const std::string title = fmt::format("[{}.tables]]", role.title().substr(0, role.title().size() - 1));
  if (!rules->is_array()) role.fail("tables", fmt::format("must be written {}, with double brackets", title));
  for (const toml::node& node : *rules->as_array()) {
    policy.table_rules.push_back(read_rule(node, title, !ceiling.mask_key || !policy.mask_key.empty()));
  }
}

std::optional<bool> read_system_tables(Section& role) {
  return role.text("system_tables").transform([&](const std::string& choice) {
    const bool scoped = equals_ignoring_case(choice, "scoped");
    if (!scoped && !equals_ignoring_case(choice, "listed"))
      role.fail("system_tables", R"(must be "listed" or "scoped")");
    return scoped;
  });
}

Attributes read_attributes(Section& owner, std::map<std::string, std::string>* claims) {
  Attributes attributes;
  const toml::node* const table = owner.find("attributes");
  if (table == nullptr) return attributes;
  if (!table->is_table()) owner.fail("attributes", R"(must be a table, such as { tenant = "demo" })");
  for (const auto& [key, node] : *table->as_table()) {
    const std::string name(key.str());
    if (node.is_table()) {
      if (claims == nullptr) owner.fail("attributes", "names a claim, which only an identity can");
      Section source(node, "the attribute " + name);
      if (claims->emplace(name, source.name("claim")).first->second.empty()) source.fail("claim", "is missing");
      source.refuse_other_keys();
    } else if (node.is_array()) {
      std::vector<std::string>& values = attributes[name];
      for (const toml::node& item : *node.as_array()) values.push_back(attribute_value(item, name));
    } else {
      attributes[name] = {attribute_value(node, name)};
    }
  }
  return attributes;
}

}  // namespace chgate::policy
