// Finds in a fabric what a plan names.
#pragma once

#include "../tiers.hpp"
#include "ibcheck/base/result.hpp"

namespace ibcheck::fabric {

struct Located {
    // None if the fabric lacks it, and several if the plan names a host and not its adapter.
    std::vector<size_t> devices;
    std::string port;  // empty for any
    bool is_host = false;

    bool is_exact() const { return devices.size() == 1 && !port.empty(); }
    bool has(size_t device) const { return std::count(devices.begin(), devices.end(), device) > 0; }
    bool may_be(const Socket& end) const { return has(end.device) && (port.empty() || same_word(port, end.port)); }
};

class Locator {
  public:
    explicit Locator(const Fabric& fabric);

    // Fails for a port that such a device cannot have.
    Result<Located> locate(const Device& planned, const std::string& port) const;

  private:
    std::vector<size_t> named(const std::string& name) const;
    std::vector<size_t> same_device(const Device& dumped) const;
    Located port_of_host(const std::vector<size_t>& adapters, const std::string& port) const;

    const Fabric& fabric_;
    std::map<std::string, std::vector<size_t>> by_name_;  // in lower case; also by description and GUID
};

}  // namespace ibcheck::fabric
