#pragma once

// The steps of a call, each in a file of its own. gate.cpp gives their order.

#include <optional>
#include <variant>

#include "gateway/gate/call.h"

namespace chgate::gate {

// Why a call cannot go on: a rule refuses it, or ClickHouse could not be asked. Either is recorded as a DENY.
using Obstacle = std::variant<Refusal, clickhouse::Error>;
using Checked = std::optional<Obstacle>;
using End = decltype(CallResult::end);

// Learns the default database, and then parses and decides.
Checked apply_policy(StatementCall& current);

// The operator's hook hears of refused calls too. It can refuse, and can change how the query runs. It cannot allow.
void consult_hook(CallInProgress& current);

// Has ClickHouse say how it reads a change, or a statement with opaque data, and refuses if the gateway read it
// otherwise.
Checked confirm_reading(StatementCall& current);

// Refuses a CREATE TABLE ... AS that would copy a protected table's engine, if that engine writes somewhere else.
// Likewise for any such engine beside a PARTITION BY.
Checked check_copied_engine(StatementCall& current);

// Without the delete flag, refuses to give a column the name of another's subcolumn, or of an expression.
Checked check_column_names(StatementCall& current);

// For a check of what running a change would do. A preview goes on, and says if running it would be refused.
Checked obstruct_execution(StatementCall& current, Obstacle obstacle);

// Refuses a read that would scan more than max_scan_rows.
Checked check_cost(StatementCall& current);

// Asks a human before a statement that is destructive, or that the policy lists. Gives nothing if the statement may run
// now.
std::optional<End> await_approval(StatementCall& current);

// Sends the statement, and records the outcome.
End forward(StatementCall& current);

// Refuses a change from a caller who has several connections and named none.
void require_named_connection(StatementCall& current);
// Says in a preview which connection it is about, if that has a name.
preview::Preview name_connection(preview::Preview found, const upstream::Target& target);

}  // namespace chgate::gate
