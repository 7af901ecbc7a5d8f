#include "gateway/clickhouse/link.h"

#include <fcntl.h>
#include <httplib.h>
#include <netinet/tcp.h>

#include <format>
#include <mutex>

#include "common/crypto.h"
#include "common/version.h"
#include "gateway/clickhouse/descriptor.h"
#include "gateway/clickhouse/tls_session.h"

namespace chgate::clickhouse {
namespace {

using std::chrono::milliseconds;
using End = Delivery::End;

// A route that went dead, as when a VPN changes, fails a request after this long.
constexpr int kUnacknowledgedLimitMs = 10'000;
constexpr int kKeepaliveSeconds = 3;
// A server may leave a body larger than this unread while it is busy.
constexpr size_t kLargeBody = size_t{32} << 10U;
constexpr const char* kOurRequest = "X-Chgate-Request";

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

std::string host_and_port(const std::string& host, uint16_t port) {
  return host.contains(':') ? std::format("[{}]:{}", host, port) : std::format("{}:{}", host, port);
}

milliseconds or_unlimited(milliseconds limit) { return limit.count() > 0 ? limit : std::chrono::hours(24); }

// Nothing for names that no header can carry.
std::optional<std::string> credential_headers(const Site& site, const Account& account) {
  const Connection& connection = *site.connection;
  const bool own = account.user.empty();
  const std::string& user = own ? connection.user : account.user;
  const std::string& password = own ? connection.password : account.password;
  const bool by_certificate = own && site.endpoint().secure && !connection.tls.client_certificate.empty() &&
                              connection.tls.mode == Tls::Mode::Mutual;
  if (!by_certificate && !user.contains(':')) {
    return "Authorization: Basic " + to_base64((user.empty() ? "default" : user) + ':' + password) + "\r\n";
  }
  if ((user + password).find_first_of("\r\n") != std::string::npos) return std::nullopt;
  return "X-ClickHouse-User: " + user +
         (by_certificate ? "\r\nX-ClickHouse-SSL-Certificate-Auth: on" : "\r\nX-ClickHouse-Key: " + password) + "\r\n";
}

Head head_of(const httplib::Response& response) {
  Head head{.status = response.status};
  for (const auto& [name, value] : response.headers) {
    constexpr std::string_view kPrefix = "X-ClickHouse-";
    if (strncasecmp(name.c_str(), kPrefix.data(), kPrefix.size()) != 0) continue;
    head.from_clickhouse = true;
    const auto is = [&](const char* rest) { return strcasecmp(name.c_str() + kPrefix.size(), rest) == 0; };
    if (is("Format")) head.format = value;
    if (is("Timezone")) head.zone = value;
    if (is("Summary")) head.summary = value;
    if (is("Exception-Code")) head.exception_code = value;
    if (is("Exception-Tag")) head.exception_tag = value;
  }
  return head;
}

}  // namespace

std::string Site::address() const {
  const Endpoint& at = endpoint();
  std::string text = (at.secure ? "https://" : "http://") + host_and_port(at.host, at.port);
  if (at.path != "/") text += at.path;
  if (at.proxy) text += " through the proxy " + host_and_port(at.proxy->host, at.proxy->port);
  return text;
}

std::string Site::port_hint() const {
  const Endpoint& at = endpoint();
  if (at.port != 9000 && at.port != 9440) return "";
  return std::format(" Port {} is for ClickHouse's native protocol. Use its HTTP port: 8123, or 8443 with TLS.",
                     at.port);
}

class Link::Http {
 public:
  Http(Site site, TrustStore& trust, Clock::duration connect_timeout)
      : site_(std::move(site)), connect_timeout_(std::chrono::ceil<milliseconds>(connect_timeout)) {
    const Endpoint& endpoint = site_.endpoint();
    const Tls& tls = site_.connection->tls;
    const std::string& name = endpoint.secure && !tls.server_name.empty() ? tls.server_name : endpoint.host;
    if (endpoint.secure) {
      auto secure = std::make_unique<httplib::SSLClient>(endpoint.host, endpoint.port);
      tls_.emplace(static_cast<SSL_CTX*>(secure->tls_context()), tls, name, trust);
      // The library's own check knows neither the system's trust store nor a name other than the host's.
      secure->enable_server_certificate_verification(false);
      secure->set_session_verifier([this](httplib::tls::session_t session) {
        return tls_->accepts(static_cast<SSL*>(session)) ? httplib::SSLVerifierResponse::CertificateAccepted
                                                         : httplib::SSLVerifierResponse::CertificateRejected;
      });
      client_ = std::move(secure);
    } else {
      client_ = std::make_unique<httplib::ClientImpl>(endpoint.host, endpoint.port);
    }
    fixed_headers_ = std::format("Host: {}\r\nUser-Agent: chgate/{}\r\nContent-Type: text/plain; charset=UTF-8\r\n",
                                 host_and_port(name, endpoint.port), version());
    if (endpoint.proxy) use_proxy(*endpoint.proxy);
    silence_limit_ = or_unlimited(site_.connection->send_receive_timeout);
    client_->set_keep_alive(true);
    client_->set_tcp_nodelay(true);
    client_->set_path_encode(false);
    client_->set_connection_timeout(connect_timeout_);
    client_->set_read_timeout(silence_limit_);
    client_->set_socket_options([this](int socket) { adopt(socket); });
    client_->set_header_writer([this](httplib::Stream& out, httplib::Headers& given) { return write(out, given); });
  }

  Delivery exchange(const Request& request, Receiver& receiver) {
    if (tls_ && !tls_->fault().empty()) return {End::NotSent, tls_->fault(), site_};
    const auto credentials = credential_headers(site_, request.account);
    if (!credentials) return {End::NotSent, "The user name or password holds a line break.", site_};
    headers_ = fixed_headers_ + *credentials + "Content-Length: " + std::to_string(request.body.size()) + "\r\n\r\n";
    request_ = &request;
    sent_ = false;

    auto heard = Clock::now();
    bool abandoned = false;
    httplib::Request http;
    http.method = "POST";
    http.path = site_.endpoint().path;
    http.params = request.parameters;
    const std::string& role = request.account.role.empty() ? site_.connection->role : request.account.role;
    if (!role.empty()) http.params.emplace("role", role);
    http.headers.emplace(kOurRequest, "");
    http.start_time_ = heard;
    http.response_handler = [&](const httplib::Response& response) {
      has_answered_ = true;
      receiver.on_head(head_of(response));
      return true;
    };
    http.content_receiver = [&](const char* bytes, size_t size, size_t, size_t) {
      heard = Clock::now();
      abandoned = !receiver.on_body({bytes, size}) || heard >= request.deadline || request.cancelled.stop_requested();
      return !abandoned;
    };
    const auto left = std::max(std::chrono::ceil<milliseconds>(request.deadline - heard), milliseconds(0));
    client_->set_max_timeout(left + milliseconds(1));
    client_->set_write_timeout(std::min(left + milliseconds(1), silence_limit_));

    httplib::Response response;
    auto error = httplib::Error::Success;
    const std::stop_callback on_cancel(request.cancelled, [this] { interrupt(); });
    const bool answered = client_->send(http, response, error);
    if (!sent_) return {End::NotSent, explain_not_sent(error, response.status), site_};
    if (answered) return {End::Answered, "", site_};
    const auto now = Clock::now();
    if (abandoned || now >= request.deadline || request.cancelled.stop_requested()) return {End::Abandoned, "", site_};
    return {now - heard >= silence_limit_ ? End::Silent : End::Broken, explain_broken(), site_};
  }

  // An idle connection has nothing to read but its end.
  bool is_open() const { return client_->is_socket_open() != 0 && !socket_.readable(); }
  const Site& site() const { return site_; }

 private:
  void use_proxy(const Proxy& proxy) {
    client_->set_proxy(proxy.host, proxy.port);
    if (proxy.user.empty()) return;
    proxy_credentials_ = "Basic " + to_base64(proxy.user + ':' + proxy.password);
    if (!site_.endpoint().secure) fixed_headers_ += "Proxy-Authorization: " + proxy_credentials_ + "\r\n";
  }

  // A copy of the descriptor lets another thread interrupt at any stage, whenever the library closes its own.
  void adopt(int socket) {
    const std::scoped_lock lock(socket_mutex_);
    socket_ = Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    reconnected_ = has_sent_;
    set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, kKeepaliveSeconds);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, kKeepaliveSeconds);
  }

  void interrupt() {
    const std::scoped_lock lock(socket_mutex_);
    shutdown(socket_.get(), SHUT_RDWR);
  }

  // Writes the headers and the body together, which the library would send apart. It also stops the library from
  // sending on a connection of its own making: that could repeat a write, or reach whoever now has the port.
  ssize_t write(httplib::Stream& out, httplib::Headers& given) {
    if (!given.contains(kOurRequest)) {
      if (!proxy_credentials_.empty()) given.emplace("Proxy-Authorization", proxy_credentials_);
      given.erase("Host");
      given.emplace("Host", host_and_port(site_.endpoint().host, site_.endpoint().port));
      return httplib::detail::write_headers(out, given);
    }
    if (reconnected_ || request_->cancelled.stop_requested()) {
      interrupt();
      return -1;
    }
    const int limit = request_->body.size() > kLargeBody ? 0 : kUnacknowledgedLimitMs;
    if (std::exchange(unacknowledged_limit_, limit) != limit) set_option(socket_, IPPROTO_TCP, TCP_USER_TIMEOUT, limit);
    sent_ = has_sent_ = true;
    return out.write(headers_) + out.write(request_->body.data(), request_->body.size());
  }

  std::string explain_not_sent(httplib::Error error, int proxy_status) const {
    const std::string cause = [&]() -> std::string {
      if (socket_.get() < 0) return "the host name was not found.";
      if (tls_ && !tls_->fault().empty()) return tls_->fault();
      switch (error) {
        case httplib::Error::ConnectionTimeout:
          return std::format("no answer within {}. Check the host, the port and any firewall.", connect_timeout_);
        case httplib::Error::ProxyConnection:
          return std::format("the proxy refused the tunnel with HTTP status {}.", proxy_status);
        case httplib::Error::SSLConnection:
          return "the TLS handshake failed. If this port serves plain HTTP, as 8123 does, use http:// or "
                 "CLICKHOUSE_SECURE=false.";
        case httplib::Error::Connection:
          return "the connection was refused, or there is no route. Check that the server runs, and the host and port.";
        default:
          return httplib::to_string(error) + '.';
      }
    }();
    return std::format("Cannot connect to ClickHouse at {}: {}{}", site_.address(), cause, site_.port_hint());
  }

  std::string explain_broken() const {
    if (has_answered_) return std::format("The connection to ClickHouse at {} was lost.", site_.address());
    return std::format("{} gave no HTTP answer. {}{}", site_.address(),
                       site_.endpoint().secure
                           ? "If it asks for a client certificate, set CLICKHOUSE_CLIENT_CERT."
                           : "If this port serves TLS, as 8443 does, use https:// or CLICKHOUSE_SECURE=true.",
                       site_.port_hint());
  }

  Site site_;
  milliseconds connect_timeout_;
  milliseconds silence_limit_{};
  std::string fixed_headers_;
  std::string proxy_credentials_;
  std::optional<TlsSession> tls_;
  std::unique_ptr<httplib::ClientImpl> client_;
  std::mutex socket_mutex_;
  Descriptor socket_;
  int unacknowledged_limit_ = 0;
  bool has_sent_ = false;
  bool has_answered_ = false;
  bool reconnected_ = false;

  // Of the current exchange.
  const Request* request_ = nullptr;
  std::string headers_;
  bool sent_ = false;
};

Link::Link(Site site, TrustStore& trust, Clock::duration connect_timeout)
    : http_(std::make_unique<Http>(std::move(site), trust, connect_timeout)) {}

Link::~Link() = default;

Delivery Link::exchange(const Request& request, Receiver& receiver) { return http_->exchange(request, receiver); }

bool Link::is_open() const { return http_->is_open(); }

const Site& Link::site() const { return http_->site(); }

}  // namespace chgate::clickhouse
