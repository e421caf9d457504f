#pragma once

#include "ibcheck/config/config.hpp"

namespace ibcheck::config {

// Splits text into lines of Key=Value, knowing no keys. A word with no '=' comes back with an empty value.
std::vector<Result<Config::Statement>> read_statements(std::string_view text, const std::string& file);

// "file:line: message". Line 0 is left out.
Error mistake(const std::string& file, size_t line, const std::string& message);

}  // namespace ibcheck::config
