#pragma once

#include "gather.hpp"

namespace ibcheck {

// A real group, as its leader drives it.
class Leader : public LiveGroup {
  public:
    Leader(const GroupParams& params, std::vector<Member> seats);

    const NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return channels_[member].open(); }
    Round exchange(const Pairs& pairs) override;
    Seconds now() const override { return Deadline::Clock::now() - params_.start.at(); }
    bool wait_until(Seconds time) override;

    Findings absences() const override;
    void have_stored(const std::map<size_t, MemberResult>& drafts) override;
    void release(const std::vector<MemberResult>& results);

  private:
    using Tasks = std::vector<std::vector<Task>>;  // for each member

    // A member that does not answer in time, or not properly, is dropped, and its answer is empty.
    std::vector<Response> ask(Step step, const Tasks& tasks);

    const GroupParams& params_;
    NodeInfos infos_;
    std::vector<Channel> channels_;
};

}  // namespace ibcheck
