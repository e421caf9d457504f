#include <fmt/core.h>

#include "ibcheck/judge/early_signs.hpp"
#include "known_ports.hpp"

namespace ibcheck::judge {
namespace {

// A GPU that is far from every adapter may only drive a screen, so it matters only if its memory was reached before.
std::optional<Finding> judge_registration(const Snapshot& snapshot, const Port& port, const KnownPort* known) {
    if (gpu_memory_of(snapshot, port.adapter) != GpuMemory::OutOfReach) return std::nullopt;
    const GpuDriver& driver = *snapshot.gpu_driver;
    const bool before = known != nullptr && known->gpu_memory;
    // Some kernels give AMD's peer memory no file to be known by.
    if (!before && (!port.adapter.gpu_path || driver.name != "nvidia")) return std::nullopt;
    Finding finding = code::gpu_direct(
        port,
        fmt::format("GPU memory cannot be registered: no peer memory module is loaded, and {} has no dma-buf",
                    driver.dmabuf.value_or(true) ? "the adapter's driver" : "the GPU's driver"),
        before ? "one of the two, as before" : "one of the two");
    finding.action =
        "load the peer memory module, or use a driver with dma-buf; if nvidia_peermem refuses to load, "
        "rebuild the GPU's driver after OFED";
    return finding;
}

}  // namespace

GpuMemory gpu_memory_of(const Snapshot& snapshot, const Adapter& adapter) {
    if (!snapshot.gpu_driver) return GpuMemory::Unknown;
    const GpuDriver& driver = *snapshot.gpu_driver;
    if (driver.peer_memory) return GpuMemory::Registrable;
    if (!driver.dmabuf.value_or(true) || !adapter.dmabuf.value_or(true)) return GpuMemory::OutOfReach;
    return driver.dmabuf.has_value() && adapter.dmabuf.has_value() ? GpuMemory::Registrable : GpuMemory::Unknown;
}

Findings judge_gpus(const Snapshot& snapshot, const KnownPorts& known_ports) {
    Findings findings;
    // These two are said once for the node.
    std::optional<Finding> registration, unknown;
    for (const Port& port : snapshot.ports) {
        if (!port.checked || !port.active()) continue;
        if (!registration) registration = judge_registration(snapshot, port, recall(known_ports, port));
        const std::optional<GpuPath>& path = port.adapter.gpu_path;
        if (path && !path->unknown.empty()) {
            unknown = code::check_skipped("the path from adapter to GPU is unknown: " + path->unknown);
        } else if (path && !path->redirecting.empty()) {
            findings.push_back(
                code::gpu_direct(port,
                                 fmt::format("ACS on {} redirects its traffic with the GPU at {}",
                                             list_of(path->redirecting, "and"), list_of(path->gpus, "and")),
                                 "a direct path through their PCIe switch"));
        }
    }
    for (const std::optional<Finding>& finding : {registration, unknown}) {
        if (finding) findings.push_back(*finding);
    }
    return findings;
}

}  // namespace ibcheck::judge
