#include "../command_line.hpp"

namespace ibcheck::cli {

void CommandLine::add_admin_commands() {
    add_on_node("capture", "Save what `check` reads, for --root or a bug report", capture_command)
        ->add_option("DIR", options_.folder, "A new or empty folder")
        ->required();
    add_on_node("learn", "Print configuration lines for this healthy node", learn_command)
        ->add_option("--root", options_.root, "Learn from the capture in DIR")
        ->type_name("DIR");
    CLI::App* config = add("config", "Show the settings in force, or try a file. Changes nothing", config_command);
    config->add_option("--node", options_.node, "For this node; with --try, a host list")->type_name("NAME");
    config->add_option("--partition", options_.partition, "For jobs in this partition")->type_name("NAME");
    const auto take_file = [this](const std::string& path) { options_.tried = path; };
    config->add_option_function<std::string>("--try", take_file, "Say what would differ with FILE as ibcheck.conf")
        ->type_name("FILE");
    add_on_node("doctor", "Check how the plugin and Slurm are set up, and say what to change", doctor_command);
    add_on_node("selftest", "Compare ibcheck with the standard tools on real adapters; needs root", selftest_command)
        ->add_option("--output", options_.output, "Write FILE instead of ibcheck-selftest-NODE.tar.gz")
        ->type_name("FILE");
    CLI::App* report = add("report", "List the drained nodes; for a period, also figures and history", report_command);
    CLI::Option* csv = report->add_flag("--csv", options_.csv, "Print CSV")->excludes("--json");
    report->add_option("--html", options_.html, "Write one HTML page")->type_name("FILE")->excludes(csv);
    report->add_option("--ticket", options_.ticket, "Print what a vendor asks about this node")
        ->type_name("NODE")
        ->excludes("--csv", "--html");
    report->add_option("--since", options_.since, "Report from then on: a date, or an age such as 7d")
        ->type_name("TIME");
    report->add_option("--until", options_.until, "Report up to then; a date includes its whole day")
        ->type_name("TIME")
        ->excludes("--ticket");
    report->add_option("--nodes", options_.nodes, "Collect only from these nodes")->type_name("LIST");
    add_records(report);
    CLI::App* job = add("job", "Say whether a job met a network fault", job_command);
    job->add_option("ID", options_.job, "The job's id")->required();
    add_records(job);
    CLI::App* resume = add_on_node("resume", "Test drained nodes again, and return those that pass", resume_command);
    resume->add_option("NODES", options_.nodes, "A host list; without it, this node");
    resume->add_flag("--force", options_.force, "Return it without proof of a repair, even under maintenance");
    resume->add_flag("--forget", options_.forget, "First forget which ports it had, and their rates");
    resume->add_flag("--degraded", options_.degraded, "Return it with its present faults, for one-node jobs")
        ->excludes("--force");
    CLI::App* sweep = add_on_node("sweep", "Test every pair of a set of nodes, and drain nothing", sweep_command);
    sweep->add_option("--nodes", options_.nodes, "A host list")->type_name("LIST");
    sweep->add_option("--html", options_.html, "Write a heat map")->type_name("FILE");
    sweep->add_option("--group", options_.group, "Test in groups of at most N nodes (default 400)")
        ->type_name("N")
        ->check(CLI::Range(3, 400))
        ->needs("--nodes");
    CLI::App* fabric = add("fabric", "Find missing, slow and misplaced cables, and drain nothing", fabric_command);
    const auto names_a_file = [](const std::string& path) { return path.empty() ? "the file's name is empty" : ""; };
    fabric->add_option("--from", options_.dump, "Read ibnetdiscover's output instead of the live fabric")
        ->type_name("DUMP")
        ->check(names_a_file);
    fabric->add_option("--plan", options_.plan, "Compare with such a dump, or with a CSV of cables")
        ->type_name("FILE")
        ->check(names_a_file);
    fabric->add_flag("--topology", options_.topology, "Print a topology.conf for Slurm");
    fabric->add_option("--html", options_.html, "Draw the switches and the odd cables")->type_name("FILE");
    CLI::App* status = add("status", "Say whether the check is running on every node", status_command);
    status->add_option("NODES", options_.nodes, "A host list; without it, all nodes");
    CLI::App* explain = add("explain", "Read the RDMA errors in a job's output, and name the suspect", explain_command);
    explain->add_option("FILE", options_.files, "Logs to read; with none, or -, standard input");
    explain->add_option("--job", options_.job, "Find this job's output, and add what the checks saw")->type_name("ID");
    add_records(explain);
}

CLI::Option* CommandLine::add_records(CLI::App* sub) {
    sub->add_option("--records", options_.records,
                    "Nodes' records, clush output or syslog: files, folders, or - for standard input")
        ->type_name("PATH");
    return sub->add_flag("--collect", options_.collect, "Fetch the nodes' own records; needs root");
}

}  // namespace ibcheck::cli
