#pragma once

#include <json/value.h>

#include "ibcheck/model/sweep.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::report {

// Each names the slowest pairs too: a slow link between switches shows in pairs, and in no port's best figure.
std::string sweep_text(const Sweep& sweep, const Terminal& terminal);
Json::Value sweep_json(const Sweep& sweep);
// A page with a heat map of latency, and one of bandwidth, for each rail.
std::string sweep_html(const Sweep& sweep);

}  // namespace ibcheck::report
