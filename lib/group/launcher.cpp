#include "ibcheck/group/launcher.hpp"

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/process.hpp"
#include "launch_words.hpp"

namespace ibcheck::group {
namespace {

// A prolog has no PATH.
std::string find_program(const std::string& name) {
    for (const std::string& folder : split(variable("PATH") + ":" SLURM_BIN ":/usr/bin:/bin", ":")) {
        if (const fs::path path = fs::path(folder) / name; path.is_absolute() && may_exist(path)) return path;
    }
    return name;
}

}  // namespace

bool has_srun() {
    return fs::path(find_program("srun")).is_absolute();
}

Launcher choose_launcher(const config::Settings& settings, const slurm::SlurmConf&, bool) {
    return settings.launcher == Launcher::Ssh ? Launcher::Ssh : Launcher::None;
}

// A job's variables would make srun a step of that job, and some of them are its owner's.
std::vector<std::string> launch_environment() {
    return filtered(own_environment(), [](const std::string& entry) {
        return contains({"SLURM_CONF", "SLURM_CONF_SERVER", "PATH", "HOME", "SSH_AUTH_SOCK"},
                        entry.substr(0, entry.find('=')));
    });
}

std::vector<std::string> launch_words(const Launch& launch, const std::string& node) {
    std::vector<std::string> words{find_program("ssh"), "-n", "-o", "BatchMode=yes", "--", node, "env"};
    words.push_back(shell_word("SLURMD_NODENAME=" + node));
    for (const std::string& word : launch.command) words.push_back(shell_word(word));
    return words;
}

Status Launch::start_on(const std::vector<std::string>& nodes) const {
    for (const std::string& node : nodes) {
        const Result<pid_t> child = start_detached(launch_words(*this, node), launch_environment(), limit);
        if (!child) return child.error();
    }
    return {};
}

}  // namespace ibcheck::group
