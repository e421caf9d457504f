#include "observer.hpp"

#include <unistd.h>

#include <utility>
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/judge/node.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck::node {
namespace {

using Tested = std::pair<Loopback, std::shared_ptr<const verbs::Endpoint>>;

Tested test_port(const Port& port, Deadline deadline) {
    bool denied = false;
    const auto endpoint = verbs::Endpoint::open(port, denied);
    Loopback tried{.port = port, .unprivileged = denied || geteuid() != 0};
    if (!endpoint) {
        tried.result.detail = endpoint.error().message;
    } else if (const Address& address = (*endpoint)->address; address.pkeys.empty()) {
        tried.obstacle = Loopback::Obstacle::NoPartition;
    } else {
        tried.no_ip_address = address.roce && address.subnet.empty();
        tried.result = verbs::run_loopback(*endpoint, deadline);
    }
    return {tried, tried.result.status == ExchangeStatus::Passed ? *endpoint : nullptr};
}

}  // namespace

bool Observer::read_sysfs(const char* what, void (*add)(const sysfs::Tree&, Snapshot&)) {
    auto read = call_bounded(context_.deadline.within(context_.budget.sysfs), [add, before = seen.snapshot] {
        const sysfs::Tree tree;
        Snapshot snapshot = before;
        add(tree, snapshot);
        return std::pair(snapshot, tree.starved());
    });
    if (!read) {
        seen.troubles.push_back(code::check_timeout(std::string("reading ") + what + " in sysfs did not return"));
        return false;
    }
    seen.snapshot = std::move(read->first);
    seen.starved = seen.starved || read->second;
    return true;
}

void Observer::read_ports(const KnownPorts& known) {
    for (;; sleep_until(recovery_.within(Seconds(0.2)))) {
        const bool first = !seen.has_ports;
        seen.has_ports =
            read_sysfs("the ports", [](const sysfs::Tree& tree, Snapshot& all) { all = sysfs::observe_ports(tree); });
        if (!seen.has_ports) return;
        judge::select_ports(seen.snapshot.ports, context_.settings);
        const std::vector<std::string> before = std::exchange(seen.active, {});
        for (const Port& port : seen.snapshot.ports) {
            if (port.active() && (first || contains(before, port.name()))) seen.active.push_back(port.name());
        }
        Findings findings = judge::judge_ports(seen.snapshot, context_.settings, known);
        context_.settings.grade(findings);
        const auto may_recover = [](const Finding& finding) { return finding.drains() && finding.is_not_up(); };
        if (!any_in(findings, may_recover) || recovery_.passed()) return;
    }
}

void Observer::run_loopbacks() {
    const std::vector<Port>& all = seen.snapshot.ports;
    if (!any_in(all, [](const Port& port) { return port.checked; })) return;
    const Deadline deadline = context_.deadline.within(context_.budget.loopback);
    const auto listed = call_bounded(deadline, [all] { return verbs::verbs_devices(all); });
    if (!listed) return seen.troubles.push_back(code::check_timeout("libibverbs did not list its devices in time"));
    if (!*listed) return seen.troubles.push_back(code::check_error(listed->error().message));
    seen.snapshot.stack.verbs_devices = **listed;

    const std::vector<Port> ports = filtered(all, [&](const Port& port) {
        return port.checked && port.active() && port.has_rc() && contains(**listed, port.adapter.name);
    });
    const auto results = map_bounded(
        ports, deadline, [limit = deadline.a_little_earlier()](const Port& port) { return test_port(port, limit); });
    for (size_t i = 0; i < ports.size(); ++i) {
        const Loopback hung{.port = ports[i], .obstacle = Loopback::Obstacle::DriverHung};
        seen.loopbacks.push_back(results[i] ? results[i]->first : hung);
        if (results[i] && results[i]->second) endpoints[ports[i].name()] = results[i]->second;
    }
}

void Observer::test(const KnownPorts& known, bool with_loopback) {
    const auto attempt = [&] {
        seen.has_stack = seen.has_ports && read_sysfs("the RDMA modules and devices", sysfs::observe_stack);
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

void Observer::read_counters(std::map<std::string, FabricCache>& caches, bool ask) {
    seen.has_counters = seen.has_ports && read_sysfs("the counters", sysfs::observe_counters);
    std::vector<Port>& ports = seen.snapshot.ports;
    const auto on_infiniband = [](const Port& port) {
        return port.checked && port.link_layer == LinkLayer::InfiniBand;
    };
    if (!seen.has_counters || !context_.settings.management_packets || !any_in(ports, on_infiniband)) return;
    if (ask) {
        auto answer = call_bounded(context_.deadline.within(context_.budget.management_packets), [ports, caches] {
            auto copy = std::tuple(ports, caches, Findings());
            std::get<2>(copy) = mad::survey(std::get<0>(copy), std::get<1>(copy), wall_now(), mad::open_agent);
            return copy;
        });
        if (answer) std::tie(ports, caches, seen.refusals) = std::move(*answer);
        if (!answer) seen.refusals = {code::check_skipped("the management packets did not return")};
    }
    mad::recall_fabric(ports, caches);
    if (!any_in(ports, [](const Port& port) { return port.neighbour.has_value(); })) return;
    const Result<std::string> map =
        call_on("the node name map", context_.deadline.within(context_.budget.file),
                [path = context_.settings.node_name_map] { return mad::read_name_map(path); });
    if (map) mad::apply_name_map(ports, *map);
}

}  // namespace ibcheck::node
