// What selftest tries: every path that only real adapters can exercise.
#include <fmt/core.h>

#include <thread>

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/observe/mad/ping.hpp"
#include "ibcheck/observe/mad/trace.hpp"
#include "ibcheck/observe/mlxlink/mlxlink.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"
#include "ibcheck/view/node.hpp"
#include "selftest_steps.hpp"

namespace ibcheck::doctor {
namespace {

using Words = std::vector<std::string>;

std::string counts_text(const Counts& counts) {
    Words parts;
    for (const auto& [name, value] : counts) {
        if (value > 0) parts.push_back(fmt::format("{}={}", name, value));
    }
    return counts.empty() ? ""
                          : fmt::format("{} read; {}", counts.size(), parts.empty() ? "all zero" : join(parts, " "));
}

class PortSteps {
  public:
    PortSteps(const Port& port, const node::CheckContext& context, std::vector<SelftestStep>& steps)
        : port_(port), context_(context), steps_(steps) {}

    void add_verbs(const node::CheckResult& checked) {
        const auto endpoint = checked.endpoints.find(port_.name());
        const bool passed = any_in(checked.seen.loopbacks, [&](const Loopback& tried) {
            return tried.port.name() == port_.name() && tried.result.status == ExchangeStatus::Passed;
        });
        const Words devinfo{"ibv_devinfo", "-v", "-d", port_.adapter.name, "-i", number_};
        if (!passed || endpoint == checked.endpoints.end()) return add("RC loopback", "", devinfo);
        const Address& address = endpoint->second.endpoint->address;
        add("RC loopback",
            fmt::format("SEND, WRITE and READ passed: LID {}, GID {}, P_Key {:#x}, MTU {}", address.lid, address.gid,
                        address.pkeys.front() | 0x8000U, address.mtu),
            devinfo, std::to_string(address.mtu));
        // The agent would take this process's stream for a job's traffic, and the port could then drain its node.
        if (port_.use != Use::Unknown) {
            add("stream", bounded([opened = endpoint->second.endpoint, timeout = context_.settings.timeout] {
                    verbs::LoopbackRun run(opened, Deadline::in(timeout / 2), {2, 0, Seconds(0.2)});
                    std::optional<ExchangeResult> ended;
                    while (!(ended = run.poll())) std::this_thread::yield();
                    const ExchangeResult& result = *ended;
                    return result.speed.gbps > 0
                               ? fmt::format("{:.3g} Gb/s to itself, which uses no cable", result.speed.gbps)
                               : "";
                }),
                {});
        }
        add("dma-buf", bounded([opened = endpoint->second.endpoint]() -> std::string {
                const std::optional<bool> answer = opened->registers_dmabuf();
                return !answer ? "" : *answer ? "can be registered" : "cannot be registered";
            }),
            {});
        if (address.roce) return;
        Words keys;
        for (const unsigned pkey : address.pkeys) keys.push_back(fmt::format("{:#06x}", pkey | 0x8000U));
        add("P_Keys", "a full member of " + join(keys, ", "), diag("smpquery", {"-D", "pkeys", "0", number_}),
            keys.front());
    }

    void add_counters() {
        const bool infiniband = port_.link_layer == LinkLayer::InfiniBand;
        const std::string folder = fmt::format("sys/class/infiniband/{}/ports/{}/", port_.adapter.name, port_.number);
        add("own counters", counts_text(port_.counts(End::Host)),
            infiniband ? diag("perfquery", {})
                       : Words{"rdma", "statistic", "show", "link", port_.adapter.name + "/" + number_});
        for (const Sample& sample : port_.samples) {
            if (sample.source == "counters/64")
                add("64-bit counters", counts_text(sample.values), diag("perfquery", {"-x"}));
            if (infiniband || sample.values.count(std::string(flap_counter)) == 0) continue;
            add("link falls", fmt::format("{}, by {}", sample.values.at(std::string(flap_counter)), sample.source),
                {"ethtool", "-S", sysfs::Tree().text(folder + "gid_attrs/ndevs/0")});
        }
    }

    void add_fabric() {
        const Neighbour far = port_.neighbour.value_or(Neighbour());
        const std::string hop = "0," + std::to_string(port_.smi_port ? port_.smi_port->number : port_.number);
        const std::string through = port_.smi_port ? ", through " + port_.smi_port->device : "";
        add("far end", far.guid.empty() ? "" : Cable::of(port_).far_end() + through,
            diag("smpquery", {"-D", "nodeinfo", hop}), far.guid);
        if (far.running && far.best) {
            add("link rate", fmt::format("{}; both ends enable {}", far.running->text(), far.best->text()),
                diag("smpquery", {"-D", "portinfo", hop, std::to_string(far.port)}),
                fmt::format("..{}X", far.running->lanes));
        }
        add("far counters", counts_text(port_.counts(End::Far)),
            far.lid == 0 ? Words() : diag("perfquery", {std::to_string(far.lid), std::to_string(far.port)}));
        const std::string& manager = port_.subnet_manager;
        add("subnet manager", manager, diag("sminfo", {}),
            manager.substr(std::min(manager.size(), manager.find_first_not_of("0x"))));
        if (far.is_switch && far.lid != 0) add_switch(far);
    }

    void add_card(const Snapshot& snapshot) {
        const Adapter& adapter = port_.adapter;
        for (const auto& [name, up] : port_.ipoib)
            add("IPoIB", name + (up ? " is up" : " is not up"), {"ip", "link", "show", "dev", name},
                up ? "state UP" : "");
        if (adapter.slot) {
            add("PCIe link", adapter.slot->text(), {"lspci", "-vvv", "-s", adapter.pci},
                fmt::format("Speed {:g}GT/s", adapter.slot->gigatransfers));
        }
        for (const Uplink& link : adapter.uplinks) {
            add("PCIe uplink",
                fmt::format("{} at {}; both ends can do {}", link.pci, link.running.text(), link.best.text()),
                {"lspci", "-vvv", "-s", link.pci}, fmt::format("Speed {:g}GT/s", link.running.gigatransfers));
        }
        if (adapter.gpu_path) {
            add("GPU path", json_line(to_json(*adapter.gpu_path)) + " " + json_line(to_json(snapshot.gpu_driver)),
                {"lspci", "-vvv", "-s", adapter.bridges.back()});
        }
        const std::string tool = node::link_tool(context_.settings);
        if (tool.empty() || !mlxlink::can_read(port_)) return;
        add("link quality", port_.quality ? quality_text(*port_.quality) : "", {tool, "-d", adapter.pci, "-m", "-c"},
            port_.quality ? port_.quality->serial : "");
    }

  private:
    void add(const char* name, const std::string& result, const Words& command, const std::string& shared_fact = "") {
        steps_.push_back({.port = port_.name(),
                          .name = name,
                          .worked = !result.empty(),
                          .result = result.empty() ? "no result" : result,
                          .command = command,
                          .shared_fact = shared_fact});
    }

    Words diag(const std::string& tool, const Words& arguments) const {
        Words words{tool, "-C", port_.adapter.name, "-P", number_};
        append(words, arguments);
        return words;
    }

    template <class Work>
    std::string bounded(const Work& work) const {
        return context_.machine->worker(port_.adapter.name)
            .start(Deadline::in(context_.settings.timeout), work)
            .get()
            .value_or("");
    }

    // What is otherwise sent only after traffic has failed.
    void add_switch(const Neighbour& leaf) {
        const auto by_agent = [&](auto work) {
            return bounded([port = port_, leaf, work]() -> std::string {
                const Result<std::unique_ptr<mad::Agent>> agent = mad::open_agent(port);
                return agent ? work(**agent, port, leaf) : "";
            });
        };
        const std::string lid = std::to_string(leaf.lid);
        add("switch ping", by_agent([](mad::Agent& agent, const Port& port, const Neighbour& far) -> std::string {
                const bool answers =
                    mad::leaf_answers(agent, far.lid, far.guid) && !mad::is_cut_off(agent, port, far.lid);
                return answers ? fmt::format("{} answers at LID {}", far.guid, far.lid) : "";
            }),
            diag("smpquery", {"nodeinfo", lid}), leaf.guid);
        add("route back", by_agent([](mad::Agent& agent, const Port& port, const Neighbour& far) -> std::string {
                return mad::is_misrouted(agent, far, port.lid)
                           ? ""
                           : fmt::format("LID {} is not sent elsewhere than port {}", port.lid, far.port);
            }),
            diag("ibroute", {lid, std::to_string(port_.lid), std::to_string(port_.lid)}),
            fmt::format("{:#06x} {:03}", port_.lid, leaf.port));
        add("trace", by_agent([](mad::Agent& agent, const Port& port, const Neighbour&) {
                Words cables;
                for (const mad::BadCable& cable : mad::find_bad_cables(agent, port.lid, Cable{.lid = port.sm_lid}, 0))
                    cables.push_back(fmt::format("{} <-> {}: {}", cable.near.text(), cable.far.text(), cable.evidence));
                return cables.empty() ? "no bad cable on its switch, or on the way to the subnet manager"
                                      : join(cables, "; ");
            }),
            diag("ibtracert", {std::to_string(port_.lid), std::to_string(port_.sm_lid)}));
    }

    const Port& port_;
    const node::CheckContext& context_;
    std::vector<SelftestStep>& steps_;
    const std::string number_ = std::to_string(port_.number);
};

}  // namespace

std::vector<SelftestStep> selftest_steps(const node::CheckContext& context, const node::CheckResult& checked) {
    const Snapshot& snapshot = checked.seen.snapshot;
    std::vector<SelftestStep> steps;
    for (const Port& port : snapshot.ports) {
        if (!port.checked || !port.active()) continue;
        PortSteps of_port(port, context, steps);
        of_port.add_verbs(checked);
        of_port.add_counters();
        if (port.link_layer == LinkLayer::InfiniBand && context.settings.management_packets) of_port.add_fabric();
        of_port.add_card(snapshot);
    }
    Words roles;
    for (const Port& port : snapshot.ports)
        roles.push_back(port.name() + (port.checked ? "" : " (" + port.skipped + ")"));
    const auto add = [&](const char* name, bool worked, const std::string& result, const Words& command) {
        steps.push_back(SelftestStep{.name = name, .worked = worked, .result = result, .command = command});
    };
    add("ports", any_in(snapshot.ports, [](const Port& port) { return port.checked && port.active(); }),
        roles.empty() ? "none" : join(roles, ", "), {"ibstat"});
    // A container cannot read it, which is no mistake of ours.
    add("kernel log", true,
        snapshot.kernel_log
            ? fmt::format("{} of {} are about an adapter's health", snapshot.kernel_log->messages.size(),
                          count_of(snapshot.kernel_log->next, "message"))
            : "not read",
        {"sh", "-c", "dmesg | grep -E 'mlx[45]_(core|ib)' | tail -n 200"});
    return steps;
}

}  // namespace ibcheck::doctor
