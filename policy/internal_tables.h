#pragma once

// ClickHouse keeps some tables' rows under names of its own: those of a materialized view in `.inner_id.<uuid>`, and
// those of a CREATE OR REPLACE that still runs in `_tmp_replace_<hash>`. Such a name does not tell whose rows they are.

#include <string>
#include <string_view>

namespace chgate::policy {

bool is_internal_table(std::string_view name);
// The same, as SQL about the column that holds the name.
std::string is_internal_table_sql(std::string_view column);

// Whether an internal table's name can start with a word, or hold it, apart from the name of the table that it serves.
bool may_start_internal_table(std::string_view word);
bool may_be_in_internal_table(std::string_view word);

}  // namespace chgate::policy
