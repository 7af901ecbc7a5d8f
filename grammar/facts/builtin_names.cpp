// The lists are in lower case. tests/e2e/stored_code.test.mjs compares them with the engine's system.functions.

#include "grammar/facts/builtin_names.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <ranges>
#include <string>
#include <unordered_set>

#include "common/text.h"
#include "grammar/facts/catalog.h"

namespace chgate::grammar::facts {
namespace {

constexpr auto kCombinators =
    std::to_array<std::string_view>({"SimpleState", "ArgMax", "ArgMin", "Array", "Distinct", "ForEach", "If", "Map",
                                     "Merge", "Null", "OrDefault", "OrNull", "Resample", "State", "Tuple"});

// Each of these starts the names of many aggregates, and releases keep adding to them.
constexpr auto kAggregateFamilies =
    std::to_array<std::string_view>({"grouparray", "groupbit", "median", "quantile", "timeseries", "uniqcombined",
                                     "uniqexact", "uniqhll", "uniqtheta", "uniqupto"});

constexpr std::string_view kOtherAggregates =
    "aggthrow analysisofvariance anova any any_respect_nulls any_value any_value_respect_nulls anyheavy anylast "
    "anylast_respect_nulls anylastrespectnulls anyrespectnulls anyvaluerespectnulls approx_top_count approx_top_k "
    "approx_top_sum argandmax argandmin argmax argmin array_agg array_concat_agg avg avgweighted bit_and bit_or "
    "bit_xor boundingratio categoricalinformationvalue contingency corr corrmatrix corrstable count covar_pop "
    "covar_samp covarpop covarpopmatrix covarpopstable covarsamp covarsampmatrix covarsampstable cramersv "
    "cramersvbiascorrected cume_dist deltasum deltasumtimestamp dense_rank denserank distinctdynamictypes "
    "distinctjsonpaths distinctjsonpathsandtypes entropy estimatecompressionratio exponentialmovingaverage "
    "exponentialtimedecayedavg exponentialtimedecayedcount exponentialtimedecayedmax exponentialtimedecayedsum "
    "first_value first_value_respect_nulls firstvaluerespectnulls flamegraph group_concat groupconcat groupformat "
    "groupnumericindexedvector groupuniqarray histogram intervallengthsum kolmogorovsmirnovtest kurtpop kurtsamp "
    "lag laginframe largesttrianglethreebuckets last_value last_value_respect_nulls lastvaluerespectnulls lead "
    "leadinframe lttb mannwhitneyutest max max_by maxintersections maxintersectionsposition maxmappedarrays "
    "meanztest min min_by minmappedarrays mvtencode nonnegativederivative nothing nothingnull nothinguint64 "
    "nth_value ntile percent_rank percentrank rank rankcorr retention row_number sequencecount sequencematch "
    "sequencematchevents sequencenextnode simplelinearregression singlevalueornull skewpop skewsamp sparkbar "
    "st_asmvt std stddev stddev_pop stddev_samp stddevpop stddevpopstable stddevsamp stddevsampstable "
    "stochasticlinearregression stochasticlogisticregression string_agg studentttest studentttestonesample sum "
    "sumcount sumkahan summapfiltered summapfilteredwithoverflow summappedarrays summapwithoverflow "
    "sumwithoverflow theilsu topk topkweighted uniq var_pop var_samp varpop varpopstable varsamp varsampstable "
    "welchttest windowfunnel";

constexpr std::string_view kFunctionsInAnyCase =
    "_cast abs acos adddate age array_remove array_to_string arraypartialshuffle arrayshuffle ascii asin atan "
    "atan2 avg2 bin byteslice byteswap cardinality cast ceil ceiling char char_length character_length coalesce "
    "concat concat_ws connection_id connectionid cos countsubstrings crc32 crc32ieee crc64 curdate "
    "current_database current_date current_query_id current_schemas current_timestamp current_user currentschemas "
    "database date date_bin date_diff date_format date_trunc datediff datename day dayofmonth dayofweek dayofyear "
    "degrees distancecosine distancecosinetransposed distancel1 distancel2 distancel2squared distancel2transposed "
    "distancelinf distancelp exp factorial firstnondefault flatten floor format_bytes fqdn from_base64 from_days "
    "from_unixtime from_utc_timestamp fullhostname greatest hassubsequence hassubsequencecaseinsensitive "
    "hassubsequencecaseinsensitiveutf8 hassubsequenceutf8 hastokencaseinsensitive hastokencaseinsensitiveornull "
    "hex hmac hour hypot if ifnull inet6_aton inet6_ntoa inet_aton inet_ntoa initcap initial_query_id "
    "initial_query_start_time instr ismergetreepartcoveredby isnull json_array_length last_day lcase least left "
    "length ln localtime localtimestamp locate log log10 log2 lower lpad makedate makedate32 makedatetime "
    "makedatetime64 max2 mergetreepartinfo microsecond mid midpoint millisecond min2 minute mod modornull month "
    "monthname nanosecond natural_sort_key normalizel1 normalizel2 normalizelinf normalizelp norml1 norml2 "
    "norml2squared normlinf normlp not now now64 nullif octet_length overlay pi pmod pmodornull position "
    "positive_modulo positive_modulo_or_null positivemodulo positivemoduloornull pow power quarter query_id "
    "radians rand rand32 regexp_extract regexp_instr regexp_matches regexp_replace regexp_substr regexpinstr "
    "repeat replace reverse revision right round rpad scalarproduct scalarproducttransposed schema second "
    "session_user sign sin soundex space sqr sqrt str_to_date str_to_map subdate substr substring substring_index "
    "tan tanh time_bucket timediff timestamp timestamp_diff timestampdiff timezone to_base64 to_days to_unixtime "
    "to_utc_timestamp today todecimalstring trunc truncate ucase unbin unhex unnest upper user utc_timestamp "
    "utctimestamp vectordifference vectorsum version week width_bucket year yearweek yyyymmddhhmmsstodatetime "
    "yyyymmddtodate yyyymmddtodate32";

// The parser or the analyzer handles these by name.
constexpr std::string_view kSpecialForms =
    "all columns cube date_add date_sub dateadd datesub exists extract grouping lambda ltrim rollup rtrim "
    "timestamp_add "
    "timestamp_sub timestampadd timestampsub trim untuple";

using Words = std::unordered_set<std::string_view>;

Words words_of(std::initializer_list<std::string_view> lists) {
  Words words;
  for (const std::string_view list : lists) {
    for (const auto word : std::views::split(list, ' ')) words.emplace(word);
  }
  return words;
}

const Words kAggregateWords = words_of({kOtherAggregates});
const Words kBuiltinWords = words_of({kOtherAggregates, kFunctionsInAnyCase, kSpecialForms});

bool is_aggregate(std::string_view name) {
  const std::string lower = to_lower(name);
  return kAggregateWords.contains(lower) ||
         std::ranges::any_of(kAggregateFamilies, [&](std::string_view family) { return lower.starts_with(family); });
}

bool is_aggregate_with_combinators(std::string_view name) {
  return std::ranges::any_of(kCombinators, [name](std::string_view combinator) {
    if (!name.ends_with(combinator)) return false;
    const std::string_view rest = name.substr(0, name.size() - combinator.size());
    return is_aggregate(rest) || is_aggregate_with_combinators(rest);
  });
}

}  // namespace

bool is_builtin_spelling(std::string_view name) {
  return kBuiltinWords.contains(to_lower(name)) || is_aggregate_with_combinators(name);
}

// The names of some table functions start as a family of aggregates does.
bool is_aggregate_spelling(std::string_view name) {
  return (is_aggregate(name) || is_aggregate_with_combinators(name)) && !find_table_function(name);
}

}  // namespace chgate::grammar::facts
