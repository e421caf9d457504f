#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "ibcheck/agent/client.hpp"
#include "ibcheck/agent/life.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"
#include "parts.hpp"

namespace ibcheck::doctor {
namespace {

constexpr size_t nodes_called = 2;

Advice advise_on_authentication(const config::Settings& settings, const Result<slurm::SlurmConf>& slurm) {
    const rpc::AuthenticatorChoice choice = rpc::choose_authenticator(settings, slurm);
    const auto authenticator = choice.open();
    const std::string trouble = authenticator ? "" : authenticator.error().message + "; each node is checked alone";
    if (choice.key_file.empty()) {
        return authenticator ? info("MUNGE", "munged answers")
                             : warning("MUNGE", trouble, "run munged on every node, or name a key with KeyFile=");
    }
    if (authenticator) return info("key", "the nodes prove themselves with " + choice.key_file);
    if (geteuid() != 0) return info("key", "only root can check " + choice.key_file, "sudo ibcheck doctor");
    return warning("key", trouble, "give every node the same random key, readable by root alone");
}

Advice advise_on_state(const node::CheckContext& context) {
    const std::string& folder = context.settings.state_dir;
    if (!may_exist(folder)) return info("StateDir", folder + " will be made by the first job");
    node::Store& store = context.store();
    const Status usable = store.try_writing();
    const Result<State> state = usable ? store.read() : usable.error();
    if (state) return info("StateDir", folder);
    return warning("StateDir", state.error().message + "; counters are not judged",
                   fmt::format("install -d -o root -m 755 {}, or set StateDir= to a local folder", folder));
}

bool slurmd_runs() {
    const auto is_slurmd = [](const std::string& path) { return read_file(path, 64).value_or("") == "slurmd\n"; };
    return any_in(match_paths("/proc/[0-9]*/comm"), is_slurmd);
}

Advice advise_on_agent(const node::CheckContext& context) {
    const bool tied = agent::slurmd_is_tied(*context.machine);
    const bool has_line = context.site->slurm && context.site->slurm->plugin().value_or(std::nullopt);
    if (!tied && has_line && slurmd_runs()) {
        return warning("agent",
                       "slurmd started before this plugin was installed or turned on, and so may never call it",
                       "restart slurmd on this node");
    }
    const Result<SelfReport> self = agent::ask_own_status(context);
    if (!self && !tied) return info("agent", "none runs on this host");
    if (!self) return warning("agent", self.error().message, "end any process named ibcheck, and run ibcheck health");
    if (!self->deaf.empty())
        return warning("agent", "it is not tested in pairs: " + self->deaf, "set PortRange= to free ports below 1024");
    return info("agent", "answers, with release " + self->release);
}

Advice advise_on_tcp_ports(const node::CheckContext& context, const std::vector<slurm::NodeStatus>& nodes) {
    std::vector<std::string> called;
    for (const slurm::NodeStatus& node : nodes) {
        const bool is_up = !node.down && !node.silent && !node.powered_down;
        if (node.name != context.node && is_up && called.size() < nodes_called) called.push_back(node.name);
    }
    rpc::Dialer dialer(rpc::tcp());
    rpc::Peers peers(dialer, context);
    if (!peers.can_sign()) return info("PortRange", "no other node can be called from here", "mend MUNGE or the key");
    peers.learn_addresses(nodes);
    std::vector<rpc::Call> calls =
        peers.call(called, rpc::Request::of(agent::StatusRequest()), rpc::Peers::Presence::Unknown);
    rpc::wait_for(rpc::all_of(calls), Deadline::in(context.settings.timeout));
    const std::vector<unsigned> ports = context.settings.port_range.usable();
    for (rpc::Call& call : calls) {
        const Result<SelfReport> answer = call.answer<SelfReport>();
        if (answer) continue;
        return warning("PortRange",
                       fmt::format("{}: {}; its pairs are not tested", call.node(), answer.error().message),
                       fmt::format("open TCP ports {}-{} between the compute nodes, and run ibcheck doctor on {}",
                                   ports.front(), ports.back(), call.node()));
    }
    return info("PortRange", called.empty() ? "there is no other node to call" : "open on " + list_of(called, "and"));
}

Advices advise_on_ports(const node::CheckContext& context) {
    const node::CheckResult checked = node::check_node(context, {});
    std::vector<std::string> roce;
    std::vector<std::string> blind;
    for (const Port& port : checked.ports()) {
        if (!port.active() || port.adapter.role != Role::Data) continue;
        if (!port.checked && port.is_roce() && port.has_ip_address()) roce.push_back(port.name());
        if (port.checked && port.link_layer == LinkLayer::InfiniBand && !port.neighbour) blind.push_back(port.name());
    }
    const Verdict verdict = verdict_of(checked.findings);
    Advices advices{{.topic = "ports",
                     .severity = verdict == Verdict::Ok ? Severity::Info : Severity::Warn,
                     .observed = fmt::format("{} checked on this host: {}", count_of(checked.counted_ports(), "port"),
                                             name_of(verdict)),
                     .change = verdict == Verdict::Ok ? "" : "ibcheck check"}};
    if (!roce.empty()) {
        advices.push_back(
            {.topic = "RoCE",
             .severity = checked.counted_ports() == 0 ? Severity::Warn : Severity::Info,
             .observed = "not checked: " + join(roce, ", ") + ". If jobs use them:",
             .change = context.settings.only_named_ports ? "add them to Ports=" : "LinkLayers=InfiniBand,Ethernet"});
    }
    if (!blind.empty() && geteuid() == 0) {
        std::string why =
            context.settings.management_packets ? "no management packet is answered" : "ManagementPackets=no";
        if (!checked.seen.refusals.empty()) why = checked.seen.refusals.back().observed;
        advices.push_back(info("far ends", why + "; reasons name no switch port, and its counters are not read",
                               "modprobe ib_umad, and see whether the fabric allows management packets"));
    }
    return advices;
}

}  // namespace

Advices advise_on_node(const node::CheckContext& context) {
    const Result<slurm::SlurmConf>& slurm = context.site->slurm;
    const bool is_root = geteuid() == 0;
    Advices advices{advise_on_authentication(context.settings, slurm)};
    if (is_root) advices.push_back(advise_on_agent(context));
    if (slurm) {
        const auto nodes = context.machine->open_slurm(Deadline::in(Seconds(10)))->nodes();
        if (nodes) {
            advices.push_back(info("slurmctld", "answers, with " + count_of(nodes->size(), "node")));
            if (is_root) advices.push_back(advise_on_tcp_ports(context, *nodes));
        } else {
            advices.push_back(fault("slurmctld", nodes.error().message + "; nothing can be drained",
                                    "if `scontrol ping` works, install an ibcheck that was built for this Slurm"));
        }
    }
    advices.push_back(is_root
                          ? advise_on_state(context)
                          : info("not root", "the agent, PortRange, StateDir and management packets were not examined",
                                 "sudo ibcheck doctor"));
    append(advices, advise_on_ports(context.anew(context.settings.timeout)));
    return advices;
}

}  // namespace ibcheck::doctor
