#pragma once

// The end of every record's line: its place in a chain, and a hash of all the bytes before. docs/audit.md defines it.

#include <cstdint>
#include <expected>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace chgate::audit {

// How every line that the server writes begins.
constexpr std::string_view kLineStart = R"({"ts":")";
// No record is longer.
constexpr size_t kMaxLineBytes = size_t{16} << 20;

// HMAC-SHA-256 under a secret; without one, plain SHA-256.
class Key {
 public:
  Key() = default;
  // An empty path gives the plain hash.
  static std::expected<Key, std::string> load(const std::filesystem::path& file);

  // Tells keys apart without giving them away. Empty for the plain hash.
  const std::string& id() const { return id_; }
  // What is likely not as its owner meant it. Empty if nothing is.
  std::string_view doubt() const;
  std::string digest(std::string_view bytes) const;

 private:
  std::string secret_;
  std::string id_;
};

enum class SinkKind { File, Stderr };

// Each audit file is one chain, whoever writes to it. On stderr each process has its own.
struct Seal {
  SinkKind sink = SinkKind::File;
  std::string chain;
  uint64_t seq = 0;
  std::string continues;  // In a file's first record: the chain of the file that was rotated away.
  std::string torn;       // Covers the lines between the previous record and this one.
  std::string file_hash;  // On stderr: the hash of this record's copy in the file.
  std::string key;
  std::string prev;
  std::string hash;
};

// Sorts by the time at which it was made.
std::string new_chain_id();

// The next place in the chain of `last`.
Seal successor(const Seal& last);

// Finishes the JSON object that `line` leaves open, ends the line, and fills in the seal's key and hash.
void append_seal(std::string& line, Seal& seal, const Key& key);

// The seal that `line` ends with, whether or not its hash is right.
std::optional<Seal> parse_seal(std::string_view line);

// The hash that the sealed `line` should have.
std::string hash_of_line(std::string_view line, const Key& key);

// True if an interrupted write can have left `line`.
bool is_torn(std::string_view line);

// A seal's `torn` after one more line.
std::string extend_torn(const std::string& torn, std::string_view line);

// Drops what an editor or a terminal adds: a byte order mark and a carriage return.
std::string_view bare_line(std::string_view line);

}  // namespace chgate::audit
