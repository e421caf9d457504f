#include "ibcheck/base/log.hpp"

#include <syslog.h>
#include <unistd.h>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/json.hpp"

namespace ibcheck {
namespace {

// What rsyslog takes by default, less its header.
constexpr size_t max_syslog_line = 7900;
// syslog() blocks for as long as the daemon does not read its socket.
constexpr Seconds syslog_limit{0.3};

void to_syslog(int priority, const std::string& text) {
    const Status sent = run_on("syslog", Deadline::in(syslog_limit), [priority, text] {
        openlog("ibcheck", 0, LOG_DAEMON);
        syslog(priority, "%s", text.c_str());
    });
    if (!sent) log_line(sent.error().message);
}

}  // namespace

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

void log_record(const Record& record) {
    // A line that syslog cut would not be JSON. Findings come worst first.
    Record cut = record;
    std::string line;
    while ((line = json_line(to_json(cut))).size() > max_syslog_line &&
           (cut.findings.size() > 1 || !cut.changes.empty())) {
        cut.changes.empty() ? cut.findings.pop_back() : cut.changes.clear();
    }
    to_syslog(record.verdict == Verdict::Fault ? LOG_ERR
              : record.verdict == Verdict::Ok  ? LOG_NOTICE
                                               : LOG_WARNING,
              line);
}

}  // namespace ibcheck
