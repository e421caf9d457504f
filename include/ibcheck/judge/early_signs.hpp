// What can be wrong while a port is ACTIVE, its counters are clean and a short exchange passes.
#pragma once

#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// pcie.slow, for every link from the port's adapter to the root.
Findings judge_pcie(const Port& port, const std::vector<Port>& ports);

// gpu.direct
Findings judge_gpus(const Snapshot& snapshot, const KnownPorts& known_ports);
// Whether the adapter can register a GPU's memory.
enum class GpuMemory { Unknown, Registrable, OutOfReach };
GpuMemory gpu_memory_of(const Snapshot& snapshot, const Adapter& adapter);

// adapter.failed and link.quality, from the messages that `history` has not seen. It comes before the snapshot's
// samples are added. `job_start` is that of the oldest job that may have met the trouble.
Findings judge_kernel_log(const Snapshot& snapshot, const CounterHistory& history, std::optional<Seconds> job_start);

// link.quality, for the ports that have a reading. It comes before `remember_cables`.
Findings judge_link_quality(const std::vector<Port>& ports, const KnownPorts& known_ports);
void remember_cables(KnownPorts& known_ports, const std::vector<Port>& ports);

}  // namespace ibcheck::judge
