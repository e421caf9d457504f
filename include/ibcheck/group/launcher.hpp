// Starts ibcheck as root on nodes where there is no allocation. Each node has a launcher of its own, because one srun
// for them all would give up when any of them is dead.
#pragma once

#include <functional>

#include "ibcheck/config/settings.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::group {

bool has_srun();

// Never srun: `srun --no-allocate` runs the site's prolog and task scripts as root, with a made-up job id or none.
Launcher choose_launcher(const config::Settings& settings, const slurm::SlurmConf& conf, bool by_hand = false);

struct Launch {
    Launcher launcher = Launcher::Ssh;  // not None
    std::vector<std::string> command;
    Seconds limit{0};  // for each node

    // Nobody waits for the command, or reads its output.
    Status start_on(const std::vector<std::string>& nodes) const;
};

struct Reply {
    std::string node, output;
    std::optional<int> status;  // nothing if it did not end by itself
    std::string trouble;        // what the command or its launcher said of a failure
};

struct Fanout {
    size_t at_once = 32;
    // A node that has taken this long makes room for the next, so that dead nodes use up their time side by side.
    Seconds patience{2};
    size_t max_output = 1U << 20U;
    // Gets the command's lines on standard error as they come.
    std::function<void(const std::string& node, const std::string& line)> on_message;
};

// Gives `take` one reply for each node, in the order in which they end.
void run_on_nodes(const Launch& launch, const std::vector<std::string>& nodes, const Fanout& fanout,
                  const std::function<void(Reply)>& take);

}  // namespace ibcheck::group
