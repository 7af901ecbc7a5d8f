#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace chgate::clickhouse {

// The most levels of a type or a value. Readers recurse, and a caller can choose the bytes of a Dynamic value.
constexpr int kDeepestValue = 200;

// Reads RowBinary's primitives. After the first stop every read gives zero, so that callers check only in loops.
class Cursor {
 public:
  enum class Stop {
    None,
    Starved,    // The input ended.
    Full,       // The output passed its cap, or what is held beside it passed its allowance.
    Unreadable  // The bytes are of a type that we cannot read, or have too many levels.
  };

  // One level of a type or a value, for as long as it lives.
  class Level {
   public:
    explicit Level(Cursor& input) : input_(input) {
      if (++input_.depth_ > kDeepestValue) input_.stop(Stop::Unreadable);
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --input_.depth_; }

   private:
    Cursor& input_;
  };

  explicit Cursor(std::string_view input) : rest_(input) {}

  bool ok() const { return stop_ == Stop::None; }
  Stop stopped() const { return stop_; }
  size_t left() const { return rest_.size(); }

  void stop(Stop reason) {
    if (ok()) stop_ = reason;
    rest_ = {};
  }

  // The memory that is left for what readers hold beside their output, such as types and the keys of a Map.
  size_t allowance() const { return allowance_; }
  void set_allowance(size_t bytes) { allowance_ = bytes; }
  void hold(size_t bytes) {
    if (bytes > allowance_) return stop(Stop::Full);
    allowance_ -= bytes;
  }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) {
      stop(Stop::Starved);
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T fixed() {
    T value{};
    if (const std::string_view raw = bytes(sizeof value); !raw.empty()) std::memcpy(&value, raw.data(), raw.size());
    return value;
  }

  uint8_t byte() { return fixed<uint8_t>(); }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint8_t part = byte();
      value |= uint64_t{part & 0x7fU} << shift;
      if (part < 0x80) break;
    }
    return value;
  }

  std::string_view string() { return bytes(varint()); }

 private:
  std::string_view rest_;
  Stop stop_ = Stop::None;
  size_t allowance_ = SIZE_MAX;
  int depth_ = 0;
};

}  // namespace chgate::clickhouse
