#pragma once

#include <string>

namespace ibcheck {
inline namespace base {

// One line on stderr, which the plugin copies to slurmd's log.
void log_line(const std::string& text);

// The same, and to syslog, for what an administrator must see even where stderr goes nowhere.
void log_error(const std::string& text);
void log_alert(const std::string& text);

// To syslog alone, at one of its priorities.
void to_syslog(int priority, const std::string& text);

}  // namespace base
}  // namespace ibcheck
