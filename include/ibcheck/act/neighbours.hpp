// Before any drain, a node asks its neighbours whether they have the same fault. None of this asks slurmctld, unless
// slurm.conf does not list the nodes.
#pragma once

#include "ibcheck/model/signs.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::act {

// The answer is Signs.
struct SignsRequest {
    static constexpr const char* call = "signs";
    bool tests = false;
};

template <class Visit>
void fields(Visit& visit, SignsRequest& request) {
    visit.sparse("tests", request.tests);
}

struct Weighing {
    JobId job = 0;
    // A fault that has not lasted this long may be the work of a script, and drains nothing yet.
    Seconds patience{0};
    bool afresh = false;  // what the neighbours said within the last minute does not stand
    // The check is for a job that needs the network. For any other, an accepted fault is only a warning.
    bool guards_job = false;
};

// Opens the faults that the check has found, finds out whose they are, and leaves in `checked.due` all that are to be
// acted on. Those that earlier checks have left are added to its findings.
void weigh_faults(const node::CheckContext& context, rpc::Dialer& dialer, node::CheckResult& checked,
                  const Weighing& how);

// What the nodes that are likeliest to share its leaves say of their ports.
std::vector<Signs> signs_of_leaves(const node::CheckContext& context, rpc::Dialer& dialer);

// Word of a shared fault or of a mistake in the settings. It goes from sharer to sharer, to the first of them by name.
struct Tell {
    static constexpr const char* call = "tell";
    Finding finding;
    std::vector<std::string> sharers;  // if the caller is the node itself, and knows them
};

template <class Visit>
void fields(Visit& visit, Tell& tell) {
    visit("finding", tell.finding);
    visit.sparse("sharers", tell.sharers);
}

// Has this node's agent see to the one notice, and does not wait.
void have_told(const node::CheckContext& context, rpc::Dialer& dialer, const Tell& tell);
void pass_on_or_notify(const node::CheckContext& context, rpc::Dialer& dialer, const Tell& tell);

}  // namespace ibcheck::act
