#include "ibcheck/node/idle.hpp"

#include "ibcheck/judge/slow_ports.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/observe/sysfs/traffic.hpp"

namespace ibcheck::node {
namespace {

constexpr Seconds quiet_span{0.5};
constexpr uint64_t largest_packet = 4096;

// On a worker that no check needs.
template <class Read>
auto read_aside(const CheckContext& context, Read read) {
    return context.machine->worker("idleness").start(Deadline::in(context.budget.sysfs), std::move(read)).get();
}

// Under cgroup v2, "slurmstepd infinity" is always there, and is no step.
bool is_slurm_step(const sysfs::Tree& tree, const std::string& process) {
    return is_digit(process.front()) && starts_with(tree.text("proc/" + process + "/comm"), "slurmstepd") &&
           !contains(tree.text("proc/" + process + "/cmdline"), "infinity");
}

// In both directions, with the other traffic of an Ethernet port. Some drivers count only the packets that a port
// sends, but it also answers what it receives.
std::optional<uint64_t> read_bytes_carried(const sysfs::Tree& tree, const Port& port) {
    const Meter meter = sysfs::read_meter(tree, port);
    const auto packets = !meter.sent && port.is_roce() ? sysfs::read_rdma_sent(tree, port) : std::nullopt;
    if (!meter.sent && !packets) return std::nullopt;
    uint64_t bytes = meter.sent.value_or(0) + meter.received.value_or(0) + packets.value_or(0) * largest_packet;
    for (const Leg& leg : port.legs) {
        for (const char* file : {"/statistics/tx_bytes", "/statistics/rx_bytes"})
            bytes += tree.number("sys/class/net/" + leg.netdev + file).value_or(0);
    }
    return bytes;
}

}  // namespace

bool may_run_a_step(const CheckContext& context) {
    const auto look = [tree = context.machine->tree()] {
        const Result<std::vector<std::string>> processes = tree.list("proc");
        const auto is_step = [&](const std::string& process) { return is_slurm_step(tree, process); };
        return !processes || any_in(*processes, is_step) || tree.starved();
    };
    return read_aside(context, look).value_or(true);
}

Status check_ports_are_quiet(const CheckContext& context) {
    const std::vector<Port> ports =
        filtered(glance_at_node(context, false).ports(), [](const Port& port) { return port.active(); });
    const auto is_shared = [](const Port& port) { return port.checked && port.adapter.role == Role::VirtualFunction; };
    if (any_in(ports, is_shared)) return Error{"it has a virtual function, whose link other nodes' jobs may use"};
    const auto read = [ports, tree = context.machine->tree()] {
        std::vector<std::optional<uint64_t>> counts;
        counts.reserve(ports.size());
        for (const Port& port : ports) counts.push_back(read_bytes_carried(tree, port));
        return counts;
    };
    const auto before = read_aside(context, read);
    sleep_until(Deadline::in(quiet_span));
    const auto after = read_aside(context, read);
    if (!before || !after) return Error{"its data counters did not answer"};
    for (size_t i = 0; i < ports.size(); ++i) {
        const std::optional<uint64_t> first = (*before)[i];
        const std::optional<uint64_t> second = (*after)[i];
        if (first && second) {
            if (*second < *first || judge::is_carrying_traffic(ports[i], *second - *first, quiet_span))
                return Error{ports[i].name() + " carries traffic"};
        } else if (ports[i].checked && ports[i].use == Use::Proven) {
            return Error{"the traffic of " + ports[i].name() + " cannot be read"};
        }
    }
    return {};
}

}  // namespace ibcheck::node
