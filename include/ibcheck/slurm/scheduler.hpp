#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/model/record.hpp"

namespace ibcheck::slurm {

struct NodeStatus {
    std::string name, host, address;
    bool drained = false;      // or draining
    bool down = false;         // or failing
    bool maintenance = false;  // under a MAINT reservation, or due to reboot
    bool powering_up = false, powered_down = false;
    bool silent = false;              // not responding
    bool idle = false, busy = false;  // busy: a job has it, or is leaving it
    std::string reason, comment;
    WallTime reason_time;
    // Its processors, memory, features and generic resources. Nodes of one shape can stand in for each other.
    std::string shape;
    // Its processors and generic resources alone, since features may name its rack and memory differs a little.
    std::string hardware;
};

struct JobStatus {
    JobId id = 0;
    // What a requeue is addressed to: the whole of a heterogeneous job, else the job itself.
    JobId whole = 0;
    enum class State { Pending, Running, Over } state = State::Over;
    bool batch = false;
    bool requeueable = false;
    bool contiguous = false;
    unsigned attempt = 0;
    std::optional<Seconds> time_limit;
    std::string reservation;
    std::string batch_host;  // where its script runs
    // Host lists.
    std::string required, excluded;
    std::string admin_comment;
};

// A job, or one part of a heterogeneous job.
struct Component {
    JobId id = 0;
    std::string nodes, partition;
};

template <class Visit>
void fields(Visit& visit, Component& component) {
    visit("id", component.id);
    visit("nodes", component.nodes);
    visit("partition", component.partition);
}

// A job as Slurm's commands print it: 4211, task 4211_7 of an array, or component 4211+1 of a heterogeneous job.
struct JobName {
    enum class Kind { Plain, Task, Component } kind = Kind::Plain;
    JobId id = 0;
    uint32_t index = 0;
};

// One run of a job. A requeue starts another.
struct JobRun {
    enum class State {
        Pending,
        Running,
        Completed,
        Failed,
        TimedOut,
        Cancelled,
        NodeFailed,
        Preempted,
        Requeued,
        Resized
    };

    JobId id = 0;  // the raw id, which prologs and epilogs see
    JobName name;
    State state = State::Pending;
    // slurmctld has one record, with the array's id, for the tasks that have not started: 1-9:2%4, or 1,3,5-7.
    std::string waiting_tasks;
    // The restart count, which only slurmctld gives.
    std::optional<unsigned> attempt;
    // A host list. slurmctld does not give it while the job's epilogs run.
    std::string nodes;
    // A requeue renews the time of submission. A run that was never given nodes has no start.
    WallTime submitted;
    std::optional<WallTime> start, end;
    std::string admin_comment;
    // A batch job's files, in which sbatch's % patterns may be left. Accounting gives only the default one.
    std::vector<std::string> outputs;
    // The number of tasks, if slurmctld has the job and it has --ntasks-per-node.
    unsigned tasks = 0;
};

constexpr auto names(JobRun::State) {
    return std::array{"pending",   "running",     "completed", "failed",   "timed-out",
                      "cancelled", "node-failed", "preempted", "requeued", "resized"};
}

// A time for which a node was out of service. It starts when the node's last job has left, and not at the drain.
struct NodeEvent {
    std::string node, reason;
    WallTime start;
};

struct Reservation {
    std::string name;
    std::string nodes;  // a host list
    WallTime start, end;
};

// slurmdbd pastes texts into SQL statements.
inline constexpr std::string_view sql_quotes = "'\"\\";

// The workload manager. Each call is one RPC, made only when there is something to say or do, and its error is fit
// for the log. A call on one task of an array touches only that task.
class Scheduler {
  public:
    virtual ~Scheduler() = default;

    virtual Result<NodeStatus> node(const std::string& name) = 0;
    virtual Result<std::vector<NodeStatus>> nodes() = 0;
    // Overwrites whatever reason is there.
    virtual Status drain(const std::string& node, const std::string& reason) = 0;
    // Lifts a drain and nothing else: a node that is down or due to reboot stays so.
    virtual Status undrain(const std::string& node) = 0;
    // Also brings back a node that is down, and cancels a pending reboot.
    virtual Status resume(const std::string& node) = 0;
    virtual Status set_node_comment(const std::string& node, const std::string& comment) = 0;

    virtual Result<JobStatus> job(JobId id) = 0;
    // The parts of the heterogeneous job with this id, in order, or else the job itself.
    virtual Result<std::vector<Component>> components(JobId whole) = 0;
    // The partition's host list.
    virtual Result<std::string> partition_nodes(const std::string& partition) = 0;
    virtual Result<std::vector<Reservation>> reservations() = 0;
    // The running controller's settings, as `scontrol show config` prints them.
    virtual Result<std::string> running_conf() = 0;
    virtual Status set_admin_comment(JobId id, const std::string& comment) = 0;
    // Does not hold the job, and leaves alone one that no longer runs. False if the job may not be requeued.
    virtual Result<bool> requeue(JobId id) = 0;
    // Replaces the exclude list. Works only on a pending job.
    virtual Status set_excluded(JobId id, const std::string& nodes) = 0;
    // Ends the job as FAILED, and drains nothing.
    virtual Status fail(JobId id) = 0;
    // Reaches srun and salloc, never a batch job's output.
    virtual Status notify(JobId id, const std::string& message) = 0;

    // What slurmctld has under this id, an array's tasks and a job's components included. Empty if it has forgotten.
    virtual Result<std::vector<JobRun>> current_runs(JobId id) = 0;

    // The rest ask slurmdbd, and fail at once on a cluster that has none.
    // Every run with this name, those of older jobs included. A plain id also brings tasks and components.
    virtual Result<std::vector<JobRun>> accounted_runs(const JobName& name) = 0;
    // The events since then that have this text in their reason.
    virtual Result<std::vector<NodeEvent>> node_events(const std::string& reason, WallTime since) = 0;
    // Replaces the AdminComment of one run that accounting has as ended. It refuses `sql_quotes` in the text.
    virtual Status set_accounted_comment(const JobRun& run, const std::string& comment) = 0;
};

// Slurm, through a child process that `command` starts at the first call. No call takes more than half of the time that
// there is, or outlasts the deadline. It may be used from several threads.
std::unique_ptr<Scheduler> open_scheduler(std::vector<std::string> command, Deadline deadline);

// With this one argument, this program is that child.
inline constexpr const char* libslurm_argument = "--libslurm";
inline std::unique_ptr<Scheduler> open_scheduler(Deadline deadline) {
    return open_scheduler({"/proc/self/exe", libslurm_argument}, deadline);
}

// What that child runs: answers calls on its standard input through the module at this path, until its parent leaves.
[[noreturn]] void serve_scheduler(const std::string& module);

// What the module exports. The number changes with `Scheduler`, so that a module of another release is refused.
// `accounted_cluster` gives the cluster's name in accounting, which libslurm tells only through an RPC. If it is null,
// that RPC is made.
using ClusterSource = Result<std::string> (*)();
extern "C" Scheduler* ibcheck_slurm_scheduler_8(ClusterSource accounted_cluster);

}  // namespace ibcheck::slurm
