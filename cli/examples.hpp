// The examples in --help and in ibcheck(1).
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibcheck::cli {

struct Example {
    std::string_view command, arguments, purpose;

    // As it is typed.
    std::string line() const;
};

std::vector<Example> examples_of(std::string_view command);
// The end of a subcommand's --help.
std::string examples_text(std::string_view command);

}  // namespace ibcheck::cli
