// The checks after a job.
#pragma once

#include "ibcheck/pairtest/group_check.hpp"

namespace ibcheck::epilog {

// A node asks its group's driver for the pair test after a job that ended badly.
struct Retest {
    static constexpr const char* call = "after-job";

    slurm::Job job;
    // Only a killed task speaks for it, and a job that completes also kills the steps that it has left behind.
    bool unless_completed = false;
};

template <class Visit>
void fields(Visit& visit, Retest& retest) {
    visit("job", retest.job);
    visit.sparse("unless_completed", retest.unless_completed);
}

// The pair tests after jobs that this node drives. A cable that has gone silent shows in no error counter. They run one
// at a time, and one test serves all the jobs that have ended on the same nodes before it begins.
class Retests {
  public:
    explicit Retests(const pairtest::Services& services) : services_(services) {}

    // Has this node's group tested, by whoever drives it. It may run the test on this thread.
    void seek(const node::CheckContext& context, const Retest& retest, node::Attempt& attempt);
    // The same, when this node is to drive.
    void drive(const node::CheckContext& context, const Retest& retest);

  private:
    struct Due {
        node::CheckContext context;
        std::vector<std::string> nodes;
        std::vector<Retest> jobs;
    };

    void run(Due due) const;

    const pairtest::Services services_;
    std::mutex mutex_;
    std::vector<Due> queue_;
    bool running_ = false;
};

// This node's part in such a test.
void join_retest(const pairtest::Services& services, const node::CheckContext& context,
                 const pairtest::Invitation& invitation, rpc::Channel& driver);

// Judges the counters and the ports' state, and drains this node for a fault. It then calls `answer`, which lets Slurm
// go on, with the record if there is one. Whatever else follows from the job comes after that.
void run_epilog(const pairtest::Services& services, Retests& retests, const node::CheckContext& context,
                const slurm::Job& job, bool from_plugin,
                const std::function<void(const std::optional<Record>&)>& answer);

}  // namespace ibcheck::epilog
