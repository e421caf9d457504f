#pragma once

#include "ibcheck/group/members.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

// Runs rounds on the members of a real group.
class LiveGroup : public Group {
  public:
    explicit LiveGroup(Members& members) : members_(members) {}

    const NodeInfos& infos() const override { return members_.infos(); }
    bool present(size_t member) const override { return members_.present(member); }
    Round exchange(const Pairs& pairs) override;
    Seconds now() const override { return members_.now(); }
    bool wait_until(Seconds time) override { return members_.wait_until(time); }

  private:
    Members& members_;
};

// A member's side of those rounds. It keeps one round's queue pairs until the next round, or until it is destroyed.
MemberRole worker_for(const NodeInfo& info, const Endpoints& endpoints, const std::vector<Port>& ports);

}  // namespace ibcheck
