#include "summary.hpp"

#include <fmt/core.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/fabric/write.hpp"
#include "ibcheck/view/node.hpp"

namespace ibcheck::fabric {

Summary Summary::of(const Fabric& fabric) {
    const size_t between = count_where(fabric.links, [&](const Link& link) { return fabric.joins_switches(link); });
    return {.switches = fabric.switches(),
            .hosts = fabric.hosts().size(),
            .host_cables = fabric.links.size() - between,
            .switch_cables = between};
}

std::string Summary::text() const {
    return fmt::format("{} {}, {}, {} to hosts and {} between switches", switches,
                       switches == 1 ? "switch" : "switches", count_of(hosts, "named host"),
                       count_of(host_cables, "cable"), switch_cables);
}

std::string fabric_text(const Fabric& fabric, const Findings& findings, const Terminal& terminal) {
    const size_t odd = at_least(Severity::Warn, findings).size();
    return findings_text(findings, terminal, true) +
           paragraph("", Summary::of(fabric).text() + ": " + (odd == 0 ? "nothing is odd" : count_of(odd, "finding")),
                     terminal);
}

Json::Value fabric_json(const Fabric& fabric, const Findings& findings) {
    const Summary summary = Summary::of(fabric);
    JsonWriter write;
    write("format", format_version);
    write("verdict", verdict_of(findings));
    write("switches", summary.switches);
    write("hosts", summary.hosts);
    write("host_cables", summary.host_cables);
    write("switch_cables", summary.switch_cables);
    write("findings", findings);
    return write.object;
}

}  // namespace ibcheck::fabric
