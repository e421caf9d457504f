// The finding codes. They are a contract: add to them, and never rename one.
#include "ibcheck/model/finding.hpp"

namespace ibcheck {
inline namespace model {
namespace code {

constexpr Severity info = Severity::Info;
constexpr Severity warn = Severity::Warn;
constexpr Severity unknown = Severity::Unknown;
constexpr Severity fault = Severity::Fault;

constexpr Life link_down{.stops_traffic = true, .may_come_up = true, .needs_memory = true};
constexpr Life link_gone{.may_come_up = true, .needs_memory = true};
constexpr Life link_rate{.needs_memory = true};
constexpr Life driver{.sign = Life::Tests, .may_come_up = true};
constexpr Life software{.sign = Life::Tests};
constexpr Life set_up{.sign = Life::Tests, .needs_person = true};
constexpr Life loopback{.sign = Life::Tests, .needs_person = true, .stops_traffic = true};
constexpr Life firmware{.needs_person = true, .stops_traffic = true, .may_come_up = true};
constexpr Life bus_errors{.sign = Life::Counters, .needs_person = true};
constexpr Life bit_errors{.sign = Life::Counters, .proof = Life::Load};
constexpr Life rare_errors{.sign = Life::Counters, .proof = Life::Load, .needs_person = true};
constexpr Life optics{.sign = Life::Tests, .proof = Life::Load, .needs_person = true};
constexpr Life silence{.sign = Life::Pairs, .proof = Life::Traffic, .stops_traffic = true};
constexpr Life corruption{.sign = Life::Pairs, .proof = Life::Load, .stops_traffic = true};

const Code port_down{"port.down",
                     fault,
                     fault,
                     Blame::Node,
                     "check the cable and the switch port; if the port is no longer used, take it out of Ports= and "
                     "run ibcheck resume --forget",
                     link_down};
const Code port_slow{"port.slow", fault, fault, Blame::Node, "reseat or replace the cable", link_rate};
const Code port_init{"port.init",
                     fault,
                     fault,
                     Blame::Fabric,
                     "check that a subnet manager is running (sminfo) and that it manages this port",
                     link_down};
const Code port_missing{"port.missing",
                        fault,
                        fault,
                        Blame::Node,
                        "look for the adapter in lspci and dmesg; if it was removed on purpose, correct Ports= or "
                        "MinPorts= and run ibcheck resume --forget",
                        link_gone};
const Code port_odd{"port.odd",
                    warn,
                    fault,
                    Blame::Node,
                    "check the cable and the switch port; if this is as intended, state it with Ports= and Rate=",
                    link_rate};
const Code pcie_slow{"pcie.slow", warn, fault, Blame::Node, "reseat the card, or move it to a faster slot"};
const Code loopback_failed{"loopback.failed",
                           fault,
                           fault,
                           Blame::Node,
                           "read dmesg, then reload the driver or reboot; replace the adapter if it fails again",
                           loopback};

const Code adapter_failed{"adapter.failed",
                          fault,
                          fault,
                          Blame::Node,
                          "read dmesg and check the card's cooling, then power-cycle the node; if it fails again, "
                          "update the firmware or replace the adapter",
                          firmware};
const Code pcie_errors{
    "pcie.errors", warn, fault, Blame::Node, "lspci -vvv and dmesg name the device; reseat the card and its riser",
    bus_errors};
const Code gpu_direct{"gpu.direct",
                      warn,
                      fault,
                      Blame::Node,
                      "turn off ACS redirection on those ports, in the BIOS or with setpci at every boot",
                      set_up};
const Code ipoib_down{"ipoib.down", warn, fault, Blame::Node,
                      "bring the interface up, and look in dmesg for a failed multicast join; if it is no longer used, "
                      "correct IPoIB= or run ibcheck resume --forget"};

const Code stack_modules{"stack.modules",
                         fault,
                         fault,
                         Blame::Node,
                         "load the adapter's RDMA driver and ib_uverbs; dmesg says why they did not load",
                         driver};
const Code stack_provider{
    "stack.provider",
    fault,
    fault,
    Blame::Node,
    "install the provider library (ibverbs-providers or libibverbs) that goes with this kernel driver",
    software};
const Code stack_mismatch{"stack.mismatch",
                          fault,
                          fault,
                          Blame::Node,
                          "install one OFED release for the running kernel, rebuild the initramfs and reboot",
                          software};
const Code stack_skew{"stack.skew",
                      warn,
                      fault,
                      Blame::Node,
                      "if OFED was updated, reload its modules or reboot; some correct installs differ like this",
                      software};
const Code stack_odd{
    "stack.odd", info, fault, Blame::Node, "bring the node into line with the others, if it should match them",
    software};

const Code link_flap{
    "link.flap", fault, fault, Blame::Node, "reseat the cable at both ends; replace it if it flaps again", rare_errors};
const Code link_errors{"link.errors",
                       fault,
                       fault,
                       Blame::Node,
                       "clean and reseat the cable at both ends; replace it if the errors return",
                       bit_errors};
const Code link_quality{"link.quality",
                        warn,
                        fault,
                        Blame::Node,
                        "clean and reseat the cable at both ends, and check its cooling; replace it if this goes on",
                        optics};
const Code fabric_errors{"fabric.errors",
                         warn,
                         fault,
                         Blame::Fabric,
                         "this points beyond the node's cable: run ibqueryerrors to find the link or the congestion",
                         rare_errors};
const Code counter_saturated{"counter.saturated", warn, warn, Blame::Site,
                             "clear the port's counters (perfquery -R) so that new errors can be seen"};

const Code pair_unreachable{
    "pair.unreachable", fault, fault, Blame::Node, "check the cable and the switch port", silence};
const Code pair_corrupt{"pair.corrupt", fault, fault, Blame::Node, "check the adapter, its slot and the node's memory",
                        corruption};
const Code path_broken{"path.broken", fault, fault, Blame::Fabric,
                       "trace the path with ibtracert, and run ibcheck sweep on these nodes and their neighbours"};
const Code pair_flaky{"pair.flaky", warn, warn, Blame::Unknown,
                      "if this port is named again, run ibcheck sweep and ibqueryerrors"};
const Code pair_software{"pair.software", warn, warn, Blame::Site,
                         "the cable is not the cause: compare the two nodes' drivers and firmware, and read dmesg"};
const Code pair_slow{"pair.slow", warn, warn, Blame::Unknown,
                     "run ibcheck sweep when the node is idle, and check its PCIe slot"};

const Code pair_untested{"pair.untested", warn, warn, Blame::Site,
                         "jobs cannot use this port with these nodes; if they should, mend the cause named here"};
const Code path_cable{"path.cable", warn, warn, Blame::Fabric,
                      "reseat or replace that cable; until then, disable its port with ibportstate"};

const Code peer_absent{"peer.absent", unknown, unknown, Blame::Unknown,
                       "read that node's slurmd log, and check that PortRange is open between nodes"};
const Code check_timeout{"check.timeout", unknown, unknown, Blame::Unknown,
                         "look in dmesg for a hung driver; raise Timeout if the nodes are only slow"};
const Code check_error{"check.error", unknown, unknown, Blame::Unknown, "mend the cause named here"};
const Code check_skipped{"check.skipped", info, unknown, Blame::Unknown, "none needed"};

}  // namespace code

const std::vector<const Code*>& all_codes() {
    using namespace code;
    static const std::vector<const Code*> codes{
        &port_down,       &port_slow,     &port_init,      &port_missing,      &port_odd,         &pcie_slow,
        &loopback_failed, &stack_modules, &stack_provider, &stack_mismatch,    &stack_skew,       &stack_odd,
        &link_flap,       &link_errors,   &fabric_errors,  &counter_saturated, &pair_unreachable, &pair_corrupt,
        &path_broken,     &pair_flaky,    &pair_software,  &pair_slow,         &peer_absent,      &check_timeout,
        &check_error,     &check_skipped, &pair_untested,  &path_cable,        &adapter_failed,   &pcie_errors,
        &gpu_direct,      &link_quality,  &ipoib_down};
    return codes;
}

const Code* find_code(std::string_view name) {
    for (const Code* one : all_codes()) {
        if (same_word(one->name, name)) return one;
    }
    return nullptr;
}

}  // namespace model
}  // namespace ibcheck
