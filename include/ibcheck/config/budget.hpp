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
    // A dead port takes up to 4.3 s to report that its retries are used up, and the worker needs time to say so.
    Seconds loopback = timeout * 0.32;
    // Reading a counter is a command to the adapter's firmware, which may have hung.
    Seconds sysfs = timeout / 5;
    Seconds management_packets = timeout / 5;
    // StateDir, MetricsFile and the configuration may lie on a file system that has stopped.
    Seconds file = timeout / 10;
    // For another node's agent to answer a call. One that has died is started again by its node's next hook.
    Seconds join_window = timeout / 5;
    // For the node's own agent to answer, and to be started first if need be.
    Seconds agent_start = timeout / 3;
    // Preparing, connecting or running one round of exchanges. An adapter may take 4.3 s to report a dead path.
    Seconds round_step = timeout * 0.31;

    // The moments, counted from the check's start, by which each part is over.

    // A node that has found a fault has then heard its neighbours.
    Seconds last_neighbour = timeout * 0.63;
    // A member that has connected may need both the port recovery and a loopback before it can report.
    Seconds last_node_info = timeout * 0.65;
    // In a job of several groups, their head then gives up a driver that has not called its roll.
    Seconds last_roll_call = timeout * 0.7;
    Seconds last_round = timeout * 0.84;
    // The driver needs a few RPCs after the last round, and must then still reach its members.
    Seconds last_rpc = timeout * 0.92;
    Seconds last_report = timeout * 0.93;
    Seconds verdict = timeout * 0.94;
    // A member gives its driver up, and still has time to store its record.
    Seconds last_order = timeout * 0.96;
    // The agent answers a hook, whatever has become of the check.
    Seconds answer = timeout * 0.975;
    // A hook gives its agent up, and still has time to store a record itself.
    Seconds hook = timeout * 0.985;
};

}  // namespace ibcheck::config
