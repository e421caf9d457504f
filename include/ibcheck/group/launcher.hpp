// Starts ibcheck as root on nodes where there is no allocation.
#pragma once

#include <sys/types.h>

#include "ibcheck/config/settings.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::group {

// As configured, or else srun where it is safe. For `srun --no-allocate` too, Slurm runs the site's Prolog= and the
// SPANK prologs, with a made-up job id, and drains the node if that script or a required plugin fails. A site that only
// observes has not agreed to any risk of a drain.
Launcher choose_launcher(const config::Settings& settings, const slurm::SlurmConf& conf);

// The command on each of the nodes, for as long as this object lives.
class Launch {
  public:
    Launch(Launcher launcher, const std::vector<std::string>& nodes, const std::vector<std::string>& command);
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
    ~Launch();

    const Status& started() const { return started_; }

  private:
    void start(std::vector<std::string> words);

    std::vector<pid_t> children_;
    Status started_;
};

}  // namespace ibcheck::group
