// A group as the rounds see it. The work that members are given is JSON.
#pragma once

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/pair_results.hpp"

namespace ibcheck::pairtest {

class Members {
  public:
    using ByMember = std::map<size_t, Json::Value>;

    virtual ~Members() = default;

    virtual const NodeInfos& infos() const = 0;
    // False once a member has stopped answering.
    virtual bool present(size_t member) const = 0;
    // Gives these members their work at once, and returns their answers. They have at most `limit` for it, and one that
    // does not answer in time is dropped.
    virtual ByMember ask(const ByMember& work, Seconds limit) = 0;
    virtual void drop(size_t member, const std::string& why) = 0;

    // As Group::borrow.
    virtual Borrowed borrow(const std::vector<PortRef>& suspects, Seconds limit) = 0;
    // The time since the check began.
    virtual Seconds now() const = 0;
    // How much longer members can be given work.
    virtual Seconds left() const = 0;
    // False, at once, if that would leave no time for another round.
    virtual bool wait_until(Seconds time) = 0;
};

}  // namespace ibcheck::pairtest
