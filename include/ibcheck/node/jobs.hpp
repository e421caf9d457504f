// What an agent knows of the jobs on its node.
#pragma once

#include <condition_variable>
#include <set>

#include "ibcheck/node/context.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::node {

// One attempt of one job on this node. Its hooks and other nodes' calls meet here, each on a thread of its own.
class Attempt {
  public:
    enum class Step {
        Prolog,        // its prolog has come
        Sought,        // a thread is seeing to it that the job's check begins
        Driven,        // this node drives a group of the job
        Called,        // the group that this node drives has had its roll call
        Joined,        // this node is a member of a check
        Done,          // it has the verdict, or has given up
        Stopped,       // the verdict is that the job must not begin
        Ended,         // its epilog has come
        PluginEpilog,  // and that came from the plugin, so an entry point has nothing to do
        RetestDue,     // this node will drive a test after the job
        Retested,      // it has been a member of that test
    };

    explicit Attempt(slurm::Job of) : job(std::move(of)) {}

    // True for the first caller alone.
    bool reach(Step step);
    bool reached(Step step) const { return await(step, Deadline()); }
    bool await(Step step, Deadline deadline) const;

    // When the job began to wait for its check: the earliest of the moments that have been given.
    Deadline start(Deadline moment);

    // This node's record of the check, once that is done.
    void keep(const Record& record);
    std::optional<Record> record() const;
    // The keys of the faults in that record that stop traffic, and of those that this node has told the job's owner of
    // since.
    std::vector<std::string> known_faults() const;
    void note_told(const Finding& fault);
    // The same finding, and as severe, in that record or in a later one.
    bool has_recorded(const Finding& finding) const;
    void note_recorded(const Findings& findings);

    const slurm::Job job;

  private:
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    std::set<Step> steps_;
    std::optional<Deadline> start_;
    std::optional<Record> record_;
    std::vector<std::string> known_faults_;
    std::set<std::pair<std::string, Severity>> recorded_;
};
using SharedAttempt = std::shared_ptr<Attempt>;

// Each job's latest attempt. Those that have not ended are also in /run, for the agent's successor.
class Jobs {
  public:
    explicit Jobs(Machine& machine) : machine_(machine) {}

    // Reads what an earlier agent left, and gives the attempts whose check it did not finish.
    std::vector<SharedAttempt> recover();

    // For a prolog on this node.
    SharedAttempt enter(const slurm::Job& job);
    // For the prolog of a job that is not checked, so that `has_any` knows of it. It leaves nothing in /run.
    void note_unchecked(const slurm::Job& job);
    // For a call from a check that began then. Null if the job has ended here meanwhile.
    SharedAttempt enter_called(const slurm::Job& job, Deadline began);
    // After a job: its attempt, or one that stands for it if none is known.
    SharedAttempt find(const slurm::Job& job);

    // Those that have had their check, and have neither been stopped nor ended.
    std::vector<SharedAttempt> running();
    // Whether any has come and has not ended, whatever has become of its check.
    bool has_any();
    // Whether this node knows that the attempt is over.
    bool has_ended(const slurm::Job& job);

    // Reaches Sought or Joined, and notes in /run that a check is under way.
    bool begin(Attempt& attempt, Attempt::Step step);
    // Reaches Done, and opens the gate unless the job is stopped.
    void finish(Attempt& attempt, bool stopped);
    // Reaches Ended.
    SharedAttempt end(const slurm::Job& job);

  private:
    struct Entry {
        SharedAttempt attempt;
        Deadline touched;
        std::optional<Deadline> ended;
        bool is_unchecked = false;
    };

    SharedAttempt add(const slurm::Job& job, bool ended);
    std::string path_of(JobId job) const;
    void save(const Attempt& attempt, bool under_way) const;

    Machine& machine_;
    std::mutex mutex_;
    std::map<JobId, Entry> entries_;  // by the id of the whole job
};

}  // namespace ibcheck::node
