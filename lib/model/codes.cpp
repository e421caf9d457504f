// The finding codes. They are a contract: add to them, and never rename one.
// ibcheck-findings(7) is made from them.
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
                     "The port has been down for 5 s, although it is known or still has a LID.",
                     "check the cable and the switch port; if the port is no longer used, take it out of Ports= and "
                     "run ibcheck resume --forget",
                     link_down};
const Code port_slow{"port.slow",
                     fault,
                     fault,
                     Blame::Node,
                     "The port's rate is below `Rate` or the best that it has had, or the link runs at 1X although "
                     "both ends enable more. Any other rate below what both ends enable only warns, since the cable "
                     "may be split or rated lower. If your cables are, set `Rate` to their rate.",
                     "reseat or replace the cable",
                     link_rate};
const Code port_init{"port.init",
                     fault,
                     fault,
                     Blame::Fabric,
                     "The link is up, but no subnet manager answered. This only warns if the node has another working "
                     "port, unless this one is known or has a LID, or two other ports of its model are ACTIVE.",
                     "check that a subnet manager is running (sminfo) and that it manages this port",
                     link_down};
const Code port_missing{"port.missing",
                        fault,
                        fault,
                        Blame::Node,
                        "A known port is gone, or fewer than `MinPorts` are active.",
                        "look for the adapter in lspci and dmesg; if it was removed on purpose, correct Ports= or "
                        "MinPorts= and run ibcheck resume --forget",
                        link_gone};
const Code port_odd{
    "port.odd",
    warn,
    fault,
    Blame::Node,
    "An InfiniBand link runs at 1X, or a port is slower than the node's other ports or its peers of the same model. Or "
    "the node has fewer rails, another MTU or another first P_Key than its peers. Or all ports are down, or all RoCE "
    "ports on four or more cards of one model, and nothing shows that they were ever in use. Or a port that was never "
    "ACTIVE is down, and has fallen ten times. Or the rate is suddenly 4X SDR, which a kernel prints for any speed "
    "that it does not know, and PortInfo does not confirm it, or on RoCE 4X QDR. Or a leg of a bond is down.",
    "check the cable and the switch port; if this is as intended, state it with Ports= and Rate=",
    link_rate};
const Code pcie_slow{
    "pcie.slow",
    warn,
    fault,
    Blame::Node,
    "The adapter's PCIe link is slower than its port, or a link further upstream runs below what both its ends can do.",
    "reseat the card, or move it to a faster slot"};
const Code loopback_failed{
    "loopback.failed",
    fault,
    fault,
    Blame::Node,
    "The port's traffic to itself gave a failed completion or wrong data twice, each time on fresh queue pairs. A RoCE "
    "port that gets no answer from itself, or is inside a VRF, is judged only against other nodes.",
    "read dmesg, then reload the driver or reboot; replace the adapter if it fails again",
    loopback};

const Code adapter_failed{"adapter.failed",
                          fault,
                          fault,
                          Blame::Node,
                          "Reads of a known port fail or hang, or the kernel has logged a failure of the adapter's "
                          "firmware. A reset, a less serious event, or a failure on any other port only warns.",
                          "read dmesg and check the card's cooling, then power-cycle the node; if it fails again, "
                          "update the firmware or replace the adapter",
                          firmware};
const Code pcie_errors{"pcie.errors",
                       warn,
                       fault,
                       Blame::Node,
                       "The kernel's AER counts rise between the adapter and its root port.",
                       "lspci -vvv and dmesg name the device; reseat the card and its riser",
                       bus_errors};
const Code gpu_direct{"gpu.direct",
                      warn,
                      fault,
                      Blame::Node,
                      "GPU memory cannot be registered, for lack of a peer memory module or dma-buf, or ACS redirects "
                      "the traffic between an adapter and its GPU.",
                      "turn off ACS redirection on those ports, in the BIOS or with setpci at every boot",
                      set_up};
const Code ipoib_down{"ipoib.down",
                      warn,
                      fault,
                      Blame::Node,
                      "An ACTIVE port that has had an IPoIB interface up has none, or one that `IPoIB` names is not "
                      "up. There is no warning in the first 5 minutes after a boot.",
                      "bring the interface up, and look in dmesg for a failed multicast join; if it is no longer used, "
                      "correct IPoIB= or run ibcheck resume --forget"};
const Code roce_setup{
    "roce.setup",
    warn,
    warn,
    Blame::Site,
    "A RoCE port's PFC, trust, DSCP map or MTU differs from that of more than half of the job's ports that have its "
    "name and model. A setting that cannot be read is no difference, and PFC may be off everywhere.",
    "set this node up like the others; `dcb pfc show`, `dcb app show` and `ip link` give its settings"};

const Code stack_modules{"stack.modules",
                         fault,
                         fault,
                         Blame::Node,
                         "An InfiniBand adapter has no RDMA device, or a device has no uverbs. An adapter that was "
                         "never in use only warns if the node has a working card with another PCI id.",
                         "load the adapter's RDMA driver and ib_uverbs; dmesg says why they did not load",
                         driver};
const Code stack_provider{
    "stack.provider",
    fault,
    fault,
    Blame::Node,
    "libibverbs has no provider for a device or its ABI. A card that has never come up, or a device that is not in "
    "/dev, only warns, unless `Ports` names it.",
    "install the provider library (ibverbs-providers or libibverbs) that goes with this kernel driver",
    software};
const Code stack_mismatch{"stack.mismatch",
                          fault,
                          fault,
                          Blame::Node,
                          "A vendor's OFED userland runs on inbox modules, or vendor and inbox modules are mixed, or "
                          "userland and modules are of different release series.",
                          "install one OFED release for the running kernel, rebuild the initramfs and reboot",
                          software};
const Code stack_skew{"stack.skew",
                      warn,
                      fault,
                      Blame::Node,
                      "Userland and modules are of the same release series, but their later digits differ.",
                      "if OFED was updated, reload its modules or reboot; some correct installs differ like this",
                      software};
const Code stack_odd{"stack.odd",
                     info,
                     fault,
                     Blame::Node,
                     "The node's stack, firmware or adapter differs from most of its group, or it has more rails than "
                     "they do. This is a warning if it differs from what `Firmware` or `Stack` expects.",
                     "bring the node into line with the others, if it should match them",
                     software};

const Code link_flap{
    "link.flap",
    fault,
    fault,
    Blame::Node,
    "The link went down during jobs. The limits of `link_downed` say whether that is a warning or a fault.",
    "reseat the cable at both ends; replace it if it flaps again",
    rare_errors};
const Code link_errors{
    "link.errors",
    fault,
    fault,
    Blame::Node,
    "Physical errors rose at either end of the cable. The counter's limits say whether that is a warning or a fault. "
    "The health check tests a repair only if the link has gone down since the drain, as it does at a reseat, or if the "
    "errors came so fast that the load test should show five.",
    "clean and reseat the cable at both ends; replace it if the errors return",
    bit_errors};
const Code link_quality{"link.quality",
                        warn,
                        fault,
                        Blame::Node,
                        "Bit errors rise, the adapter reports trouble with the link, or the cable's module has a fault "
                        "flag or a temperature, voltage, bias current or optical power outside its own limits.",
                        "clean and reseat the cable at both ends, and check its cooling; replace it if this goes on",
                        optics};
const Code fabric_errors{
    "fabric.errors",
    warn,
    fault,
    Blame::Fabric,
    "The port discarded packets, or received packets that another link had damaged. Or a RoCE port "
    "stormed its switch with pauses, for which the node is named, and never drained.",
    "this points beyond the node's cable: run ibqueryerrors to find the link or the congestion",
    rare_errors};
const Code counter_saturated{
    "counter.saturated",
    warn,
    warn,
    Blame::Site,
    "A counter is stuck at its maximum, and so cannot show new errors. ibcheck never clears a counter.",
    "clear the port's counters (perfquery -R) so that new errors can be seen"};

const Code pair_unreachable{
    "pair.unreachable",
    fault,
    fault,
    Blame::Node,
    "A port is convicted: it cannot reach its switch, or the nodes on it, or any node of its fabric.",
    "check the cable and the switch port",
    silence};
const Code pair_corrupt{"pair.corrupt",
                        fault,
                        fault,
                        Blame::Node,
                        "A port is convicted by witnesses, because its data arrives and is wrong.",
                        "check the adapter, its slot and the node's memory",
                        corruption};
const Code path_broken{
    "path.broken",
    fault,
    fault,
    Blame::Fabric,
    "Two ports keep failing to reach each other, and neither is convicted. The job is requeued. "
    "This only warns if nothing shows that the two are on the same fabric. On RoCE it is also given if a share of "
    "their flows keeps failing, if only small packets pass, or if one has no route to the other.",
    "trace the path with ibtracert, and run ibcheck sweep on these nodes and their neighbours"};
const Code pair_flaky{"pair.flaky",
                      warn,
                      warn,
                      Blame::Unknown,
                      "A pair failed and then passed, needed retransmissions twice in a row, or failed in the burst of "
                      "connections at `Level=full`.",
                      "if this port is named again, run ibcheck sweep and ibqueryerrors"};
const Code pair_software{"pair.software",
                         warn,
                         warn,
                         Blame::Site,
                         "A completion had an error other than retry exceeded, such as status 13 or 2.",
                         "the cable is not the cause: compare the two nodes' drivers and firmware, and read dmesg"};
const Code pair_slow{
    "pair.slow",
    warn,
    warn,
    Blame::Unknown,
    "A port's best round trip takes over 4 times the median, or its line rate is well below the median. Or on an "
    "idle node it was twice under 0.9 of both its partners' rate and its own best.",
    "check its PCIe slot and cable, and compare its line rate in ibcheck sweep when the node is idle"};

const Code pair_untested{
    "pair.untested",
    warn,
    warn,
    Blame::Site,
    "A port had no partner to test against, or lacks the `PKey` or `Subnet` that is configured "
    "for it. Or a RoCE port has lost its IP address, or is left out because it has failed its "
    "first tests, or those with another subnet. If jobs mix different nodes on purpose, lower this to `info`.",
    "jobs cannot use this port with these nodes; if they should, mend the cause named here"};
const Code path_cable{"path.cable",
                      warn,
                      warn,
                      Blame::Fabric,
                      "After failed traffic, ibcheck found a cable between two switches that is dead or whose errors "
                      "rise. The finding names both its ends.",
                      "reseat or replace that cable; until then, disable its port with ibportstate"};

const Code fabric_uplinks{"fabric.uplinks",
                          warn,
                          warn,
                          Blame::Fabric,
                          "A switch has fewer links upward than the switches that are like it, or than it once had.",
                          "find the dead or missing cable, and reseat or replace it; until then jobs share the rest"};
const Code fabric_slow{
    "fabric.slow",
    warn,
    warn,
    Blame::Fabric,
    "A cable between two switches is narrower or slower than its like, its errors rise, or it keeps going down. The "
    "finding names both its ends.",
    "reseat or replace that cable; until then, disable its port with ibportstate"};
const Code fabric_rail{"fabric.rail",
                       warn,
                       warn,
                       Blame::Fabric,
                       "In a fabric that is built in rails, a port is on a leaf of another rail.",
                       "move the cable to a leaf of its own rail"};
const Code fabric_plan{
    "fabric.plan",
    warn,
    warn,
    Blame::Site,
    "A cable is missing, extra or moved against the plan, or a node is not where `Switch=` or Slurm's topology has it.",
    "move the cable, or correct the plan"};

const Code peer_absent{
    "peer.absent",
    unknown,
    unknown,
    Blame::Unknown,
    "A node came late, left, could not be reached, or runs a release of ibcheck with another protocol.",
    "read that node's slurmd log, and check that PortRange is open between nodes"};
const Code check_timeout{
    "check.timeout",
    unknown,
    unknown,
    Blame::Unknown,
    "A driver gave no completion, a read in sysfs did not return, or there was no time to confirm a failure.",
    "look in dmesg for a hung driver; raise Timeout if the nodes are only slow"};
const Code check_error{
    "check.error",
    unknown,
    unknown,
    Blame::Unknown,
    "The settings have a mistake or cannot be found, memory or descriptors ran out, or the state cannot be saved.",
    "mend the cause named here"};
const Code check_skipped{"check.skipped", info, unknown, Blame::Unknown, "Part of the check could not be done.",
                         "none needed"};

}  // namespace code

const std::vector<const Code*>& all_codes() {
    using namespace code;
    static const std::vector<const Code*> codes{
        &port_down,       &port_slow,     &port_init,      &port_missing,      &port_odd,         &pcie_slow,
        &loopback_failed, &stack_modules, &stack_provider, &stack_mismatch,    &stack_skew,       &stack_odd,
        &link_flap,       &link_errors,   &fabric_errors,  &counter_saturated, &pair_unreachable, &pair_corrupt,
        &path_broken,     &pair_flaky,    &pair_software,  &pair_slow,         &peer_absent,      &check_timeout,
        &check_error,     &check_skipped, &pair_untested,  &path_cable,        &adapter_failed,   &pcie_errors,
        &gpu_direct,      &link_quality,  &ipoib_down,     &roce_setup,        &fabric_uplinks,   &fabric_slow,
        &fabric_rail,     &fabric_plan};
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
