#include "common/version.h"

namespace chgate {

std::string_view version() { return CHGATE_VERSION; }

}  // namespace chgate
