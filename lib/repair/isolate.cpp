#include "isolate.hpp"

#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/sharing.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/repair/witnesses.hpp"

namespace ibcheck::repair {

Isolation isolate(const node::CheckContext& context, rpc::Dialer& dialer, const node::CheckResult& checked,
                  const std::string& port, JobId job, const std::string& peer) {
    Isolation result{
        test_against_witnesses(context, dialer, Suspect{.port = port, .peer = peer, .seeks_conviction = true})};
    Carryover carryover{.passed = result.test.passed};
    const auto found = result.test.convictions.find(port);
    if (found != result.test.convictions.end() && found->second.complete) {
        const judge::Conviction& conviction = found->second;
        Findings graded{conviction.finding};
        context.settings.grade(graded);
        OpenFaults table = checked.state.faults;
        const Evidence evidence{.time = context.now(), .job = job, .finding = graded.front()};
        OpenFault& fault = result.conviction.emplace(judge::note_seen(table, evidence, false, context.settings));
        fault.evidence = evidence;
        const bool lasted = evidence.time - fault.since >= context.settings.quiet_time;
        fault.standing = judge::standing_of(fault.finding(), conviction.poll, lasted);
        if (fault.is_shared()) fault.sharers = conviction.poll.sharers;
        if (fault.is_shared()) act::have_told(context, dialer, {fault.finding(), fault.sharers});
        if (fault.finding().drains()) carryover.convictions = {fault};
    }
    node::Recorder(context).adopt(carryover, node::node_info_of(context, checked), checked.state);
    return result;
}

}  // namespace ibcheck::repair
