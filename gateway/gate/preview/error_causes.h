#pragma once

// What a ClickHouse error says about its cause.

#include <algorithm>
#include <array>

#include "gateway/upstream/clickhouse/client.h"

namespace chgate::preview {

// It comes from what the rehearsal engine lacks and the server may have: rows, configuration, memory or time.
inline bool is_of_surroundings(const clickhouse::Error& error) {
  constexpr std::array kCodes{
      125,   // INCORRECT_RESULT_OF_SCALAR_SUBQUERY
      139,   // NO_ELEMENTS_IN_CONFIG
      159,   // TIMEOUT_EXCEEDED
      198,   // DNS_ERROR
      225,   // NO_ZOOKEEPER
      241,   // MEMORY_LIMIT_EXCEEDED
      279,   // ALL_CONNECTION_TRIES_FAILED
      478,   // UNKNOWN_POLICY
      479,   // UNKNOWN_DISK
      519,   // NO_REMOTE_SHARD_AVAILABLE
      1000,  // POCO_EXCEPTION, as from a socket
  };
  return error.kind != clickhouse::Error::Kind::Server || std::ranges::contains(kCodes, error.code.value_or(0));
}

// An expression is valid, and fails on one of the values that it is given.
inline bool is_about_a_value(const clickhouse::Error& error) {
  constexpr std::array kCodes{
      6,    // CANNOT_PARSE_TEXT
      25,   // CANNOT_PARSE_ESCAPE_SEQUENCE
      26,   // CANNOT_PARSE_QUOTED_STRING
      27,   // CANNOT_PARSE_INPUT_ASSERTION_FAILED
      32,   // ATTEMPT_TO_READ_AFTER_EOF
      38,   // CANNOT_PARSE_DATE
      41,   // CANNOT_PARSE_DATETIME
      69,   // ARGUMENT_OUT_OF_BOUND
      72,   // CANNOT_PARSE_NUMBER
      117,  // INCORRECT_DATA
      130,  // CANNOT_READ_ARRAY_FROM_TEXT
      131,  // TOO_LARGE_STRING_SIZE
      153,  // ILLEGAL_DIVISION
      190,  // SIZES_OF_ARRAYS_DONT_MATCH
      321,  // VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE
      349,  // CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN
      376,  // CANNOT_PARSE_UUID
      395,  // FUNCTION_THROW_IF_VALUE_IS_NON_ZERO
      407,  // DECIMAL_OVERFLOW
      467,  // CANNOT_PARSE_BOOL
      632,  // UNEXPECTED_DATA_AFTER_PARSED_VALUE
      675,  // CANNOT_PARSE_IPV4
      676,  // CANNOT_PARSE_IPV6
      691,  // UNKNOWN_ELEMENT_OF_ENUM
  };
  return std::ranges::contains(kCodes, error.code.value_or(0));
}

}  // namespace chgate::preview
