#include "gateway/tools/toolset.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "common/json.h"
#include "common/text.h"
#include "gateway/gate/record_refusal.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/arguments.h"
#include "gateway/tools/saved_queries.h"

namespace chgate::tools {
namespace {

using policy::Profile;

constexpr size_t kMaxQuotedBytes = 100;

const std::vector<Tool>& tools_of(Profile profile) {
  if (profile == Profile::Official) return official_tools();
  return profile == Profile::Agent ? agent_tools() : tiered_tools();
}

void write_annotations(JsonWriter& json, const Tool& tool, const policy::Policy& policy) {
  const bool writes = tool.intent != Tool::Intent::Reads && policy.mode != policy::Mode::ReadOnly;
  const bool destroys = tool.intent == Tool::Intent::Writes || (writes && policy.mode == policy::Mode::Admin);
  json.begin_object().field("title", tool.title).field("readOnlyHint", !writes).field("destructiveHint", destroys);
  json.field("idempotentHint", !writes).field("openWorldHint", true).end_object();
}

void write_tool(JsonWriter& json, const Tool& tool, std::span<const Argument> arguments, const policy::Policy& policy) {
  json.begin_object().field("name", tool.name).field("title", tool.title).field("description", tool.description);
  write_input_schema(json.key("inputSchema"), arguments);
  if (is_official(policy)) {
    json.key("outputSchema")
        .raw(R"({"type":"object","properties":{"result":{"type":"string"}},"required":["result"]})");
  }
  write_annotations(json.key("annotations"), tool, policy);
  json.end_object();
}

const policy::SavedQuery* find_saved_query(const policy::Policy& policy, std::string_view name) {
  const auto found = std::ranges::find(policy.saved_queries, name, &policy::SavedQuery::name);
  return found == policy.saved_queries.end() ? nullptr : &*found;
}

}  // namespace

Toolset::Toolset(Options options, Connections connections) : options_(options), connections_(connections) {
  const auto offer = [&](const Tool& tool) {
    if (find_built_in(tool.name) != nullptr) return;
    built_in_.push_back(&tool);
    default_names_.push_back(tool.name);
  };
  if (options.main_tools) std::ranges::for_each(tools_of(options.profile), offer);
  if (options.chdb_tool) offer(chdb_tool());
  if (!built_in_.empty()) offer(preview_tool());
  if (!options.main_tools) return;
  // A role's `tools` can also name those of another profile.
  for (const Profile profile : {Profile::Agent, Profile::Tiered, Profile::Official}) {
    for (const Tool& tool : tools_of(profile)) built_in_.push_back(&tool);
  }
}

const Tool* Toolset::find_built_in(std::string_view name) const {
  const auto found = std::ranges::find(built_in_, name, &Tool::name);
  return found == built_in_.end() ? nullptr : *found;
}

std::vector<std::string> Toolset::offered_names(const policy::Policy& policy) const {
  if (policy.tools) return *policy.tools;
  std::vector<std::string> names = default_names_;
  for (const policy::SavedQuery& query : policy.saved_queries) names.push_back(query.name);
  return names;
}

Queue Toolset::queue_of(std::string_view tool) const {
  const Tool* const found = find_built_in(tool);
  if (found != nullptr) return found->queue;
  return tool.empty() ? Queue::Lookups : Queue::Statements;
}

bool Toolset::is_callable(std::string_view name, const policy::Policy& policy) const {
  if (policy.tools && !std::ranges::contains(*policy.tools, name)) return false;
  if (find_saved_query(policy, name) != nullptr) return true;
  return policy.tools ? find_built_in(name) != nullptr : std::ranges::contains(default_names_, name);
}

bool Toolset::is_listed(std::string_view name, const policy::Policy& policy) const {
  const auto* const query = find_saved_query(policy, name);
  if (query != nullptr && !may_run(*query, policy)) return false;
  const Tool::Intent intent = query != nullptr ? make_tool(*query).intent : find_built_in(name)->intent;
  return intent != Tool::Intent::Writes || policy.mode != policy::Mode::ReadOnly;
}

// The tool must be callable.
void Toolset::with_tool(std::string_view name, const policy::Policy& policy,
                        const std::function<void(const Tool&)>& use) const {
  const auto* const query = find_saved_query(policy, name);
  query == nullptr ? use(*find_built_in(name)) : use(make_tool(*query));
}

std::vector<Route> Toolset::routes_for(const RolePointer& role, std::string_view name) const {
  const Tool* const tool = find_built_in(name);
  std::vector<Route> routes = connections_.routes_of(role);
  if (tool != nullptr && tool->on_embedded_engine) {
    // Once the engine has a connection's name, the role's `connections` say who may use it, and as which role.
    std::erase_if(routes, [&](const Route& route) { return route.target != &connections_.embedded; });
    if (connections_.embedded.connection.empty()) routes = {{&connections_.embedded, role}};
  }
  std::erase_if(routes, [&](const Route& route) { return !is_callable(name, route.role->policy); });
  return routes;
}

// Where no connection has a name, `connection` is one more argument that a client may add, and is ignored. Elsewhere
// it never is, even for a caller who has only one: they may mean another.
std::expected<Route, std::string> Toolset::choose(std::span<const Route> routes, const Json& arguments) const {
  if (connections_.main.connection.empty() && connections_.others.empty()) return routes.front();
  return pick_route(routes, arguments);
}

bool Toolset::must_choose(const policy::Role& role, const Route& route) const {
  return role.connections.size() > 1 && !route.target->connection.empty();
}

std::optional<Route> Toolset::route_of(const RolePointer& role, const Json& params) const {
  const std::vector<Route> routes = routes_for(role, string_member(params, "name"));
  if (routes.empty()) return std::nullopt;
  const auto route = choose(routes, member(params, "arguments"));
  return route ? std::optional(*route) : std::nullopt;
}

void Toolset::write_list(JsonWriter& json, const RolePointer& role) const {
  std::vector<std::string> names;
  for (const Route& route : connections_.routes_of(role)) {
    for (std::string& name : offered_names(route.role->policy)) {
      if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
    }
  }
  json.begin_array();
  for (const std::string& name : names) {
    std::vector<Route> routes = routes_for(role, name);
    const auto is_hidden = [&](const Route& route) { return !is_listed(name, route.role->policy); };
    if (std::ranges::all_of(routes, is_hidden)) continue;
    // The annotations tell of the most that the tool can do.
    const RolePointer widest =
        std::ranges::max(routes, {}, [](const Route& route) { return route.role->policy.mode; }).role;
    with_tool(name, widest->policy, [&](const Tool& tool) {
      std::vector<Argument> arguments = tool.arguments;
      if (tool.intent == Tool::Intent::Writes) std::erase_if(routes, is_hidden);
      if (must_choose(*role, routes.front())) arguments.push_back(connection_argument(tool, routes));
      write_tool(json, tool, arguments, widest->policy);
    });
  }
  json.end_array();
}

ToolResult Toolset::call(gate::Services& services, const gate::RequestContext& context, const Json& request) const {
  const Json& params = member(request, "params");
  const std::string_view name = string_member(params, "name");
  const Json& arguments = member(params, "arguments");
  const std::vector<Route> routes = routes_for(context.caller.role, name);
  if (routes.empty()) {
    const std::string shown = abbreviate(name, kMaxQuotedBytes);
    const policy::Refusal refusal{policy::Rule::Parameters, "Unknown tool: " + shown};
    gate::record_refusal({services, context, request, shown, main_target()}, refusal);
    return error(refusal.reason);
  }
  const auto route = choose(routes, arguments);
  if (!route) {
    gate::record_refusal({services, context, request, name, *routes.front().target},
                         {policy::Rule::Connection, route.error()});
    return error(route.error());
  }

  gate::RequestContext there = context;
  there.caller.role = route->role;
  const bool assumed = must_choose(*context.caller.role, *route) && !names_connection(arguments);
  if (assumed) there.unchosen_connections = names_of(routes);
  ToolResult answer;
  with_tool(name, route->role->policy,
            [&](const Tool& tool) { answer = run(tool, {services, there, request, tool.name, *route->target}); });
  if (assumed && routes.size() > 1) {
    answer.notes.push_back(fmt::format("No `connection` was given. The default is {}; yours are {}.",
                                       route->target->connection, there.unchosen_connections));
  }
  return answer;
}

ToolResult Toolset::run(const Tool& tool, const gate::CallContext& call) const {
  std::vector<Argument> declared = tool.arguments;
  if (!call.target.connection.empty()) declared.push_back({.name = std::string(kConnectionArgument)});
  const Json& given = member(member(call.request, "params"), "arguments");
  const auto arguments = read_arguments(declared, given);
  if (!arguments) return invalid_arguments(call, arguments.error());
  if (tool.intent != Tool::Intent::Reads && asks_for_dry_run(declared, given)) {
    return invalid_arguments(call,
                             "there is no argument for a dry run, so nothing was run. Use `preview` if you have it");
  }

  const auto started = std::chrono::steady_clock::now();
  ToolResult answer = tool.run(call, *arguments);
  if (std::string notice = call.target.take_notice(); !notice.empty()) answer.notes.push_back(std::move(notice));
  call.services.metrics->observe_call(
      call.target.connection, tool.name,
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  if (std::string notice = ignored_arguments_notice(declared, given); !notice.empty()) {
    answer.notes.push_back(std::move(notice));
  }
  return answer;
}

void write_result(JsonWriter& json, const policy::Policy& policy, const ToolResult& answer) {
  const bool failed = answer.kind == ToolResult::Kind::Error;
  const bool structured = is_official(policy) && !failed;
  // Escaping adds about a tenth to rows.
  json.reserve(((answer.text.size() + answer.text.size() / 4) * (structured ? 2 : 1)) + 256);

  const size_t text_start = json.key("content").begin_array().begin_object().field("type", "text").key("text").size();
  const size_t text_end = json.value(answer.text).size();
  json.end_object();
  for (const std::string& note : answer.notes)
    json.begin_object().field("type", "text").field("text", note).end_object();
  json.end_array().field("isError", failed);
  if (structured) json.key("structuredContent").begin_object().key("result").repeat(text_start, text_end).end_object();
}

}  // namespace chgate::tools
