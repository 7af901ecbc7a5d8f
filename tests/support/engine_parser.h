#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace chgate::testing {

// ClickHouse's own parser: libchdb.so in this process, which can hold one.
class EngineParser {
 public:
  enum class Class : uint32_t { ReadOnly, Mutating, MutatingGlobal, Control, Unknown };

  // The layout of chdb_query_analysis_v1.
  struct Analysis {
    uint32_t struct_size = sizeof(Analysis);
    uint32_t statements = 0;
    uint32_t flags = 0;
    Class statement_class = Class::Unknown;
  };

  // Throws when the library does not load.
  static const EngineParser& instance();

  // Only parses.
  Analysis classify(std::string_view sql) const;
  // Runs the caller's own SQL, and gives its raw tab-separated output or its error. Never pass it a public statement.
  std::expected<std::string, std::string> run(std::string_view sql) const;

 private:
  EngineParser();

  template <typename Function>
  Function* find(const char* name) const;

  void* library_;
  void* connection_ = nullptr;
  int (*classify_)(void*, const char*, size_t, const char*, size_t, Analysis*) = nullptr;
};

struct PublicStatement {
  std::string sql;
  bool valid = false;  // To ClickHouse's parser.
};

// Reads JSON lines of `sql` and `valid`, gzipped or not.
std::vector<PublicStatement> read_public_statements(const std::filesystem::path& file);

}  // namespace chgate::testing
