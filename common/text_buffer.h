#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace chgate {

// Text that grows at its end. Unlike a string it can be written in place, with one check of size for a whole value.
class TextBuffer {
 public:
  size_t size() const { return size_; }
  std::string_view view() const { return {storage_.data(), size_}; }

  // The end of the text, with at least `bytes` of room after it.
  char* room(size_t bytes) {
    if (storage_.size() - size_ < bytes) [[unlikely]] {
      grow(bytes);
    }
    return storage_.data() + size_;
  }
  // Takes in what was written to room(), up to `end`.
  void extend_to(const char* end) { size_ = static_cast<size_t>(end - storage_.data()); }
  void truncate(size_t size) { size_ = std::min(size, size_); }

  void operator+=(char c) {
    *room(1) = c;
    ++size_;
  }
  // `text` may lie in this buffer only if there is room for it.
  void operator+=(std::string_view text) {
    std::copy_n(text.data(), text.size(), room(text.size()));
    size_ += text.size();
  }

  std::string take() {
    storage_.resize(std::exchange(size_, 0));
    return std::exchange(storage_, {});
  }

 private:
  void grow(size_t bytes);

  std::string storage_;  // Past `size_`, it is not initialized.
  size_t size_ = 0;
};

}  // namespace chgate
