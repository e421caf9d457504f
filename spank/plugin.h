#pragma once

#include <slurm/spank.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RUN_FOLDER "/run/ibcheck"

/* option.c: --ib-check, on srun, sbatch and salloc. */
int register_option(spank_t spank);
void note_client(spank_t spank);
bool check_was_asked(void);

/* agent.c: starts the agent from slurmd, and holds the lifeline by which the agent sees slurmd end. */
void start_agent(int argc, char** argv);
void find_program(int argc, char** argv, char* path, size_t size);
void make_run_folder(void);
void close_inherited(int first);

/* call.c: sends one request to the agent, and waits for its answer. It waits `greeting` seconds for the first line, and
 * then as long as that says, but never beyond `limit`. */
enum answer { no_answer, go_on, stopped };
enum answer call_agent(const char* request, double greeting, double limit);
/* True from when the agent has let a hook wait in vain until it takes a call. The greeting is then short. */
bool agent_is_silent(void);
double now(void);

/* hook.c: a prolog or an epilog. If the agent does not answer, it runs `ibcheck HOOK` under a deadline. */
void run_hook(const char* hook, int argc, char** argv);

/* step.c: keeps a step's tasks at the gate until the job has its verdict, and shows the owner what the check left. */
void admit_task(spank_t spank);
void note_failed_task(spank_t spank);
