// The driver of one group: it tests the nodes, acts for them all, and says what the job's owner is told.
#include "drive.hpp"
#include "ibcheck/act/execute.hpp"
#include "ibcheck/act/owner.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/peers.hpp"
#include "owner_lines.hpp"

namespace ibcheck::prolog {
namespace {

constexpr Seconds long_hold{1};

// Why the group's ports meet no others.
std::optional<std::string> obstacle_to_pairs(const JobCheck& check, rpc::Peers& peers) {
    if (check.roster.job_size == 1) return "the job has one node";
    if (check.roster.job_size - check.roster.unpaired.size() < 2)
        return "the job's other nodes have a Level below pairs";
    const Status able = peers.can_sign();
    if (able) return std::nullopt;
    log_line("checking this node alone: " + able.error().message);
    return able.error().message;
}

// The job is warned only once of a low memlock limit, so the node with the lowest limit checks it.
void choose_memlock_watcher(const NodeInfos& infos, std::vector<pairtest::MemberResult>& results) {
    const auto tightest = std::min_element(infos.begin(), infos.end(), [](const NodeInfo& a, const NodeInfo& b) {
        return std::pair(a.active_ports == 0, a.memlock) < std::pair(b.active_ports == 0, b.memlock);
    });
    if (tightest == infos.end()) return;
    results[static_cast<size_t>(tightest - infos.begin())].watch_memlock = tightest->active_ports > 0;
}

class Driver {
  public:
    Driver(const JobCheck& check, rpc::Channel* head)
        : check_(check),
          context_(check.context),
          job_(check.job),
          head_(head),
          peers_(check.services.dialer, context_),
          obstacle_(obstacle_to_pairs(check, peers_)),
          group_(peers_,
                 {.purpose = pairtest::Purpose::JobStart, .jobs = {job_}, .obstacle = obstacle_, .driver = job_.node},
                 pairtest::Schedule::of(context_)),
          scheduler_(context_.machine->open_slurm(context_.start + context_.budget.last_rpc)) {}

    void call_roll(const std::vector<std::string>& nodes, const std::map<std::string, std::string>& absent) {
        group_.absent = absent;
        group_.invite(nodes);
        check_.attempt.reach(Step::Called);
        // Nothing goes untested for want of a node that would have had no partner.
        for (const std::string& node : check_.roster.unpaired) group_.absent.erase(node);
        if (obstacle_ || check_.roster.unpaired.count(job_.node) > 0) group_.absent.clear();
        const std::vector<std::string>& first = check_.roster.groups.front();
        tells_result_ = contains(nodes, first.front()) || (nodes.size() > 1 && contains(first, job_.node));
        if (head_ == nullptr) return;
        const std::vector<std::string> holding = group_.holding();
        const auto is_unheld = [&](const std::string& node) { return !contains(holding, node); };
        rpc::answer(*head_, GroupReport{compress_names(filtered(check_.roster.group_of(job_.node), is_unheld))});
    }

    void test_and_act() {
        const auto is_paired = [&](const NodeInfo& info) { return check_.roster.unpaired.count(info.node) == 0; };
        pairtest::GroupVerdict verdict = pairtest::GroupVerdict::of(
            group_, context_.now(), job_.id, job_.level(context_.settings), job_.whole() * 31 + job_.attempt,
            judge::judge_peers(filtered(group_.infos(), is_paired)));
        const Findings suspicious = suspicious_pairs(verdict.situation);
        if (!verdict.faults.empty() || !suspicious.empty()) verdict.have_stored(group_);
        const bool heard_head = hear_head(context_.budget.last_roll_call);
        const Result<slurm::SlurmConf>& conf = context_.site->slurm;
        const bool fails_later = job_.has_gate && conf && !conf->srun_awaits_prologs();
        if (const Findings known = act::faults_to_tell(verdict.faults, true); !known.empty()) {
            verdict.situation.job = case_of(context_, job_, known.front().node, holding(heard_head));
            verdict.situation.job->fails_later = fails_later;
        }
        const act::Plan plan = act::act(*scheduler_, verdict.situation);
        must_fail_ = fails_later && plan.stop && plan.stop->kind == ActionKind::Fail && plan.stop->in_effect();
        if (act::faults_to_tell(plan.faults, false).empty()) act::annotate_job(*scheduler_, job_.id, suspicious);

        results_ = verdict.results(plan);
        GroupReport own{.stopped = act::is_stopped(plan.actions())};
        if (!own.stopped)
            own.lines = owner_lines(check_, group_.infos(), verdict, plan, tells_result_, obstacle_.has_value());
        if (!own.stopped && tells_result_ && (context_.settings.mode != Mode::Observe || job_.requested))
            append(own.lines, act::briefing(job_, job_.level(context_.settings), *scheduler_));
        if (heard_head) rpc::answer(*head_, own);
        if (heard_head && hear_head(context_.budget.last_report)) return;
        outcome_ = own;
        outcome_.stopped = own.stopped || ended_at_gate(context_, job_, *scheduler_);
    }

    void release() {
        pairtest::MemberResult of_all{.stopped = outcome_.stopped};
        const bool tells_owner = tells_result_ || head_ == nullptr;
        const bool is_salloc = job_.client == slurm::Client::Salloc;
        const bool told = tells_owner ? act::tell_salloc(job_, *scheduler_, outcome_.lines) : is_salloc;
        if (!outcome_.stopped && !told) of_all.lines = outcome_.lines;
        for (size_t member = 0; member < results_.size(); ++member) {
            results_[member].stopped = of_all.stopped;
            results_[member].lines = of_all.lines;
            results_[member].tells_owner = tells_owner && group_.infos()[member].node == job_.node;
        }
        if (tells_result_ && check_.roster.job_size > 1) choose_memlock_watcher(group_.infos(), results_);
        group_.release(results_, of_all);
    }

    // If a job ends while slurmd has its step's launch in hand, srun waits half a minute and then exits 0. So the gate
    // first kills the tasks, which ends most such jobs.
    void fail_if_left() const {
        if (!must_fail_ || check_.attempt.await(Step::Ended, Deadline::in(context_.settings.timeout))) return;
        const Status failed = context_.machine->open_slurm(Deadline::in(context_.settings.timeout))->fail(job_.whole());
        if (!failed) log_error("cannot end the job: " + failed.error().message);
    }

  private:
    // The head has until `due` to gather its reports.
    bool hear_head(Seconds due) {
        if (head_ == nullptr) return false;
        const auto report = head_->receive<GroupReport>(context_.start + due + context_.settings.timeout / 100);
        if (report) outcome_ = *report;
        return report.has_value();
    }

    std::vector<std::string> holding(bool heard_head) {
        std::vector<std::string> nodes = group_.holding();
        if (!heard_head) return nodes;
        const HostList unheld = HostList::parse(outcome_.unheld).value_or({});
        for (const std::vector<std::string>& other : check_.roster.groups) {
            if (!contains(other, job_.node))
                append(nodes, filtered(other, [&](const std::string& node) { return !unheld.contains(node); }));
        }
        return nodes;
    }

    const JobCheck& check_;
    const node::CheckContext& context_;
    const slurm::Job& job_;
    rpc::Channel* const head_;
    rpc::Peers peers_;
    const std::optional<std::string> obstacle_;
    pairtest::GroupCheck group_;
    const std::unique_ptr<slurm::Scheduler> scheduler_;
    bool tells_result_ = false;  // this group gives the job's result when all is well
    bool must_fail_ = false;
    std::vector<pairtest::MemberResult> results_;
    GroupReport outcome_;
};

}  // namespace

void lead_group(const JobCheck& check, const std::vector<std::string>& nodes,
                const std::map<std::string, std::string>& absent, rpc::Channel* head) {
    if (check.roster.groups.empty()) return check.services.jobs.finish(check.attempt, false);
    Driver driver(check, head);
    driver.call_roll(nodes, absent);
    driver.test_and_act();
    driver.release();
    driver.fail_if_left();
}

act::JobCase case_of(const node::CheckContext& context, const slurm::Job& job, const std::string& node,
                     const std::vector<std::string>& holding) {
    const slurm::Component part = job.component_of(node);
    const std::set<std::string> held(holding.begin(), holding.end());
    const bool polls =
        job.client != slurm::Client::Other && context.site->slurm && context.site->slurm->srun_awaits_prologs();
    act::JobCase made{.id = part.id,
                      .attempt = job.attempt,
                      .nodes = part.nodes,
                      .partition = part.partition,
                      .spared = job.is_lone(),
                      .unheld = filtered(job.node_list(), [&](const std::string& one) { return held.count(one) == 0; }),
                      .client_is_held = polls && !job.waits_at_gate && held.count(job.node) > 0,
                      .heterogeneous = job.heterogeneous != 0};
    if (job.lacks_nodes()) made.unheld.emplace_back("others");
    return made;
}

bool ended_at_gate(const node::CheckContext& context, const slurm::Job& job, slurm::Scheduler& scheduler) {
    if (!job.waits_at_gate || context.start.since() < long_hold) return false;
    const Result<slurm::JobStatus> status = scheduler.job(job.id);
    return status && status->state == slurm::JobStatus::State::Over;
}

}  // namespace ibcheck::prolog
