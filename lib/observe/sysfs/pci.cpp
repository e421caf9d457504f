#include "pci.hpp"

#include <algorithm>
#include <set>

namespace ibcheck::sysfs {

bool is_pci_address(const std::string& text) {
    return std::count(text.begin(), text.end(), ':') == 2 && text.size() >= 12 && text[text.size() - 2] == '.';
}

std::string card_of(const std::string& pci) {
    return pci.substr(0, pci.rfind('.'));
}

bool is_nvlink_management(const Tree& tree, const std::string& function) {
    return contains(tree.text(function + "/vpd"), "SMDL=SW_MNG");
}

bool is_virtual_function(const Tree& tree, const std::string& function) {
    return !tree.link_name(function + "/physfn").empty() || tree.exists(function + "/physfn");
}

std::optional<Slot> read_slot(const Tree& tree, const std::string& function) {
    const std::string speed = tree.text(function + "/current_link_speed");
    const std::optional<double> gigatransfers = parse_decimal(speed.substr(0, speed.find(' ')));
    const uint64_t lanes = tree.number(function + "/current_link_width").value_or(0);
    if (gigatransfers.value_or(0) <= 0 || lanes == 0 || lanes > 32) return std::nullopt;
    return Slot{*gigatransfers, static_cast<int>(lanes)};
}

std::vector<BareFunction> find_bare_functions(const Tree& tree, const std::vector<Port>& ports) {
    std::set<std::string> served;
    std::set<std::string> excused_cards;
    for (const Port& port : ports) {
        served.insert(port.adapter.pci);
        // A bond, like a card with several ports on one device, takes over the card's other functions.
        const bool shared =
            contains(port.adapter.name, "bond") || (port.number > 1 && port.adapter.driver == "mlx5_core");
        if (port.adapter.role == Role::NvlinkManagement || (shared && port.adapter.role == Role::Data))
            excused_cards.insert(card_of(port.adapter.pci));
    }
    std::vector<BareFunction> bare;
    for (const std::string& pci : tree.entries("sys/bus/pci/devices")) {
        if (served.count(pci) > 0) continue;
        const std::string function = "sys/bus/pci/devices/" + pci;
        const uint64_t kind = tree.number(function + "/class", 16).value_or(0) >> 8U;
        if (kind != 0x0207 && kind != 0x0c06) continue;
        if (is_virtual_function(tree, function) || tree.exists(function + "/infiniband")) continue;
        if (is_nvlink_management(tree, function)) excused_cards.insert(card_of(pci));
        const std::string driver = tree.link_name(function + "/driver");
        const bool given_to_guest = contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback";
        if (!given_to_guest) bare.push_back({pci, driver});
    }
    const auto excused = [&](const BareFunction& function) { return excused_cards.count(card_of(function.pci)) > 0; };
    erase_where(bare, excused);
    return bare;
}

}  // namespace ibcheck::sysfs
