// `ibcheck resume NODES`, on the host where it was typed.
#include "ibcheck/act/execute.hpp"
#include "ibcheck/node/notify.hpp"
#include "ibcheck/repair/resume.hpp"
#include "ibcheck/repair/witnesses.hpp"

namespace ibcheck::repair {
namespace {

// Neighbours call the same witnesses, so only a few are tested at a time.
constexpr size_t resumed_at_once = 8;

Record untested(const node::CheckContext& context, const Action& action) {
    return Record{.time = context.now(),
                  .node = action.target,
                  .event = Event::Resume,
                  .verdict = Verdict::Unknown,
                  .actions = {action}};
}

Record record_of(const node::CheckContext& context, rpc::Call& call, bool force) {
    const Result<Record> record = call.answer<Record>();
    if (record && !record->actions.empty()) return *record;
    const std::string trouble = record ? "it gave no result" : record.error().message;
    Action action{.kind = ActionKind::Resume,
                  .target = call.node(),
                  .outcome = Outcome::Waived,
                  .detail = "it could not be tested: " + trouble + "; --force overrides"};
    if (force) action = act::resume_node(*context.open_slurm(), call.node(), true);
    if (action.outcome == Outcome::Done) action.detail = "forced, with no test: " + trouble;
    node::notify(context, untested(context, action));
    return untested(context, action);
}

}  // namespace

Seconds repair_limit(const config::Settings& settings) {
    return 2 * settings.timeout * (witness_timeouts + 4);
}

void resume_nodes(const node::CheckContext& context, rpc::Cluster& cluster, const std::vector<slurm::NodeStatus>& nodes,
                  const ResumeRequest& request, const std::function<void(const Record&)>& take) {
    std::vector<slurm::NodeStatus> to_test;
    for (const slurm::NodeStatus& node : nodes) {
        const Action decided = act::decide_resume(node, request.force);
        if (decided.outcome == Outcome::Foreign || (decided.outcome == Outcome::Already && !request.forget)) {
            take(untested(context, decided));
        } else {
            to_test.push_back(node);
        }
    }
    const rpc::Fanout fanout{
        .limit = repair_limit(context.settings), .at_once = resumed_at_once, .patience = context.settings.timeout};
    cluster.ask(to_test, rpc::Request::of(request), fanout,
                [&](rpc::Call& call) { take(record_of(context, call, request.force)); });
}

Verdict outcome_of(const Record& resume) {
    if (resume.actions.empty()) return Verdict::Unknown;
    const Action& action = resume.actions.front();
    if (action.in_effect()) return Verdict::Ok;
    return action.outcome == Outcome::Waived ? std::max(resume.verdict, Verdict::Unknown) : Verdict::Unknown;
}

}  // namespace ibcheck::repair
