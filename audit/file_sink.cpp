#include "audit/file_sink.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace chgate::audit {
namespace {

using Clock = std::chrono::steady_clock;

std::unexpected<std::string> failure(std::string_view what) {
  return std::unexpected("the audit file " + std::string(what));
}

std::unexpected<std::string> system_failure(std::string_view verb, int error = errno) {
  return failure("cannot be " + std::string(verb) + ": " + std::generic_category().message(error));
}

std::pair<dev_t, ino_t> inode_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

// Polls, because a process that is stopped while it holds the lock must not hang this one.
std::expected<void, std::string> lock_until(int descriptor, Clock::time_point deadline) {
  std::chrono::microseconds pause{20};
  while (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) return system_failure("locked");
    if (Clock::now() >= deadline) return failure("is locked by another process");
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 2, std::chrono::microseconds{2000});
  }
  return {};
}

struct Tail {
  std::optional<Seal> last;
  std::vector<std::string> later_lines;  // Newest first.
  bool in_mid_line = false;
};

// Nothing if `text`, the end of a file, does not reach back to the last record or the file's start.
std::optional<Tail> parse_tail(std::string_view text, bool is_whole_file) {
  if (text.empty()) return Tail();
  Tail tail{.in_mid_line = !text.ends_with('\n')};
  if (!tail.in_mid_line) text.remove_suffix(1);
  for (;;) {
    const size_t newline = text.rfind('\n');
    const std::string_view line = bare_line(text.substr(newline + 1));
    tail.last = parse_seal(line);
    if (tail.last) return tail;
    tail.later_lines.emplace_back(line);
    if (newline == std::string_view::npos) return is_whole_file ? std::optional(tail) : std::nullopt;
    text = text.substr(0, newline);
  }
}

std::expected<Tail, std::string> read_tail(int descriptor, off_t size) {
  for (off_t window = 1024; window <= static_cast<off_t>(kMaxLineBytes); window *= 4) {
    const off_t start = std::max<off_t>(0, size - window);
    std::string text(static_cast<size_t>(size - start), '\0');
    const ssize_t length = pread(descriptor, text.data(), text.size(), start);
    if (length < 0) return system_failure("read");
    text.resize(static_cast<size_t>(length));
    auto tail = parse_tail(text, start == 0);
    if (!tail) continue;
    if (tail->last ? tail->last->sink == SinkKind::File : std::ranges::all_of(tail->later_lines, is_torn)) return *tail;
    break;
  }
  return failure("holds something else than a trail: move it away, or name a new file");
}

std::expected<void, std::string> write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return system_failure("written");
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

}  // namespace

OpenFile::~OpenFile() { close(descriptor_); }

std::expected<void, std::string> OpenFile::sync() {
  if (fdatasync(descriptor_) != 0) return system_failure("synced");
  if (folder_synced_) return {};
  // A new file's name must survive a power cut too. A folder that may not be read was filled by somebody else.
  if (const int folder = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); folder >= 0) {
    const int error = fsync(folder) == 0 ? 0 : errno;
    close(folder);
    if (error != 0 && error != EINVAL) return system_failure("synced", error);
  }
  folder_synced_ = true;
  return {};
}

void FileSink::Unlock::operator()(OpenFile* file) const { flock(file->descriptor(), LOCK_UN); }

std::expected<void, std::string> FileSink::open(std::chrono::milliseconds patience) {
  return lock_current_file(patience).transform([](const Lock&) {});
}

std::expected<std::string, std::string> FileSink::append(std::string_view open_line,
                                                         std::chrono::milliseconds patience) {
  const auto lock = lock_current_file(patience);
  if (!lock) return std::unexpected(lock.error());

  Seal seal = successor(last_);
  seal.torn = end_.torn;
  if (!end_.has_record) seal.continues = std::exchange(seal.chain, new_chain_id());
  std::string line;
  line.reserve(open_line.size() + 512);
  line = open_line;
  append_seal(line, seal, key_);
  if (end_.in_mid_line) line.insert(0, "\n");

  if (const auto written = write_all(file_->descriptor(), line); !written) {
    // An append-only file keeps the piece, and the next record covers it as torn.
    if (ftruncate(file_->descriptor(), end_.size) != 0) end_ = {};
    return std::unexpected(written.error());
  }
  end_ = {.size = end_.size + static_cast<off_t>(line.size()), .has_record = true};
  last_ = std::move(seal);
  return last_.hash;
}

// Looking at the path under the lock means that once one process has left a rotated file, none writes to it again.
std::expected<FileSink::Lock, std::string> FileSink::lock_current_file(std::chrono::milliseconds patience) {
  const auto deadline = Clock::now() + patience;
  for (int attempt = 0; attempt < 8; ++attempt) {
    if (!file_) {
      if (const auto opened = open_path(); !opened) return std::unexpected(opened.error());
    }
    if (const auto locked = lock_until(file_->descriptor(), deadline); !locked) return std::unexpected(locked.error());
    Lock lock(file_.get());
    struct stat status{};
    if (stat(path_.c_str(), &status) == 0 && inode_of(status) == inode_) {
      return catch_up(status.st_size).transform([&] { return std::move(lock); });
    }
    // The next file's first record links to this one's last, if that can be read.
    if (fstat(file_->descriptor(), &status) == 0) std::ignore = catch_up(status.st_size);
    lock.reset();
    file_.reset();
  }
  return failure("keeps being replaced");
}

std::expected<void, std::string> FileSink::open_path() {
  const int descriptor = ::open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
  if (descriptor < 0) return system_failure("opened");
  auto file = std::make_shared<OpenFile>(descriptor, path_.parent_path());
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return system_failure("opened");
  if (!S_ISREG(status.st_mode)) return failure("is not a regular file");
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat other{};
    if (fstat(stream, &other) == 0 && inode_of(other) == inode_of(status)) {
      return failure("is also this process's stdout or stderr: give it a file of its own");
    }
  }
  file_ = std::move(file);
  inode_ = inode_of(status);
  end_ = {};
  return {};
}

// Learns what other processes have written.
std::expected<void, std::string> FileSink::catch_up(off_t size) {
  if (size == end_.size) return {};
  auto tail = read_tail(file_->descriptor(), size);
  if (!tail) return std::unexpected(tail.error());
  if (tail->last && tail->last->key != key_.id()) {
    return failure(std::string("was written ") + (tail->last->key.empty() ? "without a key" : "with another key") +
                   ": use the same CHGATE_AUDIT_KEY_FILE, or move the file away");
  }
  end_ = {.size = size, .has_record = tail->last.has_value(), .in_mid_line = tail->in_mid_line};
  std::ranges::reverse(tail->later_lines);
  for (const std::string& line : tail->later_lines) end_.torn = extend_torn(end_.torn, line);
  // Going back with a file that was cut would hide the cut.
  if (tail->last && (tail->last->chain != last_.chain || tail->last->seq > last_.seq)) last_ = std::move(*tail->last);
  return {};
}

}  // namespace chgate::audit
