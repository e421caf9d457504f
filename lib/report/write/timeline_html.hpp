#pragma once

#include "ibcheck/report/write/html.hpp"
#include "problems.hpp"

namespace ibcheck::report {

extern const std::string_view timeline_style;

// A lane for each switch, and below it one for each of its drained nodes. A switch's name links to "#switch-INDEX".
Html timeline_html(const Report& report, const std::vector<Problem>& problems);

}  // namespace ibcheck::report
