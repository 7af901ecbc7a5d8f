#pragma once

#include "gateway/gate/call.h"

namespace chgate::gate {

// ClickHouse says at the end of an error that a materialized view failed. But it cuts an error at the words
// "Stack trace", which an inserted value can hold, after an ending of its own. And a view can fail a DROP COLUMN
// without being named. So unless the text is withheld anyway, this asks the server whether a view could have quoted
// hidden data, and if so withholds it.
clickhouse::Error without_views_text(StatementCall& current, clickhouse::Error error);

}  // namespace chgate::gate
