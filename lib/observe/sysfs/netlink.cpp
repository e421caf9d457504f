#include "netlink.hpp"

#include <cerrno>
#include <memory>

#include "ibcheck/base/file.hpp"

namespace ibcheck::sysfs {
namespace {

int collect_attribute(const nlattr* attribute, void* all) {
    static_cast<std::vector<const nlattr*>*>(all)->push_back(attribute);
    return MNL_CB_OK;
}

}  // namespace

NetlinkRequest::NetlinkRequest(uint16_t type) : header_(mnl_nlmsg_put_header(buffer_.data())) {
    header_->nlmsg_type = type;
    header_->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
}

Status NetlinkRequest::send(int bus, const std::function<void(const nlmsghdr*)>& take) const {
    const std::unique_ptr<mnl_socket, decltype(&mnl_socket_close)> socket(mnl_socket_open2(bus, SOCK_CLOEXEC),
                                                                          &mnl_socket_close);
    if (!socket || mnl_socket_sendto(socket.get(), header_, header_->nlmsg_len) < 0)
        return system_error("netlink", errno);
    std::function<void(const nlmsghdr*)> taker = take;
    const auto pass_on = [](const nlmsghdr* message, void* to) {
        (*static_cast<decltype(&taker)>(to))(message);
        return MNL_CB_OK;
    };
    std::vector<char> answer(32768);
    // The kernel's acknowledgement ends the answer.
    for (int step = MNL_CB_OK; step != MNL_CB_STOP;) {
        const ssize_t bytes = mnl_socket_recvfrom(socket.get(), answer.data(), answer.size());
        step = bytes < 0 ? MNL_CB_ERROR : mnl_cb_run(answer.data(), static_cast<size_t>(bytes), 0, 0, pass_on, &taker);
        if (step == MNL_CB_ERROR) return system_error("netlink", errno);
    }
    return {};
}

std::vector<const nlattr*> attributes_of(const nlmsghdr* message, unsigned header_bytes) {
    std::vector<const nlattr*> all;
    mnl_attr_parse(message, header_bytes, collect_attribute, &all);
    return all;
}

std::vector<const nlattr*> attributes_of(const nlattr* nest) {
    std::vector<const nlattr*> all;
    mnl_attr_parse_nested(nest, collect_attribute, &all);
    return all;
}

}  // namespace ibcheck::sysfs
