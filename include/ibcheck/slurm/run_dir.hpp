#pragma once

#include "ibcheck/base/result.hpp"
#include "ibcheck/model/record.hpp"

namespace ibcheck::slurm {

// One job's files in /run/ibcheck, through which the agent and the plugin speak. The plugin knows their names too.
class RunDir {
  public:
    RunDir(std::string folder, JobId job) : folder_(std::move(folder)), job_(job) {}

    // For the first step that starts on this node to show, or only for the batch script if it runs here.
    enum class Reader { AnyStep, Script };
    Status post(const std::vector<std::string>& lines, Reader reader) const;
    // Has the first step on this node check its locked-memory limit.
    void watch_memlock() const { (void)write("memlock", ""); }
    // Says that --ib-check has had its answer, here or on another node. Without this, the plugin answers `unknown`.
    void mark_answered() const { (void)write("answered", ""); }

    // While the gate is closed, a step sends `request` to the agent before its tasks begin, and waits up to `limit`.
    Status close_gate(Seconds limit, const std::string& request) const;
    void open_gate() const { remove("gate"); }
    bool has_gate() const;

    // Whether a script or task has begun on this node, or a hook has let the job go with no verdict.
    bool has_begun() const;
    void mark_begun() const { (void)write("begun", ""); }

    // Whether the plugin saw the job's script, or a task of it, fail or be killed on this node.
    bool script_failed() const;
    bool task_failed() const;

    // Removes all of them.
    void clear() const;

  private:
    std::string path(const char* name) const;
    Status write(const char* name, const std::string& text) const;
    void remove(const char* name) const;

    std::string folder_;
    JobId job_;
};

}  // namespace ibcheck::slurm
