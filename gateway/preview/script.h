#pragma once

#include <map>
#include <optional>
#include <set>

#include "gateway/preview/definition.h"

namespace chgate::preview {

// Where a table's rows are, after the statements so far.
struct Whereabouts {
  enum class Kind { OnServer, Nowhere, Unknown };
  Kind kind = Kind::OnServer;
  Name origin;  // The table's name on the server.
};

// How the statements previewed so far would leave the server. The scratch engine itself keeps nothing.
class Script {
 public:
  std::map<Name, std::optional<Definition>> objects;  // Empty for one that is gone.
  std::set<Name> unrehearsed;                         // Changed in a way that is not known.
  std::map<Name, Whereabouts> rows;
  bool fed_a_view = false;  // An INSERT would have reached further tables through a materialized view.
};

}  // namespace chgate::preview
