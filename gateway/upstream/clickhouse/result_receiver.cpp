#include "gateway/upstream/clickhouse/result_receiver.h"

#include <fmt/format.h>

#include "common/text.h"
#include "policy/decide.h"

namespace chgate::clickhouse {
namespace {

// ClickHouse sends nothing until it has the whole result or 1 MiB of it. So this much is at hand, and reading it past
// a cap saves the connection when the result is only a little too long.
constexpr size_t kWorthDraining = size_t{256} << 10U;
constexpr size_t kMaxTextBytes = size_t{1} << 20U;

// WRONG_PASSWORD, REQUIRED_PASSWORD and AUTHENTICATION_FAILED. UNKNOWN_USER is about a user that a statement names.
bool is_login_failure(int code) { return code == 193 || code == 194 || code == 516; }

// {"read_rows":"1",...}, whose names and values are all quoted and hold no quote.
std::vector<std::pair<std::string, std::string>> parse_summary(std::string_view text) {
  const auto next = [&text] {
    const size_t open = text.find('"');
    const size_t close = open == std::string_view::npos ? open : text.find('"', open + 1);
    if (close == std::string_view::npos) return text = {};
    const std::string_view quoted = text.substr(open + 1, close - open - 1);
    text.remove_prefix(close + 1);
    return quoted;
  };
  std::vector<std::pair<std::string, std::string>> fields;
  fields.reserve(12);
  for (std::string_view name = next(); !name.empty(); name = next()) fields.emplace_back(name, next());
  return fields;
}

std::unexpected<Error> server_error(std::string message) {
  const auto code = code_in(message);
  return std::unexpected(Error{.code = code, .message = std::move(message)});
}

}  // namespace

std::optional<int> code_in(std::string_view message) {
  constexpr std::string_view kLead = "Code: ";
  const size_t lead = message.find(kLead);
  if (lead == std::string_view::npos) return std::nullopt;
  message.remove_prefix(lead + kLead.size());
  return parse_number<int>(message.substr(0, message.find_first_of(".,")));
}

void ResultReceiver::on_head(Head head) {
  head_ = std::move(head);
  if (as_text_ || head_.status != 200 || !head_.exception_code.empty()) return;
  // An answer from a proxy's cache has none of ClickHouse's headers.
  if (!head_.format.empty() && head_.format != kWireFormat) return;
  if (!head_.zone.empty()) options_.style.session_zone = Zone(head_.zone);
  options_.exception_tag = head_.exception_tag;
  rows_.emplace(std::move(options_));
}

bool ResultReceiver::on_body(std::string_view bytes) {
  received_ += bytes.size();
  const size_t most = as_text_ && head_.status == 200 ? kMaxTextBytes : kMaxErrorBytes;
  if (!rows_ || head_.format.empty()) text_ += bytes.substr(0, most - text_.size());
  if (rows_) return rows_->feed(bytes) || received_ < kWorthDraining;
  return text_.size() < most;
}

// Without a header that names the format, only the names and types at its start show that the body is a result.
bool ResultReceiver::has_rows() const { return rows_ && (!head_.format.empty() || rows_->has_plausible_header()); }

std::optional<std::expected<Result, Error>> ResultReceiver::conclude_text(const Delivery& delivery,
                                                                          const Account& account) {
  if (head_.status == 0 || is_gateway_failure()) return std::nullopt;
  const bool is_expected = as_text_ ? head_.format == kTextFormat || (head_.format.empty() && !text_.starts_with('<'))
                                    : head_.from_clickhouse && text_.empty();
  if (head_.status != 200 || !head_.exception_code.empty() || !is_expected || (as_text_ && code_in(text_))) {
    return std::unexpected(refusal(delivery.replica, account));
  }
  if (text_.size() >= kMaxTextBytes) return server_error("ClickHouse's answer is too long.");
  if (delivery.end != Delivery::End::Answered) return std::nullopt;
  rows_.reset();
  Result result = take_result();
  if (as_text_) result.rows = std::move(text_);
  return result;
}

std::optional<std::expected<Result, Error>> ResultReceiver::conclude(const Delivery& delivery, const Account& account) {
  const bool whole = delivery.end == Delivery::End::Answered;
  const bool was_cut = rows_ && rows_->state() == RowReader::State::Cut;
  if (rows_) rows_->finish();
  if (!has_rows()) return conclude_text(delivery, account);
  if (rows_->state() == RowReader::State::Failed) return server_error(rows_->error());
  if (was_cut || (whole && (rows_->state() == RowReader::State::Complete || rows_->state() == RowReader::State::Cut)))
    return take_result();
  if (rows_->state() == RowReader::State::Opaque || rows_->state() == RowReader::State::Unreadable) {
    return server_error(
        fmt::format("The result holds a value of a type that chgate cannot read, or with more than {} levels. Select "
                    "it with toString().",
                    kDeepestValue));
  }
  if (whole) return server_error("ClickHouse's answer ended within a row.");
  return std::nullopt;
}

bool ResultReceiver::is_gateway_failure() const {
  return !head_.from_clickhouse && head_.status >= 500 && !code_in(text_);
}

Error ResultReceiver::refusal(const Replica& replica, const Account& account) const {
  const auto code = head_.exception_code.empty() ? code_in(text_) : parse_number<int>(head_.exception_code);
  if (!code && head_.status == 200 && !head_.format.empty()) {
    return {.message = fmt::format("ClickHouse answered in the format {}. Leave the FORMAT clause out, or let any "
                                   "proxy on the way pass the URL parameter default_format.",
                                   head_.format)};
  }
  if (!code) return {.kind = Error::Kind::Connection, .message = describe_foreign(replica)};
  // Rows that were not yet sent can come before the message.
  const size_t start = text_.find(fmt::format("Code: {}", *code));
  std::string message = replica.without_secrets(
      std::string(trim(std::string_view(text_).substr(start == std::string::npos ? 0 : start))));
  if (text_.size() >= kMaxErrorBytes) message += policy::kErrorWasCut;
  if (!is_login_failure(*code) || !head_.format.empty() || message.contains("Received from")) {
    return {.code = code, .message = message};
  }
  return {.code = code,
          .message = fmt::format("ClickHouse at {} refused the user '{}'. Check the user name and the password. {}",
                                 replica.address(), account.user.empty() ? replica.connection->user : account.user,
                                 message.substr(0, message.find('\n')))};
}

std::string ResultReceiver::describe_foreign(const Replica& replica) const {
  const std::string body = replica.without_secrets(std::string(trim(text_)));
  const std::string quoted = body.empty() || !is_utf8(body) ? "" : ": " + abbreviate(body, 300);
  std::string_view advice = "Check the port and the path: ClickHouse's HTTP port is 8123, or 8443 with TLS.";
  if (head_.status == 404) {
    advice =
        "Check the port and the path: ClickHouse's HTTP port is 8123, or 8443 with TLS. A reverse proxy's path goes in "
        "CLICKHOUSE_PROXY_PATH, since a path in CLICKHOUSE_URL names a database.";
  }
  if (replica.is_known) advice = "A proxy on the way gave this answer.";
  if (head_.status == 401 || head_.status == 403)
    advice = "A proxy on the way refused the request. Check CHGATE_HEADERS, the user and the password.";
  if (head_.status == 414 || head_.status == 431)
    advice = "The URL is too long for a proxy on the way. Send fewer or shorter parameters.";
  if (is_gateway_failure()) advice = "A balancer or proxy there could not reach ClickHouse.";
  if (head_.status == 407) advice = "Check the user and the password in the proxy's address.";
  return fmt::format("{} did not answer as ClickHouse does (HTTP status {}{}). {}{}", replica.address(), head_.status,
                     quoted, advice, replica.port_hint());
}

std::vector<Column> ResultReceiver::opaque_columns() const {
  return has_rows() && rows_->state() == RowReader::State::Opaque ? rows_->opaque_columns() : std::vector<Column>();
}

Result ResultReceiver::take_result() {
  Result result = rows_ ? rows_->take() : Result();
  result.summary = parse_summary(head_.summary);
  for (const auto& [name, value] : result.summary) {
    if (name == "read_rows") result.rows_read = parse_number<uint64_t>(value).value_or(0);
    if (name == "read_bytes") result.bytes_read = parse_number<uint64_t>(value).value_or(0);
    if (name == "written_rows") result.rows_written = parse_number<uint64_t>(value).value_or(0);
  }
  return result;
}

}  // namespace chgate::clickhouse
