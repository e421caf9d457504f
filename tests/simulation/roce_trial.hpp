// The promises that only RoCE needs.
#pragma once

#include "trial.hpp"

namespace simulation {

struct RoceTotals {
    Totals common;
    Share unproven_blamed;
    // These also count a drain that would wait for QuietTime.
    Share late_drains, path_drains, mtu_drains, route_drains;
    // Such a port looks just like a dead one, so this breaks no promise unless it could reach another.
    Share alone_drains;
    // Of the checks that met a lone dead path, by whether all adapters honour labels.
    Share flaky_with_labels, flaky_without;

    // False if a promise is broken.
    bool show() const;
};

void run_roce_trial(uint32_t seed, RoceTotals& totals);

}  // namespace simulation
