#include "gateway/http/server.h"

#include <format>
#include <optional>
#include <utility>

#include "audit/log.h"
#include "gateway/http/calls.h"
#include "gateway/http/health.h"
#include "gateway/http/listener.h"
#include "gateway/http/perimeter.h"
#include "gateway/http/responder.h"
#include "gateway/http/sse.h"
#include "gateway/http/streamable.h"
#include "gateway/http/tls.h"

namespace chgate::http {
namespace {

constexpr std::string_view kMetadataPath = "/.well-known/oauth-protected-resource";

// The methods of a path, as the Allow header lists them. Empty for a path that does not exist.
std::string_view methods_of(std::string_view path) {
  if (path == "/mcp") return "POST, DELETE";
  if (path == kMessagesPath) return "POST";
  if (path == "/sse") return "GET";
  if (path == "/health" || path == "/metrics") return "GET, HEAD";
  if (!path.starts_with(kMetadataPath)) return {};
  path.remove_prefix(kMetadataPath.size());
  return path.empty() || path.starts_with('/') ? "GET, HEAD" : "";
}

bool allow_method(Visit& visit, std::string_view methods) {
  if (methods.contains(visit.method())) return true;
  visit.set_header("Allow", methods);
  visit.respond(405, "Method Not Allowed");
  return false;
}

// For pages of an origin that the perimeter has let in.
void allow_origin(Visit& visit) {
  visit.set_header("Access-Control-Allow-Origin", visit.header("Origin"));
  visit.set_header("Access-Control-Expose-Headers", "Mcp-Session-Id, Retry-After, WWW-Authenticate");
  visit.set_header("Vary", "Origin");
}

void answer_preflight(Visit& visit, std::string_view methods) {
  visit.set_header("Access-Control-Allow-Methods", methods);
  visit.set_header("Access-Control-Allow-Headers", visit.header("Access-Control-Request-Headers"));
  visit.respond(200);
}

// Takes each request through the checks in their order, and then to its handler.
class Router {
 public:
  Router(gate::Services& services, const Listener& listener, const std::stop_token& draining)
      : services_(services),
        listener_(listener),
        perimeter_(services.config.network, listener.port()),
        health_(services),
        calls_(services, draining),
        streamable_(calls_),
        sse_(calls_, listener.capacity() / 2, draining) {}

  void route(Visit& visit) {
    const std::string_view methods = methods_of(visit.path());
    if (visit.path() == "/health") {
      if (allow_method(visit, methods)) health_.report(visit);
      return;
    }
    if (auto inside = perimeter_.check(visit); !inside) {
      return visit.respond(inside.error().status, std::move(inside.error().reason));
    }
    if (visit.path() == "/mcp/") {
      visit.set_header("Location", "/mcp");
      return visit.respond(307);
    }
    if (methods.empty()) return visit.respond(404, "Not Found. The MCP endpoint is /mcp.");
    if (visit.header_count("Origin") > 0) {
      allow_origin(visit);
      if (visit.method() == "OPTIONS") return answer_preflight(visit, methods);
    }
    if (visit.path().starts_with(kMetadataPath)) {
      if (allow_method(visit, methods)) describe_resource(visit);
    } else if (auto caller = authenticate(visit); caller && allow_method(visit, methods)) {
      serve_caller(visit, std::move(*caller));
    }
  }

 private:
  std::optional<auth::Caller> authenticate(Visit& visit) {
    // Of two credentials, a proxy may have checked the other one.
    const std::string_view credentials = visit.header_count("Authorization") == 1 ? visit.header("Authorization") : "";
    auto caller = services_.directory->authenticate(credentials);
    if (caller) {
      caller->address = perimeter_.client_address(visit);
      return std::move(*caller);
    }
    auth::Rejection& rejection = caller.error();
    services_.trail->write(audit::AuthFailureRecord{perimeter_.client_address(visit), rejection.reason});
    if (!rejection.www_authenticate.empty()) visit.set_header("WWW-Authenticate", rejection.www_authenticate);
    visit.respond(rejection.status, std::move(rejection.body), kJsonType);
    return std::nullopt;
  }

  void serve_caller(Visit& visit, auth::Caller caller) {
    if (visit.path() == "/metrics") return report_metrics(visit);
    if (visit.path() == "/sse") return sse_.stream(visit, caller);
    if (visit.method() == "DELETE") return streamable_.end_session(visit, caller);
    mcp::Exchange exchange{.caller = std::move(caller), .traceparent = std::string(visit.header("traceparent"))};
    if (visit.path() == kMessagesPath) return sse_.post(visit, exchange);
    streamable_.post(visit, exchange);
  }

  void describe_resource(Visit& visit) const {
    std::optional<std::string> metadata = services_.directory->resource_metadata();
    if (!metadata) return visit.respond(404, "Not Found. This gateway does not use OAuth.");
    visit.respond(200, std::move(*metadata), kJsonType);
  }

  void report_metrics(Visit& visit) const {
    services_.metrics->set_load({.connections = listener_.connections(),
                                 .sessions = streamable_.sessions() + sse_.sessions(),
                                 .calls_running = calls_.running(),
                                 .calls_queued = calls_.queued()});
    visit.respond(200, services_.metrics->render(), "text/plain; version=0.0.4; charset=utf-8");
  }

  gate::Services& services_;
  const Listener& listener_;
  Perimeter perimeter_;
  Health health_;
  Calls calls_;
  Streamable streamable_;
  Sse sse_;
};

std::string endpoint_url(const config::Config& config, uint16_t port) {
  const std::string& host = config.network.bind_host;
  return std::format("{}://{}:{}{}", config.network.tls_certificate.empty() ? "http" : "https",
                     host.contains(':') ? std::format("[{}]", host) : host, port,
                     config.transport == config::Transport::Sse ? "/sse" : "/mcp");
}

}  // namespace

std::expected<void, std::string> serve(gate::Services& services, const std::stop_token& stop) {
  const config::Network& network = services.config.network;
  auto tls = load_tls(network);
  if (!tls) return std::unexpected(tls.error());

  std::optional<Router> router;  // Needs the port, which is known only once the socket is bound.
  Responder responder({[&router](Visit& visit) { router->route(visit); }, {"/mcp", std::string(kMessagesPath)}},
                      services.config.max_message_bytes, *services.metrics, stop);
  const auto socket = responder.open_socket(network);
  if (!socket) return std::unexpected(socket.error());
  Listener listener(*socket, std::move(*tls), network.max_connections, responder);
  router.emplace(services, listener, stop);

  audit::log_info("Listening on " + endpoint_url(services.config, listener.port()));
  listener.accept_until(stop);
  audit::log_info("Draining: no new request is taken");
  listener.drain(network.drain_timeout);
  return {};
}

}  // namespace chgate::http
