#pragma once

// The codes of the errors that the gateway tells apart, named as ClickHouse names them.

namespace chgate::clickhouse {

constexpr int kThereIsNoColumn = 8;
constexpr int kNotFoundColumnInBlock = 10;
constexpr int kNoSuchColumnInTable = 16;
constexpr int kUnknownFunction = 46;
constexpr int kUnknownIdentifier = 47;
constexpr int kUnknownTable = 60;
constexpr int kSyntaxError = 62;
constexpr int kCannotConvertType = 70;
constexpr int kUnknownDatabase = 81;
constexpr int kUnknownSetting = 115;
constexpr int kTooManyRows = 158;
constexpr int kTimeoutExceeded = 159;
constexpr int kTooSlow = 160;
constexpr int kReadonly = 164;
constexpr int kMemoryLimitExceeded = 241;
constexpr int kTooDeepRecursion = 306;
constexpr int kTooManyBytes = 307;
constexpr int kMutationFailed = 341;
constexpr int kDialectDisabled = 344;
constexpr int kThrowIf = 395;
constexpr int kTooManyRowsOrBytes = 396;  // Of the result.
constexpr int kSettingConstraintViolation = 452;
constexpr int kAccessDenied = 497;

}  // namespace chgate::clickhouse
