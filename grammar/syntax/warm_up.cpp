#include <array>
#include <tuple>

#include "grammar/syntax/tree.h"
#include "grammar/text.h"

namespace chgate::grammar {
namespace {

// The commonest shapes come first.
constexpr auto kSamples = std::to_array<std::string_view>({
    "SELECT a, count() AS n FROM db.t WHERE b = 'x' AND c > 1 GROUP BY a ORDER BY n DESC LIMIT 10",
    "SELECT * FROM t LIMIT 5;",
    "SELECT name, type FROM system.columns WHERE database = {d:String} AND table IN ('a', 'b') ORDER BY name",
    "SELECT toDate(t.a) AS day, count(*), count(DISTINCT b), round(sum(c) / 2.5 * 100, 2) total FROM db.t AS t "
    "LEFT JOIN db.u u ON t.id = u.id WHERE t.a >= now() - INTERVAL 7 DAY AND (b != '' OR c IS NOT NULL) "
    "GROUP BY day, b HAVING count() > 1 ORDER BY day ASC, total DESC LIMIT 10 OFFSET 5 FORMAT JSON",
    "WITH c AS (SELECT a, b FROM t WHERE a BETWEEN 1 AND 2 AND b NOT LIKE 'x%'), d AS (SELECT 1) "
    "SELECT CASE WHEN a < 1 THEN 'x' ELSE b END AS e, row_number() OVER (PARTITION BY a ORDER BY b DESC) "
    "FROM c INNER JOIN (SELECT DISTINCT a FROM d) AS f USING (a) WHERE a NOT IN (SELECT a FROM d) "
    "UNION ALL SELECT quantile(0.5)(a), arrayMap(x -> x + 1, [1, 2])[1], CAST(a AS UInt8), b::String FROM t FINAL "
    "SETTINGS max_threads = 1",
    "DESCRIBE TABLE db.t",
    "SHOW TABLES FROM db",
    "SHOW CREATE TABLE db.t",
    "INSERT INTO db.t (a, b) VALUES (1, 'x'), (2, now())",
});

}  // namespace

void warm_up() {
  for (const std::string_view sample : kSamples) std::ignore = syntax::parse_tree(sample);
}

}  // namespace chgate::grammar
