#pragma once

#include <functional>
#include <string>

namespace ibcheck {
inline namespace base {

// One line on stderr.
void log_line(const std::string& text);

// The same, and to syslog, for what an administrator must see even where stderr goes nowhere.
void log_error(const std::string& text);
void log_alert(const std::string& text);

// To syslog alone, at one of its priorities.
void to_syslog(int priority, const std::string& text);

// For the agent: stderr is now appended to this file, which is slurmd's, and lines have a time. If the file cannot be
// opened, lines go to syslog. Call it again to follow a rotation.
void log_beside_slurmd(const std::string& path);

// While it lives, this thread's lines in slurmd's log name the subject, and `listener` gets them too.
class LogScope {
  public:
    using Listener = std::function<void(const std::string&)>;

    explicit LogScope(std::string about, Listener copy_to = nullptr);
    LogScope(const LogScope&) = delete;
    LogScope& operator=(const LogScope&) = delete;
    ~LogScope();

    const std::string subject;
    const Listener listener;

  private:
    const LogScope* outer_;
};

}  // namespace base
}  // namespace ibcheck
