#include "ibcheck/judge/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ibcheck::judge {
namespace {

// This many findings show a pattern, and still keep a record small.
constexpr size_t max_findings_of_a_kind = 64;

// A port that both passed and failed against one partner in round two is losing packets itself.
bool trustworthy(const PairResults& results, PortRef witness) {
    return all_in(results.pairs_of(witness),
                  [](const PairResult* tested) { return tested->second.failed == 0 || tested->second.passed == 0; });
}

// Whether two ports should reach each other. Where nothing says so, most such pairs on that rail must have passed.
class Fabrics {
  public:
    Fabrics(const NodeInfos& infos, const PairResults& results) : infos_(infos) {
        for (const auto& [ends, tested] : results.all()) {
            if (!is_known(tested.pair)) lead_[rail_of(tested.pair)] += tested.passes() > 0 ? 1 : -1;
        }
    }
    bool share_one(const Pair& pair) const { return is_known(pair) || lead_.at(rail_of(pair)) > 0; }

  private:
    bool is_known(const Pair& pair) const {
        const PortInfo& a = port_of(infos_, pair.a);
        const PortInfo& b = port_of(infos_, pair.b);
        return (a.certain && b.certain && a.fabric == b.fabric) ||
               (!a.leaf.empty() && a.leaf == b.leaf && a.address.subnet == b.address.subnet);
    }
    std::pair<bool, size_t> rail_of(const Pair& pair) const { return like_rail(infos_, pair.a); }

    const NodeInfos& infos_;
    std::map<std::pair<bool, size_t>, int> lead_;  // of the pairs that passed over those that did not
};

// Routes go by destination, so one dead link between switches can cut a healthy port off from every other switch.
// Only a witness on its own switch rules that out.
std::optional<Finding> by_witnesses(const NodeInfos& infos, const PairResults& results, const Fabrics& fabrics,
                                    PortRef suspect, bool trust_declared) {
    const PortInfo& port = port_of(infos, suspect);
    if (port.leaf.empty()) return std::nullopt;
    for (const PairResult* near : results.pairs_of(suspect)) {
        const PortRef first = near->other(suspect);
        if (!near->still_fails() || port_of(infos, first).leaf != port.leaf || !trustworthy(results, first)) continue;
        if (!trust_declared && (port.leaf_is_declared || port_of(infos, first).leaf_is_declared)) continue;
        if (results.steady.count(first) == 0 || !fabrics.share_one(near->pair)) continue;
        for (const PairResult* far : results.pairs_of(suspect)) {
            const PortRef second = far->other(suspect);
            const PairResult* between = results.between(first, second);
            if (!far->still_fails() || between == nullptr || !between->solid()) continue;
            const bool corrupt = 2 * near->second.corrupt > near->second.failed;
            const auto name = [&](PortRef witness) {
                const bool ambiguous = first.member == second.member || witness.member == suspect.member;
                return ambiguous ? label_of(infos, witness) : infos[witness.member].node;
            };
            const auto [a, b] = std::minmax(first, second);
            return corrupt
                       ? code::pair_corrupt(fmt::format("corrupts data to {} and {}, which agree with each other ({})",
                                                        name(a), name(b), near->detail))
                       : code::pair_unreachable(fmt::format("cannot reach {} or {}, which reach each other ({})",
                                                            name(a), name(b), near->detail));
        }
    }
    return std::nullopt;
}

// The port's silent pings show that its cable or its switch is dead, and the other port's answers clear the switch.
std::optional<Finding> by_its_leaf(const NodeInfos& infos, const PairResults& results, PortRef suspect) {
    const auto pinged = results.cut_off.find(suspect);
    if (pinged == results.cut_off.end()) return std::nullopt;
    for (const PairResult* tested : results.pairs_of(suspect)) {
        if (!tested->still_fails()) continue;
        return code::pair_unreachable(fmt::format("cannot reach {} ({}) or its own switch, which answers {}",
                                                  infos[tested->other(suspect).member].node, tested->detail,
                                                  label_of(infos, pinged->second)));
    }
    return std::nullopt;
}

std::map<PortRef, Finding> convict(const NodeInfos& infos, const PairResults& results, const Fabrics& fabrics,
                                   bool trust_declared) {
    std::map<PortRef, Finding> convicted;
    for (const PortRef suspect : results.suspects()) {
        if (results.steady.count(suspect) == 0) continue;
        std::optional<Finding> finding = by_witnesses(infos, results, fabrics, suspect, trust_declared);
        if (!finding) finding = by_its_leaf(infos, results, suspect);
        if (finding) convicted[suspect] = about(infos[suspect.member], port_of(infos, suspect), *finding);
    }
    return convicted;
}

std::optional<Finding> judge_pair(const NodeInfos& infos, const PairResults& results, const Fabrics& fabrics,
                                  const PairResult& tested) {
    // The end that passed less often is named first.
    const PortRef port = results.passes(tested.pair.b) < results.passes(tested.pair.a) ? tested.pair.b : tested.pair.a;
    const std::string peer = label_of(infos, tested.other(port));
    const auto finding = [&](const Code& kind, const std::string& observed) {
        return about(infos, port, tested.other(port), kind(observed));
    };
    if (tested.keeps_failing() && (tested.troubled() || results.suspect(port))) {
        Finding broken = finding(code::path_broken, fmt::format("cannot reach {} ({})", peer, tested.detail));
        if (!fabrics.share_one(tested.pair)) {
            broken.severity = Severity::Warn;
            broken.action = "nothing shows that these ports share a fabric; if they do, say so with Fabric=";
        }
        return broken;
    }
    if (tested.software)
        return finding(code::pair_software, fmt::format("a software error with {} ({})", peer, *tested.software));
    if (!tested.troubled()) {
        if (!tested.aborted || tested.aborted->empty() || tested.passes() > 0) return std::nullopt;
        return finding(code::check_error, fmt::format("not tested against {}: {}", peer, *tested.aborted));
    }
    if (tested.second.passed + tested.last.passed > 0) {
        if (tested.stale) return std::nullopt;
        return finding(code::pair_flaky, fmt::format("failed against {} ({}), then passed", peer,
                                                     tested.detail.empty() ? "no completion" : tested.detail));
    }
    return finding(code::check_timeout,
                   tested.first.failed + tested.second.failed > 0
                       ? fmt::format("failed against {} ({}), and that could not be confirmed", peer, tested.detail)
                       : fmt::format("no completion came from the exchange with {}", peer));
}

}  // namespace

Finding about(const NodeInfo& info, const PortInfo& port, Finding finding) {
    finding.node = info.node;
    finding.port = port.name;
    finding.cable = port.cable;
    return finding;
}

Finding about(const NodeInfos& infos, PortRef port, PortRef peer, Finding finding) {
    finding.peer = infos[peer.member].node;
    finding.peer_port = port_of(infos, peer).name;
    return about(infos[port.member], port_of(infos, port), std::move(finding));
}

std::string label_of(const NodeInfos& infos, PortRef port) {
    return infos[port.member].node + " " + port_of(infos, port).name;
}

Findings judge_pairs(const NodeInfos& infos, const PairResults& results) {
    Findings findings;
    const Fabrics fabrics(infos, results);
    std::map<PortRef, Finding> convicted = convict(infos, results, fabrics, true);
    // A wrong declaration convicts a healthy port only where something between switches is broken.
    const auto is_unexplained = [&](const auto& entry) {
        const auto& [a, b] = entry.first;
        const bool crosses = port_of(infos, a).leaf != port_of(infos, b).leaf;
        return crosses && entry.second.keeps_failing() && convicted.count(a) + convicted.count(b) == 0;
    };
    if (any_in(results.all(), is_unexplained)) convicted = convict(infos, results, fabrics, false);
    for (const auto& entry : convicted) findings.push_back(entry.second);
    std::map<std::string, size_t> counts;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding && ++counts[finding->code + name_of(finding->severity)] <= max_findings_of_a_kind)
            findings.push_back(*finding);
    };
    for (const auto& [ends, tested] : results.all()) {
        if (convicted.count(ends.first) + convicted.count(ends.second) == 0)
            add(judge_pair(infos, results, fabrics, tested));
    }
    for (const PortRef port : results.retransmitted) {
        if (!any_in(results.pairs_of(port), [](const PairResult* tested) { return tested->troubled(); })) {
            add(about(infos[port.member], port_of(infos, port),
                      code::pair_flaky("passed, but only on retransmissions")));
        }
    }
    return findings;
}

}  // namespace ibcheck::judge
