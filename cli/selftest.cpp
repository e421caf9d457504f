// Shows what the verbs and the management packets gave for each port, beside the standard tools that should agree.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/json.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"
#include "ibcheck/report/write/node.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

struct Step {
    std::string port, name;
    bool worked = false;
    std::string result, compare;
};

template <class Visit>
void fields(Visit& visit, Step& step) {
    visit("port", step.port);
    visit("step", step.name);
    visit("worked", step.worked);
    visit("result", step.result);
    visit("compare", step.compare);
}

std::string counters_at(const Port& port, End end) {
    const Counts counts = port.counts(end);
    std::vector<std::string> parts;
    for (const auto& [name, value] : counts) {
        if (value > 0) parts.push_back(fmt::format("{}={}", name, value));
    }
    return counts.empty() ? ""
                          : fmt::format("{} read; {}", counts.size(), parts.empty() ? "all zero" : join(parts, " "));
}

void add_steps(const Port& port, const verbs::Endpoints& endpoints, std::vector<Step>& steps) {
    const auto add = [&](const char* name, const std::string& result, const std::string& compare) {
        steps.push_back({.port = port.name(),
                         .name = name,
                         .worked = !result.empty(),
                         .result = result.empty() ? "no result" : result,
                         .compare = compare});
    };
    const auto endpoint = endpoints.find(port.name());
    const Address address = endpoint == endpoints.end() ? Address() : endpoint->second->address;
    add("RC loopback",
        address.pkeys.empty() ? ""
                              : fmt::format("SEND, WRITE and READ passed: LID {}, GID {}, P_Key {:#x}, MTU {}",
                                            address.lid, address.gid, address.pkeys.front() | 0x8000U, address.mtu),
        "ibv_devinfo -v -d " + port.adapter.name);
    const std::string through = fmt::format("-C {} -P {}", port.adapter.name, port.number);
    add("own counters", counters_at(port, End::Host),
        port.link_layer == LinkLayer::InfiniBand ? "perfquery " + through : "rdma statistic");
    if (port.link_layer != LinkLayer::InfiniBand) return;
    const Neighbour far = port.neighbour.value_or(Neighbour());
    add("far end",
        far.running && far.best ? fmt::format("{} at {}; both ends enable {}", Cable::of(port).far_end(),
                                              far.running->text(), far.best->text())
                                : "",
        fmt::format("iblinkinfo {} -D 0,{}", through, port.number));
    add("far counters", counters_at(port, End::Far),
        fmt::format("perfquery {} -G {} {}", through, far.guid.empty() ? "GUID" : far.guid, far.port));
    add("subnet manager", port.subnet_manager, "sminfo " + through);
}

}  // namespace

Exit selftest_command(const Options& options) {
    if (geteuid() != 0) return Error{"selftest must run as root, to send management packets"};
    const auto seen = check_read_only(options);
    if (!seen) return seen.error();
    const node::CheckResult& checked = seen->second;
    std::vector<Step> steps;
    for (const Port& port : checked.ports()) {
        if (port.checked && port.active()) add_steps(port, checked.endpoints, steps);
    }
    if (steps.empty()) return Error{"no port that counts is active here; `ibcheck check` shows them all"};
    const report::Terminal terminal = report::Terminal::of_stdout();
    std::string text;
    for (const Step& step : steps) {
        const std::string label = printable(fmt::format("{} {:<15}", step.port, step.name));
        text += report::paragraph(label, step.result, terminal) +
                report::paragraph(std::string(label.size(), ' '), "(compare: " + step.compare + ")", terminal);
    }
    JsonWriter write;
    write("format", format_version);
    write("steps", steps);
    write("findings", checked.findings);
    options.json ? print(write.object) : print(text + report::findings_text(checked.findings, terminal));
    const bool all = all_in(steps, [](const Step& step) { return step.worked; });
    return exit_status(std::max(verdict_of(checked.findings), all ? Verdict::Ok : Verdict::Warn));
}

}  // namespace ibcheck::cli
