#include "fake_cluster.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "fake_node.hpp"
#include "ibcheck/base/random.hpp"
#include "strict_verbs/objects.hpp"

namespace ibcheck {
namespace {

constexpr Seconds long_enough{120};

// One check's way to the cluster's one scheduler.
class SharedScheduler : public slurm::Scheduler {
  public:
    SharedScheduler(Scheduler& real, std::mutex& mutex) : real_(real), mutex_(mutex) {}

    Result<Json::Value> ask(const slurm::SlurmRequest& request) override {
        const std::lock_guard lock(mutex_);
        return real_.ask(request);
    }
    Seconds time_left() const override { return real_.time_left(); }

  private:
    Scheduler& real_;
    std::mutex& mutex_;
};

// As with MUNGE, a credential says who made it.
class NamingAuthenticator : public rpc::Authenticator {
  public:
    NamingAuthenticator(rpc::SharedAuthenticator key, uid_t user) : key_(std::move(key)), user_(user) {}

    Result<rpc::Signed> sign(const std::string& claim) const override {
        Result<rpc::Signed> made = key_->sign(claim);
        if (made && user_ != 0) made->credential += " " + std::to_string(user_);
        return made;
    }
    Result<rpc::Verified> verify(const std::string& credential, const std::string& claim) const override {
        const size_t gap = std::min(credential.find(' '), credential.size());
        Result<rpc::Verified> verified = key_->verify(credential.substr(0, gap), claim);
        if (verified) verified->user = static_cast<uid_t>(parse_unsigned(trim(credential.substr(gap))).value_or(0));
        return verified;
    }

  private:
    const rpc::SharedAuthenticator key_;
    const uid_t user_;
};

HookAnswer read_hook_answer(rpc::Channel channel) {
    HookAnswer answer;
    while (!answer.done) {
        const std::optional<std::string> line = channel.receive_line(Deadline::in(long_enough));
        if (!line) break;
        answer.done = *line == "done";
        answer.stopped = answer.stopped || *line == "stopped";
        if (const Result<Record> record = from_json_text<Record>(*line)) answer.record = *record;
    }
    return answer;
}

}  // namespace

rpc::Channel FakeNetwork::dial(const std::string& address, unsigned port) const {
    ++dials;
    Result<rpc::Channel> channel = rpc::dial_locally(blocked ? "" : path_of(address, port));
    if (channel) return std::move(*channel);
    rpc::Channel refused;
    refused.close("Connection refused");
    return refused;
}

Result<rpc::SharedAuthenticator> FakeNetwork::open(const rpc::AuthenticatorChoice&) const {
    const std::string path = folder_ + "/" + host_ + ".key";
    if (const Status written = replace_shared_file(path, key_); !written) return written.error();
    chmod(path.c_str(), 0600);
    const Result<rpc::SharedAuthenticator> key = rpc::open_key_file(path, rpc::KeyReaders::AsSlurm);
    if (!key) return key.error();
    return rpc::SharedAuthenticator(std::make_shared<NamingAuthenticator>(*key, user));
}

struct FakeCluster::Node : node::Machine {
    Node(FakeCluster& of, const std::string& own)
        : Machine(of.scratch_ / own + "/"), cluster(of), name(own), network(of.scratch_.path(), own) {}
    ~Node() override {
        agent.reset();
        end_workers();
    }

    WallTime now() const override {
        return wall_now() + std::chrono::duration_cast<std::chrono::seconds>(cluster.clock_offset_.load());
    }
    std::string host_name() const override { return name; }
    unsigned cpus() const override { return 8; }
    node::Store& store(const std::string& /*folder*/, Seconds patience) override {
        return Machine::store(cluster.scratch_ / name + "/var", patience);
    }
    Result<slurm::SlurmConf> slurm_conf() const override {
        return slurm::SlurmConf::load(cluster.scratch_ / "slurm.conf");
    }
    std::unique_ptr<slurm::Scheduler> open_slurm(Deadline) const override {
        return std::make_unique<SharedScheduler>(cluster.slurm, cluster.slurm_mutex_);
    }
    Result<std::vector<std::string>> verbs_devices(const std::vector<Port>& ports) const override {
        strict::root = cluster.scratch_ / name;
        return Machine::verbs_devices(ports);
    }
    Result<std::shared_ptr<const verbs::Endpoint>> open_port(const Port& port) const override {
        strict::root = cluster.scratch_ / name;
        return Machine::open_port(port);
    }
    Result<std::unique_ptr<mad::Agent>> open_mad(const Port& port) const override {
        if (cluster.fabric.devices.count(port.lid) == 0) return Error{"ib_umad is not loaded"};
        return cluster.fabric.agent_of(port.lid);
    }

    FakeCluster& cluster;
    const std::string name;
    FakeNetwork network;
    Seconds booted{-5000};  // by the cluster's clock
    std::optional<agent::Agent> agent;
};

FakeCluster::FakeCluster(size_t nodes, const std::string& slurm_lines, size_t rails) : rails_(rails) {
    slurm.all.clear();
    slurm.add_nodes(nodes);
    slurm.the_job.batch_host = "n1";
    slurm.refused = {"accounted_runs"};
    scratch_.put("slurm.conf", fmt::format("NodeName=n[1-{}]\n{}\n", nodes, slurm_lines));
    scratch_.put("plugstack.conf", "optional /lib/spank_ibcheck.so config=" + scratch_ / "ibcheck.conf");
    scratch_.put("queue-pairs/keep", "");
    strict::listings = scratch_ / "queue-pairs/";
    for (size_t number = 1; number <= nodes; ++number) {
        const std::string& name = names.emplace_back("n" + std::to_string(number));
        slurm.all[name].host = name;
        slurm.all[name].idle = true;
        FakeNode files;
        files.put("proc/sys/kernel/hostname", name).put("run/ibcheck/keep", "");
        for (size_t rail = 0; rail < rails; ++rail) {
            const size_t lid = number + 1000 * rail;
            files.card("mlx5_" + std::to_string(rail),
                       {{"lid", fmt::format("{:#x}", lid)},
                        {"sm_lid", "0x1"},
                        {"pkeys/0", "0xffff"},
                        {"gids/0", fmt::format("fe80:0000:0000:0000:0002:c903:0000:{:04x}", lid)}});
        }
        files.write(scratch_, name + "/");
        nodes_[name] = std::make_unique<Node>(*this, name);
    }
    configure("");
    for (const std::string& name : names) start_agent(name);
}

FakeCluster::~FakeCluster() {
    settle();
}

void FakeCluster::configure(const std::string& lines) {
    const std::string first = "ManagementPackets=no LinkTool=none StateDir=";
    ASSERT_TRUE(replace_file(scratch_ / "ibcheck.conf", first + scratch_ / "unused\n" + lines + "\n"));
}

void FakeCluster::set_port(const std::string& node, const std::string& file, const std::string& text,
                           size_t rail) const {
    const std::string path = fmt::format("{}/sys/class/infiniband/mlx5_{}/ports/1/{}", node, rail, file);
    fs::rename(scratch_.put(path + ".next", text + "\n"), scratch_ / path);
}

State FakeCluster::state(const std::string& node) {
    return *machine(node).store("", long_enough).read();
}

void FakeCluster::pass_time(Seconds span) {
    clock_offset_ = clock_offset_.load() + span;
    for (const auto& [name, own] : nodes_) {
        const std::string uptime = fmt::format("{:.2f} 1.00\n", (clock_offset_.load() - own->booted).count());
        ASSERT_TRUE(replace_file(scratch_ / name + "/proc/uptime", uptime));
    }
}

void FakeCluster::stop_agent(const std::string& node) {
    nodes_.at(node)->agent.reset();
}

void FakeCluster::start_agent(const std::string& node) {
    Node& own = *nodes_.at(node);
    own.agent.emplace(own, own.network, true, [] { return true; }).refresh();
}

void FakeCluster::reboot(const std::string& node, bool diskless, Seconds uptime) {
    stop_agent(node);
    fs::remove_all(scratch_ / node + "/run/ibcheck");
    if (diskless) fs::remove_all(scratch_ / node + "/var");
    scratch_.put(node + "/run/ibcheck/keep", "");
    scratch_.put(node + "/proc/sys/kernel/random/boot_id", std::to_string(random_number()));
    for (size_t rail = 0; rail < rails_; ++rail) {
        for (const CounterRule& rule : counter_rules) set_port(node, "counters/" + std::string(rule.name), "0", rail);
    }
    nodes_.at(node)->booted = clock_offset_.load();
    pass_time(uptime);
    start_agent(node);
}

agent::Agent& FakeCluster::agent(const std::string& node) {
    return *nodes_.at(node)->agent;
}

node::Machine& FakeCluster::machine(const std::string& node) {
    return *nodes_.at(node);
}

FakeNetwork& FakeCluster::network(const std::string& node) {
    return nodes_.at(node)->network;
}

void FakeCluster::settle() {
    // One agent's last step may be to give another work.
    for (int round = 0; round < 3; ++round) {
        for (const auto& [name, own] : nodes_)
            EXPECT_TRUE(!own->agent || own->agent->await_idle(Deadline::in(long_enough)));
    }
}

slurm::Environment FakeCluster::variables(const std::string& node, const slurm::Environment& more) const {
    slurm::Environment all = more;
    all.insert({{"SLURM_JOB_ID", "42"},
                {"SLURMD_NODENAME", node},
                {"SLURM_JOB_PARTITION", "lab"},
                {"SLURM_JOB_NODELIST", compress_names(names)}});
    return all;
}

rpc::Channel FakeCluster::send(const std::string& node, const std::string& line) {
    auto ends = std::move(*rpc::channel_pair());
    ends.first.send_line(line);
    agent(node).serve_local(std::move(ends.second));
    ends.first.flush(Deadline::in(long_enough));
    return std::move(ends.first);
}

std::future<HookAnswer> FakeCluster::hook(const std::string& node, const char* name, const slurm::Environment& more,
                                          bool plugin) {
    const rpc::Request request{rpc::protocol, name, to_json(agent::HookRequest{variables(node, more), plugin})};
    return std::async(std::launch::deferred, read_hook_answer, send(node, json_line(to_json(request))));
}

std::string FakeCluster::hooks(const char* name, const slurm::Environment& more, const std::string& nodes,
                               bool plugin) {
    std::map<std::string, std::future<HookAnswer>> answers;
    for (const std::string& node : nodes.empty() ? names : HostList::parse(nodes)->expand())
        answers[node] = hook(node, name, more, plugin);
    std::vector<std::string> stopped;
    for (auto& [node, pending] : answers) {
        const HookAnswer answer = pending.get();
        EXPECT_TRUE(answer.done) << node;
        if (answer.stopped) stopped.push_back(node);
    }
    return compress_names(stopped);
}

HookAnswer FakeCluster::pass_gate(const std::string& node) {
    const std::string gate = run_file(node, "gate");
    if (gate.empty()) return {.done = true};
    return read_hook_answer(send(node, std::string(trim(gate.substr(gate.find(' '))))));
}

Result<Record> FakeCluster::ask(const std::string& node, const rpc::Request& request) {
    rpc::Channel channel = send(node, json_line(to_json(request)));
    EXPECT_TRUE(starts_with(channel.receive_line(Deadline::in(long_enough)).value_or(""), "deadline "));
    rpc::Call call(node, std::move(channel));
    call.advance();
    rpc::wait_for({&call}, Deadline::in(long_enough));
    return call.answer<Record>();
}

std::vector<Record> FakeCluster::records(const std::string& node, Event event) const {
    std::vector<Record> all;
    for (const std::string& line :
         split(read_file(scratch_ / node + "/var/records.jsonl", 1U << 26U).value_or(""), "\n"))
        all.push_back(*from_json_text<Record>(line));
    return filtered(all, [event](const Record& record) { return record.event == event; });
}

std::string FakeCluster::codes(const std::string& node, Event event) const {
    const std::vector<Record> all = records(node, event);
    if (all.empty()) return "no record";
    std::set<std::string> found;
    for (const Finding& finding : all.back().findings) found.insert(finding.code);
    return join({found.begin(), found.end()}, " ");
}

std::string FakeCluster::drained() {
    settle();
    return compress_names(filtered(names, [&](const std::string& name) { return slurm.all[name].drained; }));
}

std::string FakeCluster::run_file(const std::string& node, const std::string& suffix) const {
    return read_file(scratch_ / node + "/run/ibcheck/42." + suffix, 1U << 20U).value_or("");
}

}  // namespace ibcheck
