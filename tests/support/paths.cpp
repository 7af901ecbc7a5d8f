#include "tests/support/paths.h"

#include "common/crypto.h"

namespace chgate::testing {

std::filesystem::path chgate_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("chgate");
}

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / ("chgate-test-" + random_hex(8))) {
  std::filesystem::create_directory(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace chgate::testing
