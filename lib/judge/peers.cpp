// Compares the members of a group with each other.
#include "ibcheck/judge/peers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "ibcheck/judge/blame.hpp"

namespace ibcheck::judge {
namespace {

// The commonest value, and of equally common ones the greatest.
template <class T>
class Majority {
  public:
    void add(const T& value) {
        ++counts_[value];
        ++total_;
    }
    T usual() const {
        return std::max_element(counts_.rbegin(), counts_.rend(),
                                [](const auto& a, const auto& b) { return a.second < b.second; })
            ->first;
    }
    bool is_odd(const T& value) const { return value != usual() && 2 * counts_.at(usual()) > total_; }

  private:
    std::map<T, size_t> counts_;
    size_t total_ = 0;
};

struct Trait {
    const char* name;
    std::string (*of)(const NodeInfo&);
};

std::string distinct(const NodeInfo& info, std::string Cable::*member) {
    std::set<std::string> values;
    for (const PortInfo& port : info.ports) values.insert(port.cable.*member);
    return join({values.begin(), values.end()}, ",");
}

constexpr std::array<Trait, 3> traits{{
    {"stack", [](const NodeInfo& info) { return info.stack; }},
    {"adapter", [](const NodeInfo& info) { return distinct(info, &Cable::model); }},
    {"firmware", [](const NodeInfo& info) { return distinct(info, &Cable::firmware); }},
}};

void judge_traits(const NodeInfos& infos, Findings& findings) {
    for (const Trait& trait : traits) {
        Majority<std::string> majority;
        for (const NodeInfo& info : infos) {
            if (!info.ports.empty()) majority.add(trait.of(info));
        }
        for (const NodeInfo& info : infos) {
            if (info.ports.empty() || !majority.is_odd(trait.of(info))) continue;
            findings.push_back(code::stack_odd(fmt::format("{} {}", trait.name, trait.of(info)),
                                               majority.usual() + ", as on most nodes"));
            findings.back().node = info.node;
        }
    }
}

void judge_rails(const NodeInfos& infos, Findings& findings) {
    Majority<unsigned> majority;
    for (const NodeInfo& info : infos) majority.add(info.active_ports);
    const auto uses_roce = [](const NodeInfo& info) {
        return info.active_ports > 0 && any_in(info.ports, [](const PortInfo& port) { return port.address.roce; });
    };
    const bool is_on_roce = any_in(infos, uses_roce);
    for (const NodeInfo& info : infos) {
        // Its rails may be among the ports that no job has used yet.
        if (is_on_roce && info.ports.size() > info.active_ports) continue;
        const bool fewer = info.active_ports < majority.usual();
        // A node with a fault has its own finding on the rail that it lost.
        if ((!fewer && !majority.is_odd(info.active_ports)) || verdict_of(info.findings) == Verdict::Fault) continue;
        const Code& kind = fewer ? code::port_odd : code::stack_odd;
        findings.push_back(
            kind(count_of(info.active_ports, "rail"), fmt::format("{}, as on its peers", majority.usual())));
        findings.back().node = info.node;
    }
}

// One thing that is known of a RoCE port's setup.
struct SetupItem {
    enum Kind { Mtu, Pfc, Trust, DscpMap } kind;
    std::string value, leg;
};

std::string priorities_in(unsigned bits) {
    std::vector<std::string> priorities;
    for (unsigned priority = 0; priority < 8; ++priority) {
        if ((bits >> priority & 1U) != 0) priorities.push_back(std::to_string(priority));
    }
    return priorities.empty() ? "off" : "for priority " + join(priorities, ",");
}

std::vector<SetupItem> items_of(const PortInfo& port) {
    std::vector<SetupItem> items;
    if (!port.setup) return items;
    if (port.setup->mtu > 0) items.push_back({SetupItem::Mtu, std::to_string(port.setup->mtu), ""});
    for (const DcbSetup& dcb : port.setup->dcb) {
        if (dcb.pfc) items.push_back({SetupItem::Pfc, priorities_in(*dcb.pfc), dcb.leg});
        items.push_back({SetupItem::Trust, dcb.dscp.empty() ? "PCP" : "DSCP", dcb.leg});
        if (!dcb.dscp.empty()) items.push_back({SetupItem::DscpMap, dcb.dscp, dcb.leg});
    }
    return items;
}

Finding setup_finding(const SetupItem& item, const std::string& usual) {
    constexpr std::array names{"MTU", "PFC", "trust", "DSCP"};
    std::string own = item.value, expected = usual;
    if (item.kind == SetupItem::DscpMap) {
        const auto first = std::mismatch(own.begin(), own.end(), usual.begin(), usual.end()).first - own.begin();
        const auto priority_in = [&](const std::string& map) {
            const std::string digit = map.substr(static_cast<size_t>(first), 1);
            return digit == "-" ? "no priority" : "priority " + digit;
        };
        own = fmt::format("{} has {}", first, priority_in(item.value));
        expected = priority_in(usual);
    }
    return code::roce_setup(fmt::format("{} {}{}", names.at(item.kind), own, item.leg.empty() ? "" : " on " + item.leg),
                            expected + ", as on its peers");
}

// Returns the ports whose MTU it has named.
std::set<const PortInfo*> judge_setups(const NodeInfos& infos, Findings& findings) {
    std::map<std::pair<std::string, SetupItem::Kind>, Majority<std::string>> majorities;
    // A routed rail has many subnets, so the device's name tells the rail better than its fabric does.
    const auto majority_for = [&](const PortInfo& port, const SetupItem& item) -> Majority<std::string>& {
        return majorities[{fmt::format("{}|{}|{}", port.name, port.cable.model, port.board), item.kind}];
    };
    for (const NodeInfo& info : infos) {
        for (const PortInfo& port : info.ports) {
            for (const SetupItem& item : items_of(port)) majority_for(port, item).add(item.value);
        }
    }
    std::set<const PortInfo*> odd_mtus;
    for (const NodeInfo& info : infos) {
        for (const PortInfo& port : info.ports) {
            for (const SetupItem& item : items_of(port)) {
                const Majority<std::string>& majority = majority_for(port, item);
                if (!majority.is_odd(item.value)) continue;
                findings.push_back(about(info, port, setup_finding(item, majority.usual())));
                if (item.kind == SetupItem::Mtu) odd_mtus.insert(&port);
            }
        }
    }
    return odd_mtus;
}

void judge_links(const NodeInfos& infos, const std::set<const PortInfo*>& odd_mtus, Findings& findings) {
    const auto kind_of = [](const PortInfo& port) {
        return fmt::format("{}|{}|{}|{}", port.fabric, port.rail, port.cable.model, port.board);
    };
    std::map<std::string, Majority<unsigned>> mtus, pkeys;
    std::map<std::string, Majority<double>> rates;
    for (const NodeInfo& info : infos) {
        for (const PortInfo& port : info.ports) {
            mtus[port.fabric].add(port.address.mtu);
            if (!port.address.pkeys.empty()) pkeys[kind_of(port)].add(port.address.pkeys.front() | 0x8000U);
            if (port.rate) rates[kind_of(port)].add(port.rate->gbps);
        }
    }
    for (const NodeInfo& info : infos) {
        for (const PortInfo& port : info.ports) {
            if (const unsigned usual = mtus[port.fabric].usual();
                port.address.mtu != usual && odd_mtus.count(&port) == 0) {
                findings.push_back(about(info, port,
                                         code::port_odd(fmt::format("MTU {}", port.address.mtu),
                                                        fmt::format("{}, as on its peers", usual))));
                findings.back().action = "give every node on this fabric the same MTU";
            }
            if (const std::vector<unsigned>& own = port.address.pkeys; !own.empty()) {
                if (const unsigned usual = pkeys[kind_of(port)].usual(); (own.front() | 0x8000U) != usual) {
                    findings.push_back(
                        about(info, port,
                              code::port_odd(fmt::format("its first full P_Key is {:#x}", own.front() | 0x8000U),
                                             fmt::format("{:#x}, as on its peers", usual))));
                    findings.back().action = "jobs use the first full P_Key; correct the subnet manager's partitions";
                }
            }
            if (!port.rate || verdict_of(info.findings) == Verdict::Fault) continue;
            if (const double usual = rates[kind_of(port)].usual(); port.rate->gbps < usual) {
                findings.push_back(about(
                    info, port, code::port_odd(port.rate->text(), fmt::format("{:g} Gb/s, as on its peers", usual))));
            }
        }
    }
}

}  // namespace

Findings judge_peers(const NodeInfos& infos) {
    Findings findings;
    judge_traits(infos, findings);
    judge_rails(infos, findings);
    const std::set<const PortInfo*> odd_mtus = judge_setups(infos, findings);
    judge_links(infos, odd_mtus, findings);
    return findings;
}

}  // namespace ibcheck::judge
