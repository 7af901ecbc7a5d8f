#pragma once

#include <expected>
#include <optional>
#include <string>

#include "gateway/upstream/clickhouse/http_connection.h"
#include "gateway/upstream/clickhouse/rows.h"

namespace chgate::clickhouse {

// The number after "Code: " in an error of ClickHouse's.
std::optional<int> code_in(std::string_view message);

// Receives one response, and says what it amounts to.
class ResultReceiver : public Receiver {
 public:
  // With `as_text`, Result::rows gets the body as it is.
  ResultReceiver(RowReader::Options options, bool as_text) : options_(std::move(options)), as_text_(as_text) {}

  void on_head(Head head) override;
  bool on_body(std::string_view bytes) override;

  // Nothing when the response holds neither a result nor an error, as it broke off or never came.
  std::optional<std::expected<Result, Error>> conclude(const Delivery& delivery, const Account& account);

  // The status of a balancer or proxy that could not reach ClickHouse.
  bool is_gateway_failure() const;
  std::string describe_foreign(const Replica& replica) const;
  // The columns that must be asked for as text.
  std::vector<Column> opaque_columns() const;

 private:
  Error refusal(const Replica& replica, const Account& account) const;
  std::optional<std::expected<Result, Error>> conclude_text(const Delivery& delivery, const Account& account);
  bool has_rows() const;
  Result take_result();

  RowReader::Options options_;
  bool as_text_;
  Head head_;
  std::optional<RowReader> rows_;
  std::string text_;  // The start of a body that may not be rows.
  size_t received_ = 0;
};

}  // namespace chgate::clickhouse
