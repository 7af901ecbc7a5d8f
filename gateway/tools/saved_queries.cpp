#include "gateway/tools/saved_queries.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/json.h"
#include "gateway/tools/agent/query.h"
#include "gateway/tools/answers.h"
#include "gateway/tools/parameters/parameter_type.h"
#include "gateway/tools/parameters/parameters.h"

namespace chgate::tools {
namespace {

// Stands for the default database, which only the server knows.
constexpr std::string_view kUnknownDatabase = "(default)";

// The policy file was checked when it loaded, so this parses.
grammar::Statement facts_of(const policy::SavedQuery& query) {
  return grammar::parse(query.sql, {.default_database = std::string(kUnknownDatabase)}).value_or(grammar::Statement());
}

Argument argument_for(const grammar::Placeholder& placeholder, const policy::SavedQuery& query) {
  const ParameterType type = read_parameter_type(placeholder.type);
  JsonWriter schema;
  write_schema_members(schema, type);
  const auto described = query.arguments.find(placeholder.name);
  return {.name = placeholder.name,
          .type = Argument::Type::Parameter,
          .required = !type.nullable,
          .description = described == query.arguments.end()
                             ? placeholder.type
                             : fmt::format("{} ({})", described->second, placeholder.type),
          .schema = schema.take()};
}

ToolResult run_saved_query(const gate::CallContext& call, const policy::SavedQuery& query, const Json& arguments) {
  const grammar::Statement statement = facts_of(query);
  Json params = Json::object();
  for (const auto& [name, type] : statement.placeholders) params[name] = member(arguments, name);
  auto parameters = bind_parameters(params, statement.placeholders,
                                    grammar::Budget::of_call(policy_of(call).timeout, call.context.cancelled));
  if (!parameters) return invalid_arguments(call, parameters.error());
  ToolResult answer = answer_compactly(call, {.sql = query.sql, .parameters = std::move(*parameters)});
  // The gate has recorded why. Its reason would name an object that the caller neither wrote nor may know of.
  if (answer.kind == ToolResult::Kind::Error && !may_run(query, policy_of(call))) {
    return error("Policy denied: this tool uses a table that your role may not see.");
  }
  return answer;
}

}  // namespace

Tool make_tool(const policy::SavedQuery& query) {
  const grammar::Statement statement = facts_of(query);
  Tool tool{
      .name = query.name,
      .title = query.name,
      .description = query.description,
      .intent = statement.statement_class == grammar::StatementClass::Read ? Tool::Intent::Reads : Tool::Intent::Writes,
      .queue = Queue::Statements};
  for (const grammar::Placeholder& placeholder : statement.placeholders) {
    if (std::ranges::contains(tool.arguments, placeholder.name, &Argument::name)) continue;
    tool.arguments.push_back(argument_for(placeholder, query));
  }
  tool.run = [&query](const gate::CallContext& call, const Json& arguments) {
    return run_saved_query(call, query, arguments);
  };
  return tool;
}

bool may_run(const policy::SavedQuery& query, const policy::Policy& policy) {
  return std::ranges::none_of(facts_of(query).objects, [&](const grammar::Object& object) {
    return object.database != kUnknownDatabase && !may_see(policy, object.database, object.name);
  });
}

}  // namespace chgate::tools
