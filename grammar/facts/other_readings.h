#pragma once

namespace chgate::grammar::facts {

class Walker;

// Where one form does not fit, ClickHouse's parser goes back and tries another, and it takes any keyword for a name.
// This refuses the forms in which that moves a name to another place. It also has the server asked about a statement
// that gives such a keyword a meaning. tests/property/grammar/keywords_test.cpp holds that against the embedded engine.
void check_other_readings(Walker& walker);

}  // namespace chgate::grammar::facts
