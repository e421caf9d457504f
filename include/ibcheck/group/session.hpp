// A group of nodes finding each other, and running rounds under a leader.
#pragma once

#include <functional>
#include <memory>

#include "group/protocol.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/group/authenticator.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

// What all the members know beforehand.
struct GroupParams {
    std::string name;                // "job 42 attempt 0"; it goes into every credential
    uint32_t number = 0;             // chooses the TCP port
    std::vector<std::string> nodes;  // the leader first, then its stand-in
    std::string self;
    PortRange ports;
    Deadline start;
    Seconds window{0};        // how long a leader waits for its members to connect
    Seconds step_limit{0};    // for one step of a round
    Deadline last_node_info;  // how long it waits for a connected member's own checks
    Deadline last_round;      // no round goes on beyond it
    Deadline end;
    std::shared_ptr<const Authenticator> authenticator;
    // A node's address, where its name does not resolve. Empty if there is none.
    std::function<std::string(const std::string&)> address_of;

    // The TCP ports to try, in order: another job's leader may have the first.
    std::vector<unsigned> tcp_ports() const;
    std::string claim(const std::string& role, const std::string& from, const std::string& to,
                      const std::string& nonce) const;
};

// A group of real nodes, as its leader sees it.
class LiveGroup : public Group {
  public:
    // Findings on the nodes that never came, or have left so far.
    virtual Findings absences() const = 0;
    // Has each of these members store its share of the verdict, and waits briefly until they have.
    virtual void have_stored(const std::map<size_t, MemberResult>& drafts) = 0;
};

// Runs on the leader, which is member 0, once all who will come are in. Gives a ruling for each member.
using LeaderRole = std::function<std::vector<MemberResult>(LiveGroup& group)>;

// Runs on a member that is to store a verdict on which the leader has not acted yet.
using DraftTaker = std::function<void(const MemberResult& draft)>;

class GroupSession {
  public:
    // The node starts to lead, to join or to stand in at once, while it is still being inspected.
    // `on_leading` is called when it begins to lead, perhaps on another thread.
    GroupSession(
        GroupParams params, const LeaderRole& role, const std::function<void()>& on_leading = [] {});
    GroupSession(const GroupSession&) = delete;
    GroupSession& operator=(const GroupSession&) = delete;
    ~GroupSession();

    // Takes part as a member, once. If no verdict comes, `failure` is an `unknown` finding that says why.
    Result<MemberResult> attend(const NodeInfo& info, const CheckResult& checked, const DraftTaker& take_draft);
    const Finding& failure() const { return failure_; }

  private:
    struct Line;

    GroupParams params_;
    std::unique_ptr<Line> line_;
    Finding failure_;
};

}  // namespace ibcheck
