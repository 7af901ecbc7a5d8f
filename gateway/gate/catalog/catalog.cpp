#include "gateway/gate/catalog/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "common/json.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "grammar/outline.h"
#include "grammar/text.h"
#include "policy/decide.h"

namespace chgate::catalog {
namespace {

using policy::TableName;
using policy::guards::Functions;
using policy::guards::TableInfo;
using policy::guards::TableInfos;
using Clock = std::chrono::steady_clock;
using Key = std::pair<std::string, std::string>;
using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kTablesPerQuery = 200;
constexpr size_t kMaxEntries = 10'000;

template <typename Value>
class ExpiringMap {
 public:
  std::optional<Value> find(const Key& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end() || Clock::now() - found->second.first > kMaxAge) return std::nullopt;
    return found->second.second;
  }

  void put(const Key& key, Value value, Clock::time_point asked) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() >= kMaxEntries) entries_.clear();
    entries_.insert_or_assign(key, std::pair(asked, std::move(value)));
  }

 private:
  mutable std::mutex mutex_;
  std::map<Key, std::pair<Clock::time_point, Value>> entries_;
};

// Names and comments can hold any bytes, so every value travels as hex.
std::string select_as_hex(std::string_view columns) {
  std::vector<std::string> items = split_list(columns);
  for (std::string& item : items) item = fmt::format("hex({})", item);
  return "SELECT " + join(items, ", ");
}

std::string from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (size_t index = 0; index < bytes.size(); ++index) {
    uint8_t byte = 0;
    std::from_chars(&digits[2 * index], &digits[2 * index] + 2, byte, 16);
    bytes[index] = static_cast<char>(byte);
  }
  return bytes;
}

// Separate lists let ClickHouse skip the other databases and tables. They can match a few more than were asked for.
std::string among(std::span<const Key> keys, std::string_view table_column) {
  std::set<std::string> databases;
  std::set<std::string> tables;
  for (const auto& [database, table] : keys) {
    databases.insert(grammar::quote_string(database));
    tables.insert(grammar::quote_string(table));
  }
  return fmt::format("database IN ({}) AND {} IN ({})", join({databases.begin(), databases.end()}, ", "), table_column,
                     join({tables.begin(), tables.end()}, ", "));
}

// With lazy_load_tables, a table shows its engine and keys only in `engine_full` until it is first used. Without the
// other keys the guards only take fewer shortcuts.
void complete_unloaded(TableInfo& table) {
  const std::optional<grammar::Outline> outline = grammar::outline_engine(table.engine_full);
  if (!outline) return;
  table.engine = outline->engine;
  table.sampling_key = outline->sampling_key;
}

}  // namespace

struct Cache {
  ExpiringMap<std::shared_ptr<const TableInfo>> tables;
  ExpiringMap<std::vector<std::string>> names;
  ExpiringMap<bool> lists_every_table;
  ExpiringMap<std::vector<TableName>> visible_names;
  ExpiringMap<std::shared_ptr<const Functions>> functions;
};

namespace {

class CachedSchema : public policy::guards::Schema {
 public:
  CachedSchema(clickhouse::Client& client, const clickhouse::Query& base, std::shared_ptr<Cache> cache)
      : client_(client),
        base_{.account = base.account, .timeout = base.timeout, .cancelled = base.cancelled, .own = true},
        cache_(std::move(cache)) {}

  std::expected<TableInfos, std::string> tables(const std::vector<TableName>& names) override {
    std::map<Key, std::shared_ptr<const TableInfo>> known;
    std::vector<Key> missing;
    for (const TableName& name : names) {
      const Key key{name.database, name.name};
      const auto [entry, is_new] = known.emplace(key, cache_->tables.find(key).value_or(nullptr));
      if (is_new && !entry->second) missing.push_back(key);
    }
    for (const auto keys : missing | std::views::chunk(kTablesPerQuery)) {
      const Clock::time_point asked = Clock::now();
      auto fetched = fetch_tables(keys);
      if (!fetched) return std::unexpected(fetched.error());
      for (auto& [key, table] : *fetched) {
        known[key] = std::make_shared<const TableInfo>(std::move(table));
        cache_->tables.put(key, known[key], asked);
      }
    }
    TableInfos infos;
    infos.reserve(names.size());
    for (const TableName& name : names) infos.push_back(known[{name.database, name.name}]);
    return infos;
  }

  std::expected<std::vector<std::string>, std::string> names(const std::string& database,
                                                             const std::string& pattern) override {
    if (auto cached = cache_->names.find({database, pattern})) return *cached;
    const Clock::time_point asked = Clock::now();
    const auto rows =
        run(fmt::format("SELECT hex(name) FROM system.tables WHERE database = {} AND match(name, {}) "
                        "ORDER BY name",
                        grammar::quote_string(database), grammar::quote_string(pattern)));
    if (!rows) return std::unexpected(rows.error());
    std::vector<std::string> found;
    for (const auto& row : *rows) found.push_back(row.at(0));
    if (pattern.empty()) cache_->names.put({database, pattern}, found, asked);
    return found;
  }

  bool lists_every_table(const std::string& database) override {
    if (const auto cached = cache_->lists_every_table.find({database, ""})) return *cached;
    const Clock::time_point asked = Clock::now();
    clickhouse::Query query = base_;
    query.own = false;  // That takes a SELECT.
    query.sql = fmt::format("CHECK GRANT SHOW TABLES ON {}.*", database.empty() ? "*" : grammar::quote_name(database));
    const auto result = client_.run(query);
    // Older releases lack this statement. Any other failure may pass.
    if (!result && result.error().code != clickhouse::kSyntaxError) return false;
    const bool granted = result && result->rows == "[[1]]";
    cache_->lists_every_table.put({database, ""}, granted, asked);
    return granted;
  }

  std::expected<std::shared_ptr<const Functions>, std::string> functions() override {
    // With the old analyzer, a function that the guards have not seen could print the key of a mask.
    if (auto cached = cache_->functions.find({}); cached && !uses_old_analyzer()) return *cached;
    const Clock::time_point asked = Clock::now();
    const auto rows =
        run("SELECT hex(name), hex(create_query) FROM system.functions WHERE create_query != '' "
            "ORDER BY name");
    if (!rows) return std::unexpected(rows.error());
    auto found = std::make_shared<Functions>();
    for (const auto& row : *rows) found->emplace(row.at(0), policy::guards::read_definition(row.at(1), "", ""));
    cache_->functions.put({}, found, asked);
    return found;
  }

  std::expected<std::vector<TableName>, std::string> visible_names(const policy::Policy& policy) {
    const std::string sql = fmt::format(
        "SELECT * FROM (SELECT hex(database) AS d, hex(name) AS t FROM system.tables WHERE {} UNION ALL "
        "SELECT hex(name), '' FROM system.databases WHERE {}) ORDER BY d, t",
        policy::visibility_condition(policy, "database", "name"), policy::visibility_condition(policy, "name", {}));
    if (auto cached = cache_->visible_names.find({sql, ""})) return *cached;
    const Clock::time_point asked = Clock::now();
    const auto rows = run(sql);
    if (!rows) return std::unexpected(rows.error());
    std::vector<TableName> found;
    for (const auto& row : *rows) found.push_back({row.at(0), row.at(1)});
    cache_->visible_names.put({sql, ""}, found, asked);
    return found;
  }

  bool uses_old_analyzer() override {
    const auto server = client_.server(base_);
    if (!server) return false;
    const auto is_off = [&](const char* name) {
      const auto found = (*server)->settings.find(name);
      return found != (*server)->settings.end() && found->second == "0";
    };
    return is_off("allow_experimental_analyzer") || is_off("enable_analyzer");
  }

  bool reads_final() override {
    const auto server = client_.server(base_);
    if (!server) return false;
    const auto found = (*server)->settings.find("final");
    return found != (*server)->settings.end() && found->second != "0";
  }

 private:
  std::expected<Rows, std::string> run(std::string sql) {
    clickhouse::Query query = base_;
    query.sql = std::move(sql);
    query.max_bytes = clickhouse::kMaxCatalogueAnswerBytes;
    const auto result = client_.run(query);
    if (!result) return std::unexpected(result.error().message);
    if (result->cut != clickhouse::Result::Cut::No)
      return std::unexpected(fmt::format("its answer is over {} MiB", query.max_bytes >> 20U));
    Rows rows;
    for (const Json& values : Json::parse(result->rows)) {
      std::vector<std::string>& row = rows.emplace_back();
      for (const Json& value : values) row.push_back(from_hex(value.get_ref<const std::string&>()));
    }
    return rows;
  }

  std::expected<std::map<Key, TableInfo>, std::string> fetch_tables(std::span<const Key> keys) {
    const auto rows = run(fmt::format(
        "{} FROM system.tables WHERE {} ORDER BY database, name",
        select_as_hex("database, name, engine, engine_full, sorting_key, partition_key, sampling_key, comment, "
                      "create_table_query"),
        among(keys, "name")));
    if (!rows) return std::unexpected(rows.error());
    std::map<Key, TableInfo> found;
    for (const auto& row : *rows) {
      TableInfo& table = found[{row.at(0), row.at(1)}];
      table = {{row[0], row[1]}, row.at(2), row.at(3), row.at(4), row.at(5), row.at(6), row.at(7)};
      if (table.engine == "TableProxy") complete_unloaded(table);
      if (!policy::is_system_database(row[0]))
        table.definition = policy::guards::read_definition(row.at(8), row[0], row[1]);
    }
    if (found.empty()) return found;

    const auto columns = run(fmt::format(
        "{} FROM system.columns WHERE {} ORDER BY database, table, position",
        select_as_hex("database, table, name, type, default_kind, default_expression, comment"), among(keys, "table")));
    if (!columns) return std::unexpected(columns.error());
    for (const auto& row : *columns) {
      const auto table = found.find({row.at(0), row.at(1)});
      if (table != found.end())
        table->second.columns.push_back({row.at(2), row.at(3), row.at(4), row.at(5), row.at(6)});
    }
    for (TableInfo& table : found | std::views::values) policy::guards::mark_computed_columns(table);
    return found;
  }

  clickhouse::Client& client_;
  clickhouse::Query base_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace

std::shared_ptr<Cache> Catalogs::cache_of(const upstream::Target& target, const clickhouse::Account& account) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Cache>& cache = caches_[{&target, account.user, account.role}];
  if (!cache) cache = std::make_shared<Cache>();
  return cache;
}

std::shared_ptr<policy::guards::Schema> Catalogs::schema(const upstream::Target& target,
                                                         const clickhouse::Query& base) {
  return std::make_shared<CachedSchema>(*target.client, base, cache_of(target, base.account));
}

std::expected<std::vector<TableName>, std::string> Catalogs::visible_names(const upstream::Target& target,
                                                                           const clickhouse::Query& base,
                                                                           const policy::Policy& policy) {
  return CachedSchema(*target.client, base, cache_of(target, base.account)).visible_names(policy);
}

std::shared_ptr<policy::guards::Schema> schema_of(clickhouse::Client& client, const clickhouse::Query& base) {
  return std::make_shared<CachedSchema>(client, base, std::make_shared<Cache>());
}

void Catalogs::forget(const upstream::Target& target) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(caches_, [&](const auto& entry) { return std::get<0>(entry.first) == &target; });
}

}  // namespace chgate::catalog
