// Each check is submitted as a read of the caller's, so it sees just what the caller could see with `query`.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "common/json.h"
#include "common/text.h"
#include "gateway/gate/caller_policy.h"
#include "gateway/tools/agent/agent.h"
#include "gateway/tools/agent/checks.h"
#include "gateway/tools/agent/text_answer.h"
#include "gateway/tools/agent/tool_reader.h"
#include "gateway/tools/answers.h"
#include "gateway/upstream/clickhouse/error_codes.h"
#include "policy/guards/rules.h"

namespace chgate::tools {
namespace {

using namespace std::chrono_literals;

constexpr auto kDiagnosisTime = 120s;
constexpr auto kCheckTime = 20s;
constexpr auto kProbeTime = 5s;
constexpr size_t kMaxFindings = 12;

// The largest cluster that this server is part of. A Replicated database's own cluster is the last choice.
constexpr std::string_view kClusterSql =
    "SELECT cluster, uniqExact(host_address, port) AS servers FROM system.clusters GROUP BY cluster "
    "HAVING servers > 1 ORDER BY max(is_local) DESC, servers DESC, cluster = 'default' DESC, cluster LIMIT 1";
constexpr std::string_view kReplicaName = "concat(hostName(), ':', toString(tcpPort()))";

// Empty for all topics. Nothing if the word names none.
std::optional<std::string_view> topic_named(std::string_view given) {
  static const std::vector<std::pair<std::string_view, std::string_view>> kOtherWords{
      {"mutat", "mutations"}, {"fail", "errors"},  {"error", "errors"},     {"mem", "memory"},      {"slow", "queries"},
      {"quer", "queries"},    {"perf", "queries"}, {"repl", "replication"}, {"lag", "replication"}, {"part", "parts"},
      {"merge", "parts"},     {"disk", "disk"},    {"storage", "disk"},     {"space", "disk"}};
  const std::string word = to_lower(trim(given));
  if (word.empty() || word == "all") return "";
  for (const auto& [start, topic] : kOtherWords) {
    if (word.contains(start)) return topic;
  }
  return std::nullopt;
}

std::string_view severity_name(Finding::Severity severity) {
  if (severity == Finding::Severity::Critical) return "critical";
  if (severity == Finding::Severity::Warning) return "warning";
  return severity == Finding::Severity::Note ? "note" : "ok";
}

class Diagnosis {
 public:
  Diagnosis(const gate::CallContext& call, std::string_view topic)
      : policy_(gate::policy_for(call)), reader_(call, kDiagnosisTime), topic_(topic) {}

  // Fails if the server cannot be reached.
  std::expected<void, std::string> run() {
    find_cluster();
    for (const Check& check : all_checks()) {
      if (!unreachable_.empty()) return std::unexpected(unreachable_);
      if (topic_.empty() || check.topic == topic_) run_check(check);
    }
    if (!unreachable_.empty()) return std::unexpected(unreachable_);
    std::ranges::stable_sort(findings_, {}, &Finding::severity);
    return {};
  }

  std::string text() const {
    CappedLines lines(policy_->max_bytes);
    lines.add(scope_);
    for (const auto& [reason, tables] : unseen_)
      lines.add(fmt::format("Could not see {}: {}", join(tables, ", "), reason));
    std::vector<std::string> healthy;
    for (const std::string_view topic : kTopics) {
      if ((topic_.empty() || topic == topic_) && !doubtful_.contains(topic)) healthy.emplace_back(topic);
    }
    if (!healthy.empty()) lines.add(fmt::format("Nothing wrong found in: {}.", join(healthy, ", ")));
    size_t shown = 0;
    while (shown < std::min(findings_.size(), kMaxFindings) && lines.add(finding_text(findings_[shown], shown + 1)))
      ++shown;
    if (shown == findings_.size()) return lines.finish();
    return lines.finish(fmt::format("{} lesser findings are not shown. Ask for one topic.", findings_.size() - shown));
  }

 private:
  static std::string finding_text(const Finding& finding, size_t rank) {
    if (finding.severity == Finding::Severity::Figure) return fmt::format("- {}: {}", finding.title, finding.evidence);
    return fmt::format("{}. [{}] {}\n   Evidence: {}\n   Next: {}", rank, severity_name(finding.severity),
                       finding.title, finding.evidence, finding.next_step);
  }

  // Asking first keeps refusals that the caller did not provoke out of the audit trail.
  bool may_read(std::string_view table) const {
    const std::string sql = fmt::format("SELECT 1 FROM system.{}", table);
    const policy::Decision decision = policy::parse_and_decide({.sql = sql}, *policy_).decision;
    // Without the catalogue it cannot be decided, and the read itself says why.
    return decision.in_scope || decision.rule == policy::Rule::Connection;
  }

  std::expected<Json, ReadFailure> read(const std::string& sql, std::chrono::milliseconds longest) {
    auto rows = reader_.read(sql, longest);
    if (!rows && rows.error().is_unreachable) unreachable_ = rows.error().reason;
    return rows;
  }

  std::string all_replicas(std::string_view table) const {
    return fmt::format("clusterAllReplicas({}, system.{})", grammar::quote_string(cluster_), table);
  }

  void find_cluster() {
    if (!may_read("clusters")) return;
    const auto clusters = read(std::string(kClusterSql), kDiagnosisTime);
    if (!clusters) unseen_[clusters.error().reason].emplace_back("other replicas");
    if (!clusters || clusters->empty()) return;
    cluster_ = cell_text(clusters->at(0).at(0));
    const uint64_t servers = cell_number(clusters->at(0).at(1));

    const std::string probe =
        fmt::format("SELECT DISTINCT {} AS replica FROM {} ORDER BY replica", kReplicaName, all_replicas("one"));
    auto reached = read(probe, kProbeTime);
    if (!reached && !reached.error().is_refusal) {
      settings_ = " SETTINGS skip_unavailable_shards = 1";
      if (auto some = read(probe + settings_, kProbeTime)) reached = std::move(some);
    }
    if (reached) {
      describe_reach(*reached, servers);
      return;
    }
    unseen_[reached.error().reason].push_back("the other replicas of the cluster " + quoted(cluster_, 100));
    cluster_.clear();
    settings_.clear();
  }

  void describe_reach(const Json& reached, uint64_t servers) {
    scope_ =
        fmt::format("Checked {} of the {} replicas of the cluster {}.", reached.size(), servers, quoted(cluster_, 100));
    if (settings_.empty() || reached.size() >= servers) return;
    std::vector<std::string> names;
    for (const Json& row : reached) names.push_back(cell_text(row.at(0)));
    findings_.push_back({Finding::Severity::Critical,
                         fmt::format("Could not reach {}", count_of(servers - reached.size(), "replica")),
                         "only these answered: " + one_line(join(names, ", "), 300),
                         "Compare them with system.clusters, and check the others' processes and network"});
    doubtful_.insert("replication");
  }

  void not_seen(const Check& check, const std::string& reason) {
    doubtful_.insert(check.topic);
    const std::string name = fmt::format("system.{}", check.table);
    if (!std::ranges::contains(unseen_[reason], name)) unseen_[reason].push_back(name);
  }

  void run_check(const Check& check) {
    if (!may_read(check.table)) {
      not_seen(check, policy_->scoped_system_tables
                          ? "your role may not read it, or the server does not have it."
                          : "your role may not read it. CHGATE_SYSTEM_TABLES=scoped (a role's "
                            "system_tables) opens it within your scope.");
      return;
    }
    const std::string_view replica = cluster_.empty() ? "''" : kReplicaName;
    const std::string from = cluster_.empty() ? fmt::format("system.{}", check.table) : all_replicas(check.table);
    const auto rows = read(fmt::vformat(check.sql, fmt::make_format_args(replica, from)) + settings_, kCheckTime);
    if (!rows) {
      not_seen(check,
               rows.error().code == clickhouse::kUnknownTable ? "the server does not keep it." : rows.error().reason);
      return;
    }
    for (const Json& row : *rows) {
      Finding finding = check.read(row);
      if (const std::string name = cell_text(row.at(0)); !name.empty()) finding.title += fmt::format(" (on {})", name);
      if (finding.severity != Finding::Severity::Figure) doubtful_.insert(check.topic);
      if (finding.severity != Finding::Severity::Figure || !topic_.empty()) findings_.push_back(std::move(finding));
    }
  }

  std::shared_ptr<const policy::Policy> policy_;
  ToolReader reader_;
  std::string_view topic_;
  std::string cluster_;   // Empty where one server is checked.
  std::string settings_;  // For the end of each check.
  std::string scope_ = "Checked this server.";
  std::string unreachable_;
  std::vector<Finding> findings_;
  std::map<std::string, std::vector<std::string>> unseen_;  // By the reason.
  std::set<std::string_view> doubtful_;                     // Topics with a finding, or that were not wholly seen.
};

}  // namespace

ToolResult diagnose(const gate::CallContext& call, const Json& arguments) {
  const auto topic = topic_named(string_member(arguments, "topic"));
  if (!topic) {
    return invalid_arguments(call, "`topic` must be one of " + join({kTopics.begin(), kTopics.end()}, ", "));
  }
  return answer_lookup(call, {}, [&](const gate::Catalogue& /*catalogue*/) -> gate::Listed {
    Diagnosis diagnosis(call, *topic);
    if (const auto ran = diagnosis.run(); !ran) {
      return std::unexpected(clickhouse::Error{.kind = clickhouse::Error::Kind::Connection, .message = ran.error()});
    }
    std::string text = diagnosis.text();
    if (policy::hides_objects(policy_of(call)) || policy::guards::has_restrictions(policy_of(call))) {
      text += "\nTables and queries that your role hides or guards were not checked.";
    }
    return gate::Listing{std::move(text)};
  });
}

}  // namespace chgate::tools
