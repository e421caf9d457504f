#pragma once

#include "ibcheck/config/config.hpp"

namespace ibcheck::config {

struct Key {
    const char* name;
    // The key that must stand on the same line, if any.
    const char* needs;
    // Fails with what the value should have been. `statement` is the whole line, with its keys spelt as in the manual.
    Status (*apply)(Settings& settings, const std::string& value, const Config::Statement& statement);
};

const Key* find_key(std::string_view name);
const Config::Assignment* find_assignment(const Config::Statement& statement, std::string_view key);

}  // namespace ibcheck::config
