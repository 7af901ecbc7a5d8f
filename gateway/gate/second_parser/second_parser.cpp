#include "gateway/gate/second_parser/second_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/crypto.h"
#include "common/json.h"
#include "common/text.h"
#include "gateway/gate/second_parser/comparison.h"
#include "gateway/gate/second_parser/spelling.h"
#include "gateway/upstream/clickhouse/error_codes.h"

namespace chgate::second_parser {
namespace {

using clickhouse::Query;

constexpr std::string_view kPrinter = "formatQuerySingleLine";
constexpr size_t kDefaultMaxQuerySize = 262'144;
// Percent-encoded, this still fits the 8 KiB that proxies allow a URL.
constexpr size_t kMaxBytesInUrl = 2'000;

using Failure = Confirmed::error_type;
using Text = std::expected<std::string, Failure>;

std::unexpected<Failure> refuse(std::string_view why) {
  return std::unexpected<Failure>(policy::Refusal{policy::Rule::SecondParser, fmt::format("{} Nothing was run.", why)});
}

std::unexpected<Failure> refuse_difference(std::string_view what) {
  return refuse(
      fmt::format("ClickHouse and the gateway read this statement differently: they disagree on {}. Write it more "
                  "plainly. Put a name that is also a keyword in backticks, and a column's after its table's name.",
                  what));
}

bool has_opaque_data(const grammar::Statement& statement) {
  return statement.data_bytes > 0 && !statement.has_values();
}

// ClickHouse parses no further into a request than this.
size_t max_query_size(const Query& base, const clickhouse::Server* server) {
  std::string_view text;
  if (server != nullptr && server->settings.contains("max_query_size")) text = server->settings.at("max_query_size");
  if (base.settings.contains("max_query_size")) text = base.settings.at("max_query_size");
  const size_t size = parse_number<size_t>(text).value_or(kDefaultMaxQuerySize);
  return size == 0 ? std::string_view::npos / 2 : size;
}

class Questioner {
 public:
  Questioner(const policy::Judgement& judgement, const policy::Policy& policy, const Query& base, const Run& run,
             size_t max_size)
      : judgement_(judgement), policy_(policy), base_(base), run_(run), max_size_(max_size) {
    const std::string_view text = judgement.decision.forward;
    const size_t head_size = text.size() - judgement.statement.data_bytes;
    // To the server this text is only a string, so it would log a password in it.
    head_ = grammar::mask_secrets(text.substr(0, head_size));
    if (has_opaque_data(judgement.statement)) {
      data_ = text.substr(head_size, max_size + 1);
    } else if (judgement.statement.data_bytes > 0) {
      data_ = " (0)";  // The server's parser stops before the rows of VALUES, whatever they hold.
    }
  }

  // The server prints the statement as it understood it, and that spelling must name the same things as ours.
  Confirmed compare_spellings(grammar::Safeguards safeguards) const {
    grammar::Context context{.default_database = base_.database,
                             .parameters = base_.parameters,
                             .budget = grammar::Budget::of_call(base_.timeout, base_.cancelled),
                             .safeguards = safeguards};
    const Text spelling = print();
    if (!spelling) return std::unexpected(spelling.error());
    const auto ours = grammar::parse(head_, context);
    // A tree may grow with its text, but not with what ClickHouse's printing adds.
    context.budget.discount_text(spelling->size() - std::min(spelling->size(), head_.size()));
    const auto theirs = parse_printed(*spelling, context);
    if (context.budget.spent()) return std::unexpected<Failure>(policy::out_of_budget(context.budget));
    if (!ours || !theirs) return refuse_difference("its form");
    if (const auto what = difference(*ours, *theirs, policy_)) return refuse_difference(*what);
    if (!judgement_.decision.guard.tables.empty() && reads_a_table_more_often(*ours, *theirs)) {
      return refuse_difference("the objects that it names");
    }
    return {};
  }

  // If the server took any of the data for SQL, its syntax tree would differ from that of the head alone. EXPLAIN sends
  // the text as SQL, which is safe on old releases only: they cannot join two statements.
  Confirmed compare_trees() const {
    const Text alone = syntax_tree(head_, 0);
    const Text with_data = alone ? syntax_tree(head_ + std::string(data_), data_.size()) : alone;
    if (!with_data) return std::unexpected(with_data.error());
    if (*alone != *with_data) return refuse_difference("where its data begins");
    return {};
  }

 private:
  Query query(std::string sql) const {
    Query query{.sql = std::move(sql),
                .settings = base_.settings,
                .database = base_.database,
                .account = base_.account,
                .timeout = base_.timeout,
                .cancelled = base_.cancelled,
                .pinned = judgement_.decision.pinned};
    if (!base_.query_id.empty()) query.query_id = fmt::format("{}-parse-{}", base_.query_id, random_hex(2));
    return query;
  }

  Query query_to_print(const std::string& text) const {
    const bool in_url = text.size() <= kMaxBytesInUrl && is_utf8(text);
    // Base64 in the answer keeps bytes that are not UTF-8.
    Query printing = query(fmt::format("SELECT base64Encode({}({})) AS text", kPrinter,
                                       in_url ? "{q:String}" : grammar::quote_string(text)));
    printing.own = true;
    // ClickHouse prints some parts twice, such as the left side of BETWEEN, and these can nest.
    printing.max_bytes = (4 * head_.size()) + (size_t{1} << 20U);
    if (in_url) printing.parameters["q"] = escaped(text);
    // The client may add a clause of its own.
    constexpr size_t kRoom = 4096;
    if (const size_t size = printing.sql.size() + kRoom; size > max_size_ && !in_url) {
      printing.settings["max_query_size"] = std::to_string(size);
    }
    return printing;
  }

  static std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
      if (c == '\\' || c == '\t' || c == '\n' || c == '\r') result += '\\';
      result += c;
    }
    return result;
  }

  static bool is_from_parser(const clickhouse::Error& error) {
    return error.code == clickhouse::kSyntaxError || (error.code && error.message.contains(kPrinter));
  }

  std::expected<clickhouse::Result, clickhouse::Error> run_unlogged_if_allowed(const Query& query) const {
    Query unlogged = query;
    unlogged.settings["log_queries"] = "0";
    auto result = run_(std::move(unlogged));
    if (result || result.error().kind != clickhouse::Error::Kind::Server || is_from_parser(result.error()))
      return result;
    return run_(query);
  }

  Text print() const {
    const Query printing = query_to_print(head_ + std::string(data_));
    // ClickHouse leaves an INSERT's data out of its query log, but would not know this string for that.
    const auto result = has_opaque_data(judgement_.statement) ? run_unlogged_if_allowed(printing) : run_(printing);
    if (!result) return failure(result.error());
    if (result->cut != clickhouse::Result::Cut::No)
      return refuse("As ClickHouse prints this statement, it is too long to check. Nest it less.");
    const Json rows = parse_json(result->rows).value_or(Json());
    const bool is_one_string = rows.is_array() && rows.size() == 1 && rows[0].size() == 1 && rows[0][0].is_string();
    auto spelling = is_one_string ? from_base64(rows[0][0].get<std::string>()) : std::nullopt;
    if (!spelling) return refuse("ClickHouse did not say how it reads this statement.");
    return std::move(*spelling);
  }

  Text syntax_tree(const std::string& text, size_t data_bytes) const {
    Query explaining = query("EXPLAIN AST " + text);
    explaining.data_bytes = data_bytes;
    explaining.parameters = base_.parameters;
    const auto result = run_(std::move(explaining));
    if (!result) return failure(result.error());
    return result->rows;
  }

  std::unexpected<Failure> failure(const clickhouse::Error& error) const {
    if (!is_from_parser(error)) return std::unexpected<Failure>(error);
    // What follows the cause repeats the question.
    const std::string_view cause = std::string_view(error.message).substr(0, error.message.find(": In scope SELECT"));
    return refuse(
        fmt::format("ClickHouse cannot parse this statement: {}.", policy::filter_error(cause, policy_, head_)));
  }

  const policy::Judgement& judgement_;
  const policy::Policy& policy_;
  const Query& base_;
  const Run& run_;
  size_t max_size_;
  std::string head_;       // The statement up to its inline data.
  std::string_view data_;  // As much of that data as the server's parser can see.
};

}  // namespace

bool is_needed(const grammar::Statement& statement) {
  return policy::changes_something(statement) || has_opaque_data(statement) || statement.reading_may_differ;
}

Confirmed confirm(const policy::Judgement& judgement, const policy::Policy& policy, const Query& base, const Run& run,
                  const clickhouse::Server* server, grammar::Safeguards safeguards) {
  const Questioner questioner(judgement, policy, base, run, max_query_size(base, server));
  if (server == nullptr || server->release >= kFirstFullRelease) return questioner.compare_spellings(safeguards);
  return has_opaque_data(judgement.statement) ? questioner.compare_trees() : Confirmed();
}

}  // namespace chgate::second_parser
