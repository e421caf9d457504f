#include "ibcheck/observe/mad/uplinks.hpp"

#include "explorer.hpp"

namespace ibcheck::mad {
namespace {

using Link = PortReading::Link;

constexpr std::chrono::hours whole_reading_interval(24);
// A packet that a switch refuses raises a trap. So after this many readings in vain, it is asked once a day.
constexpr unsigned max_silences = 3;
constexpr int lost_in_a_reading = 80;

class UplinkReader {
  public:
    UplinkReader(Agent& agent, const KnownLeaf& known, bool counters, bool whole)
        : fabric_(agent, lost_in_a_reading), known_(known), counters_(counters), whole_(whole) {}

    std::optional<LeafReading> run() && {
        const std::optional<Hop> leaf = fabric_.own_leaf();
        if (!leaf || leaf->guid != known_.guid) return std::nullopt;
        leaf_ = *leaf;
        if (!whole_) recall();
        const std::vector<LeafPort> ports = fabric_.read_ports(leaf_, [this](int port) { return depth_of(port); });
        for (const LeafPort& port : ports) {
            if (port.beyond && port.beyond->is_switch) answered_.insert(port.beyond->guid);
        }
        LeafReading reading{.name = fabric_.name(leaf_, 0).name, .is_whole = whole_};
        // The ports that answer come first, since the others may use up all the packets that can be lost.
        for (const bool answers : {true, false}) {
            for (const LeafPort& port : ports) {
                if (port.beyond.has_value() == answers) reading.ports.push_back(read(port));
            }
        }
        return reading;
    }

  private:
    void recall() {
        for (const KnownUplink& uplink : known_.uplinks) {
            fabric_.recall(known_.guid, known_.name, uplink.errors);
            fabric_.recall(uplink.far.guid, uplink.far.name, uplink.far_errors);
        }
    }

    const KnownUplink* uplink_at(int port) const {
        for (const KnownUplink& uplink : known_.uplinks) {
            if (uplink.port == port) return &uplink;
        }
        return nullptr;
    }

    Depth depth_of(int port) const {
        if (whole_) return Depth::FarEnd;
        if (any_in(known_.others, [port](int other) { return other == port; })) return Depth::None;
        const KnownUplink* uplink = uplink_at(port);
        return uplink != nullptr && uplink->silences >= max_silences ? Depth::State : Depth::FarEnd;
    }

    // A switch that only refuses subnet management packets still answers a ping.
    bool is_gone(const KnownUplink& uplink) {
        return counters_ && uplink.far_lid != 0 && !answered_.empty() && answered_.count(uplink.far.guid) == 0 &&
               fabric_.ignores_pings(uplink.far_lid);
    }

    PortReading read(const LeafPort& port) {
        PortReading reading{.port = port.number, .rate = port.rate};
        const KnownUplink* known = uplink_at(port.number);
        if (!port.active) {
            reading.far_is_gone = known != nullptr && !known->is_dead() && is_gone(*known);
            return reading;
        }
        const bool crosses = depth_of(port.number) == Depth::FarEnd;
        const bool silent = crosses && known != nullptr && fabric_.is_silent(leaf_, port.number);
        const std::optional<Hop> far = crosses && !silent ? fabric_.across(leaf_, port.number) : std::nullopt;
        reading.link = !far ? Link::Unknown : far->is_switch ? Link::ToSwitch : Link::ToOther;
        if (silent) {
            reading.far_is_gone = is_gone(*known);
            if (reading.far_is_gone || answered_.count(known->far.guid) > 0) reading.link = Link::Silent;
        }
        if (reading.link == Link::ToSwitch) reading.far = fabric_.name(*far, far->entered_by);
        if (!counters_ || (reading.link != Link::ToSwitch && known == nullptr)) return reading;
        reading.errors = fabric_.errors_at(leaf_, port.number);
        if (reading.link == Link::ToSwitch) reading.far_errors = fabric_.errors_at(*far, far->entered_by);
        if (reading.far_errors) reading.far_lid = fabric_.lid_of(*far);
        return reading;
    }

    Explorer fabric_;
    const KnownLeaf& known_;
    const bool counters_, whole_;
    Hop leaf_;
    std::set<std::string> answered_;  // the switches beyond
};

}  // namespace

std::optional<LeafReading> read_uplinks(Agent& agent, const KnownLeaf& known, bool counters, WallTime now) {
    const bool whole = std::chrono::abs(now - known.read_whole) >= whole_reading_interval;
    return UplinkReader(agent, known, counters, whole).run();
}

bool is_first_host(Agent& agent) {
    Explorer fabric(agent, lost_in_a_reading);
    const std::optional<Hop> leaf = fabric.own_leaf();
    if (!leaf) return false;
    for (int number = leaf->entered_by - 1; number > 0; --number) {
        const std::optional<LeafPort> port = fabric.read_port(*leaf, number, Depth::FarEnd);
        // A port that is up and does not say what it is may well have a host.
        if (!port || (port->up && !(port->beyond && port->beyond->is_switch))) return false;
    }
    return true;
}

}  // namespace ibcheck::mad
