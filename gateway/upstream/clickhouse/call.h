#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/upstream/clickhouse/killer.h"
#include "gateway/upstream/clickhouse/plan.h"
#include "gateway/upstream/clickhouse/pool.h"

namespace chgate::clickhouse {

using Outcome = std::expected<Result, Error>;

inline std::unexpected<Error> fail(Error::Kind kind, std::string message) {
  return std::unexpected(Error{.kind = kind, .message = std::move(message)});
}

// The requests that one query takes. They share its account, its deadline and its cancellation.
class Call {
 public:
  Call(Pool& pool, Killer& killer, const Query& query)
      : pool_(pool), killer_(killer), query_(query), deadline_(Clock::now() + or_unlimited(query.timeout)) {}

  // Sends one request, and kills what it leaves running.
  Outcome send(std::string_view sql, const Plan& plan, const std::string& id);
  // The same, but a read is sent again if RowBinary cannot carry one of its types.
  Outcome send_statement(std::string_view sql, const Plan& plan, const std::string& id);

  // The values of constant expressions, such as version(), as text. No limit, filter or cache applies to them.
  std::expected<std::vector<std::string>, Error> constants(const std::vector<std::string>& expressions, Plan plan);

  const Query& query() const { return query_; }

  // These tell of the last request.
  Delivery::End end() const { return end_; }
  const Error& failure() const { return failure_; }
  size_t replica() const { return replica_; }
  // It got no answer, and sending it again would change nothing twice.
  bool may_repeat() const { return may_repeat_; }
  // What send_statement() sent the second time, if anything.
  const std::string& second_sql() const { return second_sql_; }

 private:
  std::unexpected<Error> explain(const Delivery& delivery, const Plan& plan, const std::string& id);

  Pool& pool_;
  Killer& killer_;
  const Query& query_;
  Clock::time_point deadline_;
  Delivery::End end_ = Delivery::End::NotSent;
  Error failure_;
  size_t replica_ = 0;
  bool may_repeat_ = false;
  std::vector<Column> opaque_columns_;
  std::string second_sql_;
};

// `sql` with a comment that is never the same, so that a proxy cannot answer it from its cache.
std::string uncached(std::string_view sql);

// An expression for a setting's value. A Bool is given as a number, as a profile can choose any words for it.
std::string setting_sql(std::string_view name);

}  // namespace chgate::clickhouse
