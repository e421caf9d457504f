#include <arpa/inet.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "objects.hpp"

namespace strict {

thread_local std::string root;
std::string listings = "/tmp/queue-pairs/";

void violation(const std::string& rule) {
    std::fprintf(stderr, "strict verbs: %s\n", rule.c_str());
    std::abort();
}

std::string port_folder(ibv_context* context, unsigned port) {
    return std::string(context->device->ibdev_path) + "/ports/" + std::to_string(port) + "/";
}

std::string port_file(ibv_context* context, unsigned port, const std::string& name) {
    return first_word(port_folder(context, port) + name);
}

unsigned port_number(ibv_context* context, unsigned port, const std::string& name) {
    return static_cast<unsigned>(std::strtoul(port_file(context, port, name).c_str(), nullptr, 0));
}

ibv_gid port_gid(ibv_context* context, unsigned port, int index) {
    ibv_gid gid{};
    inet_pton(AF_INET6, port_file(context, port, "gids/" + std::to_string(index)).c_str(), gid.raw);
    return gid;
}

std::optional<int> roce_gid_index(ibv_context* context, unsigned port) {
    if (port_file(context, port, "link_layer") != "Ethernet") return std::nullopt;
    for (int index = 0; index < gid_slots; ++index) {
        const std::string type = first_line(port_folder(context, port) + "gid_attrs/types/" + std::to_string(index));
        if (type == "RoCE v2" && port_gid(context, port, index).raw[10] == 0xff) return index;
    }
    return 0;
}

namespace {

// The last RoCE address that this thread has read.
thread_local in_addr last_address{};

// From "200 Gb/sec (4X HDR)". As in the kernel, a speed that does not fit into the field is reported as NDR.
void put_rate(const std::string& path, ibv_port_attr& attributes) {
    const std::string rate = first_line(path);
    const auto has = [&](const std::string& part) { return rate.find(part) != std::string::npos; };
    unsigned code = 1;
    for (const char* width : {"(1X", "(4X", "(8X", "(12X", "(2X"}) {
        if (has(width)) attributes.active_width = static_cast<uint8_t>(code);
        code *= 2;
    }
    code = 1;
    for (const char* speed : {"SDR)", "DDR)", "QDR)", "FDR10)", "FDR)", "EDR)", "HDR)", "NDR)", "XDR)"}) {
        if (has(speed)) attributes.active_speed = static_cast<uint8_t>(std::min(code, 128U));
        code *= 2;
    }
    attributes.port_cap_flags2 = has("XDR") ? 0x1c00 : 0x400;
}

}  // namespace
}  // namespace strict

using namespace strict;

extern "C" {

ibv_device**(ibv_get_device_list)(int* num_devices) {
    // As in libibverbs, each call looks again, and a device that is open outlives the list.
    static auto& mutex = *new std::mutex;
    static auto& known = *new std::map<std::string, ibv_device>;
    const std::lock_guard lock(mutex);
    std::vector<ibv_device*> all;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(root + std::string(devices), absent)) {
        const auto [device, is_new] = known.try_emplace(entry.path().string());
        if (is_new) entry.path().filename().string().copy(device->second.name, IBV_SYSFS_NAME_MAX - 1);
        if (is_new) entry.path().string().copy(device->second.ibdev_path, IBV_SYSFS_PATH_MAX - 1);
        all.push_back(&device->second);
    }
    auto** list = new ibv_device* [all.size() + 1] {};
    std::copy(all.begin(), all.end(), list);
    if (num_devices != nullptr) *num_devices = static_cast<int>(all.size());
    return list;
}

void ibv_free_device_list(ibv_device** list) {
    delete[] list;
}

const char* ibv_get_device_name(ibv_device* device) {
    return device->name;
}

ibv_context* ibv_open_device(ibv_device* device) {
    command_firmware(device->name, "open");
    while (first_word(std::string(device->ibdev_path) + "/ports/1/fault") == "open") usleep(10'000);
    auto* context = new ibv_context{};
    context->device = device;
    context->ops.post_send = post_send;
    context->ops.post_recv = post_recv;
    context->ops.poll_cq = poll_cq;
    return context;
}

int ibv_close_device(ibv_context* context) {
    command_firmware(context->device->name, "close");
    delete context;
    return 0;
}

// The caller's structure is a whole ibv_port_attr, whatever the old prototype says.
int(ibv_query_port)(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
    auto& attributes = *reinterpret_cast<ibv_port_attr*>(port_attr);
    command_firmware(context->device->name, "attributes", port_query);
    attributes.state = static_cast<ibv_port_state>(port_number(context, port_num, "state"));
    attributes.lid = static_cast<uint16_t>(port_number(context, port_num, "lid"));
    attributes.sm_lid = static_cast<uint16_t>(port_number(context, port_num, "sm_lid"));
    attributes.port_cap_flags = port_number(context, port_num, "cap_mask");
    put_rate(port_folder(context, port_num) + "rate", attributes);
    attributes.active_mtu = port_file(context, port_num, "mtu") == "2048" ? IBV_MTU_2048 : IBV_MTU_4096;
    const bool roce = roce_gid_index(context, port_num).has_value();
    attributes.link_layer = roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
    attributes.gid_tbl_len = roce ? gid_slots : 1;
    attributes.pkey_tbl_len = pkey_slots;
    attributes.flags = port_file(context, port_num, "grh_required").empty() ? 0 : IBV_QPF_GRH_REQUIRED;
    return 0;
}

int ibv_query_gid(ibv_context* context, uint8_t port_num, int index, ibv_gid* gid) {
    require(index < (roce_gid_index(context, port_num) ? gid_slots : 1), "a GID index beyond the table");
    *gid = port_gid(context, port_num, index);
    if (gid->raw[10] == 0xff && gid->raw[0] == 0) std::memcpy(&last_address, &gid->raw[12], sizeof last_address);
    return 0;
}

// No real interface has a made-up port's address.
int getifaddrs(ifaddrs** ifap) {
    if (last_address.s_addr == 0) return reinterpret_cast<decltype(&getifaddrs)>(dlsym(RTLD_NEXT, "getifaddrs"))(ifap);
    struct Interface {
        ifaddrs entry;
        sockaddr_in address, mask;
    };
    // freeifaddrs frees it as one block.
    auto* one = static_cast<Interface*>(std::calloc(1, sizeof(Interface)));
    one->address = {AF_INET, 0, last_address};
    one->mask = {AF_INET, 0, {htonl(0xffffff00)}};
    one->entry.ifa_addr = reinterpret_cast<sockaddr*>(&one->address);
    one->entry.ifa_netmask = reinterpret_cast<sockaddr*>(&one->mask);
    *ifap = &one->entry;
    return 0;
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
    require(index < pkey_slots, "a P_Key index beyond the table");
    command_firmware(context->device->name, "pkeys");
    *pkey = htons(static_cast<uint16_t>(port_number(context, port_num, "pkeys/" + std::to_string(index))));
    return 0;
}
}
