// A statement can set hidden objects to work: an insert runs the materialized views on its table, and some commands
// act on the whole server. Their errors quote those objects' definitions, addresses and values.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "policy/decide.h"
#include "policy/guards/rules.h"

namespace chgate::policy {
namespace {

constexpr std::string_view kInView = "while pushing to view ";

// ClickHouse starts an error with "Code: 60."
std::string without_its_text(std::string_view message, std::string_view instead) {
  return fmt::format("{}. {} {}", message.substr(0, message.find('.')), instead, name_of_error(message));
}

// Each mention counts, as views can feed each other, and the caller's rows can put these words into the message too.
bool failed_in_hidden_view(std::string_view message, const Policy& policy) {
  constexpr size_t kMostNameBytes = 1000;
  for (size_t at = message.find(kInView); at != std::string_view::npos; at = message.find(kInView, at + 1)) {
    const std::string_view name = message.substr(at + kInView.size(), kMostNameBytes);
    if (filter_error(fmt::format("Code: {}", name), policy).starts_with("Code: [hidden]")) return true;
  }
  return false;
}

// A view that the caller can see may still read a guarded table, or feed one.
bool failed_in_view_beside_guards(std::string_view message, const Policy& policy) {
  return guards::has_restrictions(policy) && message.contains(kInView);
}

}  // namespace

std::string_view name_of_error(std::string_view message) {
  const std::string_view before_version = message.substr(0, message.rfind(" (version "));
  const std::string_view name = before_version.substr(std::min(before_version.rfind('('), before_version.size()));
  return name.find_first_not_of("()ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == std::string_view::npos ? name : "";
}

std::string withheld_view_error(int code) {
  return fmt::format("Code: {}. The rest is withheld, as it may come from a materialized view outside your scope.",
                     code);
}

bool may_come_from_views_query(const grammar::Statement& statement, int code) {
  // ALTER_OF_COLUMN_IS_FORBIDDEN and ACCESS_DENIED.
  constexpr std::array kOfTheTable{524, 497};
  using enum grammar::Change::Kind;
  const auto removes_a_name = [](const auto& change) {
    return change.kind == DropColumn || change.kind == RenameColumn;
  };
  return std::ranges::any_of(statement.changes, removes_a_name) && !std::ranges::contains(kOfTheTable, code);
}

bool withholds_view_error(std::string_view message, const Policy& policy) {
  return failed_in_hidden_view(message, policy) || failed_in_view_beside_guards(message, policy);
}

std::string filter_error(std::string_view message, const Policy& policy, const Judgement& judgement) {
  const grammar::Statement& statement = judgement.statement;
  const std::string_view sent = judgement.decision.forward;
  const std::string_view head = sent.substr(0, sent.size() - std::min(sent.size(), statement.data_bytes));
  if (!hides_objects(policy) || !message.starts_with("Code: ")) return filter_error(message, policy, head);

  if (statement.kind.verb == grammar::Verb::System && statement.objects.empty()) {
    return without_its_text(message, "The rest is withheld, as the command also acts on objects outside your scope.");
  }
  // The words that tell of a view stand at the end.
  if (statement.statement_class != grammar::StatementClass::Read && message.contains(kErrorWasCut)) {
    return without_its_text(message, "The error is too long to tell whether it is about objects in your scope.");
  }
  if (failed_in_hidden_view(message, policy)) {
    return without_its_text(message, "A materialized view outside your scope failed on these rows.");
  }
  if (failed_in_view_beside_guards(message, policy)) {
    return without_its_text(
        message, "A materialized view failed on these rows. It may use guarded tables, so the rest is withheld.");
  }
  // The statement may have waited for somebody else's mutation, whose error it then repeats.
  if (guards::has_restrictions(policy) && message.contains("during execution of mutation")) {
    return without_its_text(message,
                            "This or an earlier mutation of the table failed. It may use guarded tables, so the rest "
                            "is withheld. See system.mutations.");
  }
  return filter_error(message, policy, head);
}

}  // namespace chgate::policy
