#include "ibcheck/act/situation.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ibcheck::act {
namespace {

constexpr size_t least_for_a_majority = 3;

bool is_cleared(const NodeCase& node) {
    const std::optional<Evidence>& pending = node.facts.pending;
    return pending && pending->finding.convicts() && contains(node.passed, pending->finding.port);
}

bool has_key(const Findings& findings, const Finding& like) {
    return any_in(findings, [&](const Finding& finding) {
        return finding.severity == Severity::Fault && finding.node == like.node && finding.key() == like.key();
    });
}

// The pending fault comes first, so that it is the one that a drain names.
void add_faults_of(const NodeCase& node, const Situation& situation, Faults& faults) {
    Fault fault;
    fault.mode = node.facts.mode;
    fault.max_requeues = node.facts.max_requeues;
    const std::optional<Evidence>& pending = node.facts.pending;
    const bool stands = pending && !is_cleared(node) && !has_key(situation.between, pending->finding);
    if (stands) {
        Fault& earlier = faults.emplace_back(fault);
        earlier.evidence = *pending;
        earlier.evidence.finding.node = node.name;
        earlier.pending = true;
    }
    const auto add = [&](const Finding& finding) {
        if (finding.severity != Severity::Fault || (stands && finding.line() == pending->finding.line())) return;
        Evidence& evidence = faults.emplace_back(fault).evidence;
        evidence.time = situation.time;
        evidence.job = situation.found_in;
        evidence.finding = finding;
        evidence.finding.node = node.name;
    };
    for (const Finding& finding : node.findings) add(finding);
    for (const Finding& finding : situation.between) {
        if (finding.node == node.name) add(finding);
    }
}

bool is_most(size_t count, const Situation& situation) {
    return situation.nodes.size() >= least_for_a_majority && 2 * count > situation.nodes.size();
}

// One dead port breaks the paths to all its partners, so what counts is how many ports reach nobody.
void classify_path(Fault& fault, const Situation& situation) {
    const Finding& finding = fault.finding();
    const size_t cut_off =
        count_where(situation.nodes, [&](const NodeCase& node) { return contains(node.isolated, finding.port); });
    fault.cause = is_most(cut_off, situation) ? Cause::Shared : Cause::Path;
    for (const NodeCase* end : {situation.node(finding.node), situation.node(finding.peer)}) {
        if (end == nullptr) continue;
        fault.mode = std::min(fault.mode, end->facts.mode);
        fault.max_requeues = std::min(fault.max_requeues, end->facts.max_requeues);
        if (end->facts.exempt) fault.cause = Cause::Exempt;
    }
}

Cause cause_of(const Finding& finding, size_t nodes_with_it, const Situation& situation) {
    const NodeFacts& facts = situation.node(finding.node)->facts;
    if (facts.exempt) return Cause::Exempt;
    // What a group showed holds for its nodes' later checks, until a node without the fault stands beside them.
    const auto remembers = [&](const NodeCase& node) { return contains(node.facts.shared, finding.key()); };
    const bool still_shared = nodes_with_it == situation.nodes.size() && count_where(situation.nodes, remembers) > 0;
    if (is_most(nodes_with_it, situation) || still_shared) return Cause::Shared;
    if (facts.booting && finding.is_not_up()) return Cause::Booting;
    const auto is_managed = [&](const NodeCase& peer) {
        return peer.name != finding.node && contains(peer.facts.active, finding.port);
    };
    if (finding.code == code::port_init.name && count_where(situation.nodes, is_managed) == 0)
        return Cause::NoSubnetManager;
    return Cause::Proven;
}

// Too few active ports for MinPorts= is only the consequence of a port that is not up.
void excuse_port_counts(Faults& faults) {
    for (Fault& count : faults) {
        if (count.finding().code != code::port_missing.name || !count.finding().port.empty()) continue;
        for (const Fault& port : faults) {
            if (count.cause == Cause::Proven && port.finding().node == count.finding().node &&
                !port.finding().port.empty() && port.finding().is_not_up()) {
                count.cause = port.cause;
            }
        }
    }
}

}  // namespace

const NodeCase* Situation::node(const std::string& name) const {
    const auto found = std::find_if(nodes.begin(), nodes.end(), [&](const NodeCase& one) { return one.name == name; });
    return found == nodes.end() ? nullptr : &*found;
}

Findings grade_for_group(const std::vector<NodeCase>& nodes, Findings pair_findings, Findings differences) {
    const auto grade = [&](Finding& finding) {
        std::optional<Severity> mildest;
        for (const NodeCase& node : nodes) {
            if (node.name != finding.node && node.name != finding.peer) continue;
            const auto set = node.facts.severities.find(finding.code);
            const Severity severity = set == node.facts.severities.end() ? finding.severity : set->second;
            mildest = std::min(mildest.value_or(severity), severity);
        }
        finding.severity = mildest.value_or(finding.severity);
    };
    for (Finding& finding : pair_findings) grade(finding);
    for (Finding& finding : differences) {
        grade(finding);
        finding.severity = std::min(finding.severity, Severity::Warn);
    }
    append(pair_findings, differences);
    sort_worst_first(pair_findings);
    return pair_findings;
}

Faults classify(const Situation& situation) {
    Faults faults;
    for (const NodeCase& node : situation.nodes) add_faults_of(node, situation, faults);
    std::map<std::string, std::set<std::string>> nodes_with;
    for (const Fault& fault : faults) nodes_with[fault.finding().key()].insert(fault.finding().node);
    for (Fault& fault : faults) {
        if (fault.finding().code == code::path_broken.name) {
            classify_path(fault, situation);
        } else {
            fault.cause = cause_of(fault.finding(), nodes_with[fault.finding().key()].size(), situation);
        }
    }
    excuse_port_counts(faults);
    return faults;
}

Carryover carryover_of(const NodeCase& node, const Faults& faults) {
    Carryover carryover;
    carryover.cleared = is_cleared(node);
    for (const Fault& fault : faults) {
        const Finding& finding = fault.finding();
        if (finding.node != node.name || !finding.drains()) continue;
        if (fault.cause == Cause::Shared) carryover.shared.push_back(finding.key());
        if (fault.cause == Cause::Proven && finding.convicts() && !carryover.conviction)
            carryover.conviction = fault.evidence;
    }
    return carryover;
}

void add_pending(Findings& findings, const std::string& node, const Faults& faults) {
    for (const Fault& fault : faults) {
        const auto same = [&](const Finding& finding) { return finding.line() == fault.finding().line(); };
        if (fault.pending && fault.finding().node == node && !any_in(findings, same))
            findings.insert(findings.begin(), fault.finding());
    }
}

}  // namespace ibcheck::act
