#include "ibcheck/node/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/json.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_state_size = 16U << 20U;
// For the actions on one node and its job, and a finding on a leader that left.
constexpr size_t room_to_grow = 2048;

// Whoever can write the state can have the node drained.
Status check_owner(const std::string& folder) {
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0) return system_error(folder, errno);
    if ((status.st_uid != 0 && status.st_uid != geteuid()) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        return Error{folder + ": must belong to root, and be writable by nobody else"};
    }
    return {};
}

Status prepare_folder(const std::string& folder) {
    if (Status made = make_folders(folder); !made) return made;
    if (access(folder.c_str(), W_OK) != 0) return system_error(folder, errno);
    return check_owner(folder);
}

// The lock files are private, so that no user can hold one.
Result<Descriptor> lock_file(const std::string& path, Deadline deadline) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file) return system_error(path, errno);
    for (Seconds pause = 1ms; flock(file.get(), LOCK_EX | LOCK_NB) != 0; pause = std::min<Seconds>(pause * 2, 20ms)) {
        if (errno != EWOULDBLOCK) return system_error(path, errno);
        if (deadline.passed()) return Descriptor();
        sleep_until(deadline.within(pause));
    }
    return file;
}

// Nothing if the file is damaged.
Result<std::optional<State>> read_state(const std::string& path) {
    if (!may_exist(path)) return std::optional(State());
    if (const Status owned = check_owner(folder_of(path)); !owned) return owned.error();
    errno = 0;
    const Result<std::string> text = read_file(path, max_state_size);
    if (!text && errno != 0) return text.error();
    const Result<Json::Value> json = text ? parse_json(*text) : text.error();
    if (json && json->isObject() && (*json)["format"].isInt() && (*json)["format"].asInt() > format_version) {
        return Error{path + ": written by a later release of ibcheck"};
    }
    const Result<State> state = json ? from_json<State>(*json) : json.error();
    return state ? std::optional(*state) : std::nullopt;
}

bool is_full(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && static_cast<size_t>(status.st_size) >= Store::max_records_size;
}

// A writer that was killed, or met a full disk, may have left half a line.
bool ends_mid_line(int file) {
    char last = '\n';
    const off_t size = lseek(file, 0, SEEK_END);
    return size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n';
}

Result<RecordSlot> append_to(const std::string& path, const std::string& line) {
    if (const Status usable = prepare_folder(folder_of(path)); !usable) return usable.error();
    if (is_full(path)) {
        // Asked again under the lock: a second rotation would throw the full file away.
        const Result<Descriptor> turn = lock_file(folder_of(path) + "/records.lock", Deadline::in(0s));
        if (turn && *turn && is_full(path) && rename(path.c_str(), (path + ".1").c_str()) != 0)
            return system_error(path, errno);
    }
    Descriptor file(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!file) return system_error(path, errno);
    // One write, so that the lines of jobs that end together do not mix.
    const Status written = write_all(file.get(), (ends_mid_line(file.get()) ? "\n" : "") + line + "\n");
    if (!written) return Error{path + ": " + written.error().message};
    const off_t offset = lseek(file.get(), 0, SEEK_CUR) - static_cast<off_t>(line.size()) - 1;
    return RecordSlot{std::make_shared<Descriptor>(std::move(file)), offset, line.size()};
}

}  // namespace

Status Store::check_folder() const {
    return call_on(state_path(), Deadline::in(patience_), [folder = folder_] { return prepare_folder(folder); });
}

Result<State> Store::read() const {
    const auto state =
        call_on(state_path(), Deadline::in(patience_), [path = state_path()] { return read_state(path); });
    damaged_ = state && !*state;
    if (!state) return state.error();
    return state->value_or(State());
}

Result<Descriptor> Store::lock(Deadline deadline) const {
    return call_on(state_path(), Deadline::in(deadline.left() + patience_), [folder = folder_, deadline] {
        const Status usable = prepare_folder(folder);
        return usable ? lock_file(folder + "/state.lock", deadline) : usable.error();
    });
}

Status Store::write(const State& state) const {
    return call_on(state_path(), Deadline::in(patience_),
                   [path = state_path(), damaged = std::exchange(damaged_, false), text = json_line(to_json(state))] {
                       if (damaged) (void)rename(path.c_str(), (path + ".damaged").c_str());
                       return replace_file(path, text + "\n");
                   });
}

Result<RecordSlot> Store::append_line(const std::string& line) const {
    return call_on(records_path(), Deadline::in(patience_),
                   [path = records_path(), line] { return append_to(path, line); });
}

Status Store::append(const Record& record) const {
    const Result<RecordSlot> slot = append_line(json_line(to_json(record)));
    return slot ? Status{} : slot.error();
}

Result<RecordSlot> Store::reserve(const Record& record) const {
    return append_line(json_line(to_json(record)) + std::string(room_to_grow, ' '));
}

Status Store::rewrite(const RecordSlot& slot, const Record& record) const {
    std::string line = json_line(to_json(record));
    if (line.size() > slot.size) return Error{"the record has outgrown its line"};
    line.resize(slot.size, ' ');
    return call_on(records_path(), Deadline::in(patience_), [path = records_path(), slot, line] {
        // Under O_APPEND, Linux ignores the offset.
        const bool whole =
            fcntl(slot.file->get(), F_SETFL, 0) == 0 &&
            pwrite(slot.file->get(), line.data(), line.size(), slot.offset) == static_cast<ssize_t>(line.size());
        return whole ? Status{} : system_error(path, errno);
    });
}

}  // namespace ibcheck
