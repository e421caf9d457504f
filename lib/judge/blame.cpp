#include "ibcheck/judge/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ibcheck {
namespace {

// Enough to show a pattern. A record must stay small.
constexpr size_t max_findings_of_a_kind = 64;

// A port that both passed and failed against one partner in round two is losing packets itself.
bool trustworthy(const Tally& tally, PortRef witness) {
    const std::vector<const Link*>& links = tally.links_of(witness);
    return std::all_of(links.begin(), links.end(),
                       [](const Link* link) { return link->second.failed == 0 || link->second.passed == 0; });
}

// Routes go by destination, so one dead link between switches can cut a healthy port off from every other switch.
// Only a witness on its own switch rules that out.
std::optional<Finding> convict(const Profiles& profiles, const Tally& tally, PortRef suspect) {
    const Terminal& port = terminal_of(profiles, suspect);
    if (!port.certain || port.leaf.empty()) return std::nullopt;
    for (const Link* near : tally.links_of(suspect)) {
        const PortRef first = near->other(suspect);
        if (!near->keeps_failing() || terminal_of(profiles, first).leaf != port.leaf || !trustworthy(tally, first))
            continue;
        for (const Link* far : tally.links_of(suspect)) {
            const PortRef second = far->other(suspect);
            const Link* between = tally.link(first, second);
            if (!far->keeps_failing() || between == nullptr || !between->solid()) continue;
            const bool corrupt = 2 * near->second.corrupt > near->second.failed;
            const auto name = [&](PortRef witness) {
                const bool ambiguous = first.member == second.member || witness.member == suspect.member;
                return ambiguous ? label_of(profiles, witness) : profiles[witness.member].node;
            };
            const auto [a, b] = std::minmax(first, second);
            return about(
                profiles[suspect.member], port,
                corrupt ? code::pair_corrupt(fmt::format("corrupts data to {} and {}, which agree with each other ({})",
                                                         name(a), name(b), near->detail))
                        : code::pair_unreachable(fmt::format("cannot reach {} or {}, which reach each other ({})",
                                                             name(a), name(b), near->detail)));
        }
    }
    return std::nullopt;
}

std::optional<Finding> judge_link(const Profiles& profiles, const Tally& tally, const Link& link) {
    // The end that passed less often is named first.
    const PortRef port = tally.passes(link.pair.b) < tally.passes(link.pair.a) ? link.pair.b : link.pair.a;
    const std::string peer = label_of(profiles, link.other(port));
    const auto finding = [&](const Code& kind, const std::string& observed) {
        return about(profiles, port, link.other(port), kind(observed));
    };
    if (link.keeps_failing() && (link.troubled() || tally.suspect(port))) {
        Finding broken = finding(code::path_broken, fmt::format("cannot reach {} ({})", peer, link.detail));
        if (!terminal_of(profiles, port).certain) {
            broken.severity = Severity::Warn;
            broken.action = "nothing shows that these ports share a fabric; if they do, say so with Fabric=";
        }
        return broken;
    }
    if (link.software)
        return finding(code::pair_software, fmt::format("a software error with {} ({})", peer, *link.software));
    if (!link.troubled()) {
        if (!link.aborted || link.aborted->empty() || link.first.passed + link.second.passed > 0) return std::nullopt;
        return finding(code::check_error, fmt::format("not tested against {}: {}", peer, *link.aborted));
    }
    if (link.second.passed > 0) {
        return finding(code::pair_flaky, fmt::format("failed against {} ({}), then passed", peer,
                                                     link.detail.empty() ? "no completion" : link.detail));
    }
    return finding(code::check_timeout,
                   link.first.failed + link.second.failed > 0
                       ? fmt::format("failed against {} ({}), and that could not be confirmed", peer, link.detail)
                       : fmt::format("no completion came from the exchange with {}", peer));
}

}  // namespace

Finding about(const Profile& profile, const Terminal& port, Finding finding) {
    finding.node = profile.node;
    finding.port = port.name;
    finding.cable = port.cable;
    return finding;
}

Finding about(const Profiles& profiles, PortRef port, PortRef peer, Finding finding) {
    finding.peer = profiles[peer.member].node;
    finding.peer_port = terminal_of(profiles, peer).name;
    return about(profiles[port.member], terminal_of(profiles, port), std::move(finding));
}

std::string label_of(const Profiles& profiles, PortRef port) {
    return profiles[port.member].node + " " + terminal_of(profiles, port).name;
}

Findings judge_pairs(const Profiles& profiles, const Tally& tally) {
    Findings findings;
    std::set<PortRef> convicted;
    for (const PortRef suspect : tally.suspects()) {
        if (const std::optional<Finding> finding = convict(profiles, tally, suspect)) {
            findings.push_back(*finding);
            convicted.insert(suspect);
        }
    }
    std::map<std::string, size_t> counts;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding && ++counts[finding->code + name_of(finding->severity)] <= max_findings_of_a_kind)
            findings.push_back(*finding);
    };
    for (const auto& [ends, link] : tally.links()) {
        if (convicted.count(ends.first) + convicted.count(ends.second) == 0) add(judge_link(profiles, tally, link));
    }
    for (const PortRef port : tally.retransmitted) {
        const std::vector<const Link*>& links = tally.links_of(port);
        if (std::none_of(links.begin(), links.end(), [](const Link* link) { return link->troubled(); })) {
            add(about(profiles[port.member], terminal_of(profiles, port),
                      code::pair_flaky("passed, but only on retransmissions")));
        }
    }
    return findings;
}

}  // namespace ibcheck
