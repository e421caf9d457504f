// What the readers of dumps and of lists of cables have in common.
#pragma once

#include "ibcheck/fabric/read.hpp"

namespace ibcheck::fabric {

// Without what terminals, editors and spreadsheets add. Every line ends in \n, and keeps its number.
std::string plain_lines(std::string text);

Error error_at(size_t line, const std::string& cause);

bool has_dump(const std::string& plain);
Result<Fabric> parse_cable_list(const std::string& plain);

}  // namespace ibcheck::fabric
