// The one group check, as its driver sees it. The start of a job, its end, a follow-up, a repair, a sweep and a
// measurement of line rates differ only in whom the driver invites, and in the rounds that it runs. `take_part` is the
// other side.
#pragma once

#include "ibcheck/base/threads.hpp"
#include "ibcheck/node/jobs.hpp"
#include "ibcheck/pairtest/members.hpp"
#include "ibcheck/pairtest/messages.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::pairtest {

// What the checks of one agent share.
struct Services {
    node::Jobs& jobs;
    rpc::Dialer& dialer;
    Threads& threads;
};

struct Schedule {
    // For a check that has the context's time.
    static Schedule of(const node::CheckContext& context);

    Deadline start;
    Deadline last_offer;  // a port that is down makes a member's own checks slow
    Deadline last_round;
    Deadline end;
    Seconds step_limit{0};  // for one step of a round
};

class GroupCheck : public Members {
  public:
    GroupCheck(rpc::Peers& peers, Invitation invitation, const Schedule& schedule)
        : peers_(peers), invitation_(std::move(invitation)), schedule_(schedule) {}

    // Calls these nodes, and waits for their offers. Those that come are the next members, in this order, unless
    // `wanted` turns them down. Not after the first round.
    void invite(const std::vector<std::string>& nodes, rpc::Peers::Presence presence = rpc::Peers::Presence::Expected,
                const std::function<bool(const NodeInfo&)>& wanted = nullptr);

    const NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return calls_[member].channel.open(); }
    ByMember ask(const ByMember& work, Seconds limit) override;
    void drop(size_t member, const std::string& why) override { calls_[member].end(why); }
    Borrowed borrow(const std::vector<PortRef>& suspects, Seconds limit) override;
    Seconds now() const override { return schedule_.start.since(); }
    Seconds left() const override;
    bool wait_until(Seconds time) override;

    // Whether no member has left.
    bool is_whole();

    // The nodes that `borrow` did not call, the likeliest first.
    const std::vector<std::string>& unasked() const { return unasked_; }
    // Lets the borrowed members go.
    void return_borrowed();

    // Findings on those that are `absent`, and on members that have left so far.
    Findings absences() const;
    // The nodes that are still here, and on which the job has not begun.
    std::vector<std::string> holding();

    // Has each of these members store its share of the verdict, and waits briefly until they have.
    void have_stored(const std::map<size_t, MemberResult>& drafts);
    // Gives each member its result, and the nodes that only hold the job `of_others`.
    void release(const std::vector<MemberResult>& results = {}, const MemberResult& of_others = {});

    std::map<std::string, std::string> absent;  // why each node did not come

  private:
    Seconds order_limit() const;
    void await_all_or_end(const rpc::Calls& asked, Deadline deadline);

    rpc::Peers& peers_;
    Invitation invitation_;
    const Schedule schedule_;
    NodeInfos infos_;
    std::vector<rpc::Call> calls_, bystanders_;
    std::vector<std::string> begun_, unasked_;
    size_t own_ = std::numeric_limits<size_t>::max();  // how many members were not borrowed
};

}  // namespace ibcheck::pairtest
