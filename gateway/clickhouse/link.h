#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "gateway/clickhouse/client.h"
#include "gateway/clickhouse/connection.h"
#include "gateway/clickhouse/response.h"

namespace chgate::clickhouse {

using Clock = std::chrono::steady_clock;
using UrlParameters = std::multimap<std::string, std::string>;

// A limit of zero is none, which becomes the longest wait that a clock and poll() can take.
std::chrono::milliseconds or_unlimited(std::chrono::milliseconds limit);

struct Request {
  std::string_view body;
  UrlParameters parameters;
  Account account;
  Clock::time_point deadline;
  std::stop_token cancelled;
};

// One replica of a service.
struct Site {
  std::shared_ptr<const Connection> connection;
  size_t replica = 0;

  const Endpoint& endpoint() const { return connection->endpoints[replica]; }
  // For messages. It holds no secret.
  std::string address() const;
  // What to try when this is not ClickHouse's HTTP interface. Empty, or sentences after a space.
  std::string port_hint() const;
};

struct Delivery {
  enum class End {
    NotSent,
    Answered,
    Abandoned,  // By the receiver, the deadline or a cancellation.
    Silent,     // For longer than send_receive_timeout.
    Broken,
  };
  End end = End::NotSent;
  std::string cause;  // For NotSent and Broken.
  Site site;
};

class TrustStore;

// One connection, made at its first use and never made again. For one thread at a time.
class Link {
 public:
  Link(Site site, TrustStore& trust, Clock::duration connect_timeout);
  ~Link();

  // Connects ahead of the first exchange. Nothing unless that fails.
  std::optional<Delivery> connect();
  Delivery exchange(const Request& request, Receiver& receiver);

  // Whether the server still holds it open, as far as can be known without asking.
  bool is_open() const;
  const Site& site() const;

 private:
  class Http;
  std::unique_ptr<Http> http_;
};

}  // namespace chgate::clickhouse
