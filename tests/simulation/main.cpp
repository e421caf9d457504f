// simulate TRIALS [FIRST_SEED]: drives the product's plan and verdict over drawn fabrics, and fails if a promise is
// broken.
#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/judge/sharing.hpp"
#include "ibcheck/pairtest/isolation.hpp"
#include "ibcheck/pairtest/repair.hpp"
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
    Share false_drains, early_drains, cut_off_drains, wrong_stops, missed_stops, unconfirmed, overruns;
    // Of a lone dead port, by kind of job: within two minutes, and by the job's own check.
    std::map<std::pair<Knowledge, std::string>, std::pair<Share, Share>> convictions;
};

constexpr std::array knowledge_names{"management packets", "Switch= only", "some of each", "neither"};
// The slowest adapter sends again this long after its last try.
constexpr Seconds blind_time{1.2};

struct Drains {
    bool any = false;
    // Of a healthy port, by when it could reach another.
    bool reaches_now = false, reaches_later = false, reaches_never = false;

    void add(simulation::Model& model, PortRef port, const judge::Conviction& conviction) {
        if (!conviction.complete || judge::standing_of(conviction.finding, conviction.poll, false) != Standing::Own)
            return;
        any = true;
        if (model.port(port).ailment != Ailment::None) return;
        const auto reaches = [&](Seconds time) { return model.could_reach_another(port, time); };
        (reaches(model.now() - blind_time) ? reaches_now
         : reaches(Seconds(1e6))           ? reaches_later
                                           : reaches_never) = true;
    }
};

// As lib/repair/witnesses.cpp calls the nodes.
void follow_up(simulation::Model& model, size_t node, const std::string& port, uint32_t seed, Drains& drains) {
    model.regroup(node, {});
    const std::vector<size_t> witnesses = model.outsiders(node, 4);
    model.regroup(node, witnesses);
    const judge::WitnessTest test = pairtest::test_driver(model, Seconds(0), {}, seed);
    const auto found = test.convictions.find(port);
    if (found == test.convictions.end() || found->second.poll.shared) return;
    judge::Conviction conviction = found->second;
    const std::vector<size_t> rest = conviction.complete ? std::vector<size_t>() : model.unasked();
    for (size_t first = 0; first < rest.size(); first += pairtest::isolation_batch) {
        std::vector<size_t> batch;
        for (const std::string& name : test.witnesses) batch.push_back(std::stoul(name));
        for (size_t i = first; i < std::min(first + pairtest::isolation_batch, rest.size()); ++i)
            batch.push_back(rest[i]);
        model.regroup(node, batch);
        conviction.complete = pairtest::stays_isolated(model, port);
        if (!conviction.complete) return;
    }
    drains.add(model, {0, std::stoul(port)}, conviction);
}

void run_trial(uint32_t seed, Totals& totals) {
    simulation::Model model(seed);
    const size_t members = model.infos().size();
    const pairtest::PairReport report = pairtest::test_pairs(model, Level::Pairs, seed);
    const Findings faults = at_least(Severity::Fault, report.findings);
    const auto count = [&](Share& share, bool happened, const char* what) {
        share.add(happened);
        if (happened && what != nullptr && share.hits <= 5) fmt::print("seed {}: {}\n", seed, what);
    };
    count(totals.overruns, model.left() < Seconds(-1.5), "the check outlasts its time");
    if (!model.broken_since(model.now() - blind_time, members) && !model.disturbed)
        count(totals.wrong_stops, !faults.empty(), "a job on a sound fabric is stopped");
    if (!model.testable_dead_ports(members).empty()) {
        count(totals.missed_stops, verdict_of(report.findings) == Verdict::Ok, "a job with a dead port is called ok");
        count(totals.unconfirmed, faults.empty(), nullptr);
    }

    Drains drains;
    for (const auto& [port, conviction] : report.convictions) drains.add(model, port, conviction);
    const bool at_once = drains.any;
    for (const PortRef port : report.on_fabric) model.mark_on_fabric(port);
    // They would run side by side. Here one of them does.
    std::vector<std::pair<size_t, std::string>> isolated;
    for (const auto& [member, failure] : report.follow_ups) {
        if (failure.isolated) isolated.emplace_back(model.node_of(member), failure.port);
    }
    if (!isolated.empty()) {
        const auto is_dead = [&](const auto& one) {
            return model.port(model.find(std::to_string(one.first), one.second)).ailment != Ailment::None;
        };
        const auto dead = std::find_if(isolated.begin(), isolated.end(), is_dead);
        const auto [node, port] = model.plain && dead != isolated.end() ? *dead : isolated[seed % isolated.size()];
        follow_up(model, node, port, seed, drains);
    }
    count(totals.false_drains, drains.reaches_now, "a healthy node that could reach another is drained");
    count(totals.early_drains, drains.reaches_later, "a healthy node is drained in an outage");
    count(totals.cut_off_drains, drains.reaches_never, nullptr);

    if (!model.plain) return;
    const char* kind = model.job_size == 2     ? "2 nodes"
                       : model.job_size < 8    ? "3 to 7 nodes"
                       : model.job_size <= 128 ? "8 to 128 nodes"
                                               : "over 128 nodes";
    auto& [in_time, in_check] = totals.convictions[{model.knowledge, kind}];
    in_time.add(drains.any && model.now() < std::chrono::minutes(2));
    in_check.add(at_once);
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
    show("healthy nodes drained that could reach another", totals.false_drains);
    show("healthy nodes drained in an outage that cut them off from all others", totals.early_drains);
    show("healthy nodes drained that could reach no other", totals.cut_off_drains);
    show("jobs stopped on a sound fabric", totals.wrong_stops);
    show("jobs with a dead port that were called ok", totals.missed_stops);
    show("jobs with a dead port that ran, warned or unknown", totals.unconfirmed);
    show("checks that outlasted their time", totals.overruns);
    bool kept =
        totals.false_drains.hits + totals.wrong_stops.hits + totals.missed_stops.hits + totals.overruns.hits == 0;
    for (const auto& [key, shares] : totals.convictions) {
        const auto& [in_time, in_check] = shares;
        fmt::print("dead port drained, {}, {}: {:.1f}% of {} in two minutes, {:.1f}% by the job's check\n",
                   knowledge_names.at(static_cast<size_t>(key.first)), key.second, in_time.percent(), in_time.of,
                   in_check.percent());
        kept = kept && in_time.percent() >= 99;
    }
    return kept ? 0 : 1;
}
