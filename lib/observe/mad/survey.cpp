#include "ibcheck/observe/mad/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/random.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/observe/mad/field.hpp"
#include "ibcheck/observe/mad/link.hpp"
#include "samples.hpp"

namespace ibcheck::mad {
namespace {

using Route = Query::Route;
using namespace std::chrono_literals;

// The kinds of query. Each backs off by itself, because a site can lock one and leave the others open.
constexpr const char* of_neighbour = "its neighbour";
constexpr const char* of_far_counters = "its neighbour's counters";
constexpr const char* of_own_counters = "its own 64-bit counters";
constexpr const char* of_error_details = "its neighbour's kinds of errors";
constexpr const char* of_subnet_manager = "the subnet manager";
constexpr const char* of_fdr10 = "FDR10";

constexpr unsigned mellanox = 0x2c9;

// At a large job after a failover, every port asks the subnet manager's one port, which drops what it cannot queue.
// LIDs are mostly given out in order, so a turn by LID spreads a large fabric over 0.4 s and delays no small one.
std::chrono::microseconds turn_at_subnet_manager(unsigned lid) {
    return 50us * (lid % 8192);
}

// The questions to one port, most needed first. What the budget leaves out is asked next time.
class PortSurvey {
  public:
    PortSurvey(Port& port, FabricCache& cache, WallTime now, Findings& notes)
        : port_(port), cache_(cache), now_(now), notes_(notes) {}

    void run(const AgentOpener& open) {
        if (backed_off(of_neighbour)) return;
        auto agent = open(port_);
        if (!agent) return back_off(of_neighbour, agent.error().message);
        agent_ = std::move(*agent);
        const std::optional<Reply> node =
            ask(of_neighbour, Query{.route = Route::OneHop, .attribute = IB_ATTR_NODE_INFO});
        if (!node) return;
        meet(*node);
        // A switch keeps its LID and capabilities in port 0. They are never cached: a stale LID is another switch.
        const std::optional<Reply> far = ask(
            of_neighbour, Query{.route = Route::OneHop, .attribute = IB_ATTR_PORT_INFO, .port = cache_.neighbour_port});
        const std::optional<Reply> base =
            cache_.neighbour_is_switch
                ? ask(of_neighbour, Query{.route = Route::OneHop, .attribute = IB_ATTR_PORT_INFO, .port = 0})
                : far;
        const std::optional<Reply> own =
            ask(of_neighbour, Query{.route = Route::Own, .attribute = IB_ATTR_PORT_INFO, .port = port_.number});
        if (!far || !base || !own) return;
        cache_.backoffs.erase(of_neighbour);
        read_rates(LinkEnd::from(*own, *own), LinkEnd::from(*far, *base), field(*node, IB_NODE_VENDORID_F) == mellanox);
        // The names come first, since a switch that shares no partition with the port leaves the rest unanswered.
        read_names();
        read_far_counters(field(*base, IB_PORT_LID_F));
        read_own_counters();
        read_error_details();
    }

  private:
    bool backed_off(const char* topic) const {
        const auto found = cache_.backoffs.find(topic);
        // A wait of more than a day means that the clock was set back.
        return found != cache_.backoffs.end() && now_ < found->second.until && found->second.until - now_ <= 24h;
    }

    // A refused packet raises a trap at the subnet manager, so the wait doubles from 5 minutes to a day.
    void back_off(const char* topic, const std::string& cause) {
        Backoff& backoff = cache_.backoffs[topic];
        backoff.until = now_ + std::min<std::chrono::seconds>(5min * (1 << std::min(backoff.failures, 9U)), 24h);
        if (++backoff.failures > 1) return;
        notes_.push_back(code::check_skipped(port_, fmt::format("cannot ask about {}: {}; backing off", topic, cause)));
    }

    std::optional<Reply> ask(const char* topic, const Query& query) {
        if (timed_out_ || sent_ >= max_packets_per_port || backed_off(topic)) return std::nullopt;
        ++sent_;
        Reply reply = agent_->get(query);
        // Management packets have no flow control, and all the hosts of a switch ask at once.
        const bool was_answered_before = !cache_.neighbour_guid.empty() && cache_.backoffs.count(topic) == 0;
        const bool may_be_lost = reply.kind == Reply::Kind::Unanswered && was_answered_before;
        if ((may_be_lost || reply.kind == Reply::Kind::Busy) && !std::exchange(retried_, true)) {
            sleep_until(Deadline::in(std::chrono::microseconds(random_number() % 20'000)));
            reply = agent_->get(query);
        }
        if (reply.kind == Reply::Kind::Answered) return reply;
        timed_out_ = reply.kind == Reply::Kind::Unanswered;
        back_off(topic, timed_out_ ? "no answer" : "refused");
        return std::nullopt;
    }

    void meet(const Reply& node) {
        const std::string guid = guid_text(wide_field(node, IB_NODE_GUID_F));
        if (guid != cache_.neighbour_guid) {
            cache_.subnet_manager.clear();
            cache_.description.reset();
            cache_.far_wide.reset();
            cache_.neighbour_lid = 0;
        }
        cache_.neighbour_guid = guid;
        cache_.neighbour_port = static_cast<int>(field(node, IB_NODE_LOCAL_PORT_F));
        cache_.neighbour_is_switch = field(node, IB_NODE_TYPE_F) == IB_NODE_SWITCH;
    }

    void read_rates(LinkEnd host, LinkEnd far, bool far_is_mellanox) {
        // XDR's fields are newer than this libibmad, and an SMI device sees one plane of the link.
        if (host.runs_xdr || (port_.rate && port_.rate->speed == "XDR") || !port_.smi) return;
        if (host.may_run_fdr10() && far_is_mellanox && starts_with(port_.adapter.driver, "mlx")) {
            const auto own = ask(
                of_fdr10, Query{.route = Route::Own, .attribute = IB_ATTR_MLNX_EXT_PORT_INFO, .port = port_.number});
            const auto other = ask(
                of_fdr10,
                Query{.route = Route::OneHop, .attribute = IB_ATTR_MLNX_EXT_PORT_INFO, .port = cache_.neighbour_port});
            if (own && other) {
                host.add_fdr10(*own);
                far.add_fdr10(*other);
                cache_.backoffs.erase(of_fdr10);
            }
        }
        rate_link(host, far, port_.neighbour.emplace());
    }

    // Only attributes that an agent advertises are asked for: mlx5 answers any other in PortCounters' layout.
    bool learn_width(const char* topic, unsigned lid, std::optional<bool>& wide) {
        if (wide) return true;
        if (const auto info = ask(topic, Query{.route = Route::Performance, .attribute = CLASS_PORT_INFO, .lid = lid}))
            wide = advertises_wide_errors(*info);
        return wide.has_value();
    }

    void read_counters(const char* topic, unsigned lid, int port, Sample sample) {
        const uint16_t attribute = sample.wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS;
        const std::optional<Reply> reply =
            ask(topic, Query{.route = Route::Performance, .attribute = attribute, .port = port, .lid = lid});
        if (!reply) return;
        cache_.backoffs.erase(topic);
        sample.values = read_counts(*reply, sample.wide);
        if (sample.end == End::Far) cache_.neighbour_lid = lid;
        if (sample.end == End::Host) sample.values.erase(std::string(traffic_counter));
        port_.samples.push_back(std::move(sample));
    }

    void read_far_counters(unsigned lid) {
        if (lid == 0 || !port_.active() || !learn_width(of_far_counters, lid, cache_.far_wide)) return;
        const std::string source =
            fmt::format("{}:{}{}", cache_.neighbour_guid, cache_.neighbour_port, *cache_.far_wide ? "/64" : "");
        read_counters(of_far_counters, lid, cache_.neighbour_port,
                      {.source = source, .end = End::Far, .wide = *cache_.far_wide});
    }

    // sysfs already gives the narrow ones.
    void read_own_counters() {
        if (!port_.active() || !learn_width(of_own_counters, port_.lid, cache_.host_wide) || !*cache_.host_wide) return;
        read_counters(of_own_counters, port_.lid, port_.number,
                      {.source = "counters/64", .end = End::Host, .wide = true});
    }

    // The attribute is optional, and mlx5 answers it in another layout, so only a switch is asked.
    void read_error_details() {
        const auto is_far = [](const Sample& sample) { return sample.end == End::Far; };
        const auto far = std::find_if(port_.samples.begin(), port_.samples.end(), is_far);
        if (far == port_.samples.end() || !cache_.neighbour_is_switch) return;
        const std::string name(not_physical_counter);
        if (far->values.at(std::string(receive_counter)) == 0) {
            far->values[name] = 0;
            return;
        }
        const std::optional<Reply> details = ask(of_error_details, Query{.route = Route::Performance,
                                                                         .attribute = IB_GSI_PORT_RCV_ERROR_DETAILS,
                                                                         .port = cache_.neighbour_port,
                                                                         .lid = cache_.neighbour_lid});
        if (!details) return;
        cache_.backoffs.erase(of_error_details);
        far->values[name] = field(*details, IB_PC_RCV_MALFORMED_PKT_ERR_F) + field(*details, IB_PC_RCV_BUF_OVR_ERR_F);
    }

    void read_names() {
        if (cache_.subnet_manager.empty() && port_.active() && port_.sm_lid != 0 && !backed_off(of_subnet_manager)) {
            sleep_until(Deadline::in(turn_at_subnet_manager(port_.lid)));
            if (const auto manager =
                    ask(of_subnet_manager,
                        Query{.route = Route::Lid, .attribute = IB_ATTR_NODE_INFO, .lid = port_.sm_lid})) {
                cache_.subnet_manager = guid_text(wide_field(*manager, IB_NODE_PORT_GUID_F));
                cache_.backoffs.erase(of_subnet_manager);
            }
        }
        if (cache_.description) return;
        if (const auto reply = ask(of_neighbour, Query{.route = Route::OneHop, .attribute = IB_ATTR_NODE_DESC}))
            cache_.description = description_of(*reply);
    }

    Port& port_;
    FabricCache& cache_;
    WallTime now_;
    Findings& notes_;
    std::unique_ptr<Agent> agent_;
    int sent_ = 0;
    bool timed_out_ = false, retried_ = false;
};

bool has_moved(const Port& port, const FabricCache& cache) {
    return port.active() && (cache.lid != port.lid || cache.sm_lid != port.sm_lid);
}

}  // namespace

// Omni-Path calls itself InfiniBand and speaks other packets.
bool can_ask(const Port& port) {
    return port.checked && port.link_layer == LinkLayer::InfiniBand && (port.smi || port.smi_port) &&
           !port.adapter.is_omni_path() && (port.active() || port.state == PortState::Init);
}

bool neighbour_answers(const Port& port, const std::map<std::string, FabricCache>& caches) {
    const auto cache = caches.find(port.key());
    return can_ask(port) && port.neighbour && cache != caches.end() && cache->second.backoffs.count(of_neighbour) == 0;
}

Findings survey(std::vector<Port>& ports, std::map<std::string, FabricCache>& caches, WallTime now,
                const AgentOpener& open) {
    Findings notes;
    for (Port& port : ports) {
        if (!can_ask(port)) continue;
        FabricCache& cache = caches[port.key()];
        if (has_moved(port, cache)) {
            cache = FabricCache();
            cache.lid = port.lid;
            cache.sm_lid = port.sm_lid;
        }
        PortSurvey(port, cache, now, notes).run(open);
    }
    return notes;
}

void recall_fabric(std::vector<Port>& ports, const std::map<std::string, FabricCache>& caches) {
    for (Port& port : ports) {
        const auto found = caches.find(port.key());
        if (!port.checked || port.is_roce() || found == caches.end() || found->second.neighbour_guid.empty() ||
            has_moved(port, found->second))
            continue;
        const FabricCache& cache = found->second;
        Neighbour& neighbour = port.neighbour ? *port.neighbour : port.neighbour.emplace();
        neighbour.guid = cache.neighbour_guid;
        neighbour.port = cache.neighbour_port;
        neighbour.is_switch = cache.neighbour_is_switch;
        neighbour.lid = cache.neighbour_lid;
        neighbour.name = switch_name(cache.description.value_or(""), neighbour.guid);
        port.subnet_manager = cache.subnet_manager;
    }
}

}  // namespace ibcheck::mad
