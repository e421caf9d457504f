#include <unistd.h>

#include "ibcheck/epilog/epilog.hpp"
#include "setup.hpp"

namespace ibcheck {

Exit resume_command(const Options& options) {
    if (geteuid() != 0) return Error{"resume must run as root, on the node itself"};
    const Result<Site> site = load_own_site(options);
    if (!site) return site.error();
    const Record record = run_resume(*site, *open_slurm(site->deadline), options.force, options.forget);
    print(record, options.json);
    const Action& resume = record.actions.front();
    if (resume.in_effect()) return 0;
    return exit_status(resume.outcome == Outcome::Waived ? record.verdict : Verdict::Unknown);
}

}  // namespace ibcheck
