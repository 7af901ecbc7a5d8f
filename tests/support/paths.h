#pragma once

#include <filesystem>

namespace chgate::testing {

// The built `chgate`, which stands beside every test program.
std::filesystem::path chgate_program();

// A new, empty folder that goes when this does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace chgate::testing
