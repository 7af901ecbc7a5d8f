#include "gateway/gate/preview/workspace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.h"
#include "gateway/upstream/engine/setup.h"
#include "grammar/rehearsal_text.h"

namespace chgate::preview {
namespace {

using clickhouse::Query;

// The settings of a profile that unlock features, or change what a definition or a query means.
constexpr std::array<std::string_view, 12> kMeaningfulSettings{"allow_deprecated_syntax_for_merge_tree",
                                                               "allow_experimental_analyzer",
                                                               "allow_materialized_view_with_bad_select",
                                                               "allow_nondeterministic_mutations",
                                                               "check_referential_table_dependencies",
                                                               "check_table_dependencies",
                                                               "data_type_default_nullable",
                                                               "date_time_input_format",
                                                               "flatten_nested",
                                                               "join_use_nulls",
                                                               "prefer_column_name_to_alias",
                                                               "union_default_mode"};

// The virtual columns of queues and files, which materialized views read. A stand-in gets them as ALIAS columns.
constexpr std::array<std::string_view, 17> kVirtualColumns{"_topic LowCardinality(String)",
                                                           "_key String",
                                                           "_offset UInt64",
                                                           "_partition UInt64",
                                                           "_timestamp Nullable(DateTime)",
                                                           "_timestamp_ms Nullable(DateTime64(3))",
                                                           "`_headers.name` Array(String)",
                                                           "`_headers.value` Array(String)",
                                                           "_raw_message String",
                                                           "_error String",
                                                           "_subject String",
                                                           "_exchange_name String",
                                                           "_message_id String",
                                                           "_path LowCardinality(String)",
                                                           "_file LowCardinality(String)",
                                                           "_size Nullable(UInt64)",
                                                           "_time Nullable(DateTime)"};

clickhouse::Settings profile_of(const clickhouse::Server& server, const std::string& engine_version) {
  clickhouse::Settings profile;
  for (const auto& [name, value] : server.settings) {
    if (name.starts_with("allow_suspicious_") || std::ranges::contains(kMeaningfulSettings, name))
      profile.emplace(name, value);
  }
  // The engine then has the defaults of the server's release.
  if (server.release >= kOldestRelease && server.release < Release::parse(engine_version))
    profile.emplace("compatibility", server.release.text());
  return profile;
}

// A user who may not read these tables gets ClickHouse's defaults.
MergeTreeConfiguration merge_tree_configuration(const Reader& reader) {
  MergeTreeConfiguration found;
  const Answer settings =
      reader.run_own("SELECT name, value FROM system.merge_tree_settings WHERE changed ORDER BY name");
  for (const Row& row : settings.value_or(std::vector<Row>())) found.settings.emplace(row.at(0), row.at(1));
  const Answer pool = reader.run_own(
      "SELECT value FROM system.server_settings WHERE name IN ('background_pool_size', "
      "'background_merges_mutations_concurrency_ratio') ORDER BY name");
  if (pool && pool->size() == 2) {
    const auto factor = [&](size_t row) { return parse_number<double>(pool->at(row).at(0)).value_or(0); };
    found.background_tasks = std::max(factor(0) * factor(1), 2.0);
  }
  return found;
}

// ClickHouse makes the user who creates a refreshable view its definer.
void name_real_definer(const Reader& reader, std::string& create) {
  const std::string ours = fmt::format("DEFINER = {} ", engine::kUser);
  const size_t at = create.find(ours);
  if (at == std::string::npos) return;
  const Answer user = reader.run_own("SELECT currentUser()");
  create.replace(at, ours.size(),
                 fmt::format("DEFINER = {} ", user && !user->empty() ? user->front().at(0) : "CURRENT_USER"));
}

bool is_unlocking(const std::string& setting) {
  return setting.starts_with("allow_experimental_") || setting.starts_with("allow_suspicious_") ||
         setting.starts_with("allow_deprecated_") || setting.starts_with("check_") || setting.ends_with("_to_drop") ||
         std::ranges::contains(kMeaningfulSettings, setting);
}

}  // namespace

const clickhouse::Settings& lenient_settings() {
  static const clickhouse::Settings kLenient{{"allow_deprecated_syntax_for_merge_tree", "1"},
                                             {"allow_materialized_view_with_bad_select", "1"},
                                             {"allow_suspicious_codecs", "1"},
                                             {"allow_suspicious_fixed_string_types", "1"},
                                             {"allow_suspicious_indices", "1"},
                                             {"allow_suspicious_low_cardinality_types", "1"},
                                             {"allow_suspicious_primary_key", "1"},
                                             {"allow_suspicious_ttl_expressions", "1"},
                                             {"allow_suspicious_variant_types", "1"}};
  return kLenient;
}

void add_virtual_columns(const Reader& reader, Workspace& workspace, const Name& table, const std::string& engine) {
  if (!std::ranges::contains(std::array{"Kafka", "RabbitMQ", "NATS", "FileLog", "S3Queue", "AzureQueue"}, engine))
    return;
  std::vector<std::string> commands;
  commands.reserve(kVirtualColumns.size());
  for (const std::string_view column : kVirtualColumns) {
    commands.push_back(fmt::format("ADD COLUMN IF NOT EXISTS {} ALIAS defaultValueOfTypeName('{}')", column,
                                   column.substr(column.find(' ') + 1)));
  }
  // Without them, only a view that reads one cannot be rehearsed.
  std::ignore = workspace.run(
      reader, {.sql = "ALTER TABLE " + table.sql() + " " + join(commands, ", "), .effect = Query::Effect::Change});
}

std::expected<std::unique_ptr<Workspace>, std::string> Workspace::open(const Reader& reader, Catalog& catalog,
                                                                       Scratch& scratch) {
  const Subject& subject = reader.subject();
  const bool has_server = catalog.script().has_server;
  auto lease = scratch.lease(reader, has_server ? merge_tree_configuration(reader) : MergeTreeConfiguration());
  if (!lease) return std::unexpected(lease.error());
  const auto server = has_server ? reader.server() : nullptr;
  clickhouse::Settings profile = server ? profile_of(*server, (*lease)->version()) : clickhouse::Settings();
  auto workspace = std::make_unique<Workspace>(std::move(*lease), std::move(profile));
  if (!has_server) {
    for (const std::string& database : {std::string("default"), subject.base.database})
      workspace->ensure_database(reader, catalog, database);
  }
  return workspace;
}

Outcome Workspace::run(const Reader& reader, Query query) {
  for (const auto& [name, value] : profile_) {
    if (!query.settings.contains(name)) query.pinned.emplace(name, value);
  }
  return lease_->run(reader, std::move(query));
}

Answer Workspace::read(const Reader& reader, std::string sql) {
  return run(reader, {.sql = std::move(sql),
                      .effect = Query::Effect::ReadOutside,
                      .settings = {{"max_query_size", "16777216"}, {"print_pretty_type_names", "0"}}})
      .transform(rows_of);
}

Definitions Workspace::describe(const Reader& reader, const std::vector<Name>& names) {
  const RunSql run_sql = [&](std::string sql) {
    return run(reader,
               {.sql = std::move(sql), .settings = {{"max_query_size", "16777216"}}, .max_bytes = kMostAnswerBytes})
        .and_then(whole_rows_of);
  };
  std::vector<Definition> found;
  for (const Name& name : names) {
    Definitions one =
        name.is_database() ? read_object(run_sql, name) : read_tables_laid_out(run_sql, condition_for(name, "name"));
    if (!one) return one;
    for (Definition& definition : *one) {
      if (name.is_database()) {
        const Answer shown = run_sql(show_create(name));
        if (!shown) return std::unexpected(shown.error());
        definition.create = definition.laid_out = shown->at(0).at(0);
      }
      definition.create = grammar::as_on_server(std::move(definition.create), clusters_);
      definition.laid_out = grammar::as_on_server(std::move(definition.laid_out), clusters_);
      name_real_definer(reader, definition.laid_out);
      found.push_back(std::move(definition));
    }
  }
  return found;
}

std::optional<Sealed> Workspace::seal(std::string_view sql, const grammar::Context& context,
                                      const policy::Policy& policy) {
  auto text = grammar::rehearsal_text(sql, clusters_);
  if (!text) return std::nullopt;
  auto statement = grammar::parse(text->sql, context);
  if (!statement) return std::nullopt;
  std::string().swap(statement->forward);  // It can be large, and the decision makes its own.
  std::vector<std::string> databases{context.default_database};
  for (const grammar::Object& object : statement->objects) databases.push_back(object.database);
  for (const grammar::TablePattern& pattern : statement->table_patterns) databases.push_back(pattern.database);
  std::erase_if(databases, policy::is_system_database);

  policy::Policy sealed{.mode = policy::Mode::Admin, .allow_delete = true};
  // A SQL function belongs to no database, and one that reads a table is judged where it is used.
  if (statement->kind.noun != grammar::Noun::Function || !statement->objects.empty())
    sealed.databases = std::move(databases);
  // Its cluster is now the engine itself.
  sealed.allow_functions = {"Distributed"};
  sealed.allow_settings = {std::string(grammar::kPolicyHolder)};
  for (const grammar::Setting& setting : statement->settings) {
    if (lease_->is_merge_tree_setting(setting.name) ||
        (is_unlocking(setting.name) && std::ranges::contains(policy.allow_settings, setting.name))) {
      sealed.allow_settings.push_back(setting.name);
    }
  }
  policy::Judgement judgement = policy::parse_and_decide({text->sql, context}, sealed);
  if (judgement.decision.verdict != policy::Verdict::Allow) return std::nullopt;
  return Sealed{std::move(judgement), std::move(text->adaptations)};
}

std::string Workspace::for_caller(const Reader& reader, const clickhouse::Error& error, std::string_view sql) const {
  // Hints at other names are taken out below.
  const std::string_view cause = std::string_view(error.message).substr(0, error.message.find("Maybe you meant"));
  const bool tells_of_hidden = std::ranges::any_of(hidden_names_, [&](const std::string& name) {
    return grammar::holds_word(cause, name) && !grammar::holds_word(sql, name);
  });
  if (tells_of_hidden) {
    return fmt::format("Code: {}. The error is about an object outside the caller's scope.", error.code.value_or(0));
  }
  const std::string message = grammar::as_on_server(error.message, clusters_);
  if (!hidden_names_.empty() && !sql.empty()) {
    if (error.code && policy::may_come_from_views_query(reader.subject().judgement.statement, *error.code)) {
      return policy::withheld_view_error(*error.code);
    }
    return policy::filter_error(message, reader.subject().policy, reader.subject().judgement);
  }
  return policy::filter_error(message, reader.subject().policy, sql);
}

void Workspace::ensure_database(const Reader& reader, Catalog& catalog, const std::string& database) {
  const Definition created{.name = {database, ""}, .engine = "Atomic"};
  if (policy::is_system_database(database) || catalog.find(created.name) != nullptr) return;
  if (!copy_database(reader, created)) return;
  for (Definition& definition : describe(reader, {created.name}).value_or(std::vector<Definition>()))
    catalog.script().objects[created.name] = std::move(definition);
}

Workspace::Copied Workspace::copy(const Reader& reader, Catalog& catalog, const Name& name) {
  if (policy::is_system_database(name.database)) return {};
  const std::string shown = reader.may_see(name.database, name.table) ? name.shown() : "an object that it uses";
  if (catalog.is_unrehearsed(name)) return std::unexpected("an earlier statement on " + shown + " was not rehearsed");
  if (catalog.script().objects.contains(name)) return {};
  // Entered first, so that definitions that name each other come to an end.
  const auto [entry, is_new] = copies_.try_emplace(name);
  if (is_new) {
    Copied copied = name.is_database() ? Copied() : copy(reader, catalog, name.parent());
    if (const Definition* definition = copied ? catalog.find(name) : nullptr)
      copied = name.is_database() ? copy_database(reader, *definition) : copy_table(reader, catalog, *definition);
    if (!catalog.fault().empty()) {
      copies_.erase(entry);
      return std::unexpected(catalog.fault());
    }
    if (!copied) entry->second.fault = copied.error();
  }
  if (entry->second.fault.empty()) return {};
  return std::unexpected(fmt::format("{} could not be copied: {}", shown, entry->second.fault));
}

Workspace::Copied Workspace::copy_matching(const Reader& reader, Catalog& catalog,
                                           const grammar::TablePattern& pattern) {
  const std::vector<const Definition*> tables = catalog.tables_of(pattern.database);
  std::vector<std::string> names{"''"};
  for (const Definition* table : tables) names.push_back(grammar::quote_string(table->name.table));
  // The pattern means what ClickHouse takes it to mean.
  const Answer matching =
      read(reader, fmt::format("SELECT arrayJoin([{}]) AS name WHERE name != '' AND match(name, {})", join(names, ", "),
                               grammar::quote_string(pattern.pattern)));
  for (const Row& row : matching.value_or(std::vector<Row>())) {
    if (Copied copied = copy(reader, catalog, {pattern.database, row.at(0)}); !copied) return copied;
  }
  return {};
}

// An external database becomes a plain one, and its tables stand-ins.
Workspace::Copied Workspace::copy_database(const Reader& reader, const Definition& database) {
  about(database.name).stands_in = !database.is_local_database();
  const Outcome created = run(
      reader, {.sql = "CREATE DATABASE " + database.name.sql() + " ENGINE = Atomic", .effect = Query::Effect::Change});
  if (!created) return std::unexpected(created.error().message);
  return {};
}

Workspace::Copied Workspace::copy_table(const Reader& reader, Catalog& catalog, const Definition& table) {
  if (!reader.may_see_whole(table.name.database, table.name.table)) hidden_names_.insert(table.name.table);
  const Uses& uses = table.uses();
  catalog.read_together(uses.objects);
  bool has_all = true;
  for (const Name& used : uses.objects) has_all = copy(reader, catalog, used).has_value() && has_all;
  for (const grammar::TablePattern& pattern : uses.patterns)
    has_all = copy_matching(reader, catalog, pattern).has_value() && has_all;

  Copied created = has_all ? create(reader, table.name, table.create)
                           : std::unexpected("an object that it uses is not in the rehearsal");
  if (created) return created;
  for (const std::string& sql : grammar::stand_ins(table.create)) {
    if (!create(reader, table.name, sql)) continue;
    about(table.name).stands_in = true;
    add_virtual_columns(reader, *this, table.name, table.engine);
    return {};
  }
  return created;
}

Workspace::Copied Workspace::create(const Reader& reader, const Name& name, std::string_view sql) {
  const auto sealed = seal(sql, {.default_database = name.database}, reader.subject().policy);
  if (!sealed) return std::unexpected("its definition reaches beyond ClickHouse's own tables");
  Query query{.sql = sealed->judgement.decision.forward, .effect = Query::Effect::Change, .database = name.database};
  query.settings.insert_range(lenient_settings());
  // A stored definition already has the types that these would give it.
  query.settings.insert({{"data_type_default_nullable", "0"}, {"flatten_nested", "0"}});
  if (const Outcome created = run(reader, std::move(query)); !created)
    return std::unexpected(for_caller(reader, created.error(), ""));
  about(name).adaptations.insert_range(sealed->adaptations);
  return {};
}

}  // namespace chgate::preview
