#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin.h"

void make_run_folder(void) {
    if (mkdir(RUN_FOLDER, 0755) == 0) (void)chmod(RUN_FOLDER, 0755);
}

/* Unless program= names it, relative to this library, so that any prefix works, and so does a build folder. */
void find_program(int argc, char** argv, char* path, size_t size) {
    for (int i = argc - 1; i >= 0; --i) {
        if (strncasecmp(argv[i], "program=", 8) != 0) continue;
        (void)snprintf(path, size, "%s", argv[i] + 8);
        return;
    }
    static const char anchor = 0;
    Dl_info self;
    char* real = dladdr(&anchor, &self) != 0 ? realpath(self.dli_fname, NULL) : NULL;
    const char* folder = real != NULL ? real : "";
    if (real != NULL) *strrchr(real, '/') = '\0';
    (void)snprintf(path, size, "%s/../bin/ibcheck", folder);
    if (access(path, F_OK) != 0) (void)snprintf(path, size, "%s/%s/ibcheck", folder, PLUGIN_TO_BIN);
    free(real);
}

/* Slurm waits for as long as anything holds its descriptors, and after a reconfigure its listening socket is one. */
void close_inherited(int first) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
    for (int descriptor = first; descriptor < 4096; ++descriptor) close(descriptor);
}

/* It stays open for as long as this slurmd lives, and closes when slurmd executes itself again. */
static bool hold_lifeline(void) {
    static const char path[] = RUN_FOLDER "/slurmd";
    struct stat status;
    make_run_folder();
    if (lstat(path, &status) == 0 && !S_ISFIFO(status.st_mode)) unlink(path);
    if (mkfifo(path, 0600) != 0 && errno != EEXIST) return false;
    const int first = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    /* slurmd may yet put /dev/null in place of its first three descriptors. */
    const int kept = fcntl(first, F_DUPFD_CLOEXEC, 3);
    if (first >= 0) close(first);
    return kept >= 0;
}

void start_agent(int argc, char** argv) {
    char program[PATH_MAX];
    char conf[PATH_MAX + 16];
    find_program(argc, argv, program, sizeof program);
    const char* given = getenv("SLURM_CONF");
    char* real = given != NULL && given[0] != '/' ? realpath(given, NULL) : NULL;
    if (given != NULL) (void)snprintf(conf, sizeof conf, "SLURM_CONF=%s", real != NULL ? real : given);
    free(real);
    char* const arguments[] = {program, "agent", "--plugin", NULL};
    char* const environment[] = {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                                 given != NULL ? conf : NULL, NULL};

    /* The agent is a grandchild, so that slurmd has no child to wait for. */
    const pid_t child = hold_lifeline() && access(program, X_OK) == 0 ? fork() : -1;
    if (child < 0) {
        slurm_error("ibcheck: cannot start %s agent: %s", program, strerror(errno));
        return;
    }
    if (child == 0) {
        if (setsid() < 0 || chdir("/") != 0 || fork() != 0) _exit(0);
        close_inherited(0);
        if (open("/dev/null", O_RDWR) == 0 && dup2(0, 1) == 1 && dup2(0, 2) == 2)
            execve(program, arguments, environment);
        _exit(127);
    }
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
}
