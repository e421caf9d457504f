#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin.h"

static const char stamp[] = "/run/ibcheck/slurmd";

void leave_stamp(void) {
    make_run_folder();
    const int file = open(stamp, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (file >= 0) close(file);
}

void make_run_folder(void) {
    if (mkdir("/run/ibcheck", 0755) == 0) (void)chmod("/run/ibcheck", 0755);
}
