#include <unistd.h>

#include "../setup.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/doctor/doctor.hpp"
#include "ibcheck/doctor/learn.hpp"
#include "ibcheck/doctor/selftest.hpp"

namespace ibcheck::cli {

Exit capture_command(const Options& options) {
    const Result<node::CheckContext> context = load_own_context(options);
    if (!context) return context.error();
    if (const Status saved = node::capture(options.folder, context->settings); !saved) return saved.error();
    JsonWriter write;
    write("format", format_version);
    write("node", context->node);
    write("folder", options.folder);
    options.json ? print(write.object)
                 : print(printable("Saved. To judge it: ibcheck check --root " + options.folder) + "\n");
    return 0;
}

Exit learn_command(const Options& options) {
    const Result<Checked> checked = check_read_only(options);
    if (!checked) return checked.error();
    for (const Finding& finding : at_least(Severity::Warn, checked->result.findings))
        log_line(name_of(finding.severity) + ": " + finding.line());
    const Result<std::vector<std::string>> lines = doctor::learn(checked->context.node, checked->result);
    if (!lines) {
        log_line(lines.error().message);
        return exit_status(Verdict::Fault);
    }
    JsonWriter write;
    write("format", format_version);
    write("node", checked->context.node);
    write("lines", *lines);
    options.json ? print(write.object) : print(join(*lines, "\n") + "\n");
    return 0;
}

Exit doctor_command(const Options& options) {
    const doctor::Advices advices = doctor::examine(context_of(options, site_of(options)));
    options.json ? print(doctor::advices_json(advices)) : print(doctor::advices_text(advices, Terminal::of_stdout()));
    return exit_status(doctor::verdict_on(advices));
}

Exit selftest_command(const Options& options) {
    if (geteuid() != 0) return Error{"selftest must run as root, to send management packets"};
    Result<Checked> checked = check_read_only(options);
    if (!checked) return checked.error();
    if (checked->result.ports().empty()) return Error{"this node has no RDMA port"};
    const doctor::Selftest selftest =
        doctor::run_selftest(checked->context, std::move(checked->result), options.output, Terminal::of_stdout());
    options.json ? print(selftest.json) : print(selftest.text);
    if (!selftest.packed && !options.output.empty()) return selftest.packed.error();
    if (!selftest.packed) log_line("no file was written; name one with --output: " + selftest.packed.error().message);
    return exit_status(selftest.verdict);
}

}  // namespace ibcheck::cli
