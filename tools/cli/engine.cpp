#include "gateway/engine/engine.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "tools/cli/commands.h"

namespace chgate::cli {
namespace {

// libchdb.so comes without a header.
struct Chdb {
  void* (*query_cmdline)(int, char**);
  const char* (*result_error)(void*);
  const char* (*result_buffer)(void*);
  size_t (*result_length)(void*);
};

template <typename Function>
bool bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

std::expected<Chdb, std::string> load_chdb() {
  const auto path = engine::find_library({});
  if (!path) return std::unexpected(path.error());
  void* const library = dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL);
  Chdb chdb{};
  if (library != nullptr && bind(library, "chdb_query_cmdline", chdb.query_cmdline) &&
      bind(library, "chdb_result_error", chdb.result_error) &&
      bind(library, "chdb_result_buffer", chdb.result_buffer) &&
      bind(library, "chdb_result_length", chdb.result_length)) {
    return chdb;
  }
  return std::unexpected(std::string("cannot load the embedded engine: ") + dlerror());
}

}  // namespace

int run_engine(const std::vector<std::string>& arguments) {
  const auto chdb = load_chdb();
  if (!chdb) {
    std::cerr << chdb.error() << '\n';
    return kExitWrongUse;
  }
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), "clickhouse");
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  void* const result = chdb->query_cmdline(static_cast<int>(words.size()), argv.data());
  const char* const error = result != nullptr ? chdb->result_error(result) : "the embedded engine gave no result";
  if (error != nullptr) {
    std::cerr << error << '\n';
  } else {
    std::cout << std::string_view(chdb->result_buffer(result), chdb->result_length(result)) << std::flush;
  }
  // The data is closed by now, and the library's threads do not survive its static destructors.
  std::_Exit(error != nullptr ? EXIT_FAILURE : EXIT_SUCCESS);
}

}  // namespace chgate::cli
