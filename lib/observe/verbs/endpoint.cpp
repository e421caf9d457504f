#include "ibcheck/observe/verbs/endpoint.hpp"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "addressing.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/ip_subnet.hpp"
#include "ibcheck/base/lists.hpp"

namespace ibcheck::verbs {
namespace {

using DeviceList = Handle<ibv_device*, ibv_free_device_list>;

constexpr unsigned full_member = 0x8000;

// libibverbs drops a device, with no error, when its provider cannot be loaded for want of memory or descriptors.
Status check_headroom() {
    std::vector<Descriptor> spare;
    for (int i = 0; i < 8; ++i) {
        if (!spare.emplace_back(::open("/dev/null", O_RDONLY | O_CLOEXEC)))
            return system_error("loading providers", errno);
    }
    constexpr size_t room = 16U << 20U;
    void* memory = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return system_error("loading providers", errno);
    munmap(memory, room);
    return {};
}

in6_addr gid_at(const Endpoint& endpoint, int index) {
    ibv_gid gid{};
    in6_addr address{};
    if (ibv_query_gid(endpoint.context.get(), endpoint.port, index, &gid) == 0)
        std::copy(std::begin(gid.raw), std::end(gid.raw), std::begin(address.s6_addr));
    return address;
}

// ibv_query_gid_ex is newer than some sites' OFED.
std::string gid_attribute(const Endpoint& endpoint, const char* name, int index) {
    const char* device = endpoint.context->device->ibdev_path;
    const auto text = read_file(fmt::format("{}/ports/{}/gid_attrs/{}/{}", device, endpoint.port, name, index), 64);
    return text ? std::string(trim(*text)) : "";
}

Status choose_gid(Endpoint& endpoint, const ibv_port_attr& attributes) {
    in6_addr chosen = gid_at(endpoint, 0);
    const std::optional<IpSubnet> wanted = IpSubnet::parse(endpoint.traffic.subnet);
    int best = 0;
    for (int index = 0; endpoint.address.roce && index < std::min(attributes.gid_tbl_len, 256) && best < best_gid;
         ++index) {
        const in6_addr gid = gid_at(endpoint, index);
        if (rank_gid(gid, "") == 0 || (wanted && !wanted->contains(gid))) continue;
        const int rank = rank_gid(gid, gid_attribute(endpoint, "types", index));
        if (rank <= best) continue;
        best = rank;
        chosen = gid;
        endpoint.gid_index = static_cast<uint8_t>(index);
    }
    if (endpoint.address.roce && best == 0) return wanted ? Status{} : Error{"it has no GID"};
    if (best > 1) {
        endpoint.address.subnet = subnet_of(chosen);
        endpoint.netdev = gid_attribute(endpoint, "ndevs", endpoint.gid_index);
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    endpoint.address.gid = inet_ntop(AF_INET6, &chosen, text.data(), text.size());
    return {};
}

// Each query is a command to firmware, and the table has 128 entries. A subnet manager fills it from the front.
void read_pkeys(Endpoint& endpoint, const ibv_port_attr& attributes) {
    const unsigned wanted = endpoint.address.roce ? 0 : endpoint.traffic.pkey;
    std::vector<unsigned>& found = endpoint.address.pkeys;
    constexpr unsigned longest_gap = 4;
    unsigned gap = 0;
    const auto is_enough = [&] { return !found.empty() && (wanted != 0 || gap >= longest_gap); };
    for (uint16_t index = 0; index < attributes.pkey_tbl_len && !is_enough(); ++index) {
        __be16 raw = 0;
        const unsigned entry = ibv_query_pkey(endpoint.context.get(), endpoint.port, index, &raw) == 0 ? ntohs(raw) : 0;
        const unsigned pkey = entry & ~full_member;
        gap = pkey == 0 ? gap + 1 : 0;
        if (entry > full_member && (wanted == 0 || pkey == wanted) && endpoint.pkey_indexes.emplace(pkey, index).second)
            found.push_back(pkey);
    }
}

}  // namespace

Result<std::vector<std::string>> verbs_devices(const std::vector<Port>& ports) {
    int count = 0;
    const DeviceList list(ibv_get_device_list(&count));
    // ENOSYS is a kernel without ib_uverbs, which the stack rules name.
    if (!list && errno != ENOSYS) return system_error("ibv_get_device_list", errno);
    std::vector<std::string> found;
    for (int i = 0; list && i < count; ++i) found.emplace_back(ibv_get_device_name(list.get()[i]));
    const auto unlisted = [&](const Port& port) {
        return port.checked && std::count(found.begin(), found.end(), port.adapter.name) == 0;
    };
    const Status room = any_in(ports, unlisted) ? check_headroom() : Status{};
    if (!room) return room.error();
    return found;
}

std::string library_folder() {
    Dl_info library{};
    const bool found = dladdr(dlsym(RTLD_DEFAULT, "ibv_fork_init"), &library) != 0;
    return found ? fs::path(library.dli_fname).parent_path().string() : "";
}

Result<std::shared_ptr<const Endpoint>> Endpoint::open(const Port& port) {
    auto endpoint = std::make_shared<Endpoint>();
    int count = 0;
    const DeviceList list(ibv_get_device_list(&count));
    errno = ENODEV;
    for (int i = 0; list && i < count; ++i) {
        if (port.adapter.name == ibv_get_device_name(list.get()[i]))
            endpoint->context.reset(ibv_open_device(list.get()[i]));
    }
    if (!endpoint->context) return system_error("ibv_open_device", errno);
    endpoint->traffic = port.traffic;
    endpoint->port = static_cast<uint8_t>(port.number);
    ibv_port_attr attributes{};
    if (const int error = ibv_query_port(endpoint->context.get(), endpoint->port, &attributes))
        return system_error("ibv_query_port", error);
    if (attributes.active_mtu < IBV_MTU_256) return Error{"it has no MTU yet"};
    endpoint->active = attributes.state == IBV_PORT_ACTIVE;
    endpoint->link = active_link(attributes);
    Address& address = endpoint->address;
    address.roce = attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
    address.lid = address.roce ? 0 : attributes.lid;
    if (port.is_bond()) address.legs = static_cast<unsigned>(std::max<size_t>(port.legs.size(), 2));
    address.needs_grh = address.roce || (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
    address.mtu = 128U << std::min<unsigned>(attributes.active_mtu, IBV_MTU_4096);
    read_pkeys(*endpoint, attributes);
    if (const Status chosen = choose_gid(*endpoint, attributes); !chosen) return chosen.error();
    return std::shared_ptr<const Endpoint>(endpoint);
}

std::optional<bool> Endpoint::registers_dmabuf() const {
    using Register = ibv_mr* (*)(ibv_pd*, uint64_t, size_t, uint64_t, int, int);
    // It is newer than some sites' OFED.
    const auto reg_dmabuf_mr = reinterpret_cast<Register>(dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr"));
    if (reg_dmabuf_mr == nullptr) return false;
    const Handle<ibv_pd, ibv_dealloc_pd> pd(ibv_alloc_pd(context.get()));
    if (!pd) return std::nullopt;
    // With no descriptor it must fail, and the error says how far it got.
    const Handle<ibv_mr, ibv_dereg_mr> mr(reg_dmabuf_mr(pd.get(), 0, 0, 0, -1, 0));
    if (errno == EOPNOTSUPP || errno == EPROTONOSUPPORT) return false;
    return errno == EBADF ? std::optional(true) : std::nullopt;
}

}  // namespace ibcheck::verbs
