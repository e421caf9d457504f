#include "ibcheck/base/log.hpp"

#include <syslog.h>
#include <unistd.h>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck {
inline namespace base {

// syslog() blocks for as long as the daemon does not read its socket.
constexpr Seconds syslog_limit{0.3};

void to_syslog(int priority, const std::string& text) {
    const Status sent = run_on("syslog", Deadline::in(syslog_limit), [priority, text] {
        openlog("ibcheck", 0, LOG_DAEMON);
        syslog(priority, "%s", text.c_str());
    });
    if (!sent) log_line(sent.error().message);
}

void log_line(const std::string& text) {
    (void)write_all(STDERR_FILENO, "ibcheck: " + printable(text) + "\n");
}

void log_error(const std::string& text) {
    log_line(text);
    to_syslog(LOG_ERR, printable(text));
}

void log_alert(const std::string& text) {
    log_line("ALERT: " + text);
    to_syslog(LOG_ALERT, printable(text));
}

}  // namespace base
}  // namespace ibcheck
