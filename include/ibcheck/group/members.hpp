// A group as its leader sees it. The work that members are given is JSON, which this folder passes on unread.
#pragma once

#include <functional>

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/model/node_info.hpp"

namespace ibcheck::group {

// A member's part of the verdict.
struct MemberResult {
    Findings findings;
    Actions actions;
    unsigned exchanges = 0;
    bool watch_memlock = false;
    Carryover carryover;
    std::optional<FollowUp> follow_up;
};

template <class Visit>
void fields(Visit& visit, MemberResult& result) {
    visit.sparse("findings", result.findings);
    visit.sparse("actions", result.actions);
    visit.sparse("exchanges", result.exchanges);
    visit.sparse("watch_memlock", result.watch_memlock);
    visit.sparse("carryover", result.carryover);
    visit.sparse("follow_up", result.follow_up);
}

class Members {
  public:
    using ByMember = std::map<size_t, Json::Value>;

    virtual ~Members() = default;

    // The leader is member 0.
    virtual const NodeInfos& infos() const = 0;
    // False once a member has stopped answering.
    virtual bool present(size_t member) const = 0;
    // Gives these members their work at once, and returns their answers. They have at most `limit` for it, and one that
    // does not answer in time is dropped.
    virtual ByMember ask(const ByMember& work, Seconds limit = Seconds::max()) = 0;
    virtual void drop(size_t member, const std::string& why) = 0;

    // The time since the group began.
    virtual Seconds now() const = 0;
    // How much longer members can be given work.
    virtual Seconds left() const = 0;
    // False, at once, if that would leave no time for another round.
    virtual bool wait_until(Seconds time) = 0;

    // Findings on the nodes that never came, or have left so far.
    virtual Findings absences() const = 0;
    // Has each of these members store its share of the verdict, and waits briefly until they have.
    virtual void have_stored(const std::map<size_t, MemberResult>& drafts) = 0;
};

// Runs on the leader once all who will come are in, and gives each member its result.
using LeaderRole = std::function<std::vector<MemberResult>(Members& members)>;

struct MemberRole {
    // The answer to a piece of work, or nothing if the work is malformed.
    std::function<std::optional<Json::Value>(const Json::Value& work, Deadline deadline)> work;
    // Called with a verdict on which the leader has not acted yet.
    std::function<void(const MemberResult& draft)> store = [](const MemberResult&) {};
};

}  // namespace ibcheck::group
