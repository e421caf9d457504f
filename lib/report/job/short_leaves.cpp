#include "short_leaves.hpp"

#include <fmt/core.h>

#include <set>

#include "ibcheck/report/history/history.hpp"
#include "words.hpp"

namespace ibcheck::report {
namespace {

uint64_t count_bad(const ShortLeaf& leaf) {
    uint64_t all = 0;
    for (const auto& entry : leaf.bad) all += entry.second;
    return all;
}

std::string faults_text(const ShortLeaf& leaf) {
    std::vector<std::string> parts;
    for (const auto& [fault, count] : leaf.bad)
        parts.push_back(fmt::format("{} {}", count, fault == name_of(UplinkFault::Errors) ? "with errors" : fault));
    return join(parts, ", ");
}

}  // namespace

std::vector<std::string> short_leaf_lines(const std::vector<const Record*>& records, const slurm::JobRun* run) {
    std::map<std::string, ShortLeaf> worst;
    std::map<std::string, std::set<std::string>> nodes;
    for (const Record* record : records) {
        // A node takes a job whose epilog never ran to be running still.
        if (record->event == Event::Uplinks && run != nullptr && run->end && record->time > *run->end) continue;
        for (const ShortLeaf& leaf : record->short_leaves) {
            if (count_bad(leaf) > count_bad(worst[leaf.guid])) worst[leaf.guid] = leaf;
            nodes[leaf.guid].insert(record->node);
        }
    }
    std::vector<std::string> lines;
    for (const auto& [guid, leaf] : worst) {
        lines.push_back(printable(fmt::format("{}, a leaf of {}, was short of uplinks from {} UTC: of its {}, {}.",
                                              shorten(leaf.name, 300), hosts({nodes[guid].begin(), nodes[guid].end()}),
                                              minute_text(leaf.since), leaf.uplinks, faults_text(leaf))));
    }
    return lines;
}

}  // namespace ibcheck::report
