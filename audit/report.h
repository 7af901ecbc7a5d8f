#pragma once

#include <expected>
#include <string>
#include <vector>

#include "audit/document.h"

namespace chgate::audit {

// Empty members select everything. A time is a date, an ISO 8601 date and time (UTC unless it has an offset), or an
// age such as 90m, 24h or 7d.
struct ReportFilter {
  std::string since;
  std::string until;  // A time is left out; a date is included to its end.
  std::string identity;
};

std::expected<Document, std::string> make_report(const std::vector<std::string>& files, const ReportFilter& filter);

}  // namespace chgate::audit
