#include "rates.hpp"

#include <fmt/core.h>

namespace ibcheck::judge {
namespace {

bool slower(const Port& port, const Rate& rate, const Rate& than) {
    return rate.payload_gbps(port.link_layer) < than.payload_gbps(port.link_layer);
}

// A configured rate takes precedence over the best that the node has seen.
std::optional<Finding> judge_against_expected(const Port& port, std::optional<double> gbps, const KnownPort* known) {
    if (gbps && port.rate->gbps < *gbps) return code::port_slow(port, port.rate->text(), Rate{*gbps, 0, ""}.text());
    if (gbps || known == nullptr || !known->rate || !slower(port, *port.rate, *known->rate)) return std::nullopt;
    Finding finding = code::port_slow(port, port.rate->text(), known->rate->text() + ", as before");
    finding.action += "; if the new rate is intended, set Rate= or run ibcheck resume --forget";
    return finding;
}

// A subnet manager enables every speed that the ends support, whatever the cable is rated for, and a split cable has
// two lanes. No cable has one.
std::optional<Finding> judge_against_far_end(const Port& port) {
    if (!port.neighbour || !port.neighbour->best || !port.neighbour->running) return std::nullopt;
    const Rate& best = *port.neighbour->best;
    const Rate& running = *port.neighbour->running;
    if (!slower(port, running, best)) return std::nullopt;
    Finding finding = code::port_slow(port, running.text(), best.text() + ", which both ends enable");
    finding.doubtful = running.lanes > 1 || best.lanes == 1;
    if (finding.doubtful) finding.severity = Severity::Warn;
    finding.action += "; if the cable is rated no higher, or is split, set Rate=";
    return finding;
}

std::optional<Finding> judge_oddness(const Port& port, const std::vector<Port>& ports, bool configured) {
    if (port.link_layer == LinkLayer::InfiniBand && port.rate->lanes == 1)
        return code::port_odd(port, port.rate->text(), "more than one lane");
    if (configured) return std::nullopt;
    for (const Port& sibling : ports) {
        if (is_sibling(port, sibling) && !sibling.is_bond() && sibling.use >= port.use && sibling.rate &&
            slower(port, *port.rate, *sibling.rate)) {
            return code::port_odd(port, port.rate->text(),
                                  fmt::format("{}, like {}", sibling.rate->text(), sibling.name()));
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<Finding> judge_rate(const Port& port, const std::vector<Port>& ports, std::optional<double> gbps,
                                  const KnownPort* known) {
    if (!port.rate) return code::check_skipped(port, "its rate cannot be read");
    std::optional<Finding> finding = judge_against_expected(port, gbps, known);
    // A kernel prints SDR for any speed that it does not know, and on Ethernet mlx5 prints QDR.
    const bool agreed = port.neighbour && port.neighbour->running && port.neighbour->running->speed == "SDR";
    const bool may_be_unknown = port.rate->speed == "SDR" || (port.is_roce() && port.rate->speed == "QDR");
    if (finding && may_be_unknown && port.rate->lanes == 4 && !agreed) {
        finding->code = code::port_odd.name;
        finding->severity = Severity::Warn;
        finding->doubtful = true;
        finding->action = port.is_roce()
                              ? "the kernel may not know this speed; ethtool shows it"
                              : "PortInfo does not confirm it, so the kernel may not know this speed; see iblinkinfo";
    }
    if (!finding && !gbps) finding = judge_against_far_end(port);
    return finding ? finding : judge_oddness(port, ports, gbps.has_value());
}

}  // namespace ibcheck::judge
