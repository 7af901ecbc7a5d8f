#include "grammar/facts/catalog.h"

#include <algorithm>
#include <initializer_list>
#include <ranges>
#include <string>
#include <unordered_map>

#include "common/text.h"
#include "grammar/syntax/secrets.h"

namespace chgate::grammar::facts {
namespace {

using enum Shape;

struct Row {
  Callee callee;
  std::string_view names;  // Separated by spaces.
};

class Names {
 public:
  Names(std::initializer_list<Row> rows) {
    for (const Row& row : rows) {
      for (const auto name : std::views::split(row.names, ' ')) callees_.emplace(std::string_view(name), row.callee);
    }
  }

  std::optional<Callee> find(std::string_view name) const {
    const auto found = callees_.find(name);
    return found == callees_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<std::string_view, Callee> callees_;
};

const Names kFunctions{
    {{In},
     "in notIn nullIn notNullIn globalIn globalNotIn globalNullIn globalNotNullIn inIgnoreSet notInIgnoreSet "
     "nullInIgnoreSet notNullInIgnoreSet globalInIgnoreSet globalNotInIgnoreSet globalNullInIgnoreSet "
     "globalNotNullInIgnoreSet"},
    {{Qualified}, "dictHas dictIsIn"},
    {{ColumnLookup}, "hasColumnInTable"},
    {{Database}, "getMaxTableNameLengthForDatabase"},
    {{HigherOrder},
     "arrayAll arrayAvg arrayCompact arrayCount arrayCumSum arrayCumSumNonNegative arrayDifference "
     "arrayExists arrayFill arrayFilter arrayFirst arrayFirstIndex arrayFirstOrNull arrayFold arrayLast arrayLastIndex "
     "arrayLastOrNull arrayMap arrayMax arrayMin arrayProduct "
     "arrayReverseFill arrayReverseSort arrayReverseSplit arraySort arraySplit arraySum mapAll mapApply "
     "mapExists mapFilter mapReverseSort mapSort"},
    {{HigherOrder, Access::Read, 1},
     "arrayBottomK arrayPartialReverseSort arrayPartialSort arrayTopK mapPartialReverseSort mapPartialSort"},
    {{Aggregate}, "arrayReduce arrayReduceInRanges initializeAggregation"},
    {{Structure}, "structureToCapnProtoSchema structureToProtobufSchema"},
    {{File}, "file"},
    {{Macro}, "getMacro"},
    {{Outside},
     "catboostEvaluate generateSerialID getClientHTTPHeader getMergeTreeSetting getServerSetting "
     "showCertificate"},
};

std::optional<Callee> find_function_family(std::string_view name) {
  if (name.starts_with("dictGet") || name.starts_with("joinGet") || name.starts_with("naiveBayesClassifier"))
    return Callee{Qualified};
  if (name.starts_with("__")) return Callee{Internal};
  const bool calls_a_model =
      name.size() > 2 && (name.starts_with("ai") || name.starts_with("AI")) && name[2] >= 'A' && name[2] <= 'Z';
  return calls_a_model ? std::optional(Callee{Outside}) : std::nullopt;
}

const Names kTableFunctionsInAnyCase{
    {{Structure}, "values"},
    {{Format}, "format"},
    {{Query}, "view"},
};

const Names kTableFunctions{
    {{Local}, "numbers numbers_mt zeros zeros_mt primes generateSeries generate_series SQLStandardValues fuzzQuery"},
    {{Sample}, "fuzzJSON"},
    {{Structure}, "generateRandom null input"},
    {{Query}, "viewExplain"},
    {{Query, Access::Write}, "viewIfPermitted"},
    {{Merge}, "merge"},
    {{Qualified}, "dictionary"},
    {{DatabaseTable}, "mergeTreeIndex mergeTreeProjection mergeTreeTextIndex mergeTreeAnalyzeIndexes"},
    {{Table}, "loop"},
    {{Table, Access::Write}, "timeSeriesData timeSeriesSamples timeSeriesTags timeSeriesMetrics"},
    {{Table, Access::Read, 2}, "prometheusQuery"},
    {{Table, Access::Read, 3}, "timeSeriesSelector"},
    {{Table, Access::Read, 4}, "prometheusQueryRange"},
    {{File}, "file"},
    {{Url}, "url s3 gcs oss cosn"},
    {{Remote, Access::Write}, "remote remoteSecure"},
    {{Cluster, Access::Write}, "cluster clusterAllReplicas"},
    // A data lake's metadata can point anywhere, so no folder or URL prefix opens one.
    {{Outside},
     "deltaLake deltaLakeAzure deltaLakeAzureCluster deltaLakeCluster deltaLakeLocal deltaLakeS3 deltaLakeS3Cluster "
     "hudi hudiCluster iceberg icebergAzure icebergAzureCluster icebergCluster icebergHDFS icebergHDFSCluster "
     "icebergLocal icebergLocalCluster icebergS3 icebergS3Cluster paimon paimonAzure paimonAzureCluster paimonCluster "
     "paimonHDFS paimonHDFSCluster paimonLocal paimonS3 paimonS3Cluster"},
    {{Outside},
     "arrowFlight arrowstream azureBlobStorage azureBlobStorageCluster executable fileCluster filesystem hdfs "
     "hdfsCluster hive jdbc mongodb mysql odbc postgresql redis s3Cluster sqlite urlCluster ytsaurus"},
    {{Opaque}, "eval mergeTreeAnalyzeIndexesUUID"},
};

const Names kTableEngines{
    {{Local},
     "MergeTree AggregatingMergeTree CoalescingMergeTree CollapsingMergeTree GraphiteMergeTree ReplacingMergeTree "
     "SummingMergeTree VersionedCollapsingMergeTree Log TinyLog StripeLog Memory Null Set Join GenerateRandom "
     "FuzzQuery"},
    {{Sample}, "FuzzJSON"},
    // Their queries and targets stand in clauses of their own.
    {{Local}, "View MaterializedView WindowView TimeSeries"},
    {{Keeper},
     "ReplicatedMergeTree ReplicatedAggregatingMergeTree ReplicatedCoalescingMergeTree ReplicatedCollapsingMergeTree "
     "ReplicatedGraphiteMergeTree ReplicatedReplacingMergeTree ReplicatedSummingMergeTree "
     "ReplicatedVersionedCollapsingMergeTree SharedMergeTree SharedAggregatingMergeTree SharedCoalescingMergeTree "
     "SharedCollapsingMergeTree SharedGraphiteMergeTree SharedReplacingMergeTree SharedSummingMergeTree "
     "SharedVersionedCollapsingMergeTree"},
    {{Merge}, "Merge"},
    {{Qualified}, "Dictionary"},
    {{Table}, "Loop"},
    {{Table, Access::Write}, "Alias"},
    {{DatabaseTable, Access::Write}, "Buffer"},
    {{Url}, "URL S3 GCS OSS COSN"},
    {{Remote, Access::Write}, "Distributed Remote RemoteSecure"},
    {{Outside},
     "ArrowFlight ArrowStream AzureBlobStorage AzureQueue DeltaLake DeltaLakeAzure DeltaLakeLocal DeltaLakeS3 "
     "EmbeddedRocksDB Executable ExecutablePool File FileLog HDFS Hive Hudi Iceberg IcebergAzure IcebergHDFS "
     "IcebergLocal IcebergS3 JDBC Kafka KeeperMap MaterializedPostgreSQL MongoDB MySQL NATS ODBC Paimon PaimonAzure "
     "PaimonHDFS PaimonLocal PaimonS3 PostgreSQL RabbitMQ Redis S3Queue SQLite YTsaurus"},
    {{Opaque}, "QueryRunner"},
};

const Names kDatabaseEngines{
    {{Local}, "Atomic Ordinary Memory Lazy"},
    {{Keeper}, "Replicated"},
    {{Outside}, "Backup DataLakeCatalog Filesystem HDFS MaterializedPostgreSQL MySQL PostgreSQL S3 SQLite"},
    {{Opaque}, "Dictionary"},
};

const Names kDictionarySources{
    {{Local}, "null"},
    {{Table}, "clickhouse"},
    {{Outside},
     "cassandra executable executable_pool file http jdbc library mongodb mysql odbc postgresql redis yamlregexptree "
     "ytsaurus"},
};

const Names kFunctionsWithoutStrings{
    {{},
     "tuple array map range toBool toInt8 toInt16 toInt32 toInt64 toInt128 toInt256 toUInt8 toUInt16 toUInt32 toUInt64 "
     "toUInt128 toUInt256 toFloat32 toFloat64 toDecimal32 toDecimal64 toDecimal128 toDecimal256 toDate toDate32 "
     "toDateTime toDateTime64 toTime toTime64 toUUID toIPv4 toIPv6 now now64 today yesterday"},
};

// In lower case. Most stand behind an operator or a parameter.
const Names kOtherFunctionsReliedOn{
    {{}, "currentdatabase current_database database regexp negate plus minus multiply divide cast _cast"},
};

const Names kReadonlyTableFunctions{
    {{}, "numbers numbers_mt generateSeries generate_series generateRandom values view merge null"},
};

// Both in lower case.
const Names kCodecs{
    {{},
     "default none lz4 lz4hc zstd zstd_qat deflate_qpl delta doubledelta gorilla fpc gcd t64 alp zxc quantized "
     "multiple "
     "aes_128_gcm_siv aes_256_gcm_siv"},
};
const Names kIndexTypes{
    {{}, "minmax set bloom_filter ngrambf_v1 tokenbf_v1 sparse_grams text vector_similarity hypothesis"},
};

const Names kRowRemovingSettings{
    {{},
     "max_rows_to_keep max_bytes_to_keep min_rows_to_keep min_bytes_to_keep clean_deleted_rows "
     "enable_replacing_merge_with_cleanup_for_min_age_to_force_merge"},
};

}  // namespace

std::optional<Callee> find_function(std::string_view name) {
  const std::optional<Callee> callee = kFunctions.find(name);
  return callee ? callee : find_function_family(name);
}

std::optional<Callee> find_table_function(std::string_view name) {
  const std::optional<Callee> callee = kTableFunctions.find(name);
  return callee ? callee : kTableFunctionsInAnyCase.find(to_lower(name));
}

std::optional<Callee> find_table_engine(std::string_view name) { return kTableEngines.find(name); }
std::optional<Callee> find_database_engine(std::string_view name) { return kDatabaseEngines.find(name); }
std::optional<Callee> find_dictionary_source(std::string_view name) { return kDictionarySources.find(to_lower(name)); }

bool is_codec(std::string_view name) { return kCodecs.find(to_lower(name)).has_value(); }
bool is_index_type(std::string_view name) { return kIndexTypes.find(to_lower(name)).has_value(); }

bool gives_no_string(std::string_view function) { return kFunctionsWithoutStrings.find(function).has_value(); }

bool takes_secret_words(std::string_view function) {
  const auto call = syntax::find_credential_call(to_lower(function), syntax::Rule::TableFunction);
  return equals_ignoring_case(function, "disk") || (call && call->kind != syntax::CredentialCall::Kind::Cipher);
}

bool is_relied_on(std::string_view function) {
  return gives_no_string(function) || kOtherFunctionsReliedOn.find(to_lower(function)) || takes_secret_words(function);
}

bool works_under_readonly_1(std::string_view table_function) {
  return kReadonlyTableFunctions.find(table_function).has_value();
}

bool setting_removes_rows(std::string_view name) { return kRowRemovingSettings.find(name).has_value(); }

}  // namespace chgate::grammar::facts
