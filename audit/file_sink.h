#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <expected>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "audit/seal.h"

namespace chgate::audit {

// One opened audit file. It outlives a rotation for as long as somebody still syncs it.
class OpenFile {
 public:
  OpenFile(int descriptor, std::filesystem::path folder) : descriptor_(descriptor), folder_(std::move(folder)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int descriptor() const { return descriptor_; }
  // Safe from any thread.
  std::expected<void, std::string> sync();

 private:
  int descriptor_;
  std::filesystem::path folder_;
  std::atomic<bool> folder_synced_ = false;
};

// Appends to the file at a path, in one chain with every other process that does. For one thread at a time.
class FileSink {
 public:
  FileSink(std::filesystem::path path, Key key) : path_(std::move(path)), key_(std::move(key)) {}

  // Opens whichever file is now at the path. `patience` bounds the wait for another process's lock.
  std::expected<void, std::string> open(std::chrono::milliseconds patience);
  // Seals and writes an open line, all or nothing, and returns its hash.
  std::expected<std::string, std::string> append(std::string_view open_line, std::chrono::milliseconds patience);

  const std::shared_ptr<OpenFile>& file() const { return file_; }

 private:
  struct Unlock {
    void operator()(OpenFile* file) const;
  };
  using Lock = std::unique_ptr<OpenFile, Unlock>;

  // What follows a file's last record.
  struct End {
    off_t size = -1;  // Negative until the file has been read.
    bool has_record = false;
    bool in_mid_line = false;
    std::string torn;
  };

  std::expected<Lock, std::string> lock_current_file(std::chrono::milliseconds patience);
  std::expected<void, std::string> open_path();
  std::expected<void, std::string> catch_up(off_t size);

  std::filesystem::path path_;
  Key key_;
  std::shared_ptr<OpenFile> file_;
  std::pair<dev_t, ino_t> inode_;
  End end_;
  Seal last_;  // The newest record seen, in this file or one before it.
};

}  // namespace chgate::audit
