#include "ibcheck/judge/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ibcheck::judge {
namespace {

// This many findings show a pattern, and still keep a record small.
constexpr size_t max_findings_of_a_kind = 64;

// Whether two ports should reach each other. Where nothing says so, most such pairs on that rail must have passed.
class Fabrics {
  public:
    Fabrics(const NodeInfos& infos, const PairResults& results) : infos_(infos) {
        for (const auto& [ends, tested] : results.all()) {
            // The isolation proof also tries pairs that nobody expects to pass.
            const bool is_planned = ends.second.member < results.first_borrowed && tested.pair.kind != TestKind::Burst;
            if (is_planned && !is_known(tested.pair)) lead_[rail_of(tested.pair)] += tested.passes() > 0 ? 1 : -1;
        }
    }
    bool share_one(const Pair& pair) const {
        const auto lead = lead_.find(rail_of(pair));
        return is_known(pair) || (lead != lead_.end() && lead->second > 0);
    }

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
        // A port that belongs on this fabric, and reaches nobody, is not merely on another.
        const auto is_cut_off = [&] {
            return results.suspect(port) && results.passes(tested.other(port)) > 0 &&
                   is_on_fabric(infos, results, port);
        };
        if (!fabrics.share_one(tested.pair) && !is_cut_off()) {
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

Findings judge_pairs(const NodeInfos& infos, const PairResults& results, const Convictions& convictions) {
    Findings findings;
    const Fabrics fabrics(infos, results);
    std::set<PortRef> convicted;
    for (const auto& [port, conviction] : convictions) {
        if (!conviction.complete) continue;
        convicted.insert(port);
        findings.push_back(conviction.finding);
    }
    std::map<std::string, size_t> counts;
    const auto add = [&](const std::optional<Finding>& finding) {
        if (finding && ++counts[finding->code + name_of(finding->severity)] <= max_findings_of_a_kind)
            findings.push_back(*finding);
    };
    for (const auto& [ends, tested] : results.all()) {
        if (ends.second.member < results.first_borrowed &&
            convicted.count(ends.first) + convicted.count(ends.second) == 0)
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
