#pragma once

#include <set>

#include "ibcheck/node/machine.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"
#include "ibcheck/rpc/channel.hpp"
#include "probes.hpp"

namespace ibcheck::pairtest {

// A member's side of the rounds. Each port's work is done by its adapter's worker, and its streams by a second one. One
// round's queue pairs are kept until the next round, or until this is destroyed.
class OwnPorts {
  public:
    OwnPorts(node::Machine& machine, const NodeInfo& info, verbs::ReadyPorts ready, const std::vector<Port>& ports,
             bool is_of_running_job);
    OwnPorts(const OwnPorts&) = delete;
    OwnPorts& operator=(const OwnPorts&) = delete;
    ~OwnPorts();

    // Nothing if the work is malformed. A round of streams ends as soon as the connection to `driver` does.
    std::optional<StepAnswer> do_step(const StepWork& work, Deadline deadline, const rpc::Channel& driver = {});

  private:
    // One end of one pair.
    struct PairEnd {
        Task task;
        std::shared_ptr<verbs::Exchange> exchange;
        ExchangeResult result;
    };
    using Batch = std::vector<PairEnd>;

    // Gives `start` the wanted ends of each port, or each end by itself, and takes back what its worker makes of them.
    template <class Wanted, class Start>
    void in_batches(Wanted wanted, bool by_peer_on_roce, Start start);
    static Batch with_queue_pairs(const OpenPort& port, Batch batch);
    void prepare(Deadline deadline);
    void connect(Deadline deadline);
    std::vector<unsigned> run(Deadline deadline, const rpc::Channel& driver);
    std::map<unsigned, uint64_t> count_retransmissions(Deadline deadline);

    node::Machine& machine_;
    const bool is_of_running_job_;
    bool has_counters_to_itself_ = false;
    std::vector<OpenPort> ports_;  // as the driver numbers them
    Batch ends_;
    std::map<unsigned, uint64_t> resent_;  // by port, at the last reading
    std::set<unsigned> slow_counters_, troubled_;
};

}  // namespace ibcheck::pairtest
