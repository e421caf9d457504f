#pragma once

#include "ibcheck/explain/explain.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::explain {

// `checks` is what ibcheck's own checks saw of the job, or empty.
std::string explanation_text(const Explanation& explanation, const std::string& checks, const Terminal& terminal);

}  // namespace ibcheck::explain
