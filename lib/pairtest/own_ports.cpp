#include "own_ports.hpp"

#include <atomic>
#include <list>
#include <mutex>

#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/pairtest/driver_link.hpp"

namespace ibcheck::pairtest {
namespace {

// A port never has this many partners in one round.
constexpr size_t max_tasks = 16384;

bool is_timed_stream(const Task& task) {
    return task.kind == TestKind::Measure && task.stream > Seconds(0);
}

// A stream keeps a processor busy, and CoreSpecCount may leave an agent fewer than it has rails. So the streams that
// are timed take turns, and share out their time.
class StreamTurns {
  public:
    StreamTurns(size_t timed, size_t cpus)
        : lanes_(std::max<size_t>(cpus == 0 ? timed : std::min(cpus, timed), 1)),
          turns_((timed + lanes_.size() - 1) / lanes_.size()) {}

    ExchangeResult stream(verbs::Exchange& exchange, const Task& task, Deadline deadline,
                          const verbs::CalledOff& called_off) {
        if (!is_timed_stream(task)) return exchange.stream(task.stream, deadline, called_off);
        const std::lock_guard turn(lanes_[next_++ % lanes_.size()]);
        return exchange.stream(task.stream / turns_, deadline, called_off);
    }

  private:
    std::vector<std::mutex> lanes_;
    size_t turns_;
    std::atomic<size_t> next_{0};
};

}  // namespace

OwnPorts::OwnPorts(node::Machine& machine, const NodeInfo& info, verbs::ReadyPorts ready,
                   const std::vector<Port>& ports, bool is_of_running_job)
    : machine_(machine), is_of_running_job_(is_of_running_job) {
    std::vector<Port> tested_ports;
    for (const PortInfo& offered : info.ports) {
        const auto port =
            std::find_if(ports.begin(), ports.end(), [&](const Port& one) { return one.name() == offered.name; });
        verbs::ReadyPort& tested = ready.at(offered.name);
        resent_[static_cast<unsigned>(ports_.size())] = node::retries_of(*port);
        tested_ports.push_back(*port);
        ports_.push_back({.port = *port,
                          .endpoint = std::move(tested.endpoint),
                          .loopback = std::move(tested.loopback),
                          .worker = &machine.worker(offered.adapter)});
    }
    has_counters_to_itself_ = machine.port_watch().begin_test(tested_ports, is_of_running_job);
}

OwnPorts::~OwnPorts() {
    if (!has_counters_to_itself_) return;
    std::map<std::string, uint64_t> retries;
    for (const auto& [port, count] : resent_) {
        if (troubled_.count(port) + slow_counters_.count(port) == 0) retries[ports_[port].port.name()] = count;
    }
    machine_.port_watch().end_test(retries);
}

std::optional<StepAnswer> OwnPorts::do_step(const StepWork& work, Deadline deadline, const rpc::Channel& driver) {
    const auto has_no_port = [&](const Task& task) { return task.port >= ports_.size(); };
    if (work.tasks.size() > max_tasks || any_in(work.tasks, has_no_port)) return std::nullopt;
    if (work.step > Step::Run) return StepAnswer{.probes = probe(machine_, work, ports_, deadline)};
    // The driver prepares again only when every end has reported, so nobody still needs the old queue pairs.
    if (work.step == Step::Prepare) ends_ = Batch(work.tasks.size());
    if (work.tasks.size() != ends_.size()) return std::nullopt;
    for (size_t i = 0; i < ends_.size(); ++i) {
        if (work.step != Step::Prepare && work.tasks[i].port != ends_[i].task.port) return std::nullopt;
        ends_[i].task = work.tasks[i];
    }
    StepAnswer answer;
    if (work.step == Step::Prepare) prepare(deadline);
    if (work.step == Step::Connect) connect(deadline);
    if (work.step == Step::Run) answer.retransmitted = run(deadline, driver);
    for (const PairEnd& end : ends_) {
        answer.results.push_back(end.result);
        if (end.result.status != ExchangeStatus::Passed) troubled_.insert(end.task.port);
        if (work.step == Step::Prepare) answer.qp_infos.push_back(end.exchange ? end.exchange->qp_info() : QpInfo());
    }
    return answer;
}

template <class Wanted, class Start>
void OwnPorts::in_batches(Wanted wanted, bool by_peer_on_roce, Start start) {
    std::map<std::pair<unsigned, std::string>, std::vector<size_t>> shares;
    for (size_t i = 0; i < ends_.size(); ++i) {
        const unsigned port = ends_[i].task.port;
        const bool by_peer = by_peer_on_roce && ports_[port].endpoint->address.roce;
        ends_[i].result = {};
        if (wanted(ends_[i])) shares[{port, by_peer ? ends_[i].task.address->gid : ""}].push_back(i);
    }
    std::vector<Pending<Batch>> batches;
    for (const auto& [key, places] : shares) {
        Batch batch;
        for (const size_t place : places) batch.push_back(ends_[place]);
        batches.push_back(start(ports_[key.first], std::move(batch)));
    }
    auto pending = batches.begin();
    for (const auto& [key, places] : shares) {
        const std::optional<Batch> done = pending->get();
        // A worker that other checks have kept busy shows nothing about its port.
        const ExchangeResult late = pending->began()
                                        ? ExchangeResult{ExchangeStatus::Stalled, "the driver did not return"}
                                        : ExchangeResult{ExchangeStatus::Aborted, "its adapter was busy"};
        for (size_t i = 0; i < places.size(); ++i) {
            ends_[places[i]].result = late;
            if (done) ends_[places[i]] = (*done)[i];
        }
        ++pending;
    }
}

OwnPorts::Batch OwnPorts::with_queue_pairs(const OpenPort& port, Batch batch) {
    std::vector<verbs::Exchange::Shape> shapes;
    for (const PairEnd& end : batch) shapes.push_back({end.task.pkey, end.task.kind, end.task.streams});
    const auto exchanges =
        verbs::Exchange::create(port.endpoint, shapes, port.loopback ? port.loopback->reserved() : nullptr);
    for (size_t i = 0; i < batch.size(); ++i) {
        if (!exchanges[i]) {
            batch[i].result = {ExchangeStatus::Aborted, exchanges[i].error().message};
            continue;
        }
        batch[i].result = {ExchangeStatus::Passed};
        batch[i].exchange = port.worker->own(*exchanges[i]);
    }
    return batch;
}

void OwnPorts::prepare(Deadline deadline) {
    const auto start = [deadline](const OpenPort& port, Batch ends) {
        return port.worker->start(
            deadline, [port, batch = std::move(ends)]() mutable { return with_queue_pairs(port, std::move(batch)); });
    };
    in_batches([](const PairEnd&) { return true; }, false, start);
}

void OwnPorts::connect(Deadline deadline) {
    // On RoCE, connecting blocks for seconds if the peer's address cannot be resolved, so each peer has a thread.
    std::list<Worker> resolvers;
    const auto start = [&](const OpenPort& port, Batch ends) {
        Worker& worker = port.endpoint->address.roce ? resolvers.emplace_back() : *port.worker;
        return worker.start(deadline, [batch = std::move(ends)]() mutable {
            std::optional<ExchangeResult> unresolved;
            for (PairEnd& end : batch) {
                const Task& task = end.task;
                end.result = unresolved ? *unresolved
                                        : end.exchange->connect(*task.address, *task.qp_info, task.path, task.is_brief);
                const ExchangeStatus status = end.result.status;
                if (status == ExchangeStatus::Unreachable || status == ExchangeStatus::NoRoute) unresolved = end.result;
            }
            return std::move(batch);
        });
    };
    in_batches([](const PairEnd& end) { return end.exchange && end.task.address && end.task.qp_info; }, true, start);
}

std::vector<unsigned> OwnPorts::run(Deadline deadline, const rpc::Channel& driver) {
    // Queue pairs that went on after their partners had gone would raise the retry counters, which a job's check reads.
    const auto is_of_stream = [](const PairEnd& end) {
        return end.task.kind == TestKind::Measure || end.task.stream > Seconds(0);
    };
    const auto link = any_in(ends_, is_of_stream) ? std::make_shared<DriverLink>(driver) : nullptr;
    const verbs::CalledOff called_off = [link] { return link && link->is_cut(); };
    const auto is_timed = [](const PairEnd& end) { return is_timed_stream(end.task); };
    const auto turns = std::make_shared<StreamTurns>(count_where(ends_, is_timed), machine_.cpus());
    const auto start = [&, polled = deadline.a_little_earlier()](const OpenPort& port, Batch ends) {
        // A stream holds its thread until it ends, and the check of a job must not wait for that.
        const bool streams = any_in(ends, [](const PairEnd& end) { return end.task.stream > Seconds(0); });
        Worker& worker = streams ? machine_.worker(port.port.adapter.name + " streams") : *port.worker;
        verbs::Exchanges exchanges;
        for (const PairEnd& end : ends) exchanges.push_back(end.exchange);
        auto step = [running = verbs::Run(exchanges, polled), batch = std::move(ends), turns, polled,
                     called_off]() mutable {
            if (called_off()) return std::optional(std::move(batch));
            const std::optional<std::vector<ExchangeResult>> results = running.poll();
            if (!results) return std::optional<Batch>();
            for (size_t i = 0; i < batch.size(); ++i) {
                PairEnd& end = batch[i];
                end.result = (*results)[i];
                if (end.result.status == ExchangeStatus::Passed && end.task.stream > Seconds(0))
                    end.result = turns->stream(*end.exchange, end.task, polled, called_off);
            }
            return std::optional(std::move(batch));
        };
        return worker.poll(deadline, std::move(step));
    };
    in_batches([](const PairEnd& end) { return end.exchange && end.task.go; }, false, start);
    std::vector<unsigned> ports;
    for (const auto& [port, count] : count_retransmissions(deadline)) {
        // A running job raises these counters itself.
        if (count > std::exchange(resent_[port], count) && !is_of_running_job_) ports.push_back(port);
    }
    return ports;
}

// By port. Counters that do not answer at once are left out and not asked again, since the driver is waiting.
std::map<unsigned, uint64_t> OwnPorts::count_retransmissions(Deadline deadline) {
    const Deadline limit = Deadline::in(std::clamp(deadline.left() / 4, Seconds(0.2), Seconds(0.5)));
    std::map<unsigned, Pending<uint64_t>> readings;
    for (const PairEnd& end : ends_) {
        const unsigned port = end.task.port;
        if (end.task.kind != TestKind::Check || slow_counters_.count(port) + readings.count(port) > 0) continue;
        const auto read = [tree = machine_.tree(), copy = ports_[port].port] {
            return sysfs::retransmissions(tree, copy);
        };
        readings.emplace(port, ports_[port].worker->start(limit, read));
    }
    std::map<unsigned, uint64_t> totals;
    for (auto& [port, reading] : readings) {
        const std::optional<uint64_t> count = reading.get();
        if (count) totals[port] = *count;
        if (!count) slow_counters_.insert(port);
    }
    return totals;
}

}  // namespace ibcheck::pairtest
