#pragma once

#include "ibcheck/pairtest/members.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// Runs rounds on the members of a real group.
class LiveGroup : public Group {
  public:
    explicit LiveGroup(Members& members);

    const NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return members_.present(member); }
    Round exchange(const Pairs& pairs, Seconds limit) override;
    Addresses read_addresses() override;
    std::vector<bool> ping(const std::vector<Ping>& pings) override;
    Borrowed borrow(const std::vector<PortRef>& suspects, Seconds limit) override;
    Seconds left() const override { return members_.left(); }
    Seconds now() const override { return members_.now(); }
    bool wait_until(Seconds time) override { return members_.wait_until(time); }

  private:
    Members& members_;
    NodeInfos infos_;
};

}  // namespace ibcheck::pairtest
