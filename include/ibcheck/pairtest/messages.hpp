// What a driver and its members say to each other.
//
//     driver: Invitation    member, after its own checks: Offer
//     for each step of the tests:    driver: an Order to work    member: its answer
//     before Slurm is asked, to members with findings:    driver: an Order to store    member: an empty answer
//     driver: an Order to release
#pragma once

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/model/node_info.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::pairtest {

enum class Purpose { JobStart, MidJob, AfterJob, Witness, Sweep, LineRate };
constexpr auto names(Purpose) {
    return std::array{"job-start", "mid-job", "after-job", "witness", "sweep", "line-rate"};
}

struct Invitation {
    static constexpr const char* call = "join";

    Purpose purpose = Purpose::Witness;
    std::vector<slurm::Job> jobs;  // the one that is about to start or runs, or those that have ended
    // Why the members' ports meet no others, though their level may say that they should.
    std::optional<std::string> obstacle;
    std::string driver;
    // How long ago the check began, and how much longer orders may come.
    Seconds elapsed{0}, limit{0};
    // The driver's ports whose repair is to be proven. No other port with an accepted fault is tested, but in a sweep.
    std::vector<std::string> on_trial;
};

template <class Visit>
void fields(Visit& visit, Invitation& invitation) {
    visit("purpose", invitation.purpose);
    visit.sparse("jobs", invitation.jobs);
    visit.sparse("obstacle", invitation.obstacle);
    visit("driver", invitation.driver);
    visit("elapsed", invitation.elapsed);
    visit("limit", invitation.limit);
    visit.sparse("on_trial", invitation.on_trial);
}

struct Offer {
    std::optional<NodeInfo> info;  // nothing from a node that is not checked, and only holds the job back
    bool begun = false;            // a script or a task of the job may have begun there
};

template <class Visit>
void fields(Visit& visit, Offer& offer) {
    visit("info", offer.info);
    visit.sparse("begun", offer.begun);
}

// A member's part of the verdict.
struct MemberResult {
    Findings findings;
    Actions actions;
    unsigned exchanges = 0;
    Carryover carryover;
    std::optional<FollowUp> follow_up;

    // The rest is for the start of a job.
    bool stopped = false;
    std::vector<std::string> lines;  // for its owner
    bool tells_owner = false;        // at any step; the others show the lines only to a batch script
    bool watch_memlock = false;
};

template <class Visit>
void fields(Visit& visit, MemberResult& result) {
    visit.sparse("findings", result.findings);
    visit.sparse("actions", result.actions);
    visit.sparse("exchanges", result.exchanges);
    visit.sparse("carryover", result.carryover);
    visit.sparse("follow_up", result.follow_up);
    visit.sparse("stopped", result.stopped);
    visit.sparse("lines", result.lines);
    visit.sparse("tells_owner", result.tells_owner);
    visit.sparse("watch_memlock", result.watch_memlock);
}

struct Order {
    enum class Kind { Work, Store, Release } kind = Kind::Work;
    Seconds limit{0};  // for the work
    Json::Value work;
    std::optional<MemberResult> result;
};

constexpr auto names(Order::Kind) {
    return std::array{"work", "store", "release"};
}

template <class Visit>
void fields(Visit& visit, Order& order) {
    visit("kind", order.kind);
    visit.sparse("limit", order.limit);
    visit("work", order.work);
    visit("result", order.result);
}

// A span that another node has named, within what a clock can hold.
inline Seconds sane(Seconds span) {
    return std::clamp<Seconds>(span, Seconds(0), std::chrono::hours(7 * 24));
}

}  // namespace ibcheck::pairtest
