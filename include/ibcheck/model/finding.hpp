#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/names.hpp"
#include "ibcheck/model/port.hpp"

namespace ibcheck {
inline namespace model {

// Both in order of rank.
enum class Severity { Info, Warn, Unknown, Fault };
constexpr auto names(Severity) {
    return std::array{"info", "warn", "unknown", "fault"};
}

enum class Verdict { Ok, Warn, Unknown, Fault };
constexpr auto names(Verdict) {
    return std::array{"ok", "warn", "unknown", "fault"};
}

enum class Blame { Unknown, Node, Fabric, Site, Job };
constexpr auto names(Blame) {
    return std::array{"unknown", "node", "fabric", "site", "job"};
}

// What a technician needs to find a cable and to open a ticket on it.
struct Cable {
    std::string guid, pci, model, firmware;
    unsigned lid = 0;
    std::string switch_name, switch_guid;
    int switch_port = 0;
    std::string part, serial;      // of the cable itself
    std::string switch_port_name;  // from LLDP, in place of the number

    static Cable of(const Port& port);
    std::string far_port() const;  // 3, swp12, or empty
    std::string far_end() const;   // leaf1:3, or empty
    const char* switch_guid_label() const { return switch_port_name.empty() ? "switch GUID" : "chassis ID"; }
};

template <class Visit>
void fields(Visit& visit, Cable& cable) {
    visit.sparse("guid", cable.guid);
    visit.sparse("pci", cable.pci);
    visit.sparse("model", cable.model);
    visit.sparse("firmware", cable.firmware);
    visit.sparse("lid", cable.lid);
    visit.sparse("switch", cable.switch_name);
    visit.sparse("switch_guid", cable.switch_guid);
    visit.sparse("switch_port", cable.switch_port);
    visit.sparse("switch_port_name", cable.switch_port_name);
    visit.sparse("part", cable.part);
    visit.sparse("serial", cable.serial);
}

// One end of a cable between two switches. The GUID is empty for an end that could not be found.
struct SwitchPort {
    std::string name, guid;
    int port = 0;

    std::string text() const {
        return guid.empty() ? "a switch that does not answer" : name + ":" + std::to_string(port);
    }
};

template <class Visit>
void fields(Visit& visit, SwitchPort& end) {
    visit("switch", end.name);
    visit("switch_guid", end.guid);
    visit("switch_port", end.port);
}

// What a drain for one kind of fault needs, and what a return needs.
struct Life {
    // Which checks find it: any, those that test the stack and the loopback, those that judge counters, or pair tests.
    enum Sign { Ports, Tests, Counters, Pairs } sign = Ports;
    // What shows a repair: the node's own check, traffic with a witness, or that and a load.
    enum Proof { Check, Traffic, Load } proof = Check;
    bool needs_person = false;   // no short test can show that it will not come back
    bool stops_traffic = false;  // a job's, so that it is worth moving the job even if neighbours share the fault
    bool may_come_up = false;    // time alone may mend it
    bool needs_memory = false;   // a node that has lost its state may not find it again

    bool is_stricter_than(const Life& other) const {
        return std::pair(needs_person, proof) > std::pair(other.needs_person, other.proof);
    }
};

struct Finding {
    std::string code;
    Severity severity = Severity::Info;
    Blame blame = Blame::Unknown;
    std::string node, port;
    std::string observed, expected, action;
    Cable cable;
    // For a finding on a pair: the other end.
    std::string peer, peer_port;
    // For a cable between switches: its two ends.
    std::vector<SwitchPort> between;
    // Healthy nodes give it too, unlike others of its code, so `Finding=` cannot raise it. This is not stored.
    bool doubtful = false;
    // The highest severity that its port's `Use` allows, whatever a judge or `Finding=` says. This is not stored.
    Severity ceiling = Severity::Fault;

    void limit_to(Use use);
    bool is_of_unused_port() const { return ceiling == Severity::Info; }
    // A fault that belongs to one node. A broken path belongs to none.
    bool drains() const;
    const Life& life() const;
    // A port is convicted, which only a test between nodes can show.
    bool convicts() const { return life().sign == Life::Pairs; }
    // "port.down mlx5_0:1". Findings with one key are the same fault, on whichever node.
    std::string key() const { return code + " " + port; }
    // "rxe0:1 <-> leaf1:3: observed (expected ...)"
    std::string detail() const;
    // "n2 pair.unreachable " and the detail, safe for a terminal.
    std::string line() const;
};
using Findings = std::vector<Finding>;

template <class Visit>
void fields(Visit& visit, Finding& finding) {
    visit("code", finding.code);
    visit("severity", finding.severity);
    visit("blame", finding.blame);
    visit.sparse("node", finding.node);
    visit.sparse("port", finding.port);
    visit("observed", finding.observed);
    visit("expected", finding.expected);
    visit("action", finding.action);
    visit.sparse("cable", finding.cable);
    visit.sparse("peer", finding.peer);
    visit.sparse("peer_port", finding.peer_port);
    visit.sparse("between", finding.between);
}

Verdict verdict_of(const Findings& findings);
Findings at_least(Severity severity, const Findings& findings);
// Those on the node, or on a pair that it is an end of.
Findings concerning(const std::string& node, const Findings& findings);
void sort_worst_first(Findings& findings);
// Gives those that name no node this one.
void name_and_sort(Findings& findings, const std::string& node);

// A kind of finding, with what it says unless its judge knows better.
struct Code {
    // The highest severity that `Finding=` may give it. Where that is Unknown, it cannot be configured.
    using Ceiling = Severity;

    std::string_view name;
    Severity severity;
    Ceiling ceiling;
    Blame blame;
    std::string_view meaning;  // whole sentences for the man page, with `code` in backquotes
    std::string_view action;
    Life life{.needs_person = true};

    Finding operator()(std::string observed, std::string expected = "") const;
    Finding operator()(const Port& port, std::string observed, std::string expected = "") const;
};

const std::vector<const Code*>& all_codes();
const Code* find_code(std::string_view name);

namespace code {
extern const Code port_down, port_slow, port_init, port_missing, port_odd, pcie_slow, loopback_failed;
extern const Code stack_modules, stack_provider, stack_mismatch, stack_skew, stack_odd;
extern const Code link_flap, link_errors, fabric_errors, counter_saturated;
extern const Code pair_unreachable, pair_corrupt, path_broken, pair_flaky, pair_software, pair_slow;
extern const Code pair_untested, path_cable, fabric_uplinks, fabric_slow, fabric_rail, fabric_plan;
extern const Code adapter_failed, pcie_errors, gpu_direct, link_quality, ipoib_down, roce_setup;
extern const Code peer_absent, check_timeout, check_error, check_skipped;
}  // namespace code

}  // namespace model
}  // namespace ibcheck
