// The cables from a leaf to other switches. One node reads them, and gives what it knows to the others on that leaf.
#pragma once

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/finding.hpp"

namespace ibcheck {
inline namespace model {

// The errors that a bad cable raises at a switch's port.
struct ErrorCount {
    uint64_t sum = 0;
    bool saturated = false;  // a counter is at its ceiling, so the sum may never rise again
    bool wide = false;       // from the 64-bit counters
    uint64_t falls = 0;      // of the link; not in the sum
};

template <class Visit>
void fields(Visit& visit, ErrorCount& errors) {
    visit("sum", errors.sum);
    visit.sparse("saturated", errors.saturated);
    visit.sparse("wide", errors.wide);
    visit.sparse("falls", errors.falls);
}

// What one reading shows of one port of a leaf.
struct PortReading {
    enum class Link {
        Down,      // or not ACTIVE
        ToSwitch,  // `far` has answered across it
        ToOther,   // a host, a router or an aggregation node has
        Unknown,   // it is ACTIVE, and its far end was not asked or is deaf to management packets
        Silent,    // it is ACTIVE, and nothing crosses it
    };
    int port = 0;
    Link link = Link::Down;
    std::optional<Rate> rate;
    SwitchPort far;
    unsigned far_lid = 0;
    std::optional<ErrorCount> errors, far_errors;
    bool far_is_gone = false;  // the switch that it led to answers by no route
};

struct LeafReading {
    std::string name;
    bool is_whole = false;           // no port was left out for being known not to be an uplink
    std::vector<PortReading> ports;  // those of which the leaf gave an answer
};

enum class UplinkFault { None, Down, Silent, Narrow, Errors };
constexpr auto names(UplinkFault) {
    return std::array{"none", "down", "silent", "narrow", "errors"};
}

struct KnownUplink {
    int port = 0;
    SwitchPort far;
    unsigned far_lid = 0;  // at which that switch last gave its counters
    Rate usual;
    std::optional<ErrorCount> errors, far_errors;  // at the last reading
    // Readings in a row: in which the far end gave no counters, in which errors rose, and in which all was well.
    unsigned silences = 0, rises = 0, calm = 0;
    // A bit for each of the last readings, the latest lowest: errors rose on a link that stayed up, and the link fell.
    unsigned recent_rises = 0, recent_falls = 0;
    std::optional<WallTime> suspect_since;  // it has been dead or narrow at each reading from this one on
    UplinkFault fault = UplinkFault::None;
    std::string evidence;
    WallTime since;  // when it was found to have this fault
    WallTime errors_named;

    bool is_dead() const { return fault == UplinkFault::Down || fault == UplinkFault::Silent; }
};

template <class Visit>
void fields(Visit& visit, KnownUplink& uplink) {
    visit("port", uplink.port);
    visit("far", uplink.far);
    visit.sparse("far_lid", uplink.far_lid);
    visit("usual", uplink.usual);
    visit.sparse("errors", uplink.errors);
    visit.sparse("far_errors", uplink.far_errors);
    visit.sparse("silences", uplink.silences);
    visit.sparse("rises", uplink.rises);
    visit.sparse("calm", uplink.calm);
    visit.sparse("recent_rises", uplink.recent_rises);
    visit.sparse("recent_falls", uplink.recent_falls);
    visit.sparse("suspect_since", uplink.suspect_since);
    visit.sparse("fault", uplink.fault);
    visit.sparse("evidence", uplink.evidence);
    visit.sparse("since", uplink.since);
    visit.sparse("errors_named", uplink.errors_named);
}

// The last reading of a leaf.
struct LeafStamp {
    uint64_t number = 0;  // it counts on from one watcher to the next, so no clock decides which is the later
    std::string watcher;
    WallTime time;

    // Of two nodes that have read at once, the first by name goes on.
    bool is_after(const LeafStamp& other) const {
        return number != other.number ? number > other.number : natural_less(watcher, other.watcher);
    }
};

template <class Visit>
void fields(Visit& visit, LeafStamp& stamp) {
    visit("number", stamp.number);
    visit("watcher", stamp.watcher);
    visit("time", stamp.time);
}

// All that a node needs to take over the watch.
struct KnownLeaf {
    std::string guid, name;
    LeafStamp read;
    WallTime read_whole;
    std::vector<KnownUplink> uplinks;
    std::vector<int> others;  // the ports that are ACTIVE and no uplinks
};
using KnownLeaves = std::map<std::string, KnownLeaf>;  // by GUID

template <class Visit>
void fields(Visit& visit, KnownLeaf& leaf) {
    visit("guid", leaf.guid);
    visit("name", leaf.name);
    visit("read", leaf.read);
    visit("read_whole", leaf.read_whole);
    visit.sparse("uplinks", leaf.uplinks);
    visit.sparse("others", leaf.others);
}

struct BadUplink {
    SwitchPort near, far;
    UplinkFault fault = UplinkFault::None;
    WallTime since;
};

template <class Visit>
void fields(Visit& visit, BadUplink& bad) {
    visit("near", bad.near);
    visit("far", bad.far);
    visit("fault", bad.fault);
    visit("since", bad.since);
}

// The little of a leaf that is in the node's state, which every job's check writes.
struct LeafNote {
    LeafStamp read;
    unsigned uplinks = 0;  // with the bad ones
    std::vector<BadUplink> bad;
    bool can_read = false;  // this node could, at its last health check
    WallTime tried;         // when it last set out to
    bool gave_way = false;  // it has left the next reading to another node
};

template <class Visit>
void fields(Visit& visit, LeafNote& note) {
    visit.sparse("read", note.read);
    visit.sparse("uplinks", note.uplinks);
    visit.sparse("bad", note.bad);
    visit.sparse("can_read", note.can_read);
    visit.sparse("tried", note.tried);
    visit.sparse("gave_way", note.gave_way);
}

// What a job's record says of a leaf that has bad uplinks.
struct ShortLeaf {
    std::string name, guid;
    unsigned uplinks = 0;
    WallTime since;
    Counts bad;  // by the fault's name
};

template <class Visit>
void fields(Visit& visit, ShortLeaf& leaf) {
    visit("switch", leaf.name);
    visit("switch_guid", leaf.guid);
    visit("uplinks", leaf.uplinks);
    visit("since", leaf.since);
    visit("bad", leaf.bad);
}

}  // namespace model
}  // namespace ibcheck
