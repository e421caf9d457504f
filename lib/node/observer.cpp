#include "observer.hpp"

#include <unistd.h>

#include <utility>

#include "ibcheck/judge/node.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck::node {
namespace {

// A shorter stall could be an honest command that is slow, whatever Timeout is.
constexpr Seconds least_wait_for_firmware{1};

struct Tested {
    Loopback loopback;
    std::shared_ptr<const verbs::Endpoint> endpoint;  // if the port is fit for pairs
};

// Opens a port, and runs its loopback. Its adapter's worker polls it.
class PortTest {
  public:
    PortTest(Machine& machine, const Port& port, bool ask_dmabuf, Deadline deadline)
        : machine_(machine), worker_(machine.worker(port.adapter.name)), ask_dmabuf_(ask_dmabuf), deadline_(deadline) {
        tested_.loopback.port = port;
    }

    std::optional<Tested> operator()() {
        if (!run_) open();
        if (run_) {
            const std::optional<ExchangeResult> result = run_->poll();
            if (!result) return std::nullopt;
            tested_.loopback.result = *result;
        }
        if (!tested_.loopback.fit_for_pairs()) tested_.endpoint = nullptr;
        return tested_;
    }

  private:
    void open() {
        Loopback& tried = tested_.loopback;
        bool denied = false;
        const auto opened = machine_.open_port(tried.port, denied);
        tried.unprivileged = denied || geteuid() != 0;
        if (!opened) {
            tried.result.detail = opened.error().message;
            return;
        }
        const verbs::Endpoint& endpoint = **opened;
        const Address& address = endpoint.address;
        tested_.endpoint = worker_.own(*opened);
        if (ask_dmabuf_) tried.port.adapter.dmabuf = endpoint.registers_dmabuf();
        if (address.gid.empty()) {
            tried.obstacle = Loopback::Obstacle::NoAddress;
        } else if (address.pkeys.empty()) {
            tried.obstacle = Loopback::Obstacle::NoPartition;
        } else if (!address.subnet.empty() && sysfs::is_in_vrf(machine_.tree(), tried.port, endpoint.gid_index)) {
            tried.obstacle = Loopback::Obstacle::InVrf;
        } else {
            tried.no_ip_address = address.roce && address.subnet.empty();
            run_.emplace(*opened, deadline_);
        }
    }

    const Machine& machine_;
    const Worker& worker_;
    bool ask_dmabuf_;
    Deadline deadline_;
    Tested tested_;
    std::optional<verbs::LoopbackRun> run_;
};

}  // namespace

bool Observer::read_sysfs(const char* what, const std::function<void(const sysfs::Tree&, Snapshot&)>& add) {
    auto work = [add, tree = context_.machine->tree(), snapshot = seen.snapshot]() mutable {
        add(tree, snapshot);
        return std::pair(std::move(snapshot), tree.starved());
    };
    Worker& worker = context_.machine->worker("sysfs");
    auto read = worker.start(context_.deadline.within(context_.budget.sysfs), std::move(work)).get();
    if (!read) {
        seen.troubles.push_back(code::check_timeout(std::string("reading ") + what + " did not return"));
        return false;
    }
    seen.snapshot = std::move(read->first);
    seen.starved = seen.starved || read->second;
    return true;
}

std::vector<size_t> Observer::read_each(const std::function<bool(const Port&)>& wanted,
                                        void (*read)(const sysfs::Tree&, Port&)) {
    std::vector<Port>& ports = seen.snapshot.ports;
    const Deadline deadline = context_.deadline.within(context_.budget.sysfs);
    std::map<size_t, Pending<std::pair<Port, bool>>> readings;
    for (size_t place = 0; place < ports.size(); ++place) {
        if (!wanted(ports[place])) continue;
        auto work = [read, tree = context_.machine->tree(), port = ports[place]]() mutable {
            read(tree, port);
            return std::pair(std::move(port), tree.starved());
        };
        readings.emplace(place, worker_of(ports[place]).start(deadline, std::move(work)));
    }
    std::vector<size_t> late;
    for (auto& [place, reading] : readings) {
        if (auto result = reading.get()) {
            ports[place] = std::move(result->first);
            seen.starved = seen.starved || result->second;
        } else {
            late.push_back(place);
        }
    }
    return late;
}

// Silence proves something only beside an answer from the same moment. So the shortest read is tried on a second
// worker, beside one that needs all that it needs but the firmware.
void Observer::ask_again(const std::vector<size_t>& late) {
    const Seconds wait = context_.budget.sysfs;
    std::vector<Port*> asked;
    for (const size_t place : late) {
        Port& port = seen.snapshot.ports[place];
        silent_[port.name()] = port.answer = Answer::Late;
        if (port.checked && idle_ && wait >= least_wait_for_firmware && context_.deadline.left() >= wait)
            asked.push_back(&port);
    }
    if (asked.empty()) return;
    const Deadline deadline = Deadline::in(wait);
    const sysfs::Tree tree = context_.machine->tree();
    const auto second_worker = [&](const Port& port) -> Worker& {
        return context_.machine->worker(port.name() + " again");
    };
    std::vector<Pending<bool>> reads;
    for (const Port* port : asked) {
        reads.push_back(second_worker(*port).start(deadline, [tree, copy = *port]() mutable {
            sysfs::read_state(tree, copy);
            return true;
        }));
    }
    sleep_until(deadline - wait / 2);
    const bool roce = any_in(asked, [](const Port* port) { return port->link_layer == LinkLayer::Ethernet; });
    const auto without_firmware = [roce, tree] {
        return roce ? sysfs::ethtool_statistic("lo", "").has_value() : sysfs::read_uptime(tree).has_value();
    };
    const bool kernel_answers = context_.machine->worker("sysfs").start(deadline, without_firmware).get().has_value();
    for (size_t i = 0; i < asked.size(); ++i) {
        // A read that did not begin has waited behind an earlier one, which counts if it has still not returned.
        const bool hangs = !reads[i].get() && (reads[i].began() || second_worker(*asked[i]).stuck());
        if (hangs && kernel_answers) silent_[asked[i]->name()] = asked[i]->answer = Answer::Stuck;
    }
}

bool Observer::read_ports_once(const KnownPorts& known) {
    const auto list = [names = context_.settings.ipoib](const sysfs::Tree& tree, Snapshot& all) {
        all = sysfs::list_ports(tree);
        if (names) all.interfaces = sysfs::read_interfaces(tree, *names);
    };
    if (!read_sysfs("the ports in sysfs", list)) return false;
    std::vector<Port>& ports = seen.snapshot.ports;
    judge::select_ports(ports, context_.settings);
    for (Port& port : ports) {
        if (const auto found = silent_.find(port.name()); found != silent_.end()) port.answer = found->second;
    }
    // It runs while a hung adapter is waited for, or the node would be too late for its group.
    if (!recovery_) recovery_ = context_.deadline.within(context_.budget.port_recovery);
    ask_again(read_each([&](const Port& port) { return (port.checked || all_ports_) && port.answer == Answer::Given; },
                        sysfs::read_link));
    sysfs::relate_ports(ports);
    judge::select_ports(ports, context_.settings);
    judge::label_cables(ports, known);
    return true;
}

void Observer::read_ports(const KnownPorts& known) {
    for (;; sleep_until(recovery_->within(Seconds(0.2)))) {
        const bool last = recovery_ && recovery_->passed();
        seen.has_ports = read_ports_once(known);
        if (!seen.has_ports) return;
        Findings findings = judge::judge_ports(seen.snapshot, context_.settings, known);
        context_.settings.grade(findings);
        const auto may_recover = [](const Finding& finding) { return finding.drains() && finding.life().may_come_up; };
        if (!any_in(findings, may_recover) || last) return;
    }
}

void Observer::run_loopbacks() {
    const std::vector<Port>& all = seen.snapshot.ports;
    if (!any_in(all, [](const Port& port) { return port.checked; })) return;
    const Deadline deadline = context_.deadline.within(context_.budget.loopback);
    Machine& machine = *context_.machine;
    const auto list = [&machine, all] { return machine.verbs_devices(all); };
    const auto listed = machine.worker("sysfs").start(deadline, list).get();
    if (!listed) return seen.troubles.push_back(code::check_timeout("libibverbs did not list its devices in time"));
    if (!*listed) return seen.troubles.push_back(code::check_error(listed->error().message));
    seen.snapshot.stack.verbs_devices = **listed;

    const std::vector<Port> ports = filtered(all, [&](const Port& port) {
        return port.checked && port.active() && port.has_rc() && contains(**listed, port.adapter.name);
    });
    const bool ask_dmabuf = seen.snapshot.gpu_driver && !seen.snapshot.gpu_driver->peer_memory;
    std::vector<Pending<Tested>> tests;
    for (const Port& port : ports)
        tests.push_back(
            worker_of(port).poll(deadline, PortTest(machine, port, ask_dmabuf, deadline.a_little_earlier())));
    for (size_t i = 0; i < ports.size(); ++i) {
        const Loopback hung{.port = ports[i], .obstacle = Loopback::Obstacle::DriverHung};
        const Tested tested = tests[i].get().value_or(Tested{hung});
        seen.loopbacks.push_back(tested.loopback);
        if (tested.endpoint) endpoints[ports[i].name()] = tested.endpoint;
        for (Port& port : seen.snapshot.ports) {
            if (port.name() == ports[i].name()) port.adapter.dmabuf = seen.loopbacks.back().port.adapter.dmabuf;
        }
    }
}

void Observer::test(const KnownPorts& known, bool with_loopback) {
    const auto attempt = [&] {
        seen.has_stack = seen.has_ports && read_sysfs("the RDMA modules and devices in sysfs", sysfs::observe_stack);
        if (with_loopback && seen.has_stack) run_loopbacks();
    };
    attempt();
    if (!any_in(seen.loopbacks, judge::has_failed)) return;
    const std::vector<Loopback> failed = filtered(std::exchange(seen.loopbacks, {}), judge::has_failed);
    endpoints.clear();
    read_ports(known);
    attempt();
    for (Loopback& again : seen.loopbacks)
        again.failed_before = any_in(failed, [&](const Loopback& one) { return one.port.name() == again.port.name(); });
}

// All ports at once, so that a packet that goes unanswered on one costs the others nothing.
void Observer::survey(std::map<std::string, FabricCache>& caches) {
    struct Share {
        std::vector<Port> ports;
        std::map<std::string, FabricCache> caches;
        Findings notes;
    };
    const Deadline deadline = context_.deadline.within(context_.budget.management_packets);
    std::vector<std::pair<Port*, Pending<Share>>> surveys;
    for (Port& port : seen.snapshot.ports) {
        if (!mad::can_ask(port)) continue;
        auto ask = [share = Share{{port}, {{port.key(), caches[port.key()]}}, {}}, now = context_.now()]() mutable {
            share.notes = mad::survey(share.ports, share.caches, now, mad::open_agent);
            return share;
        };
        surveys.emplace_back(&port, worker_of(port).start(deadline, std::move(ask)));
    }
    for (auto& [port, pending] : surveys) {
        const std::optional<Share> answer = pending.get();
        if (!answer) {
            seen.refusals.push_back(code::check_skipped(*port, "the management packets did not return"));
            continue;
        }
        *port = answer->ports.front();
        caches[port->key()] = answer->caches.at(port->key());
        append(seen.refusals, answer->notes);
    }
}

void Observer::read_kernel_log() {
    if (seen.has_ports && any_in(seen.snapshot.ports, [](const Port& port) { return port.checked; }))
        read_sysfs("the kernel's log", sysfs::observe_kernel_log);
}

void Observer::read_counters(std::map<std::string, FabricCache>& caches, bool ask) {
    seen.has_counters = seen.has_ports;
    if (!seen.has_counters) return;
    std::vector<Port>& ports = seen.snapshot.ports;
    seen.snapshot.uptime = sysfs::read_uptime(context_.machine->tree());
    const auto answers = [](const Port& port) { return port.checked && port.answer == Answer::Given; };
    for (const size_t late : read_each(answers, sysfs::read_counters)) {
        seen.troubles.push_back(code::check_timeout(ports[late], "reading its counters in sysfs did not return"));
        endpoints.erase(ports[late].name());  // its worker could not serve a partner
    }
    if (!context_.settings.management_packets) return;
    if (ask) survey(caches);
    mad::recall_fabric(ports, caches);
    if (!any_in(ports, [](const Port& port) { return port.neighbour.has_value(); })) return;
    const auto read_map = [path = context_.settings.node_name_map] { return mad::read_name_map(path); };
    const Result<std::string> map =
        context_.machine->worker("the node name map").call(context_.deadline.within(context_.budget.file), read_map);
    if (map) mad::apply_name_map(ports, *map);
}

}  // namespace ibcheck::node
