#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace base {

// This process's variables, as NAME=value.
std::vector<std::string> own_environment();

struct Pipe {
    static Result<Pipe> open();
    Descriptor read_end, write_end;
};

// Descriptors for a child. One that is not given is /dev/null.
struct Streams {
    int input = -1, output = -1, errors = -1;
};

// The first word is a path. The child has a session of its own, and none of this process's ways with signals.
Result<pid_t> start_child(std::vector<std::string> command, std::vector<std::string> environment,
                          const Streams& streams);

// The same with no output. It is ended after `limit`, with all that it has started. Nobody need wait for it.
Status start_detached(const std::vector<std::string>& command, std::vector<std::string> environment, Seconds limit,
                      int input = -1);

// For a child that nobody will wait for. `reap_children` collects those that have ended, and never blocks.
void abandon_child(pid_t child);
void reap_children();

// The program of this name on PATH or in the system's own folders. Empty if there is none.
std::string find_program(const std::string& name);

struct ProgramOutput {
    int status = 0;
    std::string output, errors;
};

// Runs it as `start_detached` does, and waits until `deadline`. One that is late goes on until `limit`, since a program
// that is killed in mid-access can leave a device locked.
Result<ProgramOutput> run_program(const std::vector<std::string>& command, Deadline deadline, Seconds limit);

}  // namespace base
}  // namespace ibcheck
