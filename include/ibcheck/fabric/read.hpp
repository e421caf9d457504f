// A fabric from a file. An error names the line and the cause.
#pragma once

#include "ibcheck/base/result.hpp"
#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

// The text of a file that may be compressed, or of standard input for "-".
Result<std::string> read_saved(const std::string& path);

// What ibnetdiscover prints, with whatever a terminal's log has around it. Of two runs on one subnet the later counts.
Result<Fabric> parse_dump(const std::string& text);
// That, or a list of cables as a spreadsheet saves it.
Result<Fabric> parse_plan(const std::string& text);

}  // namespace ibcheck::fabric
