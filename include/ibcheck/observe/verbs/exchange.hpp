#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"

namespace ibcheck::verbs {

class Resources;

// Asked all the time while a stream lasts. True ends it at once, as Aborted.
using CalledOff = std::function<bool()>;

// One end of a test between two RC queue pairs: each end WRITEs, READs and SENDs, and checks what arrives.
// Both ends must be connected before either runs, and neither may be destroyed until both have run.
class Exchange {
  public:
    struct Shape {
        unsigned pkey = 0;
        TestKind kind = TestKind::Check;
        bool streams = false;  // it has the buffer and the queue that either end of a stream needs
    };
    // The parts of the buffer.
    enum Part : size_t { Source, Received, Written, Fetched, Parts };

    // One PD, MR and CQ for exchanges that are made at different times. Null if they cannot be had.
    static std::shared_ptr<Resources> reserve(const std::shared_ptr<const Endpoint>& endpoint,
                                              const std::vector<Shape>& shapes);
    // One for each shape, in `reserved` if that has room left. They may share a completion queue, so one thread must
    // run them all.
    static std::vector<Result<std::shared_ptr<Exchange>>> create(const std::shared_ptr<const Endpoint>& endpoint,
                                                                 const std::vector<Shape>& shapes,
                                                                 const std::shared_ptr<Resources>& reserved);

    const QpInfo& qp_info() const { return qp_info_; }
    // Passed means ready. On RoCE this blocks while the peer's address is resolved, which is tried twice unless the
    // exchange `is_brief`.
    ExchangeResult connect(const Address& address, const QpInfo& peer, const Path& path = {}, bool is_brief = false);
    // After a run that passed: times a round trip, and WRITEs as fast as it can for `span`. The speed is 0 if either
    // end has no buffer for that.
    ExchangeResult stream(Seconds span, Deadline deadline, const CalledOff& called_off);

  private:
    friend class Run;

    Exchange() = default;
    static Result<std::shared_ptr<Exchange>> create_in(std::shared_ptr<Resources> resources, const Shape& shape);
    uint32_t* part(Part which) { return parts_ + which * part_words_; }
    int post(ibv_wr_opcode opcode, uint32_t length);
    std::optional<ExchangeResult> start();
    // Nothing while completions are still due.
    std::optional<ExchangeResult> collect();
    ExchangeResult check_payloads();
    ExchangeResult time_round_trip(Deadline deadline, const CalledOff& called_off);

    uint32_t* parts_ = nullptr;
    size_t part_words_ = 0;
    TestKind kind_ = TestKind::Check;
    QpInfo qp_info_, peer_;
    uint32_t length_ = 0, peer_part_bytes_ = 0;
    int due_ = 0;
    bool flushed_ = false;

    std::shared_ptr<Resources> resources_;
    Handle<ibv_qp, ibv_destroy_qp> qp_;
};

using Exchanges = std::vector<std::shared_ptr<Exchange>>;

// Connected exchanges of one port, all running at once. A dead path takes seconds to fail, and the adapter's worker
// serves other checks meanwhile, so nothing here waits.
class Run {
  public:
    Run(Exchanges exchanges, Deadline deadline) : exchanges_(std::move(exchanges)), deadline_(deadline) {}

    // The first call posts the work. Nothing until all have ended, or the deadline has passed.
    std::optional<std::vector<ExchangeResult>> poll();

  private:
    Exchanges exchanges_;
    Deadline deadline_;
    std::vector<std::optional<ExchangeResult>> ended_;
};

// A port against itself, and then a stream if one is asked for.
class LoopbackRun {
  public:
    struct Plan {
        unsigned queue_pairs = 1;  // one is connected to itself, and two to each other
        unsigned partners = 0;     // for so many checks against other nodes, room is reserved beside the loopback
        Seconds stream{0};
    };

    LoopbackRun(std::shared_ptr<const Endpoint> endpoint, Deadline deadline, Plan plan)
        : endpoint_(std::move(endpoint)), deadline_(deadline), plan_(plan) {}

    // As for `Run`.
    std::optional<ExchangeResult> poll();
    const std::shared_ptr<Resources>& reserved() const { return reserved_; }

  private:
    ExchangeResult connect();

    std::shared_ptr<const Endpoint> endpoint_;
    Deadline deadline_;
    Plan plan_;
    std::shared_ptr<Resources> reserved_;
    Exchanges ends_;
    std::optional<Run> run_;
};

// A port that is fit to test against other nodes. Nobody waits for the loopback's objects to be destroyed, because they
// are kept until the check is over.
struct ReadyPort {
    std::shared_ptr<const Endpoint> endpoint;
    std::shared_ptr<const LoopbackRun> loopback;  // null if the port could run none
};
using ReadyPorts = std::map<std::string, ReadyPort>;  // by name

// All the test buffers of this process together may take this much. An exchange beyond that is aborted.
void limit_buffers(uint64_t bytes);

}  // namespace ibcheck::verbs
