// Questions to the kernel, through libmnl.
#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <functional>
#include <vector>

#include "ibcheck/base/result.hpp"

namespace ibcheck::sysfs {

// One request. Its attributes are added to `header()` with libmnl's calls.
class NetlinkRequest {
  public:
    explicit NetlinkRequest(uint16_t type);
    NetlinkRequest(const NetlinkRequest&) = delete;
    NetlinkRequest& operator=(const NetlinkRequest&) = delete;

    nlmsghdr* header() const { return header_; }
    template <class Header>
    Header& add_header() {
        return *static_cast<Header*>(mnl_nlmsg_put_extra_header(header_, sizeof(Header)));
    }
    // Gives `take` the answer. A refusal by the kernel is an error of that kind.
    Status send(int bus, const std::function<void(const nlmsghdr*)>& take) const;

  private:
    alignas(nlmsghdr) std::array<char, 1024> buffer_{};
    nlmsghdr* header_;
};

// Those that follow a message's own header of this size, and those inside a nest.
std::vector<const nlattr*> attributes_of(const nlmsghdr* message, unsigned header_bytes);
std::vector<const nlattr*> attributes_of(const nlattr* nest);

}  // namespace ibcheck::sysfs
