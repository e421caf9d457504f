#include <unistd.h>

#include <list>

#include "ibcheck/judge/early_signs.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/observe/mlxlink/mlxlink.hpp"

namespace ibcheck::node {

std::string link_tool(const config::Settings& settings) {
    return settings.link_tool ? *settings.link_tool : mlxlink::find_tool();
}

LinkReadings run_link_tool(const std::vector<Port>& ports, const config::Settings& settings) {
    const std::vector<Port> wanted = filtered(ports, mlxlink::can_read);
    const std::string tool = wanted.empty() || geteuid() != 0 ? "" : link_tool(settings);
    if (tool.empty()) return {};
    const Deadline deadline = Deadline::in(settings.timeout / 2);
    // The tool takes seconds, which the adapters' own workers cannot spare.
    std::list<Worker> workers;
    std::vector<Pending<Result<std::string>>> outputs;
    for (const Port& port : wanted) {
        const auto run = [tool, port, limit = deadline.a_little_earlier()] { return mlxlink::run(tool, port, limit); };
        outputs.push_back(workers.emplace_back().start(deadline, run));
    }
    LinkReadings readings;
    for (size_t i = 0; i < wanted.size(); ++i)
        readings.emplace(wanted[i].name(), outputs[i].get().value_or(Error{tool + " did not end in time"}));
    return readings;
}

Findings take_readings(std::vector<Port>& ports, const LinkReadings& readings, const KnownPorts& known_ports) {
    Findings findings;
    for (Port& port : ports) {
        const auto output = readings.find(port.name());
        if (output == readings.end()) continue;
        const Result<LinkQuality> quality = output->second ? mlxlink::parse(*output->second) : output->second.error();
        if (quality) port.quality = *quality;
        if (!quality)
            findings.push_back(code::check_skipped(port, "its link quality was not read: " + quality.error().message));
    }
    judge::label_cables(ports, known_ports);
    append(findings, judge::judge_link_quality(ports, known_ports));
    return findings;
}

void add_link_quality(const CheckContext& context, CheckResult& checked, bool remember) {
    std::vector<Port>& ports = checked.seen.snapshot.ports;
    const auto may_be_used = [](const Port& port) { return port.use != Use::Unknown; };
    const LinkReadings readings = run_link_tool(filtered(ports, may_be_used), context.settings);
    if (readings.empty()) return;
    Findings findings = take_readings(ports, readings, checked.state.known_ports);
    context.settings.grade(findings);
    append(checked.findings, findings);
    for (Finding& finding : checked.findings) {
        for (const Port& port : ports) {
            if (port.name() == finding.port && finding.code != code::port_missing.name) finding.cable = Cable::of(port);
        }
    }
    name_and_sort(checked.findings, context.node);
    if (!remember) return;
    (void)context.store().change(context.node, [&](State& state) { judge::remember_cables(state.known_ports, ports); });
}

}  // namespace ibcheck::node
