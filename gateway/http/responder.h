#pragma once

#include <httplib.h>

#include <expected>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "gateway/config/config.h"
#include "gateway/http/connection.h"
#include "gateway/http/visit.h"
#include "gateway/metrics/metrics.h"

namespace chgate::http {

struct Site {
  std::function<void(Visit&)> handle;
  std::vector<std::string> paths_with_body;  // Where a POST's body can be read.
};

// Speaks HTTP/1.1 on connections, through the library's parser and writer.
class Responder : private httplib::Server {
 public:
  Responder(Site site, size_t max_body_bytes, metrics::Metrics& metrics, std::stop_token draining);

  // Returns the listening socket, which the caller closes.
  std::expected<int, std::string> open_socket(const config::Network& network);

  // Answers requests until the connection ends. Safe from any thread.
  void converse(Connection& connection);
  // Answers without reading a request.
  void turn_away(Connection& connection, const Refusal& refusal);

 private:
  void visit(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader* reader);
  void complete(httplib::Response& response);

  Site site_;
  BodyBudget budget_;
  metrics::Metrics& metrics_;
  std::stop_token draining_;
};

}  // namespace chgate::http
