#include <fmt/core.h>
#include <infiniband/mad.h>

#include "discover.hpp"
#include "ibcheck/base/progress.hpp"
#include "ibcheck/observe/mad/switch_errors.hpp"

namespace ibcheck::fabric {
namespace {

// Where a key or a partition keeps this host from the counters, every switch would take its time to say nothing.
constexpr size_t most_silent_at_first = 10;
constexpr int most_packets_across = 20;

class CounterReader {
  public:
    CounterReader(const Subnet& subnet, mad::Agent& agent) : subnet_(subnet), agent_(agent) {}

    std::optional<mad::ErrorCount> read(const Socket& end) {
        const unsigned lid = subnet_.routes.at(end.device).lid;
        const auto [known, is_new] = wide_.try_emplace(end.device);
        if (is_new && lid != 0 && (answers_ || wide_.size() <= most_silent_at_first))
            known->second = retried([&] { return mad::has_wide_errors(agent_, lid); });
        const std::optional<bool> wide = known->second;
        if (!wide) return std::nullopt;
        answers_ = true;
        const int port = static_cast<int>(parse_unsigned(end.port).value_or(0));
        const auto count = retried([&] { return mad::read_errors(agent_, lid, port, *wide); });
        if (!count) known->second.reset();
        return count;
    }

    size_t silent_switches() const {
        return count_where(wide_, [](const auto& entry) { return !entry.second; });
    }

  private:
    // The way to a switch may lead over the very cable that loses packets.
    template <class Ask>
    auto retried(Ask ask) const -> decltype(ask()) {
        for (int tries = answers_ ? 10 : 3; tries > 0; --tries) {
            if (auto answer = ask()) return answer;
        }
        return std::nullopt;
    }

    const Subnet& subnet_;
    mad::Agent& agent_;
    std::map<size_t, std::optional<bool>> wide_;  // by switch; nothing once it has stayed silent
    bool answers_ = false;
};

struct Reading {
    const Link* link = nullptr;
    Socket end;
    mad::ErrorCount first;
};

// An idle cable counts no damaged packets. One packet is under way at a time, which is less than discovery sends.
void send_across(const std::vector<Reading>& readings, const Subnet& subnet, mad::Agent& agent, Deadline end) {
    for (int round = 0; round < most_packets_across / 2; ++round) {
        for (const Reading& reading : readings) {
            if (end.passed()) return;
            std::vector<uint8_t> path = subnet.routes.at(reading.end.device).path;
            path.push_back(static_cast<uint8_t>(parse_unsigned(reading.end.port).value_or(0)));
            agent.get(mad::Query{
                .route = mad::Query::Route::Directed, .attribute = IB_ATTR_NODE_INFO, .path = path, .timeout_ms = 20});
        }
    }
}

}  // namespace

size_t read_rising_errors(const Fabric& fabric, const Subnet& subnet, mad::Agent& agent, Seconds pause,
                          Errors& errors) {
    CounterReader reader(subnet, agent);
    ProgressLine progress;
    std::vector<Reading> readings;
    for (const Link& link : fabric.links) {
        if (link.subnet != subnet.name || !fabric.joins_switches(link)) continue;
        if (progress.due()) progress.show(fmt::format("reading the errors of port {}", readings.size()));
        for (const Socket& end : link.ends) {
            if (const auto count = reader.read(end)) readings.push_back({&link, end, *count});
        }
    }
    if (readings.empty()) return reader.silent_switches();
    const Deadline again = Deadline::in(pause);
    send_across(filtered(readings, [](const Reading& one) { return one.first.sum > 0; }), subnet, agent, again);
    send_across(filtered(readings, [](const Reading& one) { return one.first.sum == 0; }), subnet, agent, again);
    sleep_until(again);
    for (const Reading& reading : readings) {
        if (progress.due())
            progress.show(fmt::format("reading the errors of port {} again", &reading - readings.data()));
        const mad::ErrorCount second = reader.read(reading.end).value_or(reading.first);
        LinkErrors& counted = errors[reading.link];
        // If it went down, somebody has cleared it.
        counted.rise += second.sum - std::min(second.sum, reading.first.sum);
        counted.saturated = counted.saturated || second.saturated;
    }
    return reader.silent_switches();
}

}  // namespace ibcheck::fabric
