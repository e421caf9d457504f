// The other end of each cable, through management packets. All of it is optional: a refusal is never a fault.
#pragma once

#include <functional>
#include <map>

#include "ibcheck/model/state.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

inline constexpr int max_packets_per_port = 10;

using AgentOpener = std::function<Result<std::unique_ptr<Agent>>(const Port&)>;

bool can_ask(const Port& port);

// Whether the far end answered when it was last asked, so that it is not merely recalled.
bool neighbour_answers(const Port& port, const std::map<std::string, FabricCache>& caches);

// Adds neighbour, subnet manager and counter samples to the InfiniBand ports that count, and returns a note for each
// kind of packet that has just begun to fail. One packet may be sent again; the next unanswered one is its port's last.
Findings survey(std::vector<Port>& ports, std::map<std::string, FabricCache>& caches, WallTime now,
                const AgentOpener& open);

// Gives the ports the neighbour and subnet manager that they last had, and sends nothing.
void recall_fabric(std::vector<Port>& ports, const std::map<std::string, FabricCache>& caches);

// An ib-node-name-map: lines of `0x0002c90300f9bfa0 "name"`. With an empty path, the one that infiniband-diags uses.
Result<std::string> read_name_map(const std::string& path);
// By GUID.
std::map<uint64_t, std::string> parse_name_map(const std::string& map);
// The map's name for this GUID, or else `otherwise`.
std::string mapped_name(const std::string& map, const std::string& guid, const std::string& otherwise);
// Renames the neighbours that the map lists.
void apply_name_map(std::vector<Port>& ports, const std::string& map);

}  // namespace ibcheck::mad
