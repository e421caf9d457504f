#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/early_signs.hpp"
#include "ibcheck/judge/node.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/observe/lldp/lldp.hpp"
#include "ibcheck/observe/mlxlink/mlxlink.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::node {
namespace {

Snapshot observe(const sysfs::Tree& tree, const config::Settings& settings) {
    Snapshot snapshot = sysfs::observe_ports(tree);
    judge::select_ports(snapshot.ports, settings);
    sysfs::observe_stack(tree, snapshot);
    sysfs::observe_counters(tree, snapshot);
    sysfs::observe_kernel_log(tree, snapshot);
    if (settings.ipoib) snapshot.interfaces = sysfs::read_interfaces(tree, *settings.ipoib);
    return snapshot;
}

LinkReadings captured_readings(const std::string& root, const std::vector<Port>& ports) {
    LinkReadings readings;
    for (const Port& port : filtered(ports, mlxlink::can_read)) {
        if (const auto output = sysfs::Tree(root + "/.").read(mlxlink::captured_path(port)))
            readings.emplace(port.name(), *output);
    }
    return readings;
}

KnownSwitches with_captured_switches(const KnownSwitches& known, const std::string& root) {
    const sysfs::Tree tree(root + "/.");
    return lldp::updated(known, lldp::read_table(tree, {}), tree, {});
}

// What libibverbs, lldpd and the vendor's tool say.
void keep_answers(const sysfs::Tree& tree, const Snapshot& snapshot, const config::Settings& settings) {
    const Deadline deadline = Deadline::in(settings.timeout);
    Worker lister;
    const auto listed = lister.start(deadline, [ports = snapshot.ports] { return verbs::verbs_devices(ports); }).get();
    if (listed && *listed) tree.keep(sysfs::captured_verbs_devices, join(**listed, "\n") + "\n");
    if (any_in(snapshot.ports, [](const Port& port) { return port.is_roce(); })) lldp::read_table(tree, deadline);
    const LinkReadings readings = run_link_tool(snapshot.ports, settings);
    for (const Port& port : snapshot.ports) {
        if (const auto output = readings.find(port.name()); output != readings.end() && output->second)
            tree.keep(mlxlink::captured_path(port), *output->second);
        if (!snapshot.gpu_driver || !port.checked || !port.active()) continue;
        const auto ask = [port] {
            const auto endpoint = verbs::Endpoint::open(port);
            return endpoint ? (*endpoint)->registers_dmabuf() : std::nullopt;
        };
        Worker worker;
        const auto dmabuf = worker.start(deadline, ask).get();
        if (dmabuf && *dmabuf) tree.keep(sysfs::captured_dmabuf + port.adapter.name, **dmabuf ? "yes\n" : "no\n");
    }
}

// A mistyped path must not pass for a node with no ports.
Result<Snapshot> observe_capture(const std::string& root, const config::Settings& settings) {
    if (!may_exist(root)) return Error{root + ": no such folder"};
    if (!may_exist(root + "/sys") && !may_exist(root + "/proc"))
        return Error{root + ": not a capture; it has neither sys/ nor proc/"};
    const sysfs::Tree tree(root + "/.");
    const Snapshot snapshot = observe(tree, settings);
    if (tree.starved()) return Error{"out of memory or file descriptors"};
    return snapshot;
}

}  // namespace

Result<CheckResult> check_capture(const std::string& root, const std::string& since, const config::Settings& settings) {
    Result<Snapshot> now = observe_capture(root, settings);
    if (!now) return now.error();
    Findings findings;
    State state;
    if (!since.empty()) {
        Result<Snapshot> before = observe_capture(since, settings);
        if (!before) return before.error();
        const bool timed = before->uptime && now->uptime;
        if (!timed)
            findings.push_back(code::check_skipped("the counters were not compared: a capture lacks proc/uptime"));
        if (timed && (before->boot_id != now->boot_id || *now->uptime < *before->uptime)) {
            findings.push_back(code::check_skipped(
                "the counters were not compared: the node rebooted, or --since names the later capture"));
        }
        judge::remember(state.known_ports, *before);
        (void)take_readings(before->ports, captured_readings(since, before->ports), {});
        judge::remember_cables(state.known_ports, before->ports);
        judge::add_samples(state.history, *before);
        if (before->kernel_log) state.history.next_message = before->kernel_log->next;
        judge::open_job(state.history, 0, state.history.sampled_at);
        state.switches = with_captured_switches({}, since);
    }
    lldp::recall(now->ports, with_captured_switches(state.switches, root));
    Findings of_links = take_readings(now->ports, captured_readings(root, now->ports), state.known_ports);
    settings.grade(of_links);
    append(findings, of_links);
    const Observation seen{.snapshot = *now, .has_ports = true, .has_stack = true, .has_counters = true};
    const CheckRequest request{.kind = CheckKind::Capture};
    const judge::Judgement judgement = judge::judge_counters_of(
        judge::judge_node(seen, request.rule(), state.known_ports, settings), state.history, *now, request, settings);
    append(findings, judgement.counter_findings);
    append(findings, judgement.findings);
    sort_worst_first(findings);
    return CheckResult{.seen = seen, .findings = findings, .changes = judgement.changes};
}

std::string name_in_capture(const std::string& root) {
    const std::string host = sysfs::Tree(root + "/.").text("proc/sys/kernel/hostname");
    return host.empty() ? "unnamed" : host.substr(0, host.find('.'));
}

Status capture(const std::string& folder, const config::Settings& settings) {
    const Result<std::vector<std::string>> present = list_folder(folder);
    if (!present) return present.error();
    if (!present->empty()) return Error{folder + ": not empty; name a new folder"};
    // Without this folder, a node that lacks ib_uverbs would look like a capture that was cut short.
    if (Status made = make_folders(folder + "/sys/class/infiniband_verbs"); !made) return made;
    sysfs::Tree tree;
    tree.copy_to(folder);
    Snapshot snapshot = observe(tree, settings);
    // The capture may be judged under another configuration, in which other ports count.
    for (Port& port : snapshot.ports) port.checked = port.adapter.role == Role::Data;
    sysfs::observe_counters(tree, snapshot);
    sysfs::observe_stack(tree, snapshot);
    tree.keep("dev/infiniband", std::nullopt);
    keep_answers(tree, snapshot, settings);
    return tree.copied();
}

}  // namespace ibcheck::node
