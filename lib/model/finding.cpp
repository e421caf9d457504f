#include "ibcheck/model/finding.hpp"

#include <algorithm>

namespace ibcheck {
inline namespace model {

Cable Cable::of(const Port& port) {
    const Neighbour far = port.neighbour.value_or(Neighbour{});
    return {.guid = port.guid,
            .pci = port.adapter.pci,
            .model = port.adapter.model,
            .firmware = port.adapter.firmware,
            .lid = port.has_lid() ? port.lid : 0,
            .switch_name = far.name,
            .switch_guid = far.guid,
            .switch_port = far.port,
            .part = port.cable_part,
            .serial = port.cable_serial,
            .switch_port_name = far.port_name};
}

std::string Cable::far_port() const {
    return switch_port == 0 ? switch_port_name : std::to_string(switch_port);
}

std::string Cable::far_end() const {
    if (switch_name.empty() && switch_guid.empty()) return "";
    return (switch_name.empty() ? switch_guid : switch_name) + ":" + (far_port().empty() ? "0" : far_port());
}

bool Finding::drains() const {
    return severity == Severity::Fault && code != code::path_broken.name;
}

const Life& Finding::life() const {
    const Code* kind = find_code(code);
    return (kind != nullptr ? *kind : code::check_error).life;
}

std::string Finding::detail() const {
    std::string text = port;
    if (const std::string far = cable.far_end(); !far.empty()) text += " <-> " + far;
    text += (text.empty() ? "" : ": ") + observed;
    // What a counter's finding expects is a limit, and says so itself.
    const bool of_counter =
        starts_with(code, "link.") || code == code::fabric_errors.name || code == code::pcie_errors.name;
    if (!expected.empty()) text += (of_counter ? " (" : " (expected ") + expected + ")";
    return text;
}

std::string Finding::line() const {
    return printable((node.empty() ? "" : node + " ") + code + " " + detail());
}

Verdict verdict_of(const Findings& findings) {
    Severity worst = Severity::Info;
    for (const Finding& finding : findings) worst = std::max(worst, finding.severity);
    return static_cast<Verdict>(worst);
}

void Finding::limit_to(Use use) {
    if (use != Use::Proven) ceiling = std::min(ceiling, use == Use::Expected ? Severity::Warn : Severity::Info);
    severity = std::min(severity, ceiling);
}

Findings at_least(Severity severity, const Findings& findings) {
    return filtered(findings, [&](const Finding& finding) { return finding.severity >= severity; });
}

Findings concerning(const std::string& node, const Findings& findings) {
    return filtered(findings, [&](const Finding& finding) { return finding.node == node || finding.peer == node; });
}

void sort_worst_first(Findings& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
}

void name_and_sort(Findings& findings, const std::string& node) {
    for (Finding& finding : findings) finding.node = finding.node.empty() ? node : finding.node;
    sort_worst_first(findings);
}

Finding Code::operator()(std::string observed, std::string expected) const {
    Finding finding;
    finding.code = name;
    finding.severity = severity;
    finding.blame = blame;
    finding.observed = std::move(observed);
    finding.expected = std::move(expected);
    finding.action = action;
    return finding;
}

Finding Code::operator()(const Port& port, std::string observed, std::string expected) const {
    Finding finding = (*this)(std::move(observed), std::move(expected));
    finding.port = port.name();
    finding.cable = Cable::of(port);
    finding.limit_to(port.use);
    return finding;
}

}  // namespace model
}  // namespace ibcheck
