#include "ibcheck/judge/ports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "known_ports.hpp"

namespace ibcheck::judge {
namespace {

struct Expectation {
    bool configured = false;
    std::optional<double> gbps;
    const KnownPort* known = nullptr;
};

bool slower(const Port& port, const Rate& rate, const Rate& than) {
    return rate.payload_gbps(port.link_layer) < than.payload_gbps(port.link_layer);
}

// A port that never came up may simply have no cable, so it is down only if something shows that it should be up.
std::optional<Finding> judge_state(const Port& port, const Expectation& expected) {
    if (port.state == PortState::Unknown) return code::check_skipped(port, "its state cannot be read");
    if (port.state == PortState::Init)
        return code::port_init(port, port.state_text, "ACTIVE: no subnet manager answered");
    if (port.active()) return std::nullopt;
    if (expected.configured) return code::port_down(port, port.state_text, "ACTIVE, as configured");
    if (expected.known != nullptr) return code::port_down(port, port.state_text, "ACTIVE, as before");
    if (port.has_lid())
        return code::port_down(port, port.state_text, fmt::format("ACTIVE, as it had LID {}", port.lid));
    return std::nullopt;
}

std::optional<Finding> judge_against_far_end(const Port& port, const Expectation& expected) {
    if (!port.neighbour || !port.neighbour->best || !port.neighbour->running) return std::nullopt;
    const Rate& best = *port.neighbour->best;
    const Rate& running = *port.neighbour->running;
    // A split cable has two lanes, whatever its ends allow.
    const bool split_cable = running.lanes == 2 && running.speed == best.speed;
    if (!slower(port, running, best) || split_cable) return std::nullopt;
    // A cable can be rated below both its ends, and only the site knows. No Rate= can tell QDR from FDR10, though.
    if (expected.gbps && running.gbps < best.gbps) return std::nullopt;
    Finding finding = code::port_slow(port, running.text(), best.text() + ", which both ends enable");
    finding.action += "; if the cable is rated no higher, set Rate=";
    return finding;
}

std::optional<Finding> judge_rate(const Port& port, const Expectation& expected) {
    if (!port.rate) return code::check_skipped(port, "its rate cannot be read");
    if (expected.gbps && port.rate->gbps < *expected.gbps)
        return code::port_slow(port, port.rate->text(), Rate{*expected.gbps, 0, ""}.text());
    if (auto finding = judge_against_far_end(port, expected)) return finding;
    // A configured Rate= takes precedence over the best rate that the node has seen.
    const bool remembered = !expected.gbps && expected.known != nullptr && expected.known->rate;
    if (remembered && slower(port, *port.rate, *expected.known->rate)) {
        Finding finding = code::port_slow(port, port.rate->text(), expected.known->rate->text() + ", as before");
        finding.action += "; if the new rate is intended, set Rate= or run ibcheck resume --forget";
        return finding;
    }
    return std::nullopt;
}

std::optional<Finding> judge_oddness(const Port& port, const std::vector<Port>& ports, const Expectation& expected) {
    if (port.link_layer == LinkLayer::InfiniBand && port.rate->lanes == 1)
        return code::port_odd(port, port.rate->text(), "more than one lane");
    if (expected.gbps) return std::nullopt;
    for (const Port& sibling : ports) {
        const bool alike = sibling.link_layer == port.link_layer && sibling.adapter.model == port.adapter.model &&
                           sibling.adapter.board == port.adapter.board &&
                           !(port.adapter.model + port.adapter.board).empty();
        if (alike && sibling.checked && sibling.active() && sibling.rate && slower(port, *port.rate, *sibling.rate)) {
            return code::port_odd(port, port.rate->text(),
                                  fmt::format("{}, like {}", sibling.rate->text(), sibling.name()));
        }
    }
    return std::nullopt;
}

std::optional<Finding> judge_slot(const Port& port) {
    if (!port.adapter.slot || !port.rate) return std::nullopt;
    const Slot& slot = *port.adapter.slot;
    const double carried = slot.gigatransfers * slot.lanes * (slot.gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130);
    if (carried >= port.rate->payload_gbps(port.link_layer)) return std::nullopt;
    return code::pcie_slow(
        port, fmt::format("PCIe {:g} GT/s x{} carries {:.0f} Gb/s", slot.gigatransfers, slot.lanes, carried),
        port.rate->text());
}

Findings judge_missing(const Snapshot& snapshot, const config::Settings& settings, const KnownPorts& known_ports) {
    Findings findings;
    const auto missing = [&](const std::string& name, const std::string& expected) {
        findings.push_back(code::port_missing("no such port", expected));
        findings.back().port = name;
    };
    const auto ports_where = [&](auto test) {
        return static_cast<unsigned>(std::count_if(snapshot.ports.begin(), snapshot.ports.end(), test));
    };
    for (const config::PortSet& set : settings.port_sets) {
        for (const std::string& name : set.ports) {
            const bool present = ports_where([&](const Port& port) { return port.name() == name; }) > 0;
            if (!present && settings.set_of(name) == &set) missing(name, "present, as configured");
        }
    }
    for (const std::string& key :
         settings.port_sets.empty() ? lost_ports(known_ports, snapshot) : std::vector<std::string>()) {
        const KnownPort& known = known_ports.at(key);
        if (settings.counts(known.link_layer))
            missing(known.name, "present at " + key.substr(0, key.rfind('/')) + ", as before");
    }
    const unsigned up = ports_where(
        [](const Port& port) { return port.checked && (port.active() || port.state == PortState::Unknown); });
    if (up < settings.min_ports) {
        findings.push_back(
            code::port_missing(count_of(up, "active port"), fmt::format("at least {}", settings.min_ports)));
    }
    return findings;
}

std::optional<Finding> judge_all_down(const std::vector<Port>& ports) {
    const Port* first = nullptr;
    for (const Port& port : ports) {
        if (!port.checked || port.link_layer != LinkLayer::InfiniBand) continue;
        if (port.state != PortState::Down) return std::nullopt;
        if (first == nullptr) first = &port;
    }
    if (first == nullptr) return std::nullopt;
    return code::port_odd(*first, "every InfiniBand port is down", "one ACTIVE, if this node is cabled");
}

}  // namespace

Findings judge_ports(const Snapshot& snapshot, const config::Settings& settings, const KnownPorts& known_ports) {
    Findings findings;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding) findings.push_back(*finding);
        return finding.has_value();
    };
    for (const Port& port : snapshot.ports) {
        if (port.adapter.role == Role::Iwarp || port.adapter.role == Role::NoRc)
            add(code::check_skipped(port, "not tested: " + port.skipped));
        if (!port.checked) continue;
        const Expectation expected{settings.set_of(port.name()) != nullptr, settings.rate_of(port.name()),
                                   recall(known_ports, port)};
        add(judge_state(port, expected));
        if (!port.active()) continue;
        if (!add(judge_rate(port, expected))) add(judge_oddness(port, snapshot.ports, expected));
        add(judge_slot(port));
    }
    for (const std::string& what : snapshot.unreadable) add(code::check_skipped("cannot read " + what));
    if (snapshot.unreadable.empty()) append(findings, judge_missing(snapshot, settings, known_ports));
    if (verdict_of(findings) != Verdict::Fault) add(judge_all_down(snapshot.ports));
    return findings;
}

}  // namespace ibcheck::judge
