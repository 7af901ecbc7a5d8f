#pragma once

#include "gateway/preview/preview.h"
#include "gateway/preview/report.h"

namespace chgate::preview {

Preview render(const policy::Judgement& judgement, const Report& report);

}  // namespace chgate::preview
