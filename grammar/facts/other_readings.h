#pragma once

namespace chgate::grammar::facts {

class Walker;

// The forms that ClickHouse's parser reads otherwise than the grammar does. Above all, it reserves no word. Where a keyword's own form does not fit, it reads the keyword as a name, and what
// follows as the rest of an expression. This refuses the forms in which that moves a name to another place, and has the
// server asked about a statement that gives such a keyword a meaning.
// tests/property/grammar/keywords_test.cpp holds this against the embedded engine.
void check_other_readings(Walker& walker);

}  // namespace chgate::grammar::facts
