#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/release.h"
#include "common/text.h"
#include "gateway/upstream/clickhouse/connection.h"

namespace chgate::clickhouse {

// ClickHouse takes a URL of 1 MiB. A longer one gets no clear error from a server, and ends the embedded engine.
constexpr size_t kMaxParameterBytes = 1'000'000;

// Who a query runs as. Empty members mean the connection's own.
struct Account {
  std::string user;
  std::string password;
  std::string role;  // Several are separated by commas.
};

// As in the two servers replaced, a time outside UTC has its offset in Arrays, and none in Objects.
enum class RowShape { Arrays, Objects };

using Settings = std::map<std::string, std::string, std::less<>>;

// For an answer from the catalogue. A short CREATE VIEW can store a definition of any length.
inline constexpr uint64_t kMaxCatalogueAnswerBytes = uint64_t{32} << 20U;

// What the parser found in a caller's statement. The client does not read SQL itself.
struct StatementFacts {
  bool has_totals = false;                                    // WITH TOTALS, at any depth.
  bool needs_whole_subqueries = false;                        // No limit may cut one short in silence.
  std::vector<std::pair<std::string, std::string>> settings;  // Of every SETTINGS clause, with unquoted values.
};

// Makes a result shorter, for a reader who pays for each byte.
struct Abridging {
  // A longer value becomes a string of its start and its length. Zero for no limit.
  uint64_t max_cell_bytes = 0;
  // An aggregate function's state is replaced by advice on how to read it.
  bool states_as_advice = false;
};

// A column without an alias is named by its expression. Each key stands in the text that is sent, in place of its
// value.
using Respellings = std::map<std::string, std::string>;

struct Query {
  enum class Effect {
    Read,         // Sent with readonly=1, and retried once on a dead connection.
    ReadOutside,  // The same with readonly=2, which file(), url() and some generators need.
    Change,       // Never retried, never cut by a cap.
  };
  std::string sql;  // Without a FORMAT clause for its result.
  Effect effect = Effect::Read;
  size_t data_bytes = 0;  // How much of the end of `sql` is an INSERT's inline data.
  std::map<std::string, std::string, std::less<>> parameters;  // In ClickHouse's escaped text form.
  // Each takes effect, or the query is not run: the user may be unable to change one, or a proxy may drop it.
  std::map<std::string, std::string> settings;
  std::string database;  // Empty for default_database().
  std::string query_id;  // Empty for a random one.
  Account account;
  RowShape shape = RowShape::Arrays;
  Respellings respellings;
  // Zero means no limit.
  uint64_t max_rows = 0;
  uint64_t max_bytes = 0;  // Of Result::rows.
  std::chrono::milliseconds timeout{30'000};
  std::stop_token cancelled;
  // As `settings`, but one that the server's release lacks is left out.
  Settings pinned;
  // Each is sent if the release has it and the user may change it.
  Settings preferred;
  // The gateway wrote this read for itself. The user's profile cannot change or shorten its result: it is whole, up to
  // the caps above, or an error. A SELECT of several rows needs an ORDER BY, as it may be fetched in pages.
  bool own = false;
  StatementFacts facts;
  Abridging abridging;
};

struct Column {
  std::string name;
  std::string type;
};

struct Result {
  enum class Cut { No, AtRows, AtBytes };
  std::vector<Column> columns;
  std::string rows = "[]";  // A JSON array of rows.
  uint64_t row_count = 0;
  Cut cut = Cut::No;
  std::string query_id;
  double elapsed_seconds = 0;
  uint64_t rows_read = 0;
  uint64_t bytes_read = 0;
  uint64_t rows_written = 0;
  bool counts_withheld = false;                              // The caller may not know how much was read.
  std::vector<std::pair<std::string, std::string>> summary;  // X-ClickHouse-Summary, in its order.
  // Sentences for the caller, on anything but our caps that makes the result other than it seems. Usually empty.
  std::string notice;
  std::string totals;  // The row of WITH TOTALS as JSON, in the shape of the other rows. Usually empty.

  void add_notice(std::string_view sentence) { notice.append(notice.empty() ? "" : " ").append(sentence); }
};

struct Error {
  enum class Kind {
    Server,          // ClickHouse refused or failed the query.
    Connection,      // It was not reached, and nothing was changed.
    Timeout,         // The query was killed.
    Cancelled,       // The query was killed.
    OutcomeUnknown,  // A change was sent, and no answer came.
  };
  Kind kind = Kind::Server;
  std::optional<int> code;  // ClickHouse's.
  std::string message;      // Names the cause. Not yet filtered for the caller's scope.
  std::string failed_host;  // With ON CLUSTER, if the message is that of one host.
};

// A server as one account sees it.
struct Server {
  Release release;
  std::string version;  // In full, such as "24.8.14.39".
  std::string user;
  // What bare names resolve against: the configured database, or else the user's default as it was first seen.
  std::string default_database;
  // The account's value of each setting that the release has. Booleans are "0" and "1". If the user's limits keep it
  // from reading system.settings, these are only the limits and the settings that change how a statement is read.
  // Each call looks up about thirty of the 1,500, so they are hashed.
  std::unordered_map<std::string, std::string, TextHash, std::equal_to<>> settings;
};

// A pool of keep-alive connections to one service. Safe from any thread. Connects at first use.
class Client {
 public:
  // Asked again for each new connection, as the embedded engine starts on demand and moves when it restarts.
  using Locator = std::function<std::expected<Connection, std::string>()>;

  explicit Client(Locator locate);
  explicit Client(Connection connection);
  ~Client();

  std::expected<Result, Error> run(const Query& query);

  // Learnt at first use and again each minute. `caller` gives the account, the timeout and the cancellation.
  std::expected<std::shared_ptr<const Server>, Error> server(const Query& caller);

  // Server::default_database, but without a request if a database is configured.
  std::expected<std::string, Error> default_database(const Query& caller);

  // Proves that the service answers a query with these credentials. Sends no settings.
  std::expected<void, Error> ping(std::chrono::milliseconds timeout);

  // What the operator should know about this user's settings profile.
  std::expected<std::vector<std::string>, Error> profile_warnings(const Query& caller);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace chgate::clickhouse
