// simulate TRIALS [FIRST_SEED]: drives the product's plan and verdict over drawn fabrics, and fails if a promise is
// broken.
#include <fmt/core.h>

#include <algorithm>

#include "model.hpp"

namespace {

using namespace ibcheck;
using simulation::Ailment;

struct Share {
    size_t hits = 0, of = 0;

    void add(bool hit) {
        hits += hit ? 1 : 0;
        ++of;
    }
    double percent() const { return 100.0 * static_cast<double>(hits) / static_cast<double>(std::max<size_t>(of, 1)); }
};

struct Totals {
    Share false_drains, wrong_stops, missed_stops;
    std::map<std::string, Share> convictions;  // of a lone dead port, by kind of job
};

constexpr const char* packed = "packed, 8 nodes or more";

void run_trial(uint32_t seed, Totals& totals) {
    simulation::Model model(seed);
    const Findings faults = at_least(Severity::Fault, pairtest::test_pairs(model, Level::Pairs, seed).findings);
    const auto count = [&](Share& share, bool happened, const char* what) {
        share.add(happened);
        if (happened && share.hits <= 5) fmt::print("seed {}: {}\n", seed, what);
    };
    count(totals.false_drains,
          any_in(faults,
                 [&](const Finding& fault) {
                     return fault.drains() && model.port(fault.node, fault.port).ailment == Ailment::None;
                 }),
          "a healthy node is drained");
    if (!model.broken()) count(totals.wrong_stops, !faults.empty(), "a job on a sound fabric is stopped");
    if (!model.testable_dead_ports().empty()) count(totals.missed_stops, faults.empty(), "a job with a dead port runs");
    if (!model.plain) return;
    const char* kind = model.job_size == 2  ? "two nodes"
                       : model.job_size < 8 ? "3 to 7 nodes"
                       : model.scattered    ? "scattered, 8 nodes or more"
                                            : packed;
    totals.convictions[kind].add(!faults.empty() && faults.front().drains());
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
    fmt::print("false drains: {} in {} trials\n", totals.false_drains.hits, totals.false_drains.of);
    fmt::print("jobs stopped on a sound fabric: {} of {}\n", totals.wrong_stops.hits, totals.wrong_stops.of);
    fmt::print("jobs that ran on a dead port: {} of {}\n", totals.missed_stops.hits, totals.missed_stops.of);
    for (const auto& [kind, share] : totals.convictions)
        fmt::print("dead port convicted, {}: {:.1f}% of {}\n", kind, share.percent(), share.of);
    const bool kept = totals.false_drains.hits + totals.wrong_stops.hits + totals.missed_stops.hits == 0 &&
                      totals.convictions[packed].percent() >= 99;
    return kept ? 0 : 1;
}
