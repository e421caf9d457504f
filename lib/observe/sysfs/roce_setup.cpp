#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include <cstring>

#include "ibcheck/base/json.hpp"
#include "netdev.hpp"
#include "netlink.hpp"
#include "roce.hpp"

namespace ibcheck::sysfs {
namespace {

constexpr size_t dscp_values = 64;
constexpr unsigned dcb_priorities = 8;

template <class Struct>
std::optional<Struct> dcb_payload(const nlattr* attribute, int type) {
    if (mnl_attr_get_type(attribute) != type || mnl_attr_get_payload_len(attribute) < sizeof(Struct))
        return std::nullopt;
    Struct value{};
    std::memcpy(&value, mnl_attr_get_payload(attribute), sizeof value);
    return value;
}

// These drivers trust DSCP for as long as the table has such an entry. Of several for one value, the highest counts.
std::string dscp_map_in(const nlattr* table) {
    std::string map;
    for (const nlattr* entry : attributes_of(table)) {
        const std::optional<dcb_app> app = dcb_payload<dcb_app>(entry, DCB_ATTR_IEEE_APP);
        if (!app || app->selector != IEEE_8021QAZ_APP_SEL_DSCP) continue;
        if (app->protocol >= dscp_values || app->priority >= dcb_priorities) continue;
        map.resize(dscp_values, '-');
        map[app->protocol] = std::max(map[app->protocol], static_cast<char>('0' + app->priority));
    }
    return map;
}

}  // namespace

DcbSetup dcb_in(const nlmsghdr* answer) {
    DcbSetup setup;
    for (const nlattr* part : attributes_of(answer, sizeof(dcbmsg))) {
        if (mnl_attr_get_type(part) != DCB_ATTR_IEEE) continue;
        for (const nlattr* item : attributes_of(part)) {
            if (const auto pfc = dcb_payload<ieee_pfc>(item, DCB_ATTR_IEEE_PFC)) setup.pfc = pfc->pfc_en;
            if (mnl_attr_get_type(item) == DCB_ATTR_IEEE_APP_TABLE) setup.dscp = dscp_map_in(item);
        }
    }
    return setup;
}

Result<DcbSetup> ask_dcb(const std::string& interface) {
    NetlinkRequest request(RTM_GETDCB);
    request.add_header<dcbmsg>().cmd = DCB_CMD_IEEE_GET;
    mnl_attr_put_strz(request.header(), DCB_ATTR_IFNAME, interface.c_str());
    DcbSetup setup;
    const Status sent = request.send(NETLINK_ROUTE, [&](const nlmsghdr* answer) { setup = dcb_in(answer); });
    if (!sent) return sent.error();
    return setup;
}

RoceSetup read_roce_setup(const Tree& tree, const Port& port) {
    RoceSetup setup;
    setup.mtu = static_cast<unsigned>(tree.number("sys/class/net/" + netdev_of(tree, port) + "/mtu").value_or(0));
    // A leg that is down has not been given its switch's settings.
    for (const Leg& leg : filtered(port.legs, [](const Leg& one) { return one.up; })) {
        const std::optional<std::string> text = tree.recorded("etc/ibcheck/dcb/" + leg.netdev, [&] {
            const Result<DcbSetup> answer = ask_dcb(leg.netdev);
            return answer ? std::optional(json_line(to_json(*answer))) : std::nullopt;
        });
        if (!text) continue;
        if (const auto dcb = from_json_text<DcbSetup>(*text))
            setup.dcb.emplace_back(*dcb).leg = name_in_bond(tree, port, leg);
    }
    return setup;
}

}  // namespace ibcheck::sysfs
