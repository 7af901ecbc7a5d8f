#pragma once

namespace chgate::grammar::facts {

class Walker;

// ClickHouse's parser makes DISTINCT, FILTER and, in some releases, RESPECT NULLS a part of the function's name:
// f(DISTINCT x) calls fDistinct, which can be the caller's lambda. Other checks go by the name as it is written, so
// this refuses those words on all but aggregate functions, whose names no check relies on.
void check_renamed_calls(Walker& walker);

}  // namespace chgate::grammar::facts
