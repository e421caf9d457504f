#pragma once

#include <json/value.h>

#include "ibcheck/fabric/fabric.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::fabric {

std::string fabric_text(const Fabric& fabric, const Findings& findings, const Terminal& terminal);
Json::Value fabric_json(const Fabric& fabric, const Findings& findings);
std::string fabric_html(const Fabric& fabric, const Findings& findings);

// A topology.conf for topology/tree. It has each of Slurm's nodes, and no other host. With none given, it has all
// hosts.
std::string topology_conf(const Fabric& fabric, const std::vector<std::string>& slurm_nodes);

}  // namespace ibcheck::fabric
