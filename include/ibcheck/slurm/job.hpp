// A job as its prolog and epilog see it, with no RPC.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/config/settings.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck {

struct Job {
    JobId id = 0;
    unsigned attempt = 0;
    std::string node, partition;
    std::string nodes;  // a host list
    bool heterogeneous = false;
    bool from_salloc = false;
    // What --ib-check asked for.
    std::optional<Level> requested;

    // From the variables that slurmd sets. Those that a user can set are checked again here, as root.
    static Result<Job> from_environment();

    // In Slurm's order. Only this node, if the list cannot be read.
    std::vector<std::string> node_list() const;
    // A user may raise the site's level, and lower it only under AllowOff.
    Level level(const Settings& settings) const;
    bool asked() const { return requested.value_or(Level::Off) != Level::Off; }
};

// The files in /run/ibcheck through which a job's hooks and the plugin speak. The plugin knows their names too.
class RunDir {
  public:
    explicit RunDir(JobId job, const std::string& folder = "/run/ibcheck");

    // For the first step that starts on this node to show.
    Status post(const std::vector<std::string>& lines) const;
    // Has the first task on this node check its locked-memory limit.
    Status watch_memlock() const;
    // Says that --ib-check has had its answer, here or on another node. Without this, the plugin answers `unknown`.
    void mark_answered() const;
    // Removes this job's unread files, and all old marks.
    void clear() const;

    // From a prolog that could not write the state, to its epilog.
    void leave_start(Seconds uptime) const;
    std::optional<Seconds> take_start() const;

    // With both the plugin and Prolog= set, the plugin leaves a mark, and the entry point takes it and does nothing.
    void leave_mark(const std::string& hook) const;
    bool take_mark(const std::string& hook) const;

  private:
    Status write(const std::string& suffix, const std::string& text) const;

    std::string folder_, stem_;
};

}  // namespace ibcheck
