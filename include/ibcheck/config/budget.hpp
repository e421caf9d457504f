// How one check shares out its Timeout. The figures in the comments are for the default of 15 s.
#pragma once

#include <algorithm>

#include "ibcheck/base/time.hpp"

namespace ibcheck::config {

struct Budget {
    Seconds timeout;

    // The most that one step may take.

    // A link that is retraining, or that a subnet manager is about to reach, is ACTIVE again within 5 s.
    Seconds port_recovery = std::min(Seconds(5), timeout / 3);
    // A dead port takes about 4 s to report that its retries are used up.
    Seconds loopback = timeout * 0.3;
    // Reading a counter is a command to the adapter's firmware, which may have hung.
    Seconds sysfs = timeout / 5;
    Seconds management_packets = timeout / 5;
    // StateDir, MetricsFile and the configuration may lie on a file system that has stopped.
    Seconds file = timeout / 10;
    // A job's start waits little for the state's lock. After a job nobody is kept waiting, and the counters matter.
    Seconds lock_at_start = timeout / 10;
    Seconds lock_at_end = timeout / 2;
    // slurmd starts the prologs of one job within a few tenths of a second of each other.
    Seconds join_window = timeout / 5;
    // Preparing, connecting or running one round of exchanges. An adapter may take 4.3 s to report a dead path.
    Seconds round_step = timeout * 0.31;

    // The moments, counted from the check's start, by which each part is over.

    // A member that has connected may need both the port recovery and a loopback before it can report.
    Seconds last_node_info = timeout * 0.65;
    Seconds last_round = timeout * 0.84;
    // The leader needs a few RPCs after the last round, and must then still reach its members.
    Seconds last_rpc = timeout * 0.92;
    Seconds verdict = timeout * 0.94;
    // What is left after this is for storing the record of a check that has hung.
    Seconds watchdog = timeout * 0.97;
};

}  // namespace ibcheck::config
