// simulate TRIALS [FIRST_SEED]: drives the product's plan and verdict over drawn fabrics, and fails if a promise is
// broken.
#include <fmt/core.h>

#include <algorithm>

#include "model.hpp"

namespace {

using namespace ibcheck;
using simulation::Ailment;
using simulation::Knowledge;

struct Share {
    size_t hits = 0, of = 0;

    void add(bool hit) {
        hits += hit ? 1 : 0;
        ++of;
    }
    double percent() const { return 100.0 * static_cast<double>(hits) / static_cast<double>(std::max<size_t>(of, 1)); }
};

struct Totals {
    Share false_drains, misdeclared_drains, wrong_stops, missed_stops, unconfirmed, overruns;
    std::map<std::pair<Knowledge, std::string>, Share> convictions;  // of a lone dead port, by kind of job
};

constexpr std::array knowledge_names{"management packets", "Switch= only", "some of each", "neither"};

// The slowest adapter sends again this long after its last try.
constexpr Seconds blind_time{1.2};

void run_trial(uint32_t seed, Totals& totals) {
    simulation::Model model(seed);
    const Findings findings = pairtest::test_pairs(model, Level::Pairs, seed).findings;
    const Findings faults = at_least(Severity::Fault, findings);
    const auto count = [&](Share& share, bool happened, const char* what) {
        share.add(happened);
        if (happened && what != nullptr && share.hits <= 5) fmt::print("seed {}: {}\n", seed, what);
    };
    const auto drains_healthy = [&](bool misdeclared) {
        return any_in(faults, [&](const Finding& fault) {
            const PortRef ref = model.find(fault.node, fault.port);
            return fault.drains() && model.port(ref).ailment == Ailment::None &&
                   model.rests_on_a_wrong_declaration(ref) == misdeclared;
        });
    };
    count(totals.false_drains, drains_healthy(false), "a healthy node is drained");
    count(totals.misdeclared_drains, drains_healthy(true), nullptr);
    count(totals.overruns, model.left() < Seconds(-1.5), "the check outlasts its time");
    if (!model.broken_since(model.now() - blind_time) && !model.disturbed)
        count(totals.wrong_stops, !faults.empty(), "a job on a sound fabric is stopped");
    if (!model.testable_dead_ports().empty()) {
        count(totals.missed_stops, verdict_of(findings) == Verdict::Ok, "a job with a dead port is called ok");
        count(totals.unconfirmed, faults.empty(), nullptr);
    }
    if (!model.plain) return;
    const char* kind = model.job_size == 2  ? "two nodes"
                       : model.job_size < 8 ? "3 to 7 nodes"
                       : model.scattered    ? "scattered, 8 nodes or more"
                                            : "packed, 8 nodes or more";
    totals.convictions[{model.knowledge, kind}].add(!faults.empty() && faults.front().drains());
}

}  // namespace

int main(int argc, char** argv) {
    const uint64_t trials = parse_unsigned(argc > 1 ? argv[1] : "").value_or(0);
    const uint64_t first = parse_unsigned(argc > 2 ? argv[2] : "1").value_or(0);
    if (trials == 0 || first == 0) {
        fmt::print(stderr, "usage: simulate TRIALS [FIRST_SEED]\n");
        return 2;
    }
    Totals totals;
    for (uint64_t seed = first; seed < first + trials; ++seed) run_trial(static_cast<uint32_t>(seed), totals);
    const auto show = [](const char* what, const Share& share) {
        fmt::print("{}: {} of {}\n", what, share.hits, share.of);
    };
    show("healthy nodes drained", totals.false_drains);
    show("healthy nodes drained on a wrong Switch= that no packet could check", totals.misdeclared_drains);
    show("jobs stopped on a sound fabric", totals.wrong_stops);
    show("jobs with a dead port that were called ok", totals.missed_stops);
    show("jobs with a dead port that ran, warned or unknown", totals.unconfirmed);
    show("checks that outlasted their time", totals.overruns);
    bool kept =
        totals.false_drains.hits + totals.wrong_stops.hits + totals.missed_stops.hits + totals.overruns.hits == 0;
    for (const auto& [key, share] : totals.convictions) {
        fmt::print("dead port convicted, {}, {}: {:.1f}% of {}\n", knowledge_names.at(static_cast<size_t>(key.first)),
                   key.second, share.percent(), share.of);
        kept = kept && (key.first != Knowledge::Measured || share.percent() >= 99);
    }
    return kept ? 0 : 1;
}
