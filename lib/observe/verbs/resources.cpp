#include "resources.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::verbs {
namespace {

int numa_node_of(const Endpoint& endpoint) {
    const auto text = read_file(std::string(endpoint.context->device->ibdev_path) + "/device/numa_node", 64);
    const std::optional<uint64_t> node = text ? parse_unsigned(trim(*text)) : std::nullopt;
    return node ? static_cast<int>(*node) : -1;
}

}  // namespace

Result<std::shared_ptr<Resources>> Resources::create(std::shared_ptr<const Endpoint> endpoint, Room room,
                                                     bool near_adapter) {
    auto self = std::make_shared<Resources>();
    self->endpoint = std::move(endpoint);
    self->left_ = room;
    self->buffer = map_buffer(room.bytes, near_adapter ? numa_node_of(*self->endpoint) : -1);
    if (!self->buffer) return system_error("mmap", errno);
    ibv_context* context = self->endpoint->context.get();
    self->pd.reset(ibv_alloc_pd(context));
    if (!self->pd) return system_error("ibv_alloc_pd", errno);
    self->mr.reset(ibv_reg_mr(self->pd.get(), self->buffer.get(), room.bytes, access_flags));
    if (!self->mr) return system_error("ibv_reg_mr", errno);
    self->cq.reset(ibv_create_cq(context, room.completions, nullptr, nullptr, 0));
    if (!self->cq) return system_error("ibv_create_cq", errno);
    return self;
}

uint32_t* Resources::take(Room room) {
    left_ = {left_.bytes - room.bytes, left_.completions - room.completions};
    return buffer.get() + std::exchange(taken_, taken_ + room.bytes) / sizeof(uint32_t);
}

std::optional<std::vector<ibv_wc>> Resources::poll(uint32_t qpn) {
    std::array<ibv_wc, 32> wcs{};
    for (size_t count = wcs.size(); count == wcs.size();) {
        const int result = ibv_poll_cq(cq.get(), wcs.size(), wcs.data());
        if (result < 0) return std::nullopt;
        count = static_cast<size_t>(result);
        // Unlike most of its fields, qp_num is valid in a failed completion too.
        for (size_t i = 0; i < count; ++i) polled_[wcs.at(i).qp_num].push_back(wcs.at(i));
    }
    return std::exchange(polled_[qpn], {});
}

}  // namespace ibcheck::verbs
