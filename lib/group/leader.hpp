#pragma once

#include "gather.hpp"

namespace ibcheck::group {

class Leader : public Members {
  public:
    Leader(const GroupParams& params, std::vector<Member> members);

    const NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return channels_[member].open(); }
    ByMember ask(const ByMember& work, Seconds limit = Seconds::max()) override;
    Seconds left() const override;
    void drop(size_t member, const std::string& why) override { channels_[member].close(why); }
    Seconds now() const override { return Deadline::Clock::now() - params_.start.at(); }
    bool wait_until(Seconds time) override;
    Findings absences() const override;
    void have_stored(const std::map<size_t, MemberResult>& drafts) override;

    void release(const std::vector<MemberResult>& results);

  private:
    const GroupParams& params_;
    NodeInfos infos_;
    std::vector<Channel> channels_;
};

// The other side: follows the leader's orders until it gives a result. Nothing if it leaves, or the deadline passes.
std::optional<MemberResult> follow_leader(Channel& channel, const MemberRole& role, Deadline deadline);

}  // namespace ibcheck::group
