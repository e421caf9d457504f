#include "observer.hpp"

#include <utility>

#include "ibcheck/judge/node.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/judge/roce_use.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "port_test.hpp"

namespace ibcheck::node {
namespace {

// A shorter stall could be an honest command that is slow, whatever Timeout is.
constexpr Seconds least_wait_for_firmware{1};

void take_link(const sysfs::Tree& tree, Port& port, const verbs::ActiveLink& link) {
    port.state = PortState::Active;
    port.state_text = "ACTIVE";
    port.link_up = true;
    port.rate = link.rate;
    port.lid = link.lid;
    port.sm_lid = link.sm_lid;
    sysfs::read_beside_link(tree, port, link.cap_mask);
}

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
                                        const std::function<void(const sysfs::Tree&, Port&)>& read) {
    std::vector<Port>& ports = seen.snapshot.ports;
    const Deadline deadline = context_.deadline.within(context_.budget.sysfs);
    std::map<size_t, Pending<std::pair<Port, bool>>> readings;
    for (size_t place = 0; place < ports.size(); ++place) {
        if (!wanted(ports[place])) continue;
        auto work = [read, tree = context_.machine->tree(), port = ports[place]]() mutable {
            read(tree, port);
            return std::pair(std::move(port), tree.starved());
        };
        // The worker of `ask_again` must stay free, or one slow read would pass for two.
        const std::string& adapter = ports[place].adapter.name;
        Worker& worker = context_.machine->worker(still_opening_.count(adapter) > 0 ? adapter + " sysfs" : adapter);
        readings.emplace(place, worker.start(deadline, std::move(work)));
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
        const bool matters = port.checked && port.use != Use::Unknown;
        if (matters && idle_ && wait >= least_wait_for_firmware && context_.deadline.left() >= wait)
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
        return roce ? sysfs::ethtool_statistics("lo").empty() : sysfs::read_uptime(tree).has_value();
    };
    const bool kernel_answers = context_.machine->worker("sysfs").start(deadline, without_firmware).get().has_value();
    for (size_t i = 0; i < asked.size(); ++i) {
        // A read that did not begin has waited behind an earlier one, which counts if it has still not returned.
        const bool hangs = !reads[i].get() && (reads[i].began() || second_worker(*asked[i]).stuck());
        if (hangs && kernel_answers) silent_[asked[i]->name()] = asked[i]->answer = Answer::Stuck;
    }
}

void Observer::list_ports() {
    const auto list = [names = context_.settings.ipoib](const sysfs::Tree& tree, Snapshot& all) {
        all = sysfs::list_ports(tree);
        if (names) all.interfaces = sysfs::read_interfaces(tree, *names);
    };
    seen.has_ports = read_sysfs("the ports in sysfs", list);
    if (!seen.has_ports) return;
    judge::select_ports(seen.snapshot.ports, context_.settings, state_);
    for (Port& port : seen.snapshot.ports) {
        if (const auto found = silent_.find(port.name()); found != silent_.end()) port.answer = found->second;
    }
    // It runs while a hung adapter is waited for, or the node would be too late for its group.
    if (!recovery_) recovery_ = context_.deadline.within(context_.budget.port_recovery);
}

// An adapter that is slow to open is not waited for here. Only sysfs tells a hung firmware from a hung driver.
void Observer::open_ports() {
    using Opened = std::shared_ptr<const verbs::Endpoint>;
    const Deadline deadline = context_.deadline.within(context_.budget.loopback);
    const Deadline soon = deadline.within(context_.budget.sysfs / 10);
    std::vector<std::pair<const Port*, Pending<Opened>>> opening;
    for (const Port& port : seen.snapshot.ports) {
        if (!port.checked || port.link_layer != LinkLayer::InfiniBand || !port.has_rc()) continue;
        const auto open = [machine = context_.machine, worker = &worker_of(port), port] {
            const Result<Opened> endpoint = machine->open_port(port);
            return endpoint && (*endpoint)->link ? worker->own(*endpoint) : nullptr;
        };
        opening.emplace_back(&port, worker_of(port).start(deadline, open));
    }
    for (auto& [port, pending] : opening) {
        if (!pending.is_ready_by(soon)) {
            still_opening_.insert(port->adapter.name);
        } else if (const Opened endpoint = pending.get().value_or(nullptr)) {
            opened_[port->name()] = endpoint;
        }
    }
}

void Observer::read_links() {
    const KnownPorts& known = state_.known_ports;
    std::map<std::string, verbs::ActiveLink> links;
    for (const Port& port : seen.snapshot.ports) {
        const auto opened = opened_.find(port.name());
        const auto before = known.find(port.key());
        if (opened == opened_.end() || before == known.end()) continue;
        // A kernel that is older than the link's speed gives verbs and sysfs different rates. The one that is
        // remembered must be sysfs's, since the epilog compares with it.
        const verbs::ActiveLink link = opened->second->link.value_or(verbs::ActiveLink());
        if (link.rate.text() == before->second.rate.value_or(Rate()).text()) links[port.name()] = link;
    }
    const auto read = [links](const sysfs::Tree& tree, Port& port) {
        const auto link = links.find(port.name());
        if (link == links.end()) return sysfs::read_link(tree, port);
        take_link(tree, port, link->second);
    };
    std::set<std::string> asked;
    const auto is_due = [&](const Port& port) {
        return (port.checked || all_ports_) && port.answer == Answer::Given && asked.count(port.name()) == 0;
    };
    const auto take_if_due = [&](const Port& port) { return is_due(port) && asked.insert(port.name()).second; };
    // RoCE ports may count only once the InfiniBand ports have been read, and found not to be in use.
    do {
        ask_again(read_each(take_if_due, read));
        sysfs::relate_ports(seen.snapshot.ports);
        judge::select_ports(seen.snapshot.ports, context_.settings, state_);
    } while (any_in(seen.snapshot.ports, is_due));
    judge::label_cables(seen.snapshot.ports, known);
}

void Observer::read_ports() {
    for (bool is_last = false; seen.has_ports; list_ports()) {
        read_links();
        Findings faults = judge::judge_ports(seen.snapshot, context_.settings, state_.known_ports);
        context_.settings.grade(faults);
        erase_where(faults, [](const Finding& finding) { return !finding.drains(); });
        // Verbs may only vouch for a port. A fault rests on sysfs, as it does in an epilog and in a capture.
        const bool is_by_verbs = any_in(faults, [&](const Finding& one) { return opened_.count(one.port) > 0; });
        // Every job on a degraded node would otherwise wait for its port.
        const bool may_recover = !is_last && any_in(faults, [&](const Finding& one) {
            return one.life().may_come_up && !judge::is_accepted(state_.faults, one);
        });
        if (!is_by_verbs && !may_recover) return;
        opened_.clear();
        if (may_recover) sleep_until(recovery_->within(Seconds(0.2)));
        is_last = recovery_->passed();
    }
}

void Observer::let_ports_rest() {
    for (Port& port : seen.snapshot.ports) {
        port.rests = judge::may_rest(port, state_.known_ports, context_.now());
        port.resting_subnets = judge::resting_subnets(port, state_.known_ports, context_.now());
    }
}

void Observer::run_loopbacks(verbs::LoopbackRun::Plan plan) {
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
        return port.checked && port.active() && port.has_rc() && !port.rests && contains(**listed, port.adapter.name);
    });
    const bool ask_dmabuf = seen.snapshot.gpu_driver && !seen.snapshot.gpu_driver->peer_memory;
    std::vector<Pending<PortTest::Outcome>> tests;
    for (const Port& port : ports) {
        const PortTest::Task task{
            .port = port, .endpoint = opened_[port.name()], .plan = plan, .asks_dmabuf = ask_dmabuf};
        tests.push_back(worker_of(port).poll(deadline, PortTest(machine, task, deadline.a_little_earlier())));
    }
    for (size_t i = 0; i < ports.size(); ++i) {
        const Loopback hung{.port = ports[i], .obstacle = Loopback::Obstacle::DriverHung};
        const PortTest::Outcome tested = tests[i].get().value_or(PortTest::Outcome{hung, {}});
        seen.loopbacks.push_back(tested.loopback);
        if (tested.ready.endpoint) ready[ports[i].name()] = tested.ready;
        for (Port& port : seen.snapshot.ports) {
            if (port.name() == ports[i].name()) port.adapter.dmabuf = seen.loopbacks.back().port.adapter.dmabuf;
        }
    }
}

void Observer::test(bool with_loopback, unsigned partners) {
    const auto attempt = [&](unsigned queue_pairs) {
        seen.has_stack = seen.has_ports && read_sysfs("the RDMA modules and devices in sysfs", sysfs::observe_stack);
        if (with_loopback && seen.has_stack) run_loopbacks({.queue_pairs = queue_pairs, .partners = partners});
        opened_.clear();
        still_opening_.clear();
    };
    attempt(1);
    if (!any_in(seen.loopbacks, judge::has_failed)) return;
    const std::vector<Loopback> failed = filtered(std::exchange(seen.loopbacks, {}), judge::has_failed);
    ready.clear();
    list_ports();
    read_ports();
    // No node is drained because its driver cannot connect a queue pair to itself.
    attempt(2);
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
        auto ask = [share = Share{{port}, {{port.key(), caches[port.key()]}}, {}}, now = context_.now(),
                    machine = context_.machine]() mutable {
            const auto open = [machine](const Port& own) { return machine->open_mad(own); };
            share.notes = mad::survey(share.ports, share.caches, now, open);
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

void Observer::read_counters(std::map<std::string, FabricCache>& caches, bool ask, bool with_setup) {
    seen.has_counters = seen.has_ports;
    if (!seen.has_counters) return;
    std::vector<Port>& ports = seen.snapshot.ports;
    seen.snapshot.uptime = sysfs::read_uptime(context_.machine->tree());
    const auto answers = [](const Port& port) { return port.checked && port.answer == Answer::Given; };
    const auto read = [with_setup, watch = context_.machine->traffic()](const sysfs::Tree& tree, Port& port) {
        sysfs::read_counters(tree, port);
        if (with_setup) sysfs::read_setup(tree, port);
        if (needs_watching(port)) port.carried_traffic = watch->has_seen_others(tree, port);
    };
    for (const size_t late : read_each(answers, read)) {
        seen.troubles.push_back(code::check_timeout(ports[late], "reading its counters in sysfs did not return"));
        ready.erase(ports[late].name());  // its worker could not serve a partner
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
