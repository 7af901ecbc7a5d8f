#include "gateway/upstream/clickhouse/session.h"

#include <fmt/format.h>

#include "grammar/text.h"

namespace chgate::clickhouse {
namespace {

// What shows the effect of a URL parameter.
std::string effect_of(std::string_view name) {
  if (name == "database") return "currentDatabase()";
  return setting_sql(name == kGetMethod ? "readonly" : name);
}

}  // namespace

std::expected<Plan, Error> Session::plan(const Query& query, Call& call) {
  // Each round learns about at least one more name.
  for (;;) {
    std::unique_lock lock(mutex_);
    auto plan = make_plan(query, profile_, dropped_);
    if (!plan) return plan;
    std::vector<std::string> untested;
    for (const std::string& name : plan->essential) {
      if (!arriving_.contains(name)) untested.push_back(name);
    }
    if (untested.empty()) return plan;
    lock.unlock();
    if (const auto tested = test_parameters(untested, *plan, call); !tested) return std::unexpected(tested.error());
  }
}

Names Session::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

std::expected<void, Error> Session::test_parameters(const std::vector<std::string>& names, const Plan& plan,
                                                    Call& call) {
  Plan probe{.replica = plan.replica, .by_get = plan.by_get};
  if (const auto dialect = plan.parameters.find("dialect"); dialect != plan.parameters.end())
    probe.parameters.insert(*dialect);
  const Plan bare{.parameters = probe.parameters, .replica = plan.replica};
  std::vector<std::string> effects;
  for (const std::string& name : names) {
    effects.push_back(effect_of(name));
    if (const auto found = plan.parameters.find(name); found != plan.parameters.end()) probe.parameters.insert(*found);
  }
  const auto seen = call.constants(effects, probe);
  if (!seen) return std::unexpected(seen.error());

  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    const std::string_view value = plain_value((*seen)[i]);
    bool arrives = name == kGetMethod ? value != "0" : value == plan.value(name, profile_);
    // ClickHouse can write a value in another way, as 1000 for '1K'. Any effect of the parameter then shows it.
    const bool is_other_notation =
        !arrives && name != kGetMethod && name != "database" && value != profile_.value(name);
    if (is_other_notation) {
      const auto usual = call.constants({effects[i]}, bare);
      if (!usual && !usual.error().code) return std::unexpected(usual.error());
      // A custom setting does not exist until it is set.
      arrives = !usual || usual->front() != (*seen)[i];
    }
    const std::scoped_lock lock(mutex_);
    (arrives ? arriving_ : dropped_).insert(name);
  }
  return {};
}

}  // namespace chgate::clickhouse
