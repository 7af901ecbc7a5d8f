cmake_minimum_required(VERSION 3.28)
project(chgate VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

set(CHGATE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

find_package(CLI11 REQUIRED)
find_path(BOOST_HEADERS boost/beast/http/basic_parser.hpp REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)

include(cmake/flags.cmake)
include(cmake/httplib.cmake)
include(cmake/parts.cmake)

chgate_precompile(precompiled cmake/precompiled.h nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)

# One target a layer. A layer may use only those that it names here, and what they use. tools/lint checks the includes.
chgate_library(common USES fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog Threads::Threads)
add_subdirectory(grammar)
chgate_library(policy USES chgate_grammar)
chgate_library(audit USES chgate_common)
chgate_library(gateway/network USES chgate_common chgate_httplib)
chgate_library(gateway/upstream USES chgate_gateway_network chgate_policy ${CMAKE_DL_LIBS})
chgate_library(gateway/identity USES chgate_gateway_network chgate_policy)
chgate_library(gateway/gate USES chgate_gateway_upstream chgate_gateway_identity chgate_audit prometheus-cpp::core)
chgate_library(gateway/tools USES chgate_gateway_gate)
chgate_library(gateway/mcp USES chgate_gateway_tools)
chgate_library(gateway/transport USES chgate_gateway_mcp)
chgate_library(gateway/config USES chgate_gateway_transport)
chgate_library(gateway/app USES chgate_gateway_config)
target_compile_definitions(chgate_common PRIVATE CHGATE_VERSION="${PROJECT_VERSION}")
target_include_directories(chgate_gateway_upstream SYSTEM PRIVATE "${BOOST_HEADERS}")

chgate_program(chgate tools/cli USES chgate_gateway_app CLI11::CLI11)
include(cmake/package.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
  chgate_program(parser_benchmark tools/benchmarks/parser USES chgate_policy chgate_tests_support)
  chgate_program(relay_benchmark tools/benchmarks/relay USES chgate_common)
  set_target_properties(parser_benchmark relay_benchmark PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# These link only with clang, as tools/fuzz builds them.
chgate_program(parser_fuzzer tests/fuzz/parser USES chgate_grammar)
chgate_program(rows_fuzzer tests/fuzz/rows USES chgate_gateway_upstream)
set_target_properties(parser_fuzzer rows_fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
set_property(TARGET parser_fuzzer rows_fuzzer APPEND PROPERTY LINK_OPTIONS -fsanitize=fuzzer)
