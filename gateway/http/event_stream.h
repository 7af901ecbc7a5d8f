#pragma once

#include <mutex>
#include <stop_token>
#include <string_view>

#include "gateway/http/visit.h"

namespace chgate::http {

// A response as server-sent events. It starts with the first event, so until then the visit can still be answered in
// another way. Safe from any thread; after close() it no longer touches the visit.
class EventStream {
 public:
  explicit EventStream(Visit& visit) : visit_(&visit) {}

  // `data` has no line break.
  bool send(std::string_view data, std::string_view event = "message");
  bool started();
  void close();

  // Sends a comment now and then, so that proxies keep a quiet stream open.
  void keep_open_until(const std::stop_token& stop);

 private:
  bool write(std::string_view bytes);

  std::mutex mutex_;
  Visit* visit_;
  bool started_ = false;
};

}  // namespace chgate::http
