#include "ibcheck/group/launcher.hpp"

#include <sys/wait.h>

#include <csignal>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/process.hpp"

namespace ibcheck::group {
namespace {

// A prolog has no PATH.
std::string find_program(const std::string& name) {
    for (const std::string& folder : split(variable("PATH") + ":" SLURM_BIN ":/usr/bin:/bin", ":")) {
        if (const fs::path path = fs::path(folder) / name; path.is_absolute() && may_exist(path)) return path;
    }
    return name;
}

// A job's variables would make srun a step of that job, and some of them are its owner's.
std::vector<std::string> clean_environment() {
    return filtered(own_environment(), [](const std::string& entry) {
        return starts_with(entry, "SLURM_CONF=") || starts_with(entry, "PATH=") || starts_with(entry, "HOME=");
    });
}

std::string shell_quoted(const std::string& word) {
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

}  // namespace

Launcher choose_launcher(const config::Settings& settings, const slurm::SlurmConf& conf) {
    const bool risky = conf.has_own_prolog() || conf.requires_other_plugins() || settings.mode == Mode::Observe;
    return settings.launcher.value_or(risky ? Launcher::None : Launcher::Srun);
}

void Launch::start(std::vector<std::string> words) {
    words.front() = find_program(words.front());
    const Result<pid_t> child = start_detached(std::move(words), clean_environment());
    child ? children_.push_back(*child) : void(started_ = child.error());
}

Launch::Launch(Launcher launcher, const std::vector<std::string>& nodes, const std::vector<std::string>& command) {
    if (launcher == Launcher::None) started_ = Error{"Launcher=none"};
    if (launcher == Launcher::Srun) {
        const std::string count = std::to_string(nodes.size());
        std::vector<std::string> words{"srun",
                                       "--no-allocate",
                                       "--chdir=/",
                                       "--mpi=none",
                                       "--kill-on-bad-exit=0",
                                       "--nodes=" + count,
                                       "--ntasks=" + count,
                                       "--nodelist=" + join(nodes, ",")};
        append(words, command);
        start(words);
    }
    for (const std::string& node : launcher == Launcher::Ssh ? nodes : std::vector<std::string>()) {
        std::vector<std::string> words{"ssh", "-n", "-o",  "BatchMode=yes",
                                       "--",  node, "env", shell_quoted("SLURMD_NODENAME=" + node)};
        for (const std::string& word : command) words.push_back(shell_quoted(word));
        start(words);
    }
}

// The commands end by themselves when their leader has gone. This is for a launcher that hangs.
Launch::~Launch() {
    const Deadline patience = Deadline::in(Seconds(5));
    for (const pid_t child : children_) {
        pid_t ended = 0;
        while ((ended = waitpid(child, nullptr, WNOHANG)) == 0 && !patience.passed())
            sleep_until(patience.within(Seconds(0.02)));
        if (ended == 0) kill(child, SIGKILL);
    }
}

}  // namespace ibcheck::group
