#include "anchors.hpp"

#include <cstring>

namespace ibcheck::explain {
namespace {

constexpr size_t key_size = sizeof(uint32_t);
constexpr unsigned key_bits = 14;

size_t key_at(const char* text) {
    uint32_t bytes = 0;
    std::memcpy(&bytes, text, key_size);
    return (bytes * 0x9e3779b1U) >> (32 - key_bits);
}

// Formats by a hash of their anchor's first bytes. Bucket 0 is for no format.
struct Index {
    std::array<uint8_t, 1U << key_bits> bucket_of{};
    std::vector<Formats> buckets{1};

    Index() {
        for (const auto family :
             {mpi_formats, ucx_formats, nccl_formats, storage_formats, ibdiagnet_formats, verbs_formats}) {
            for (Format& format : family()) {
                uint8_t& bucket = bucket_of[key_at(format.anchor.data())];
                if (bucket == 0) {
                    bucket = static_cast<uint8_t>(buckets.size());
                    buckets.emplace_back();
                }
                buckets[bucket].push_back(std::move(format));
            }
        }
    }
};

}  // namespace

void find_anchors(std::string_view text, std::vector<Hit>& hits) {
    static const Index index;
    hits.clear();
    for (size_t start = 0; start + key_size <= text.size(); ++start) {
        const uint8_t bucket = index.bucket_of[key_at(text.data() + start)];
        if (bucket == 0) continue;
        for (const Format& format : index.buckets[bucket]) {
            if (text.substr(start, format.anchor.size()) == format.anchor) hits.push_back({start, &format});
        }
    }
}

}  // namespace ibcheck::explain
