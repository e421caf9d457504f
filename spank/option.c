#include <errno.h>
#include <string.h>
#include <strings.h>

#include "plugin.h"

static bool asked;

bool check_was_asked(void) {
    return asked;
}

/* Refuses a bad value at submission. Slurm carries the value to the prolog, and to each step. */
static int check_level(int value, const char* level, int remote) {
    /* Slurm passes a bare option on as "(null)". */
    static const char* const levels[] = {"off", "local", "pairs", "full", "(null)"};
    (void)value;
    asked = level == NULL || strcasecmp(level, "off") != 0;
    if (level == NULL || remote) return 0;
    for (size_t i = 0; i < sizeof levels / sizeof *levels; ++i) {
        if (strcasecmp(level, levels[i]) == 0) return 0;
    }
    slurm_error("ibcheck: --ib-check takes off, local, pairs or full");
    return -1;
}

int register_option(spank_t spank) {
    static struct spank_option option = {
        .name = "ib-check",
        .arginfo = "off|local|pairs|full",
        .usage = "Test InfiniBand between the job's nodes before it starts, and print the result (default: full).",
        .has_arg = 2,
        .cb = check_level,
    };
    return (int)spank_option_register(spank, &option);
}

/* Nothing in a prolog's environment tells srun, salloc and sbatch apart. It is always set, since a job that another job
 * submits would otherwise inherit the hint. */
void note_client(spank_t spank) {
    const char* client = "other";
    if (strcmp(program_invocation_short_name, "salloc") == 0) client = "salloc";
    if (spank_context() == S_CTX_LOCAL) client = "srun";
    spank_job_control_setenv(spank, "IBCHECK_CLIENT", client, 1);
}
