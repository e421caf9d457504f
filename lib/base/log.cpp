#include "ibcheck/base/log.hpp"

#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"
#include "ibcheck/base/worker.hpp"

namespace ibcheck {
inline namespace base {
namespace {

// syslog() blocks for as long as the daemon does not read its socket.
constexpr Seconds syslog_limit{0.3};

enum class LogTarget { Terminal, SlurmdLog, Syslog };
std::atomic<LogTarget> log_target{LogTarget::Terminal};
thread_local const LogScope* log_scope = nullptr;

// As slurmd writes it.
std::string log_time() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 40> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "[%Y-%m-%dT%H:%M:%S] ", localtime_r(&now, &parts))};
}

// `priority` is for a line that syslog must have in any case.
void write_line(const std::string& text, std::optional<int> priority) {
    const LogTarget target = log_target;
    const bool has_subject = log_scope != nullptr && target != LogTarget::Terminal;
    const std::string line = printable((has_subject ? log_scope->subject + ": " : "") + text);
    if (log_scope != nullptr && log_scope->listener) log_scope->listener(text);
    if (target == LogTarget::Syslog) return to_syslog(priority.value_or(LOG_INFO), line);
    (void)write_all(STDERR_FILENO, (target == LogTarget::SlurmdLog ? log_time() : "") + "ibcheck: " + line + "\n");
    if (priority) to_syslog(*priority, printable(text));
}

}  // namespace

void to_syslog(int priority, const std::string& text) {
    // Never destroyed, because it may be stuck when the process ends.
    static Worker& worker = *new Worker("syslog");
    const Status sent = worker.call(Deadline::in(syslog_limit), [priority, text] {
        openlog("ibcheck", 0, LOG_DAEMON);
        syslog(priority, "%s", text.c_str());
        return Status{};
    });
    if (!sent && log_target != LogTarget::Syslog) log_line(sent.error().message);
}

void log_line(const std::string& text) {
    write_line(text, std::nullopt);
}

void log_error(const std::string& text) {
    write_line(text, LOG_ERR);
}

void log_alert(const std::string& text) {
    write_line("ALERT: " + text, LOG_ALERT);
}

void log_beside_slurmd(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    log_target = file && dup2(file.get(), STDERR_FILENO) >= 0 ? LogTarget::SlurmdLog : LogTarget::Syslog;
}

LogScope::LogScope(std::string about, Listener copy_to)
    : subject(std::move(about)), listener(std::move(copy_to)), outer_(std::exchange(log_scope, this)) {}

LogScope::~LogScope() {
    log_scope = outer_;
}

}  // namespace base
}  // namespace ibcheck
