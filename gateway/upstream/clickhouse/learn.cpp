#include "gateway/upstream/clickhouse/learn.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/crypto.h"
#include "common/json.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "gateway/upstream/clickhouse/limits.h"
#include "gateway/upstream/clickhouse/own_query.h"
#include "policy/sent_settings.h"

namespace chgate::clickhouse {
namespace {

using Texts = std::vector<std::string>;

// The settings that can be in the way of reading system.settings, and those that change how a statement is read.
// Every supported release has them.
Texts first_settings() {
  Texts names = split_list(
      "readonly,limit,offset,additional_result_filter,use_query_cache,dialect,compatibility,max_columns_to_read,"
      "max_temporary_columns,max_temporary_non_const_columns,"
      "enable_global_with_statement,allow_settings_after_format_in_insert,allow_experimental_analyzer");
  for (const Limit& each : kLimits) {
    // The timer of a shard is newer.
    if (each.limit == "max_execution_time_leaf") continue;
    names.emplace_back(each.limit);
    if (!std::ranges::contains(names, each.mode)) names.emplace_back(each.mode);
  }
  return names;
}

// The release, the account and first_settings(), asked for in a way that hardly any profile can change.
std::expected<Profile, Error> learn_first_settings(Call& call) {
  const Texts names = first_settings();
  Texts expressions = {"version()", "currentUser()", "currentDatabase()", "timezone()",
                       "arrayStringConcat(currentRoles(), ',')"};
  const size_t first_setting = expressions.size();
  for (const std::string& name : names) expressions.push_back(setting_sql(name));

  Plan plan;
  auto values = call.constants(expressions, plan);
  // Two settings can fail even that. Their values are then not known, only that they are in the way.
  Settings obstacles;
  if (!values && (values.error().code == kSyntaxError || values.error().code == kDialectDisabled)) {
    obstacles["dialect"] = "another";
    plan.parameters.emplace("dialect", "clickhouse");
    values = call.constants(expressions, plan);
  }
  if (!values && values.error().code == kTooManyRowsOrBytes) {
    obstacles["max_result_bytes"] = "1";
    plan.parameters.emplace("max_result_bytes", "0");
    values = call.constants(expressions, plan);
  }
  if (!values) return std::unexpected(values.error());

  const Texts& value = *values;
  Profile profile{
      .server = {.release = Release::parse(value[0]).value_or(Release{}), .version = value[0], .user = value[1]},
      .replica = call.replica(),
      .users_database = value[2],
      .zone = value[3],
      .roles = split_list(value[4]),
      .is_complete = false};
  for (size_t i = 0; i < names.size(); ++i) profile.server.settings[names[i]] = plain_value(value[first_setting + i]);
  for (const auto& [name, text] : obstacles) profile.server.settings[name] = text;
  return profile;
}

// `first` with the rest of system.settings, which is read as any of the gateway's own queries is.
std::optional<Profile> with_other_settings(const Profile& first, const Names& left_alone, Call& call) {
  const Query query{.sql =
                        "SELECT toValidUTF8(toJSONString(groupArray([name, value, toString(readonly), ifNull(min, ''), "
                        "ifNull(max, '')]))) AS settings FROM system.settings",
                    .database = first.users_database,
                    .timeout = {},
                    .own = true};
  auto plan = make_plan(query, first, left_alone);
  if (!plan) return std::nullopt;
  plan->is_preliminary = plan->as_text = true;
  // Under readonly, every setting would seem locked.
  plan->parameters.erase("readonly");
  plan->by_get = false;
  const Outcome result = run_own_query(query, *plan, first, call, random_uuid());
  if (!result) return std::nullopt;

  Profile profile = first;
  try {
    for (const auto& fields : Json::parse(result->rows.substr(0, result->rows.find('\n'))).get<std::vector<Texts>>()) {
      // It does not replace a first setting: within a SELECT, the analyzer shows `limit` and `offset` as 0.
      profile.server.settings.emplace(fields.at(0), fields.at(1));
      const Profile::Constraint constraint{fields.at(2) != "0", parse_number<double>(fields.at(3)),
                                           parse_number<double>(fields.at(4))};
      if (constraint.locked || constraint.min || constraint.max) profile.constraints[fields[0]] = constraint;
    }
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  profile.is_complete = true;
  return profile.server.settings.size() > first.server.settings.size() ? std::optional(std::move(profile))
                                                                       : std::nullopt;
}

// Without the list of settings, the server is asked for each pin that its release may lack.
std::expected<void, Error> learn_newer_pins(Profile& profile, Call& call) {
  for (const std::string_view name : policy::kNewerPins) {
    const auto value = call.constants({setting_sql(name)}, {});
    if (!value && call.end() != Delivery::End::Answered) return std::unexpected(value.error());
    if (!value && value.error().code == kUnknownSetting) profile.unknown.emplace(name);
  }
  return {};
}

std::expected<Profile, Error> learn_other_settings(Profile first, Call& call) {
  std::optional<Profile> whole = with_other_settings(first, {}, call);
  if (!whole && call.end() == Delivery::End::Answered) {
    // A constraint may have refused one of the settings that were sent, or a proxy may have dropped it.
    const Texts names = first_settings();
    whole = with_other_settings(first, {names.begin(), names.end()}, call);
  }
  if (!whole && call.end() != Delivery::End::Answered) return std::unexpected(call.failure());
  Profile profile = std::move(whole).value_or(std::move(first));
  if (!profile.is_complete) {
    if (const auto learned = learn_newer_pins(profile, call); !learned) return std::unexpected(learned.error());
  }
  profile.may_cut_silently = has_silent_setting(profile);
  return profile;
}

// Each of ClickHouse's errors ends with "(version 24.8.14.39 ...".
std::string version_in(std::string_view message) {
  constexpr std::string_view kLead = "(version ";
  const size_t lead = message.rfind(kLead);
  if (lead == std::string_view::npos) return "";
  message.remove_prefix(lead + kLead.size());
  return std::string(message.substr(0, message.find_first_of(" )")));
}

}  // namespace

std::expected<Profile, Error> learn_profile(Call& call, std::string_view roles) {
  const Texts wanted = split_list(roles);
  auto profile = learn_first_settings(call);
  const std::string version = profile ? profile->server.version : version_in(profile.error().message);
  const std::optional<Release> release = Release::parse(version);
  if (release && *release < kOldestRelease) {
    return fail(Error::Kind::Server, fmt::format("This server is ClickHouse {}, and chgate needs {} or later.", version,
                                                 kOldestRelease.text()));
  }
  if (!wanted.empty() && (profile ? release < kRolesOverHttp : profile.error().code == kUnknownSetting)) {
    return fail(Error::Kind::Server, fmt::format("A role (CLICKHOUSE_ROLE or clickhouse_role) can be chosen only from "
                                                 "ClickHouse {} on, and this server has version {}. "
                                                 "Leave it unset, and make it the ClickHouse user's default role.",
                                                 kRolesOverHttp.text(), version.empty() ? "before that" : version));
  }
  if (!profile) return profile;
  if (!wanted.empty() && Names(wanted.begin(), wanted.end()) != Names(profile->roles.begin(), profile->roles.end())) {
    return fail(
        Error::Kind::Connection,
        fmt::format("The statement was not sent: it must run as the role {}, and a proxy on the way to ClickHouse "
                    "drops the URL parameter `role`. Make that the ClickHouse user's only default role, or connect "
                    "without the proxy.",
                    join(wanted, ", ")));
  }
  return learn_other_settings(std::move(*profile), call);
}

}  // namespace chgate::clickhouse
