#pragma once

#include <chrono>
#include <future>
#include <mutex>
#include <string>

#include "gateway/gate/services.h"
#include "gateway/http/visit.h"

namespace chgate::http {

// Anybody may ask, so all who ask within a second share one query, and the cause of a fault goes only to the log. Safe
// from any thread.
class Health {
 public:
  explicit Health(gate::Services& services) : services_(services) {}

  void report(Visit& visit);

 private:
  using Clock = std::chrono::steady_clock;
  struct Finding {
    std::string fault;
    Clock::time_point made;
  };

  std::shared_future<Finding> current_probe();
  Finding probe(const std::string& earlier_fault) const;

  gate::Services& services_;
  std::mutex mutex_;
  std::shared_future<Finding> probe_;
};

}  // namespace chgate::http
