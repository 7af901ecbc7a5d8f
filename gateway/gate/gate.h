#pragma once

// The one way to ClickHouse: parse, decide, record, forward.

#include <chrono>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "common/json_fwd.h"
#include "gateway/gate/request_context.h"
#include "gateway/gate/services.h"
#include "gateway/upstream/target.h"

namespace chgate::gate {

// One tool call, or one statement of a command.
struct CallContext {
  Services& services;
  const RequestContext& context;
  const Json& request;  // The MCP request; null on the command line.
  std::string_view tool;
  const upstream::Target& target;
};

// A caller's statement.
struct Submission {
  std::string_view sql;
  policy::Intent intent = policy::Intent::Execute;
  grammar::Parameters parameters;
  std::string_view database;  // A tool's `database` argument: checked, never made the default.
  clickhouse::RowShape shape = clickhouse::RowShape::Arrays;
  preview::Script* script = nullptr;
  clickhouse::Abridging abridging;
  uint64_t reserved_bytes = 0;           // The part of the caller's byte cap that the tool needs for more than rows.
  std::chrono::milliseconds timeout{0};  // If not zero, and shorter than the caller's own.
  std::chrono::nanoseconds spent{0};     // On checking it so far, which counts towards the timeout of the checks.
  std::string_view default_database;     // If set, in place of the server's, as after USE in a script.
  bool offline = false;                  // For a preview without a server: the gate's steps ask none.
  bool by_gateway = false;               // A tool wrote this read, so the user's profile must not change its result.
};

using policy::Refusal;

// The human said no.
struct Declined {
  std::string reason;
};

// The client must ask the human, and call again.
struct InputRequired {
  std::string result;
};

struct CallResult {
  policy::Judgement judgement;
  // A Preview answers the intent Preview, and the verdict DryRun. An Error's message is filtered for the caller.
  std::variant<Refusal, clickhouse::Result, clickhouse::Error, preview::Preview, Declined, InputRequired> end;
  clickhouse::Query query;  // As whom, with which default database and under which timeout it was meant to run.
};

CallResult submit(const CallContext& call, const Submission& submission);

// What a catalogue tool looks at. Both are empty for one that looks at the whole server.
struct Lookup {
  std::string_view database;
  std::string_view table;
};

// SQL that the gateway wrote for a lookup.
struct CatalogueQuery {
  std::string sql;
  grammar::Parameters parameters;
  clickhouse::RowShape shape = clickhouse::RowShape::Arrays;
  std::optional<uint64_t> max_bytes;  // In place of the caller's cap, for rows that the tool only summarizes.
  bool with_data_lakes = true;        // The tables of DataLakeCatalog databases, which are slow to list.
};

// Runs the queries of a lookup that was allowed and recorded. All of them together get the caller's timeout.
struct Catalogue {
  std::function<std::expected<clickhouse::Result, clickhouse::Error>(CatalogueQuery query)> run;
  const clickhouse::Query& base;  // As whom they run.

  auto operator()(CatalogueQuery query) const { return run(std::move(query)); }
};

struct Listing {
  std::string text;
  bool cut = false;
  std::string notice;  // What the caller should know, and the shape of `text` cannot say.
};
using Listed = std::expected<Listing, clickhouse::Error>;

std::variant<Refusal, Listing, clickhouse::Error> look_up(const CallContext& call, const Lookup& lookup,
                                                          const std::function<Listed(const Catalogue&)>& list);

// For a request that reaches no data, with its method as `call.tool`: only the operator's hook can refuse it.
std::optional<Refusal> screen(const CallContext& call);

}  // namespace chgate::gate
