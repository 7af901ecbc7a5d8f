#pragma once

#include <vector>

#include "grammar/syntax/tree.h"

namespace chgate::grammar::facts {

class Walker;

// Where one form does not fit, ClickHouse's parser goes back and tries another, and it takes any keyword for a name.
// This refuses the forms in which that moves a name to another place. It also has the server asked about a statement
// that gives such a keyword a meaning. tests/property/grammar/keywords_test.cpp holds that against the embedded engine.
class OtherReadings {
 public:
  explicit OtherReadings(Walker& walker) : walker_(walker) {}

  // Takes each node of the tree, in their order.
  void check(syntax::Node node);

 private:
  Walker& walker_;
  std::vector<syntax::Node> enclosing_;  // The table functions and queries around the node.
};

}  // namespace chgate::grammar::facts
