#pragma once

#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"

namespace ibcheck::sysfs {

bool is_pci_address(const std::string& text);
// The address less its function: what the functions of one card share.
std::string card_of(const std::string& pci);

// `function` is a PCI function's folder.
bool is_nvlink_management(const Tree& tree, const std::string& function);
bool is_virtual_function(const Tree& tree, const std::string& function);
std::optional<Slot> read_slot(const Tree& tree, const std::string& function);

std::vector<BareFunction> find_bare_functions(const Tree& tree, const std::vector<Port>& ports);

}  // namespace ibcheck::sysfs
