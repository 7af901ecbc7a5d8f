#include "common/text_buffer.h"

namespace chgate {

void TextBuffer::grow(size_t bytes) {
  constexpr size_t kSmallest = 120;
  const size_t wanted = std::max({size_ + bytes, 2 * storage_.size(), kSmallest});
  storage_.resize(size_);
  storage_.resize_and_overwrite(wanted, [wanted](char* /*text*/, size_t /*room*/) { return wanted; });
}

}  // namespace chgate
