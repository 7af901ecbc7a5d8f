#include "audit/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/callback_sink.h>

#include "audit/stderr_stream.h"
#include "audit/timestamp.h"
#include "common/json_writer.h"
#include "common/text.h"

namespace chgate::audit {
namespace {

constexpr size_t kMaxMessageBytes = 16384;
// Enough for a reader that is only busy.
constexpr std::chrono::milliseconds kPatience{200};

void write_json_line(const spdlog::details::log_msg& entry) {
  const auto level = spdlog::level::to_string_view(entry.level);
  JsonWriter json;
  json.begin_object().field("ts", timestamp(time_now())).field("level", std::string_view(level.data(), level.size()));
  json.field("message", abbreviate({entry.payload.data(), entry.payload.size()}, kMaxMessageBytes)).end_object();
  StderrStream::instance().write(json.take() + '\n', kPatience);
}

void log(spdlog::level::level_enum level, std::string_view message) {
  // Never destroyed: threads may log while the process exits. The stream does the locking.
  static auto* const kLogger =
      new spdlog::logger("chgate", std::make_shared<spdlog::sinks::callback_sink_st>(write_json_line));
  kLogger->log(level, spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace

void log_info(std::string_view message) { log(spdlog::level::info, message); }
void log_warning(std::string_view message) { log(spdlog::level::warn, message); }
void log_error(std::string_view message) { log(spdlog::level::err, message); }

}  // namespace chgate::audit
