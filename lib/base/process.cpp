#include "ibcheck/base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck {
inline namespace base {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

std::mutex orphans_mutex;
std::vector<pid_t> orphans;

Result<pid_t> start_limited(const std::vector<std::string>& command, std::vector<std::string> environment,
                            Seconds limit, const Streams& streams) {
    if (access(command.front().c_str(), X_OK) != 0) return system_error("cannot run " + command.front(), errno);
    std::vector<std::string> words{"/usr/bin/timeout", "--signal=KILL", std::to_string(limit.count())};
    append(words, command);
    return start_child(std::move(words), std::move(environment), streams);
}

}  // namespace

std::vector<std::string> own_environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
}

Result<Pipe> Pipe::open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe", errno);
    return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

// posix_spawn, unlike fork, copies no memory that an adapter has been given.
Result<pid_t> start_child(std::vector<std::string> command, std::vector<std::string> environment,
                          const Streams& streams) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const auto& [given, number] :
         {std::pair(streams.input, STDIN_FILENO), std::pair(streams.output, STDOUT_FILENO),
          std::pair(streams.errors, STDERR_FILENO)}) {
        if (given < 0) {
            posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
        } else {
            posix_spawn_file_actions_adddup2(&actions, given, number);
        }
    }
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    const int error = posix_spawn(&child, command.front().c_str(), &actions, &attributes, pointers_to(command).data(),
                                  pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return system_error("cannot run " + command.front(), error);
    return child;
}

Status start_detached(const std::vector<std::string>& command, std::vector<std::string> environment, Seconds limit,
                      int input) {
    const Result<pid_t> child = start_limited(command, std::move(environment), limit, {.input = input});
    if (!child) return child.error();
    abandon_child(*child);
    return {};
}

void abandon_child(pid_t child) {
    const std::lock_guard lock(orphans_mutex);
    orphans.push_back(child);
}

void reap_children() {
    const std::lock_guard lock(orphans_mutex);
    erase_where(orphans, [](pid_t child) { return waitpid(child, nullptr, WNOHANG) != 0; });
}

std::string find_program(const std::string& name) {
    for (const std::string& folder :
         split(variable("PATH") + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", ":")) {
        std::string path = join({folder, name}, "/");
        if (starts_with(folder, "/") && access(path.c_str(), X_OK) == 0) return path;
    }
    return "";
}

Result<ProgramOutput> run_program(const std::vector<std::string>& command, Deadline deadline, Seconds limit) {
    constexpr size_t max_output = 4U << 20U;
    const Descriptor output(memfd_create("output", MFD_CLOEXEC));
    const Descriptor errors(memfd_create("errors", MFD_CLOEXEC));
    if (!output || !errors) return system_error("memfd_create", errno);
    const Result<pid_t> child =
        start_limited(command, own_environment(), limit, {.output = output.get(), .errors = errors.get()});
    if (!child) return child.error();
    int status = 0;
    while (waitpid(*child, &status, WNOHANG) == 0) {
        if (deadline.passed()) {
            abandon_child(*child);
            return Error{command.front() + " did not end in time"};
        }
        sleep_until(deadline.within(Seconds(0.01)));
    }
    const auto content = [](const Descriptor& file) {
        return read_file("/proc/self/fd/" + std::to_string(file.get()), max_output);
    };
    const Result<std::string> printed = content(output);
    if (!printed) return printed.error();
    return ProgramOutput{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), *printed,
                         content(errors).value_or("")};
}

}  // namespace base
}  // namespace ibcheck
