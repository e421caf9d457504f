// A node's part in a group check, whatever its purpose.
#pragma once

#include "ibcheck/act/situation.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/pairtest/messages.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::pairtest {

struct Part {
    Level level = Level::Pairs;  // at Off the node is not checked, and only holds the job back
    CheckRequest request;
    // With a record, the node stores what is found, and acts for itself if it loses its driver.
    std::optional<Record> record;
    // The job that it would then stop.
    std::function<act::JobCase()> job;
    std::function<bool()> script_may_be_at_work;
    // Whether a finding is left out, since it has been stored for this job already.
    std::function<bool(const Finding&)> is_old;
    std::vector<std::string> known_to_owner;  // as in NodeFacts
    bool begun = false;
    Deadline last_order;
};

struct PartResult {
    MemberResult share;
    bool heard_driver = false;
    std::optional<Record> record;  // as it was stored
    std::vector<Port> ports;
};

// Checks this node, offers its ports, and works until the driver gives its verdict.
PartResult take_part(const node::CheckContext& context, rpc::Dialer& dialer, const Invitation& invitation,
                     rpc::Channel& driver, const Part& part);

// For a witness, a sweep and a measurement of line rates, which store nothing and act on nothing.
void lend_ports(const node::CheckContext& context, rpc::Dialer& dialer, const Invitation& invitation,
                rpc::Channel& driver);

}  // namespace ibcheck::pairtest
