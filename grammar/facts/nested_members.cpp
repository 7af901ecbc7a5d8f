// The members of a Nested column share one list of lengths. If a merge computes one of them apart from the others, and
// that one comes out shorter, ClickHouse 26.7 reads past its end and returns the server's memory.

#include <algorithm>
#include <array>

#include "common/text.h"
#include "grammar/facts/rules.h"
#include "grammar/facts/walker.h"

namespace chgate::grammar::facts {
namespace {

bool may_name_a_member(Node name) { return nested_prefix(name) != ""; }

bool is_aggregate(Node type) { return equals_ignoring_case(type.value(), "SimpleAggregateFunction"); }

bool is_array(Node type) {
  if (is_aggregate(type)) return std::ranges::any_of(type.children(Rule::DataType), is_array);
  // The geometric types are arrays too.
  constexpr std::array kArrays{"Array", "Ring", "LineString", "MultiLineString", "Polygon", "MultiPolygon"};
  return std::ranges::any_of(kArrays, [&](const char* array) { return equals_ignoring_case(type.value(), array); });
}

void refuse_member(Walker& walker) {
  walker.findings().unscoped(
      "a default, TTL or aggregate for a member of a Nested column can make ClickHouse show its memory. "
      "Any array with a dot in its name is such a member. Leave that out, or choose a name without a dot");
}

}  // namespace

void check_member_definition(Walker& walker, Node column, Node /*parent*/, const Place& /*place*/) {
  const std::optional<Node> given = column.child(Rule::ColumnDefault);
  const std::optional<Node> type = column.child(Rule::DataType);
  const bool is_computed = (given && !given->has("ALIAS") && !given->has("EPHEMERAL")) ||
                           column.child(Rule::ColumnTtl) || (type && is_aggregate(*type));
  const bool has_members = type && equals_ignoring_case(type->value(), "Nested");
  // Each member is stored under the column's name and its own, and later checks hold copies of those.
  constexpr size_t kCopies = 4;
  if (has_members)
    walker.findings().charge(kCopies * column.first_child()->source().size() * type->children(Rule::DataType).size());
  if (is_computed && (has_members || (may_name_a_member(*column.first_child()) && (!type || is_array(*type)))))
    refuse_member(walker);
  // ClickHouse takes the type from the default, and that can be Nested.
  if (!type && given && column.child(Rule::ColumnTtl))
    walker.findings().unscoped("a column with a default and a TTL could be a Nested one. Write its type");
}

// TTL ... GROUP BY ... SET
void check_member_assignments(Walker& walker, Node action, Node /*parent*/, const Place& /*place*/) {
  const auto sets_a_member = [](Node assignment) { return may_name_a_member(*assignment.first_child()); };
  if (std::ranges::any_of(action.children(Rule::Assignment), sets_a_member)) refuse_member(walker);
}

}  // namespace chgate::grammar::facts
