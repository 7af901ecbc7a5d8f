#include "tests/support/engine_parser.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <ranges>
#include <stdexcept>

#include "tests/support/paths.h"

namespace chgate::testing {
namespace {

std::filesystem::path library_path() {
  const char* const named = std::getenv("CHGATE_LIBCHDB");
  return named != nullptr ? named : chgate_program().parent_path() / "../../.toolchain/chdb/libchdb.so";
}

}  // namespace

template <typename Function>
Function* EngineParser::find(const char* name) const {
  void* const symbol = dlsym(library_, name);
  if (symbol == nullptr) throw std::runtime_error(std::string("libchdb.so lacks ") + name);
  return reinterpret_cast<Function*>(symbol);
}

EngineParser::EngineParser() : library_(dlopen(library_path().c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) throw std::runtime_error(dlerror());
  find<void(int)>("chdb_set_signal_handlers_enabled")(0);
  std::array arguments{"clickhouse", "--implicit_select=0"};
  void** const handle = find<void**(int, const char**)>("chdb_connect")(arguments.size(), arguments.data());
  if (handle == nullptr) throw std::runtime_error("chdb_connect failed");
  connection_ = *handle;
  classify_ = find<std::remove_pointer_t<decltype(classify_)>>("chdb_classify_query_n");
  if (const auto set =
          run("SET implicit_select = 0, max_query_size = 100000000, output_format_parallel_formatting = 0");
      !set) {
    throw std::runtime_error(set.error());
  }
}

const EngineParser& EngineParser::instance() {
  static const EngineParser engine;
  return engine;
}

EngineParser::Analysis EngineParser::classify(std::string_view sql) const {
  Analysis analysis;
  if (classify_(connection_, sql.data(), sql.size(), nullptr, 0, &analysis) != 0) {
    throw std::runtime_error("chdb_classify_query_n failed");
  }
  return analysis;
}

std::expected<std::string, std::string> EngineParser::run(std::string_view sql) const {
  constexpr std::string_view kFormat = "TSVRaw";
  void* const result = find<void*(void*, const char*, size_t, const char*, size_t)>("chdb_query_n")(
      connection_, sql.data(), sql.size(), kFormat.data(), kFormat.size());
  std::expected<std::string, std::string> output;
  if (const char* const error = find<const char*(void*)>("chdb_result_error")(result)) {
    output = std::unexpected(error);
  } else if (const size_t length = find<size_t(void*)>("chdb_result_length")(result)) {
    output->assign(find<const char*(void*)>("chdb_result_buffer")(result), length);
  }
  find<void(void*)>("chdb_destroy_query_result")(result);
  return output;
}

std::vector<PublicStatement> read_public_statements(const std::filesystem::path& file) {
  // The engine unpacks by the file's extension.
  const std::string path = std::filesystem::canonical(file).string();
  const auto text = EngineParser::instance().run("SELECT line FROM file($path$" + path +
                                                 "$path$, LineAsString) SETTINGS max_threads = 1");
  if (!text) throw std::runtime_error(text.error());
  std::vector<PublicStatement> statements;
  for (const auto line : std::views::split(*text, '\n')) {
    if (line.empty()) continue;
    const auto record = nlohmann::json::parse(line.begin(), line.end());
    statements.push_back({.sql = record.at("sql"), .valid = record.value("valid", true)});
  }
  return statements;
}

}  // namespace chgate::testing
