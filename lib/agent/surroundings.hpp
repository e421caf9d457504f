// What the agent's process takes from the host, beside its settings.
#pragma once

#include <string>
#include <vector>

namespace ibcheck::agent {

// The agent that slurmd starts notes its cgroups and its SLURM_CONF. One that a hook or a person starts later takes
// them over, since it may have begun in a job's cgroup, or in a login's.
void note_home(const std::string& folder);
void go_home(const std::string& folder);

// Raises its limits. If memory runs out in slurmd's cgroup, the kernel then kills the agent and not slurmd.
void settle_in();

// Under MemSpecLimit, the test buffers may take a quarter of what slurmd's cgroup has.
void limit_to_cgroup();

// The program, and what decides which libibverbs and providers it loads.
class Software {
  public:
    bool has_changed() const { return stamps() != first_; }

  private:
    std::vector<int64_t> stamps() const;

    const std::vector<std::string> paths_ = list_paths();
    const std::vector<int64_t> first_ = stamps();

    static std::vector<std::string> list_paths();
};

}  // namespace ibcheck::agent
