// Before a job: see to it that its check begins, and hold it back until the verdict is in.
#include "ibcheck/prolog/prolog.hpp"

#include "drive.hpp"
#include "ibcheck/act/owner.hpp"

namespace ibcheck::prolog {

PrologResult run_prolog(const pairtest::Services& services, const node::CheckContext& context, slurm::Job job,
                        const Hook& hook) {
    const Result<slurm::SlurmConf>& conf = context.site->slurm;
    const slurm::RunDir run_dir = context.machine->run_dir(job.id);
    const bool is_off = job.level(context.settings) == Level::Off && !context.site->config.varies_by_node("Level");
    if (is_off && job.heterogeneous == 0) {
        services.jobs.note_unchecked(job);
        return {};
    }

    // srun polls for the end of its prologs, and after the first tenth of a second only once a second. So its prologs
    // return at once, and its tasks wait at the gate.
    job.has_gate = hook.at_gate.has_value();
    job.waits_at_gate = job.has_gate && job.client == slurm::Client::Srun && conf && conf->srun_awaits_prologs();
    const node::SharedAttempt attempt = services.jobs.enter(job);
    attempt->reach(Step::Prolog);
    if (job.waits_at_gate && run_dir.close_gate(context.settings.timeout, *hook.at_gate)) {
        // The site's own prolog may reset an adapter, so the check then begins only when a step comes to the gate.
        if (!conf->has_own_prolog()) begin_check(services, context, attempt);
        return {};
    }

    begin_check(services, context, attempt);
    const node::CheckContext check = context.begun_at(attempt->start(context.start));
    // A hook that comes late must still hear the verdict.
    hook.expect(Deadline::in(std::max((check.start + check.budget.hook).left(), check.budget.file)));
    if (!attempt->await(Step::Done, check.start + check.budget.answer)) {
        attempt->keep(
            act::give_up(check, job, Event::Prolog, code::check_timeout("the check did not end within Timeout")));
        services.jobs.finish(*attempt, false);
    }

    // slurmd may launch a script or a task before the order to end the job reaches it. The gate then kills that.
    const bool stopped = attempt->reached(Step::Stopped);
    if (stopped && hook.at_gate) (void)run_dir.close_gate(context.settings.timeout, *hook.at_gate);
    return {stopped, attempt->record()};
}

}  // namespace ibcheck::prolog
