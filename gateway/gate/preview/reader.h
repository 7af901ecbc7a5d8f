#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/gate/preview/preview.h"

namespace chgate::preview {

using Row = std::vector<std::string>;  // NULL is empty.
using Answer = std::expected<std::vector<Row>, clickhouse::Error>;
using Outcome = std::expected<clickhouse::Result, clickhouse::Error>;

std::vector<Row> rows_of(const clickhouse::Result& result);
clickhouse::Error out_of_time();

// For an answer whose size the caller decides: a short statement can make a type of any length.
constexpr uint64_t kMostAnswerBytes = uint64_t{4} << 20U;
constexpr std::string_view kQueriesTooLong = "the queries for all its commands would be too long. Split it";
// Fails if the answer was cut.
Answer whole_rows_of(const clickhouse::Result& result);

// A read that holds the caller's text, and that the caller's policy allows.
struct JudgedRead {
  clickhouse::Query query;
  std::vector<grammar::Object> objects;
  policy::guards::Guard guard;
  std::string plain_text;  // With guarded tables under their own names.
};

// Sends a preview's reads as the caller, all under one deadline. Safe from any thread.
class Reader {
 public:
  // `session` is what a script's SET statements have set.
  explicit Reader(const Subject& subject, clickhouse::Settings session = {});

  const Subject& subject() const { return subject_; }
  bool may_see(std::string_view database, std::string_view table) const;
  // It may also see all of the table's columns and rows, so its definition and its size give nothing away.
  bool may_see_whole(const std::string& database, const std::string& table) const;
  std::chrono::milliseconds remaining() const;
  grammar::Budget budget() const { return {.deadline = deadline_, .cancelled = subject_.base.cancelled}; }
  // For all the SQL that a preview writes and keeps. Each command can repeat a long key, type or parameter.
  size_t most_query_bytes() const;
  double share_of_time_left() const { return std::chrono::duration<double>(remaining()) / limit_; }

  // Null if it cannot be reached.
  std::shared_ptr<const clickhouse::Server> server() const;
  // False under materialize_ttl_after_modify = 0, from the statement, the script or the user's profile.
  bool applies_ttl_at_once() const;

  // Fails with the policy's reason.
  std::expected<JudgedRead, std::string> judge(std::string_view sql, const std::string& database) const;
  // The subject's own statement, which must be a read.
  JudgedRead subject_as_read() const;

  // An error's message is fit for the caller.
  Answer run(clickhouse::Query query) const;
  // For SQL that holds no text of the caller's but quoted names.
  Answer run_own(std::string sql) const;
  std::function<Answer(std::string sql)> own_runner() const {
    return [this](std::string sql) { return run_own(std::move(sql)); };
  }

 private:
  // Names that stand in `known_text` may stay in an error.
  Answer send(clickhouse::Query query, std::string_view known_text) const;
  JudgedRead read_of(const policy::Judgement& judgement, const std::string& database) const;

  const Subject& subject_;
  clickhouse::Settings session_;
  std::chrono::milliseconds limit_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace chgate::preview
