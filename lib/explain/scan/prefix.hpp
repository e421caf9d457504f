// What launchers, loggers and mail programs put before a line.
#pragma once

#include <string_view>

namespace ibcheck::explain {

struct Prefix {
    size_t length = 0;
    std::string_view host;  // from pdsh, clush or syslog
};

// `line` has single spaces, and ends in one.
Prefix prefix_of(std::string_view line);

}  // namespace ibcheck::explain
