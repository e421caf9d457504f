#include "own_ports.hpp"

#include <list>

#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::pairtest {
namespace {

// A port never has this many partners in one round.
constexpr size_t max_tasks = 16384;

}  // namespace

OwnPorts::OwnPorts(node::Machine& machine, const NodeInfo& info, verbs::Endpoints endpoints,
                   const std::vector<Port>& ports)
    : machine_(machine) {
    for (const PortInfo& offered : info.ports) {
        const auto port =
            std::find_if(ports.begin(), ports.end(), [&](const Port& one) { return one.name() == offered.name; });
        ports_.push_back({*port, std::move(endpoints.at(offered.name)), &machine.worker(offered.adapter)});
    }
}

std::optional<StepAnswer> OwnPorts::do_step(const StepWork& work, Deadline deadline) {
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
    if (work.step == Step::Run) answer.retransmitted = run(deadline);
    for (const PairEnd& end : ends_) {
        answer.results.push_back(end.result);
        if (work.step == Step::Prepare) answer.qp_infos.push_back(end.exchange ? end.exchange->qp_info() : QpInfo());
    }
    return answer;
}

template <class Wanted, class Start>
void OwnPorts::in_batches(Wanted wanted, bool singly_on_roce, Start start) {
    std::map<std::pair<unsigned, size_t>, std::vector<size_t>> shares;
    for (size_t i = 0; i < ends_.size(); ++i) {
        const unsigned port = ends_[i].task.port;
        const bool singly = singly_on_roce && ports_[port].endpoint->address.roce;
        ends_[i].result = {};
        if (wanted(ends_[i])) shares[{port, singly ? i : 0}].push_back(i);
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

void OwnPorts::prepare(Deadline deadline) {
    const auto start = [deadline](const OpenPort& port, Batch ends) {
        return port.worker->start(deadline,
                                  [endpoint = port.endpoint, worker = port.worker, batch = std::move(ends)]() mutable {
                                      std::vector<verbs::Exchange::Shape> shapes;
                                      for (const PairEnd& end : batch)
                                          shapes.push_back({end.task.pkey, end.task.kind, end.task.streams});
                                      const auto exchanges = verbs::Exchange::create(endpoint, shapes);
                                      for (size_t i = 0; i < batch.size(); ++i) {
                                          if (!exchanges[i]) {
                                              batch[i].result = {ExchangeStatus::Aborted, exchanges[i].error().message};
                                              continue;
                                          }
                                          batch[i].result = {ExchangeStatus::Passed};
                                          batch[i].exchange = worker->own(*exchanges[i]);
                                      }
                                      return std::move(batch);
                                  });
    };
    in_batches([](const PairEnd&) { return true; }, false, start);
}

void OwnPorts::connect(Deadline deadline) {
    // On RoCE, connecting blocks for seconds if the peer's address cannot be resolved, so each end has a thread.
    std::list<Worker> resolvers;
    const auto start = [&](const OpenPort& port, Batch ends) {
        Worker& worker = port.endpoint->address.roce ? resolvers.emplace_back() : *port.worker;
        return worker.start(deadline, [batch = std::move(ends)]() mutable {
            for (PairEnd& end : batch) end.result = end.exchange->connect(*end.task.address, *end.task.qp_info);
            return std::move(batch);
        });
    };
    in_batches([](const PairEnd& end) { return end.exchange && end.task.address && end.task.qp_info; }, true, start);
    // Before any peer can be told to send.
    resent_before_ = count_retransmissions(deadline);
}

std::vector<unsigned> OwnPorts::run(Deadline deadline) {
    const auto start = [deadline, polled = deadline.a_little_earlier()](const OpenPort& port, Batch ends) {
        verbs::Exchanges exchanges;
        for (const PairEnd& end : ends) exchanges.push_back(end.exchange);
        auto step = [running = verbs::Run(exchanges, polled), batch = std::move(ends), polled]() mutable {
            const std::optional<std::vector<ExchangeResult>> results = running.poll();
            if (!results) return std::optional<Batch>();
            for (size_t i = 0; i < batch.size(); ++i) {
                PairEnd& end = batch[i];
                const bool sends = (*results)[i].status == ExchangeStatus::Passed && end.task.stream > Seconds(0);
                end.result =
                    sends ? end.exchange->stream(std::min(end.task.stream, polled.left()), polled) : (*results)[i];
            }
            return std::optional(std::move(batch));
        };
        return port.worker->poll(deadline, std::move(step));
    };
    in_batches([](const PairEnd& end) { return end.exchange && end.task.go; }, false, start);
    std::vector<unsigned> ports;
    for (const auto& [port, count] : count_retransmissions(deadline)) {
        if (resent_before_.count(port) > 0 && count > resent_before_[port]) ports.push_back(port);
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
