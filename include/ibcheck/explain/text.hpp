#pragma once

#include "ibcheck/explain/explain.hpp"
#include "ibcheck/report/write/terminal.hpp"

namespace ibcheck::explain {

// `checks` is what ibcheck's own checks saw of the job, or empty.
std::string explanation_text(const Explanation& explanation, const std::string& checks,
                             const report::Terminal& terminal);

}  // namespace ibcheck::explain
