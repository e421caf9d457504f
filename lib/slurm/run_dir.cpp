#include "ibcheck/slurm/run_dir.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "ibcheck/base/file.hpp"

namespace ibcheck::slurm {

std::string RunDir::path(const char* name) const {
    return fmt::format("{}/{}.{}", folder_, job_, name);
}

Status RunDir::write(const char* name, const std::string& text) const {
    const Status made = make_folders(folder_);
    return made ? replace_file(path(name), text) : made;
}

void RunDir::remove(const char* name) const {
    unlink(path(name).c_str());
}

Status RunDir::post(const std::vector<std::string>& lines, Reader reader) const {
    if (lines.empty()) return {};
    std::string text;
    for (const std::string& line : lines) text += "ibcheck: " + printable(line) + "\n";
    return write(reader == Reader::Script ? "script-message" : "message", text);
}

Status RunDir::close_gate(Seconds limit, const std::string& request) const {
    return write("gate", fmt::format("{:.3f} {}\n", limit.count(), request));
}

bool RunDir::has_gate() const {
    return may_exist(path("gate"));
}

bool RunDir::has_begun() const {
    return may_exist(path("begun"));
}

bool RunDir::script_failed() const {
    return may_exist(path("script-failed"));
}

bool RunDir::task_failed() const {
    return may_exist(path("task-failed"));
}

void RunDir::clear() const {
    for (const char* name :
         {"message", "script-message", "memlock", "answered", "gate", "begun", "script-failed", "task-failed"})
        remove(name);
}

}  // namespace ibcheck::slurm
