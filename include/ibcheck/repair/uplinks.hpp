// The watch over the uplinks of a node's leaves.
//
// One node on each leaf reads it, and gives the result to the nodes near it by name that are on that leaf too. When a
// reading is overdue, the first of them by name carries on from the last one, so nothing is named twice.
#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

// A part of the health check. It makes no RPC to slurmctld. `at_once` has a watcher read before its time.
void watch_uplinks(const node::CheckContext& context, rpc::Dialer& dialer, const node::CheckResult& checked,
                   bool at_once);

struct LeafRequest {
    static constexpr const char* call = "leaves";

    std::map<std::string, LeafStamp> known;  // the leaves that are asked about, by GUID
    std::vector<KnownLeaf> news;
    std::vector<std::string> topics;  // of notices that the caller is about to send
};

template <class Visit>
void fields(Visit& visit, LeafRequest& request) {
    visit.sparse("known", request.known);
    visit.sparse("news", request.news);
    visit.sparse("topics", request.topics);
}

struct LeafAnswer {
    std::vector<std::string> on, can_read;  // of the leaves that were asked about
    std::vector<KnownLeaf> later;           // than the caller's
    std::vector<std::string> told;          // the topics that another node has sent a notice of
};

template <class Visit>
void fields(Visit& visit, LeafAnswer& answer) {
    visit.sparse("on", answer.on);
    visit.sparse("can_read", answer.can_read);
    visit.sparse("later", answer.later);
    visit.sparse("told", answer.told);
}

LeafAnswer answer_leaves(const node::CheckContext& context, const LeafRequest& request);

}  // namespace ibcheck::repair
