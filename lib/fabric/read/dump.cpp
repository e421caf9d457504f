#include <fmt/core.h>
#include <re2/re2.h>

#include <set>
#include <sstream>
#include <unordered_map>

#include "lines.hpp"

namespace ibcheck::fabric {
namespace {

// None of these needs a blank or the start of a line, since a log may drop tabs and may put the time first.
const RE2& device_line() {
    static const RE2 regex(R"re((Switch|Ca|Hca|Rt)\s*(\d{1,3})\s*"([^"]+)"(?:\s*#[^"]*"(.*)")?)re", RE2::Latin1);
    return regex;
}

const RE2& port_line() {
    static const RE2 regex(R"re(\[(\d{1,3})\](?:\[ext \d+\])?(?:\(\w+\))?\s*"([^"]+)"\[(\d{1,3})\])re", RE2::Latin1);
    return regex;
}

struct PortLine {
    int port = 0, far_port = 0;
    std::string far_id, far_description;
    std::optional<Rate> rate;
    size_t line = 0;
};

// A device and its ports.
struct Block {
    std::string id;
    Device device;
    std::vector<PortLine> ports;
    size_t run = 0, line = 0;
};

// ibnetdiscover's id is a letter, a dash and the GUID.
std::string guid_in(const std::string& id) {
    const bool has_guid = id.size() == 18 && id[1] == '-' && parse_unsigned(id.substr(2), 16);
    return has_guid ? "0x" + lower(id.substr(2)) : printable(id);
}

std::optional<Rate> rate_in(std::string_view text) {
    static const RE2 regex(R"((12|[1248])[xX]([A-Z]DR(?:10)?)\b)", RE2::Latin1);
    static const std::map<std::string, double> lane_gbps{{"SDR", 2.5},  {"DDR", 5},   {"QDR", 10},
                                                         {"FDR10", 10}, {"FDR", 14},  {"EDR", 25},
                                                         {"HDR", 50},   {"NDR", 100}, {"XDR", 200}};
    Rate rate;
    if (!RE2::PartialMatch({text.data(), text.size()}, regex, &rate.lanes, &rate.speed)) return std::nullopt;
    const auto lane = lane_gbps.find(rate.speed);
    if (lane == lane_gbps.end()) return std::nullopt;
    rate.gbps = rate.lanes * lane->second;
    return rate;
}

class BlockReader {
  public:
    Result<std::vector<Block>> read(const std::string& plain) {
        std::istringstream lines(plain);
        // An entry waits for the next line, which has the rest of it if a terminal has wrapped it.
        std::string entry;
        size_t entry_line = 0;
        size_t number = 0;
        for (std::string line; std::getline(lines, line);) {
            ++number;
            if (continues(entry, line)) {
                entry += line;
                continue;
            }
            if (const Status taken = take(entry, entry_line); !taken) return taken.error();
            entry = std::move(line);
            entry_line = number;
        }
        if (const Status taken = take(entry, entry_line); !taken) return taken.error();
        erase_where(blocks_, [&](const Block& block) { return repeated_runs_.count(block.run) > 0; });
        return std::move(blocks_);
    }

  private:
    static bool has_id(const std::string& line) {
        static const RE2 id(R"("[SHR]-[0-9a-f]{4})", RE2::Latin1);
        return RE2::PartialMatch(line, id);
    }

    static bool continues(const std::string& entry, const std::string& line) {
        static const RE2 whole(R"((x([A-Z]DR(10)?|\?+)( .*)?|lmc \d+|^\W*Ca\b.*#.*".*")\s*$)", RE2::Latin1);
        return !trim(line).empty() && !has_id(line) && has_id(entry) && !RE2::PartialMatch(entry, whole);
    }

    Status take(const std::string& entry, size_t line) {
        static const RE2 model_line(R"(\bdevid=0x([0-9a-fA-F]{1,8})\b)", RE2::Latin1);
        if (contains(entry, "# Topology file: generated")) ++run_;
        if (starts_with(trim(entry), "#")) return {};
        PortLine port{.line = line};
        re2::StringPiece rest(entry);
        if (RE2::FindAndConsume(&rest, port_line(), &port.port, &port.far_id, &port.far_port))
            return add_port(std::move(port), {rest.data(), rest.size()});
        Block block{.run = run_, .line = line};
        std::string kind;
        if (RE2::PartialMatch(entry, device_line(), &kind, &block.device.ports, &block.id, &block.device.description))
            return add_device(std::move(block), kind);
        if (RE2::PartialMatch(entry, model_line, RE2::Hex(&model_)) || !has_id(entry)) return {};
        return error_at(line, "this is neither a whole device nor a whole port: " + shorten(entry, 80));
    }

    Status add_device(Block block, const std::string& kind) {
        using Kind = Device::Kind;
        Device& device = block.device;
        device.kind = kind == "Switch" ? Kind::Switch : kind == "Rt" ? Kind::Router : Kind::Adapter;
        device.guid = guid_in(block.id);
        device.description = printable(trim(device.description.empty() ? device.guid : device.description));
        device.model = std::exchange(model_, 0);
        // The two ports of one adapter may be on two subnets, so only a switch shows that a run was repeated.
        const auto [first, is_new] = switches_.try_emplace(block.id, blocks_.size());
        if (!is_new && device.is_switch()) {
            const Block& earlier = blocks_[std::exchange(first->second, blocks_.size())];
            if (earlier.run == run_)
                return error_at(block.line, fmt::format("line {} has described {} already", earlier.line, block.id));
            repeated_runs_.insert(earlier.run);
        }
        blocks_.push_back(std::move(block));
        return {};
    }

    Status add_port(PortLine port, std::string_view comment) {
        if (blocks_.empty() || blocks_.back().run != run_)
            return error_at(port.line, "a port comes before any device, so the start of the dump is missing");
        const size_t opening = comment.find('"');
        const size_t closing = comment.rfind('"');
        if (opening != closing) port.far_description = trim(comment.substr(opening + 1, closing - opening - 1));
        port.rate = rate_in(comment.substr(closing + 1));
        blocks_.back().ports.push_back(std::move(port));
        return {};
    }

    std::vector<Block> blocks_;
    std::unordered_map<std::string, size_t> switches_;  // by id, the latest block
    std::set<size_t> repeated_runs_;
    size_t run_ = 0;
    unsigned model_ = 0;
};

// Each cable stands in a dump twice, once under each end.
class LinkJoiner {
  public:
    Result<Fabric> join(const std::vector<Block>& blocks) {
        for (const Block& block : blocks) {
            if (ids_.try_emplace(block.id, fabric_.devices.size()).second) fabric_.devices.push_back(block.device);
        }
        // The switches come first, and they describe their hosts too. So a dump that ends among the hosts is whole.
        const bool reaches_hosts = any_in(blocks, [](const Block& block) { return block.device.is_adapter(); });
        for (const Block& block : blocks) {
            for (const PortLine& port : block.ports) {
                if (reaches_hosts && starts_with(port.far_id, "H-")) add_far_adapter(port);
                if (const Status added = add(block, port); !added) return added.error();
            }
        }
        for (Link& link : links_) fabric_.connect(std::move(link));
        return std::move(fabric_);
    }

  private:
    void add_far_adapter(const PortLine& port) {
        if (!ids_.try_emplace(port.far_id, fabric_.devices.size()).second) return;
        fabric_.devices.push_back(Device{.kind = Device::Kind::Adapter,
                                         .guid = guid_in(port.far_id),
                                         .description = printable(port.far_description)});
    }

    Status add(const Block& block, const PortLine& port) {
        const auto far_device = ids_.find(port.far_id);
        if (far_device == ids_.end())
            return error_at(port.line, port.far_id + " is described nowhere, so the dump is cut short");
        const Socket near{ids_.at(block.id), std::to_string(port.port)};
        const Socket far{far_device->second, std::to_string(port.far_port)};
        const size_t at_near = link_at_.try_emplace(near, links_.size()).first->second;
        const size_t at_far = link_at_.try_emplace(far, links_.size()).first->second;
        if (at_near != at_far) {
            return error_at(port.line, fmt::format("line {} has another cable at one of these two ports",
                                                   links_[std::min(at_near, at_far)].line));
        }
        if (at_near == links_.size())
            links_.push_back(Link{.ends = {near, far}, .subnet = std::to_string(block.run), .line = port.line});
        std::optional<Rate>& rate = links_[at_near].rate;
        if (port.rate && (!rate || port.rate->gbps < rate->gbps)) rate = port.rate;
        return {};
    }

    Fabric fabric_;
    std::vector<Link> links_;
    std::unordered_map<std::string, size_t> ids_;
    std::map<Socket, size_t> link_at_;
};

}  // namespace

bool has_dump(const std::string& plain) {
    return RE2::PartialMatch(plain, port_line());
}

Result<Fabric> parse_dump(const std::string& text) {
    const Result<std::vector<Block>> blocks = BlockReader().read(plain_lines(text));
    if (!blocks) return blocks.error();
    if (blocks->empty()) return Error{"it has no output of ibnetdiscover, which must be run without -p, -l or -H"};
    Result<Fabric> fabric = LinkJoiner().join(*blocks);
    if (fabric && fabric->links.empty()) return error_at(blocks->back().line, "no device up to here has a cable");
    return fabric;
}

}  // namespace ibcheck::fabric
