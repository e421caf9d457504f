#include "ibcheck/pairtest/isolation.hpp"

#include "flows.hpp"
#include "ibcheck/judge/proofs.hpp"

namespace ibcheck::pairtest {
namespace {

// So many of the first members also meet each other.
constexpr size_t controls = 8;

}  // namespace

bool stays_isolated(Group& group, const std::string& port) {
    const std::vector<PortInfo>& own = group.infos().front().ports;
    const auto found = std::find_if(own.begin(), own.end(), [&](const PortInfo& one) { return one.name == port; });
    if (found == own.end()) return false;
    const PortRef suspect{0, static_cast<size_t>(found - own.begin())};
    Pairs pairs = judge::partners_on_fabric(group.infos(), suspect);
    for (Pair& pair : pairs) pair.kind = TestKind::Burst;
    const std::vector<unsigned> flows = isolation_flows(group.infos(), pairs);
    for (size_t i = 0; i < flows.size(); ++i) append(pairs, Pairs(flows[i] - 1, pairs[i]));
    const size_t partners = pairs.size();
    for (size_t i = 1; i < std::min(flows.size(), controls); ++i)
        pairs.push_back({.a = pairs[i - 1].b, .b = pairs[i].b, .pkey = pairs[i].pkey, .kind = TestKind::Burst});
    // As in round two: first until the retries run out, and then briefly, so that all results are of one moment.
    for (const bool is_brief : {false, true}) {
        for (Pair& pair : pairs) pair.is_brief = is_brief;
        const Round round = group.exchange(pairs, is_brief ? Seconds(1) : group.left());
        for (size_t i = 0; i < partners; ++i) {
            const ExchangeStatus status = round.results[i].status;
            const bool failed = (status >= ExchangeStatus::Unreachable && status <= ExchangeStatus::Corrupt) ||
                                (is_brief && status == ExchangeStatus::Stalled);
            if (!failed && group.present(pairs[i].b.member)) return false;
        }
        const auto has_passed = [](const ExchangeResult& result) { return result.status == ExchangeStatus::Passed; };
        if (!any_in(round.results, has_passed)) return false;
    }
    return group.read_addresses().steady.count(suspect) > 0;
}

}  // namespace ibcheck::pairtest
