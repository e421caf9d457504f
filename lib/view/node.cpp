#include "ibcheck/view/node.hpp"

#include <fmt/core.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/judge/stack.hpp"

namespace ibcheck {
inline namespace view {
namespace {

std::string port_table(const std::vector<Port>& ports) {
    const bool far_ends = any_in(ports, [](const Port& port) { return port.neighbour.has_value(); });
    std::vector<std::vector<std::string>> rows{
        {"PORT", "LINK", "STATE", "RATE", "LID", "CHECKED", far_ends ? "CABLED TO" : ""}};
    for (const Port& port : ports) {
        // A port that is down still shows a rate.
        const bool up = port.active() || port.state == PortState::Init;
        rows.push_back({port.name(), name_of(port.link_layer), port.state == PortState::Unknown ? "?" : port.state_text,
                        up && port.rate ? port.rate->text() : "-", port.has_lid() ? std::to_string(port.lid) : "-",
                        port.checked ? "yes" : "no: " + port.skipped, Cable::of(port).far_end()});
    }
    return table(rows);
}

Json::Value port_json(const Port& port) {
    JsonWriter write;
    write("name", port.name());
    write("checked", port.checked);
    write.sparse("skipped", port.skipped);
    if (port.checked && port.is_roce()) write("use", port.use);
    write("link_layer", port.link_layer);
    write("state", port.state);
    write("rate", port.rate);
    write.sparse("lid", port.has_lid() ? port.lid : 0);
    write.sparse("guid", port.guid);
    write.sparse("pci", port.adapter.pci);
    write.sparse("driver", port.adapter.driver);
    write.sparse("model", port.adapter.model);
    write.sparse("firmware", port.adapter.firmware);
    write.sparse("pcie", port.adapter.slot);
    write.sparse("pcie_uplinks", port.adapter.uplinks);
    write.sparse("gpu_path", port.adapter.gpu_path);
    write.sparse("dmabuf", port.adapter.dmabuf);
    write.sparse("ipoib", port.ipoib);
    write.sparse("cable_part", port.cable_part);
    write.sparse("cable_serial", port.cable_serial);
    write.sparse("link_quality", port.quality);
    write.sparse("neighbour", port.neighbour);
    write.sparse("subnet_manager", port.subnet_manager);
    write.sparse("counters", port.counts(End::Host));
    write.sparse("far_counters", port.counts(End::Far));
    return write.object;
}

}  // namespace

NodeView view_of(const std::string& node, const node::CheckResult& checked) {
    return {.node = node,
            .stack = judge::describe_stack(checked.seen.snapshot),
            .ports = checked.ports(),
            .findings = checked.findings,
            .changes = checked.changes,
            .gpu_driver = checked.seen.snapshot.gpu_driver};
}

std::string quality_text(const LinkQuality& quality) {
    std::vector<std::string> parts{quality.serial.empty() ? "no serial number" : "serial " + quality.serial};
    for (const std::string& fact : {std::string(trim(quality.vendor + " " + quality.part)), quality.cable_type}) {
        if (!fact.empty()) parts.push_back(fact);
    }
    for (const auto& [kind, count] : quality.errors.value_or(BitErrors()).counts)
        parts.push_back(count_of(count, kind + " error"));
    return join(parts, ", ") + (quality.errors ? " in " + brief(quality.errors->age) : "");
}

std::string counts_text(const Counts& counts) {
    std::vector<std::string> parts;
    for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} +{}", name, count));
    return join(parts, ", ");
}

std::string findings_text(const Findings& findings, const Terminal& terminal, bool name_nodes) {
    std::string text;
    for (const Finding& finding : findings) {
        if (finding.code == code::check_skipped.name) {
            text += paragraph("note: ", finding.detail(), terminal);
            continue;
        }
        const std::string far = finding.cable.far_end();
        const std::string place(trim((name_nodes ? finding.node + " " : "") + finding.port));
        text += terminal.paint(name_of(finding.severity), finding.severity) +
                printable(fmt::format(": {}{}{}{}", finding.code, place.empty() ? "" : " on ", place,
                                      far.empty() ? "" : " <-> " + far)) +
                "\n";
        text += paragraph("  observed  ", finding.observed, terminal);
        if (!finding.expected.empty()) text += paragraph("  expected  ", finding.expected, terminal);
        text += paragraph("  next      ", finding.action, terminal);
    }
    return text;
}

std::string node_text(const NodeView& view, const Terminal& terminal) {
    const Verdict verdict = verdict_of(view.findings);
    std::string text =
        view.ports.empty() ? "No RDMA ports.\n" : port_table(view.ports) + paragraph("Stack: ", view.stack, terminal);
    for (const Port& port : view.ports) {
        if (port.quality) text += paragraph("Cable: ", port.name() + " " + quality_text(*port.quality), terminal);
    }
    for (const Change& change : view.changes) {
        if (!change.counts.empty())
            text += paragraph("Risen: ", change.port + " " + counts_text(change.counts), terminal);
    }
    std::vector<std::string> unproven;
    for (const Port& port : view.ports) {
        if (port.checked && port.use != Use::Proven) unproven.push_back(port.name());
    }
    if (!unproven.empty()) {
        const char* until =
            " can have no fault until a test with another node has passed and a job has used RDMA, or Ports= names the "
            "port";
        text += paragraph("RoCE:  ", list_of(unproven, "and") + until, terminal);
    }
    if (!view.findings.empty()) text += "\n" + findings_text(view.findings, terminal);
    text += fmt::format("\n{}: {}\n", printable(view.node),
                        terminal.paint(name_of(verdict), static_cast<Severity>(verdict)));
    const auto unchecked_roce = [](const Port& port) {
        return port.active() && port.link_layer == LinkLayer::Ethernet && port.skipped == not_in_link_layers;
    };
    if (any_in(view.ports, unchecked_roce) && !any_in(view.ports, [](const Port& port) { return port.checked; }))
        text += "No port was checked. To check RoCE ports, set LinkLayers=InfiniBand,Ethernet.\n";
    return text;
}

Json::Value node_json(const NodeView& view) {
    JsonWriter write;
    write("format", format_version);
    write("node", view.node);
    write("verdict", verdict_of(view.findings));
    write("stack", view.stack);
    write("findings", view.findings);
    write.sparse("gpu_driver", view.gpu_driver);
    write.sparse("changes", view.changes);
    Json::Value& ports = write.object["ports"] = Json::arrayValue;
    for (const Port& port : view.ports) ports.append(port_json(port));
    return write.object;
}

}  // namespace view
}  // namespace ibcheck
