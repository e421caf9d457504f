#include "fake_node.hpp"

#include <fmt/core.h>

#include "ibcheck/config/config.hpp"

namespace ibcheck {

FakeNode::FakeNode() {
    put("proc/sys/kernel/osrelease", "6.8.0-40-generic")
        .put("proc/sys/kernel/random/boot_id", "first")
        .put("proc/uptime", "5000.00 1.00");
    put("sys/class/infiniband_verbs/abi_version", "6");
    for (const char* name : {"ib_core", "ib_uverbs", "mlx5_core", "mlx5_ib"}) module(name, "");
}

FakeNode& FakeNode::card(const std::string& name, const Files& changes, std::string pci, const std::string& driver) {
    ++cards_;
    if (pci.empty()) pci = fmt::format("0000:{:02x}:00.0", cards_);
    function(pci, {{"class", "0x020700"}});
    links_["sys/bus/pci/devices/" + pci + "/driver"] = "../../drivers/" + driver;
    links_["sys/class/infiniband/" + name + "/device"] = "../../../bus/pci/devices/" + pci;
    put(fmt::format("sys/class/infiniband_verbs/uverbs{}/ibdev", cards_), name);
    device(
        name,
        {{"node_type", "1: CA"}, {"hca_type", "MT4123"}, {"node_guid", fmt::format("0002:c903:0000:{:04x}", cards_)}});
    Files healthy{{"state", "4: ACTIVE"},
                  {"phys_state", "5: LinkUp"},
                  {"link_layer", "InfiniBand"},
                  {"rate", "200 Gb/sec (4X HDR)"},
                  {"lid", "0x7"}};
    for (const CounterRule& rule : counter_rules) healthy["counters/" + std::string(rule.name)] = "0";
    return port(name, healthy).port(name, changes);
}

Files FakeNode::roce(const std::string& ipv4, const Files& changes) {
    Files files = changes;
    files.insert(ethernet.begin(), ethernet.end());
    for (int slot = 0; slot < 4; ++slot) {
        const std::string gid = slot < 2 ? "fe80::1" : ipv4.empty() ? "::" : "::ffff:" + ipv4;
        files.emplace(fmt::format("gids/{}", slot), gid);
        files.emplace(fmt::format("gid_attrs/types/{}", slot), slot % 2 == 0 ? "IB/RoCE v1" : "RoCE v2");
        files.emplace(fmt::format("gid_attrs/ndevs/{}", slot), "rail0");
    }
    return files;
}

FakeNode& FakeNode::port(const std::string& name, const Files& changes, int number) {
    for (const auto& [file, text] : changes)
        put(fmt::format("sys/class/infiniband/{}/ports/{}/{}", name, number, file), text);
    return *this;
}

FakeNode& FakeNode::device(const std::string& name, const Files& changes) {
    for (const auto& [file, text] : changes) put(fmt::format("sys/class/infiniband/{}/{}", name, file), text);
    return *this;
}

FakeNode& FakeNode::function(const std::string& pci, const Files& changes) {
    for (const auto& [file, text] : changes) {
        (file == "driver" || file == "physfn" ? links_ : files_)[fmt::format("sys/bus/pci/devices/{}/{}", pci, file)] =
            text;
    }
    return *this;
}

FakeNode& FakeNode::module(const std::string& name, const std::string& taint, const std::string& version) {
    drop("sys/module/" + name + "/").put("sys/module/" + name + "/taint", taint);
    return version.empty() ? *this : put("sys/module/" + name + "/version", version);
}

FakeNode& FakeNode::vendor_modules(const std::string& version, const std::string& driver) {
    return module("mlx_compat", "OE")
        .module("ib_core", "OE")
        .module("ib_uverbs", "OE")
        .module(driver + "_ib", "OE")
        .module(driver + "_core", "OE", version);
}

FakeNode& FakeNode::ofed_info(const std::string& banner) {
    return put("usr/bin/ofed_info", "#!/bin/sh\n# was OFED-1.0\ncat <<END\n" + banner + ":\nEND");
}

FakeNode& FakeNode::put(const std::string& path, const std::string& text) {
    files_[path] = text;
    return *this;
}

FakeNode& FakeNode::drop(const std::string& prefix) {
    for (Files* files : {&files_, &links_}) {
        for (auto file = files->begin(); file != files->end();)
            file = starts_with(file->first, prefix) ? files->erase(file) : std::next(file);
    }
    return *this;
}

FakeNode FakeNode::later(double hours) const {
    FakeNode copy = *this;
    copy.uptime_ += 3600 * hours;
    return copy.put("proc/uptime", fmt::format("{:.2f} 1.00", copy.uptime_));
}

void FakeNode::write(const Scratch& scratch, const std::string& folder) const {
    for (const auto& [path, text] : files_)
        scratch.put(folder + path + (text == unreadable ? "/folder" : ""), text + "\n");
    for (const auto& [path, target] : links_) scratch.link(folder + path, target);
}

node::CheckResult FakeNode::inspect(const std::string& config, const FakeNode* before) const {
    const Scratch scratch;
    write(scratch, "now/");
    if (before != nullptr) before->write(scratch, "before/");
    return *node::check_capture(scratch / "now", before != nullptr ? scratch / "before" : "",
                                config::Config::parse(config, "test")->resolve("n1"));
}

std::string summary_of(const Findings& findings) {
    std::vector<std::string> lines;
    for (const Finding& finding : at_least(Severity::Warn, findings)) {
        lines.emplace_back(trim(fmt::format("{} {} {}", name_of(finding.severity), finding.code, finding.port)));
    }
    return join(lines, ", ");
}

std::string FakeNode::findings(const std::string& config, const FakeNode* before) const {
    return summary_of(inspect(config, before).findings);
}

std::string FakeNode::checked(const std::string& config) const {
    std::vector<std::string> names;
    const node::CheckResult result = inspect(config);
    for (const Port& one : result.ports()) {
        if (one.checked) names.push_back(one.name());
    }
    return join(names, " ");
}

}  // namespace ibcheck
