// What a node remembers from one check to the next.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/model/fault.hpp"
#include "ibcheck/model/past_rates.hpp"
#include "ibcheck/model/port.hpp"
#include "ibcheck/model/traffic.hpp"
#include "ibcheck/model/uplinks.hpp"

namespace ibcheck {
inline namespace model {

// When to try again what has failed.
struct Backoff {
    WallTime until;
    unsigned failures = 0;
};

template <class Visit>
void fields(Visit& visit, Backoff& backoff) {
    visit.sparse("until", backoff.until);
    visit.sparse("failures", backoff.failures);
}

// A port that has been seen active, at the best rate seen.
struct KnownPort {
    std::string name, adapter_guid;
    int number = 1;
    LinkLayer link_layer = LinkLayer::InfiniBand;
    std::optional<Rate> rate;
    unsigned lid = 0;
    std::optional<Seconds> lid_changed_at;  // since boot
    std::string ipoib;                      // an interface of it that was up
    bool gpu_memory = false;                // it could register a GPU's memory
    std::string fabric;                     // on which it has been shown to be
    KnownCable cable;
    // The rest is for RoCE.
    bool had_address = false;
    bool carried_traffic = false;      // RDMA traffic that was not ours
    std::vector<std::string> reached;  // the first few other networks in which a port has passed with it
    Backoff tests;                     // those that it has failed while it was not proven
    // By subnet, the tests that it has failed since, against working ports that nothing says it should reach.
    std::map<std::string, Backoff> missed;
};
using KnownPorts = std::map<std::string, KnownPort>;  // by Port::key()

template <class Visit>
void fields(Visit& visit, KnownPort& port) {
    visit("name", port.name);
    visit("adapter_guid", port.adapter_guid);
    visit("number", port.number);
    visit("link_layer", port.link_layer);
    visit.sparse("rate", port.rate);
    visit.sparse("lid", port.lid);
    visit.sparse("lid_changed_at", port.lid_changed_at);
    visit.sparse("ipoib", port.ipoib);
    visit.sparse("gpu_memory", port.gpu_memory);
    visit.sparse("fabric", port.fabric);
    visit.sparse("cable", port.cable);
    visit.sparse("had_address", port.had_address);
    visit.sparse("carried_traffic", port.carried_traffic);
    visit.sparse("reached", port.reached);
    visit.sparse("tests", port.tests);
    visit.sparse("missed", port.missed);
}

// The time between two samples in which a counter rose. Times are since boot.
struct Delta {
    Seconds from{0}, to{0};
    Counts counts;
    std::vector<std::string> hit_ceiling;
    bool during_job = false;
    bool switch_restarted = false;
    bool link_was_down = false;  // at one of the two samples
    bool judged = false;
};

template <class Visit>
void fields(Visit& visit, Delta& delta) {
    visit("from", delta.from);
    visit("to", delta.to);
    visit("counts", delta.counts);
    visit.sparse("hit_ceiling", delta.hit_ceiling);
    visit.sparse("during_job", delta.during_job);
    visit.sparse("switch_restarted", delta.switch_restarted);
    visit.sparse("link_was_down", delta.link_was_down);
    visit.sparse("judged", delta.judged);
}

// The samples from one source.
struct Series {
    Sample last;
    Seconds first_at{0}, last_at{0};
    std::vector<Delta> deltas;
    bool link_was_down = false;  // when its port was last read
};

template <class Visit>
void fields(Visit& visit, Series& series) {
    visit("last", series.last);
    visit("first_at", series.first_at);
    visit("last_at", series.last_at);
    visit.sparse("rises", series.deltas);
    visit.sparse("link_was_down", series.link_was_down);
}

struct PortLog {
    std::string adapter_guid;
    uint64_t generation = 0;
    std::map<std::string, Series> series;  // by Sample::source
};

template <class Visit>
void fields(Visit& visit, PortLog& log) {
    visit("adapter_guid", log.adapter_guid);
    visit("generation", log.generation);
    visit("series", log.series);
}

// The node's one log of samples, which all its jobs share.
struct CounterHistory {
    std::string boot_id;
    Seconds sampled_at{0};
    std::map<std::string, PortLog> ports;  // by Port::key()
    std::map<std::string, Seconds> jobs;   // the start of each job whose epilog is still to come
    // The number of the kernel's first message that has not been judged. Absent until its log has been read.
    std::optional<uint64_t> next_message;
    std::optional<MeteredJob> metered;  // until it ends, or another job starts
};

template <class Visit>
void fields(Visit& visit, CounterHistory& history) {
    visit("boot_id", history.boot_id);
    visit("sampled_at", history.sampled_at);
    visit("ports", history.ports);
    visit("jobs", history.jobs);
    visit.sparse("next_message", history.next_message);
    visit.sparse("metered", history.metered);
}

// Answers to management packets that need not be asked for again while the port keeps its place in the subnet.
struct FabricCache {
    unsigned lid = 0, sm_lid = 0;
    std::string subnet_manager;
    std::string neighbour_guid;
    int neighbour_port = 0;
    bool neighbour_is_switch = false;
    unsigned neighbour_lid = 0;  // at which its performance agent last answered
    std::optional<std::string> description;
    std::optional<bool> host_wide, far_wide;  // whether that end advertises 64-bit error counters
    std::map<std::string, Backoff> backoffs;  // by what was asked
};

template <class Visit>
void fields(Visit& visit, FabricCache& cache) {
    visit("lid", cache.lid);
    visit("sm_lid", cache.sm_lid);
    visit.sparse("subnet_manager", cache.subnet_manager);
    visit.sparse("neighbour_guid", cache.neighbour_guid);
    visit.sparse("neighbour_port", cache.neighbour_port);
    visit.sparse("neighbour_is_switch", cache.neighbour_is_switch);
    visit.sparse("neighbour_lid", cache.neighbour_lid);
    visit.sparse("description", cache.description);
    visit.sparse("host_wide", cache.host_wide);
    visit.sparse("far_wide", cache.far_wide);
    visit.sparse("backoffs", cache.backoffs);
}

// The switch that lldpd last showed on an interface. lldpd's own entry expires when the cable dies.
struct KnownSwitch {
    std::string chassis, name, port;
    std::string link;  // as it was then; this changes whenever the link comes up
    std::optional<WallTime> doubted_since;
};
using KnownSwitches = std::map<std::string, KnownSwitch>;  // by interface

template <class Visit>
void fields(Visit& visit, KnownSwitch& known) {
    visit("chassis", known.chassis);
    visit("name", known.name);
    visit("port", known.port);
    visit("link", known.link);
    visit.sparse("doubted_since", known.doubted_since);
}

// When Slurm's node table last showed that MaxDrained was reached.
struct CapSighting {
    Seconds at{0};  // since boot
    DrainCap cap;
};

template <class Visit>
void fields(Visit& visit, CapSighting& sighting) {
    visit("at", sighting.at);
    visit("cap", sighting.cap);
}

// How far the error counters at one end of a cable have risen, through resets and reboots.
struct ErrorTotals {
    Counts risen;
    // The part that narrow counters showed while their 64-bit twins went unread. Those will show it again.
    Counts narrow_only;
};

template <class Visit>
void fields(Visit& visit, ErrorTotals& totals) {
    visit.sparse("risen", totals.risen);
    visit.sparse("narrow_only", totals.narrow_only);
}

// What MetricsFile= says of one port.
struct PortMetrics {
    std::string name;
    bool present = false, active = false;
    double gbps = 0;
    // As management packets or LLDP last gave them.
    std::string switch_name, switch_guid, switch_port_name;
    int switch_port = 0;
    ErrorTotals host, far;
    Counts findings;  // by code
};

template <class Visit>
void fields(Visit& visit, PortMetrics& port) {
    visit("name", port.name);
    visit.sparse("present", port.present);
    visit.sparse("active", port.active);
    visit.sparse("gbps", port.gbps);
    visit.sparse("switch", port.switch_name);
    visit.sparse("switch_guid", port.switch_guid);
    visit.sparse("switch_port", port.switch_port);
    visit.sparse("switch_port_name", port.switch_port_name);
    visit.sparse("host", port.host);
    visit.sparse("far", port.far);
    visit.sparse("findings", port.findings);
}

struct State {
    int format = format_version;
    std::string node, hostname;
    KnownPorts known_ports;
    CounterHistory history;
    std::map<std::string, FabricCache> fabric;  // by Port::key()
    KnownSwitches switches;
    std::map<std::string, LeafNote> leaves;  // by GUID
    PastRates line_rates;
    // By Port::key(), the GUID of each port's leaf when the node was last in service. It outlasts a change of adapter.
    std::map<std::string, std::string> cabling;
    std::string crossed;  // the ports and leaves for which a record of this drain has fabric.rail

    // When the last loopback test passed, since boot.
    std::optional<Seconds> passed_at;
    // The node was out of service when last seen, so its next job means that it was resumed.
    bool out_of_service = false;
    // The node may be drained, and Slurm has not yet said whether it is.
    bool unanswered = false;
    // The table may lack the faults of a drain that has been lifted, which the node's Comment then still names.
    bool comment_unread = false;
    std::string reason;                // of ibcheck's drain, as it was written
    std::optional<uint64_t> log_read;  // how far slurmd's log has been read since that drain
    OpenFaults faults;
    std::map<std::string, WallTime> shown;  // by Finding::key(), the faults of the last few minutes
    std::optional<CapSighting> cap_reached;
    // The boot's time by the wall clock. When that changes, the clock was stepped, and the times below move with it.
    WallTime booted;
    WallTime last_trouble;
    // By port, when it was last followed up, and when it last had a flaky pair.
    std::map<std::string, WallTime> followed_up, flaky;
    std::map<std::string, WallTime> told;  // when NotifyProgram last heard of the cap, and of each cable
    std::vector<WallTime> drains;          // of the last week
    Counts totals;                         // by metric, under MetricsFile=

    std::map<std::string, PortMetrics> port_metrics;  // by Port::key(), under MetricsFile=
};

template <class Visit>
void fields(Visit& visit, State& state) {
    visit("format", state.format);
    visit("node", state.node);
    visit("hostname", state.hostname);
    visit("memory", state.known_ports);
    visit("ledger", state.history);
    visit.sparse("fabric", state.fabric);
    visit.sparse("switches", state.switches);
    visit.sparse("leaves", state.leaves);
    visit.sparse("line_rates", state.line_rates);
    visit.sparse("cabling", state.cabling);
    visit.sparse("crossed", state.crossed);
    visit.sparse("passed_at", state.passed_at);
    visit.sparse("held", state.out_of_service);
    visit.sparse("unanswered", state.unanswered);
    visit.sparse("lifted", state.comment_unread);
    visit.sparse("reason", state.reason);
    visit.sparse("log_read", state.log_read);
    visit.sparse("faults", state.faults);
    // Release 0.1.0 kept one fault that Slurm had not been told of.
    std::optional<Evidence> pending;
    visit.sparse("pending", pending);
    if (pending) state.faults.push_back(OpenFault::of(*pending, !pending->finding.convicts()));
    visit.sparse("shown", state.shown);
    visit.sparse("cap_reached", state.cap_reached);
    visit.sparse("booted", state.booted);
    visit.sparse("last_trouble", state.last_trouble);
    visit.sparse("followed_up", state.followed_up);
    visit.sparse("flaky", state.flaky);
    visit.sparse("told", state.told);
    visit.sparse("drains", state.drains);
    visit.sparse("totals", state.totals);
    visit.sparse("port_metrics", state.port_metrics);
}

}  // namespace model
}  // namespace ibcheck
