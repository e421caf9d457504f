#include "ibcheck/repair/uplinks.hpp"

#include <set>

#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/uplinks.hpp"
#include "ibcheck/node/leaves.hpp"
#include "ibcheck/node/notify.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/mad/uplinks.hpp"
#include "ibcheck/rpc/nearby.hpp"

namespace ibcheck::repair {
namespace {

// The few are enough to learn that a leaf is watched. The many reach from the first node of a leaf of 64 to its last.
constexpr size_t few_nearest = 8, many_nearest = 128;
// The same nodes all over the cluster, which remember the notices that have been sent.
constexpr size_t notice_keepers = 8;

using LeafAnswers = std::vector<std::pair<std::string, LeafAnswer>>;  // each with its node

std::optional<LeafReading> read_leaf(const node::Machine& machine, const Port& port, const KnownLeaf& known,
                                     WallTime now, const std::string& map_path) {
    const auto agent = machine.open_mad(port);
    const bool has_counters = any_in(port.samples, [](const Sample& sample) { return sample.end == End::Far; });
    std::optional<LeafReading> reading = agent ? mad::read_uplinks(**agent, known, has_counters, now) : std::nullopt;
    if (!reading) return std::nullopt;
    const std::string map = mad::read_name_map(map_path).value_or("");
    reading->name = mad::mapped_name(map, known.guid, reading->name);
    for (PortReading& one : reading->ports) {
        if (one.link == PortReading::Link::ToSwitch) one.far.name = mad::mapped_name(map, one.far.guid, one.far.name);
    }
    return reading;
}

// One node's try to read the leaves that are due.
class UplinkRound {
  public:
    UplinkRound(const node::CheckContext& context, rpc::Dialer& dialer, std::map<std::string, Port> due)
        : context_(context), peers_(dialer, context), cluster_(peers_.listed()), due_(std::move(due)) {}

    std::vector<judge::UplinkFinding> run() {
        change_notes([&](LeafNote& note) { note.tried = context_.now(); });
        const bool watches_all =
            all_in(due_, [&](const auto& one) { return note_of(one.first).read.watcher == context_.node; });
        if (!watches_all) confer(few_nearest);
        if (!due_.empty()) confer(many_nearest);
        if (answers_.empty() && cluster_.size() != 1) keep_where_first();
        std::vector<judge::UplinkFinding> named;
        const std::vector<KnownLeaf> leaves = read_due(named);
        if (leaves.empty()) return {};
        // What cannot be remembered would be named at every reading.
        if (const Status kept = node::keep_leaves(context_, leaves); !kept) {
            log_line("cannot save " + kept.error().message);
            return {};
        }
        std::vector<std::string> mates;
        for (const auto& [name, answer] : answers_) {
            if (!answer.on.empty()) mates.push_back(name);
        }
        ask(mates, LeafRequest{.news = leaves});
        return named;
    }

    // A spine that fails is seen from every leaf, so the first keeper that answers says what is old news.
    void send_notices(const std::vector<judge::UplinkFinding>& named) {
        LeafRequest request;
        for (const judge::UplinkFinding& one : named) rpc::add_names(request.topics, {one.topic}, 1);
        std::vector<std::string> keepers;
        for (size_t i = 0; i < notice_keepers && !cluster_.empty(); ++i)
            rpc::add_names(keepers, {cluster_[i * cluster_.size() / notice_keepers].name}, 1);
        rpc::add_names(keepers, {context_.node}, 1);
        const LeafAnswers answers = ask(keepers, request);
        std::set<std::string> told;
        if (!answers.empty()) told.insert(answers.front().second.told.begin(), answers.front().second.told.end());
        for (const judge::UplinkFinding& one : named) {
            if (told.insert(one.topic).second) node::send_notice(context_, node::cable_notice(context_, one.finding));
        }
    }

  private:
    LeafNote note_of(const std::string& guid) const {
        return context_.store().read(context_.node).value_or({}).leaves[guid];
    }

    void change_notes(const std::function<void(LeafNote&)>& change) const {
        (void)context_.store().change(context_.node, [&](State& state) {
            for (const auto& one : due_) change(state.leaves[one.first]);
        });
    }

    LeafAnswers ask(const std::vector<std::string>& nodes, const LeafRequest& request) {
        std::vector<rpc::Call> calls = peers_.call(nodes, rpc::Request::of(request), rpc::Peers::Presence::Unknown);
        rpc::wait_for(rpc::all_of(calls), Deadline::in(context_.budget.join_window));
        LeafAnswers answers;
        for (rpc::Call& call : calls) {
            if (const Result<LeafAnswer> answer = call.answer<LeafAnswer>()) answers.emplace_back(call.node(), *answer);
        }
        return answers;
    }

    // Takes the latest readings that these nodes have, and gives up the leaves that are another's to read.
    void confer(size_t nearest) {
        std::vector<std::string> nodes;
        rpc::add_names(nodes, rpc::Nearby(cluster_, context_.node).all(), nearest);
        LeafRequest request;
        for (const auto& one : due_) request.known[one.first] = note_of(one.first).read;
        answers_ = ask(nodes, request);
        std::vector<KnownLeaf> later;
        for (const auto& one : answers_) append(later, one.second.later);
        if (!later.empty()) (void)node::keep_leaves(context_, later);
        (void)context_.store().change(context_.node, [&](State& state) {
            for (const auto& one : request.known) {
                if (!takes_turn(one.first, state.leaves[one.first])) due_.erase(one.first);
            }
        });
    }

    // It gives way only once, since the node before it may have no periodic health check.
    bool takes_turn(const std::string& guid, LeafNote& note) const {
        if (note.read.watcher == context_.node) return true;
        if (!judge::is_reading_overdue(note.read, context_.settings, context_.now())) return false;
        const bool is_first = !any_in(answers_, [&](const auto& one) {
            return natural_less(one.first, context_.node) && contains(one.second.can_read, guid);
        });
        return is_first || std::exchange(note.gave_way, true);
    }

    // Behind a firewall every node is alone, and only the leaf's own ports can choose among them.
    void keep_where_first() {
        for (auto entry = due_.begin(); entry != due_.end();) {
            const auto ask_leaf = [machine = context_.machine, port = entry->second] {
                const auto agent = machine->open_mad(port);
                return agent && mad::is_first_host(**agent);
            };
            const bool is_first = walker_of(entry->second).start(context_.deadline, ask_leaf).get().value_or(false);
            entry = is_first ? std::next(entry) : due_.erase(entry);
        }
    }

    std::vector<KnownLeaf> read_due(std::vector<judge::UplinkFinding>& named) const {
        if (due_.empty()) return {};
        KnownLeaves known = node::stored_leaves(context_);
        std::map<std::string, Pending<std::optional<LeafReading>>> readings;
        for (const auto& one : due_) {
            known[one.first].guid = one.first;
            const auto read = [machine = context_.machine, port = one.second, leaf = known[one.first],
                               now = context_.now(), path = context_.settings.node_name_map] {
                return read_leaf(*machine, port, leaf, now, path);
            };
            readings.emplace(one.first, walker_of(one.second).start(context_.deadline, read));
        }
        std::vector<KnownLeaf> leaves;
        for (auto& [guid, pending] : readings) {
            const std::optional<LeafReading> reading = pending.get().value_or(std::nullopt);
            if (!reading) continue;
            KnownLeaf& leaf = leaves.emplace_back(known[guid]);
            append(named, judge::judge_uplinks(leaf, *reading, context_.settings, context_.now()));
            leaf.read.number = note_of(guid).read.number + 1;
            leaf.read.watcher = context_.node;
        }
        return leaves;
    }

    // A reading may take seconds, which the adapter's own worker cannot spare.
    Worker& walker_of(const Port& port) const { return context_.machine->worker(port.name() + " uplinks"); }

    const node::CheckContext& context_;
    rpc::Peers peers_;
    const std::vector<slurm::NodeStatus> cluster_;
    std::map<std::string, Port> due_;  // by the leaf's GUID
    LeafAnswers answers_;
};

}  // namespace

void watch_uplinks(const node::CheckContext& context, rpc::Dialer& dialer, const node::CheckResult& checked,
                   bool at_once) {
    if (!checked.remembers) return;
    std::map<std::string, LeafNote> notes = checked.state.leaves;
    std::map<std::string, Port> due;
    for (const auto& [guid, port] : node::note_leaves(context, checked)) {
        const bool is_wanted = at_once && notes[guid].read.watcher == context.node;
        if (is_wanted || judge::is_leaf_due(notes[guid], context.node, context.settings, context.now()))
            due.emplace(guid, port);
    }
    if (due.empty()) return;
    UplinkRound round(context, dialer, due);
    std::vector<judge::UplinkFinding> named;
    Record record{.event = Event::Uplinks, .ports = checked.counted_ports()};
    for (judge::UplinkFinding& one : round.run()) {
        Findings graded{one.finding};
        context.settings.grade(graded);
        name_and_sort(graded, context.node);
        append(record.findings, graded);
        if (graded.front().severity >= Severity::Warn) named.push_back({graded.front(), one.topic});
    }
    if (!record.findings.empty()) node::log_lines_of(node::Recorder(context).finish(record));
    if (!named.empty() && !context.settings.notify_program.empty()) round.send_notices(named);
}

LeafAnswer answer_leaves(const node::CheckContext& context, const LeafRequest& request) {
    if (!request.news.empty()) (void)node::keep_leaves(context, request.news);
    LeafAnswer answer;
    const Result<State> state = context.store().read(context.node);
    if (!state) return answer;
    std::optional<KnownLeaves> stored;
    for (const auto& [guid, stamp] : request.known) {
        const auto note = state->leaves.find(guid);
        if (note == state->leaves.end()) continue;
        answer.on.push_back(guid);
        if (note->second.can_read) answer.can_read.push_back(guid);
        if (!note->second.read.is_after(stamp)) continue;
        if (!stored) stored = node::stored_leaves(context);
        if (stored->count(guid) > 0) answer.later.push_back(stored->at(guid));
    }
    for (const std::string& topic : request.topics) {
        // A node that cannot keep its state gets no claim either, and must not silence the notice.
        if (!node::claim_topic(context, topic) && context.store().read(context.node).value_or({}).told.count(topic) > 0)
            answer.told.push_back(topic);
    }
    return answer;
}

}  // namespace ibcheck::repair
