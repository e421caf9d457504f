#include <unistd.h>

#include "ibcheck/epilog/epilog.hpp"
#include "setup.hpp"

namespace ibcheck::cli {

Exit resume_command(const Options& options) {
    if (geteuid() != 0) return Error{"resume must run as root, on the node itself"};
    const Result<node::CheckContext> context = load_own_context(options);
    if (!context) return context.error();
    const Record record = epilog::run_resume(*context, *open_slurm(context->deadline), options.force, options.forget);
    print(record, options.json);
    const Action& resume = record.actions.front();
    if (resume.in_effect()) return 0;
    return exit_status(resume.outcome == Outcome::Waived ? record.verdict : Verdict::Unknown);
}

}  // namespace ibcheck::cli
