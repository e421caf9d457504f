// simulate [--roce] TRIALS [FIRST_SEED]: drives the product's plan and verdict over drawn fabrics, and fails if a
// promise is broken.
#include <fmt/core.h>

#include "ibcheck/base/text.hpp"
#include "infiniband.hpp"
#include "roce_trial.hpp"

int main(int argc, char** argv) {
    const bool is_roce = argc > 1 && std::string_view(argv[1]) == "--roce";
    const int place = is_roce ? 2 : 1;
    const uint64_t trials = ibcheck::parse_unsigned(argc > place ? argv[place] : "").value_or(0);
    const uint64_t first = ibcheck::parse_unsigned(argc > place + 1 ? argv[place + 1] : "1").value_or(0);
    if (trials == 0 || first == 0) {
        fmt::print(stderr, "usage: simulate [--roce] TRIALS [FIRST_SEED]\n");
        return 2;
    }
    if (is_roce) {
        simulation::RoceTotals totals;
        for (uint64_t seed = first; seed < first + trials; ++seed) run_roce_trial(static_cast<uint32_t>(seed), totals);
        return totals.show() ? 0 : 1;
    }
    simulation::Totals totals;
    for (uint64_t seed = first; seed < first + trials; ++seed) {
        simulation::Infiniband model(static_cast<uint32_t>(seed));
        run_trial(model, static_cast<uint32_t>(seed), totals);
    }
    return totals.show({"management packets", "Switch= only", "some of each", "neither"}, 99) ? 0 : 1;
}
