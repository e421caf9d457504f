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

// Routes go by destination, so one dead link between switches can cut a healthy port off from every other switch.
// Only a witness on its own switch rules that out.
std::optional<Finding> convict(const NodeInfos& infos, const PairResults& results, PortRef suspect) {
    const PortInfo& port = port_of(infos, suspect);
    if (!port.certain || port.leaf.empty()) return std::nullopt;
    for (const PairResult* near : results.pairs_of(suspect)) {
        const PortRef first = near->other(suspect);
        if (!near->keeps_failing() || port_of(infos, first).leaf != port.leaf || !trustworthy(results, first)) continue;
        for (const PairResult* far : results.pairs_of(suspect)) {
            const PortRef second = far->other(suspect);
            const PairResult* between = results.between(first, second);
            if (!far->keeps_failing() || between == nullptr || !between->solid()) continue;
            const bool corrupt = 2 * near->second.corrupt > near->second.failed;
            const auto name = [&](PortRef witness) {
                const bool ambiguous = first.member == second.member || witness.member == suspect.member;
                return ambiguous ? label_of(infos, witness) : infos[witness.member].node;
            };
            const auto [a, b] = std::minmax(first, second);
            return about(
                infos[suspect.member], port,
                corrupt ? code::pair_corrupt(fmt::format("corrupts data to {} and {}, which agree with each other ({})",
                                                         name(a), name(b), near->detail))
                        : code::pair_unreachable(fmt::format("cannot reach {} or {}, which reach each other ({})",
                                                             name(a), name(b), near->detail)));
        }
    }
    return std::nullopt;
}

std::optional<Finding> judge_pair(const NodeInfos& infos, const PairResults& results, const PairResult& tested) {
    // The end that passed less often is named first.
    const PortRef port = results.passes(tested.pair.b) < results.passes(tested.pair.a) ? tested.pair.b : tested.pair.a;
    const std::string peer = label_of(infos, tested.other(port));
    const auto finding = [&](const Code& kind, const std::string& observed) {
        return about(infos, port, tested.other(port), kind(observed));
    };
    if (tested.keeps_failing() && (tested.troubled() || results.suspect(port))) {
        Finding broken = finding(code::path_broken, fmt::format("cannot reach {} ({})", peer, tested.detail));
        if (!port_of(infos, port).certain) {
            broken.severity = Severity::Warn;
            broken.action = "nothing shows that these ports share a fabric; if they do, say so with Fabric=";
        }
        return broken;
    }
    if (tested.software)
        return finding(code::pair_software, fmt::format("a software error with {} ({})", peer, *tested.software));
    if (!tested.troubled()) {
        if (!tested.aborted || tested.aborted->empty() || tested.first.passed + tested.second.passed > 0)
            return std::nullopt;
        return finding(code::check_error, fmt::format("not tested against {}: {}", peer, *tested.aborted));
    }
    if (tested.second.passed > 0) {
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
    std::set<PortRef> convicted;
    for (const PortRef suspect : results.suspects()) {
        if (const std::optional<Finding> finding = convict(infos, results, suspect)) {
            findings.push_back(*finding);
            convicted.insert(suspect);
        }
    }
    std::map<std::string, size_t> counts;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding && ++counts[finding->code + name_of(finding->severity)] <= max_findings_of_a_kind)
            findings.push_back(*finding);
    };
    for (const auto& [ends, tested] : results.all()) {
        if (convicted.count(ends.first) + convicted.count(ends.second) == 0) add(judge_pair(infos, results, tested));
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
