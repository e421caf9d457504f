#pragma once

#include <map>
#include <vector>

#include "buffer.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"

namespace ibcheck::verbs {

inline constexpr int access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

// What queue pairs need of the objects that they share.
struct Room {
    size_t bytes = 0;
    int completions = 0;
};

// The verbs objects that several queue pairs of one port share. Making or destroying each is a command to firmware.
class Resources {
  public:
    static Result<std::shared_ptr<Resources>> create(std::shared_ptr<const Endpoint> endpoint, Room room,
                                                     bool near_adapter);

    bool has(Room room) const { return room.bytes <= left_.bytes && room.completions <= left_.completions; }
    // Gives a part of the buffer that nobody has had before.
    uint32_t* take(Room room);

    // The completions of this queue pair since the last call. Nothing if the queue cannot be polled.
    std::optional<std::vector<ibv_wc>> poll(uint32_t qpn);

    std::shared_ptr<const Endpoint> endpoint;
    Buffer buffer;
    Handle<ibv_pd, ibv_dealloc_pd> pd;
    Handle<ibv_mr, ibv_dereg_mr> mr;
    Handle<ibv_cq, ibv_destroy_cq> cq;

  private:
    Room left_;
    size_t taken_ = 0;                                // bytes
    std::map<uint32_t, std::vector<ibv_wc>> polled_;  // by queue pair
};

}  // namespace ibcheck::verbs
