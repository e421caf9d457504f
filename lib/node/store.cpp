#include "ibcheck/node/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "ibcheck/base/json.hpp"

namespace ibcheck::node {

// The state as it was last read or written.
struct StateFile {
    explicit StateFile(const std::string& path) : file(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        fstat(file.get(), &seen);
    }
    bool is_current(const std::string& path) const {
        struct stat now {};
        return file && stat(path.c_str(), &now) == 0 && now.st_ino == seen.st_ino && now.st_size == seen.st_size &&
               now.st_mtim.tv_sec == seen.st_mtim.tv_sec && now.st_mtim.tv_nsec == seen.st_mtim.tv_nsec;
    }

    Descriptor file;  // kept open, so that no later file can have its inode
    struct stat seen {};
    std::optional<State> state;  // nothing if the file is damaged
};

namespace {

constexpr size_t max_state_size = 16U << 20U;
// About what the state of a node with eight rails takes.
constexpr size_t probe_size = 16U << 10U;
constexpr const char* settings_file = "/settings.json";
constexpr const char* leaves_file = "/leaves.json";
// For the actions on one node and its job, and a finding on a driver that left.
constexpr size_t room_to_grow = 2048;

// Whoever can write the state can have the node drained.
Status check_owner(const std::string& folder) {
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0) return system_error(folder, errno);
    if ((status.st_uid != 0 && status.st_uid != geteuid()) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        return Error{folder + ": must belong to root, and be writable by nobody else"};
    return {};
}

Status prepare_folder(const std::string& folder) {
    if (Status made = make_folders(folder); !made) return made;
    if (access(folder.c_str(), W_OK) != 0) return system_error(folder, errno);
    return check_owner(folder);
}

Result<std::shared_ptr<const StateFile>> read_state(const std::string& path, std::shared_ptr<const StateFile> last) {
    if (!may_exist(path)) return std::shared_ptr<const StateFile>();
    if (const Status owned = check_owner(fs::path(path).parent_path()); !owned) return owned.error();
    if (last && last->is_current(path)) return last;
    auto read = std::make_shared<StateFile>(path);
    const Result<std::string> text = read_file(path, max_state_size);
    if (!text && text.error().kind != std::errc::file_too_large) return text.error();
    const Result<Json::Value> json = text ? parse_json(*text) : text.error();
    if (json && json->isObject() && (*json)["format"].isInt() && (*json)["format"].asInt() > format_version)
        return Error{path + ": written by a later release of ibcheck"};
    const Result<State> state = json ? from_json<State>(*json) : json.error();
    read->state = state ? std::optional(*state) : std::nullopt;
    return {std::move(read)};
}

Result<std::shared_ptr<const StateFile>> write_state(const std::string& path, const State& state, bool damaged) {
    if (const Status usable = prepare_folder(fs::path(path).parent_path()); !usable) return usable.error();
    if (damaged) (void)rename(path.c_str(), (path + ".damaged").c_str());
    if (const Status done = replace_file(path, json_line(to_json(state)) + "\n"); !done) return done.error();
    auto written = std::make_shared<StateFile>(path);
    written->state = state;
    return {std::move(written)};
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
    if (const Status usable = prepare_folder(fs::path(path).parent_path()); !usable) return usable.error();
    if (is_full(path)) {
        // Asked again under a lock, since a hook may also be adding a record, and a second rotation would throw the
        // full file away. The lock file is private, so that no user can hold it.
        const std::string lock = fs::path(path).replace_filename("records.lock");
        const Descriptor turn(open(lock.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
        if (flock(turn.get(), LOCK_EX | LOCK_NB) == 0 && is_full(path) &&
            rename(path.c_str(), (path + ".1").c_str()) != 0)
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
    return worker_.call(limit(), [folder = folder_] { return prepare_folder(folder); });
}

Status Store::try_writing() const {
    return worker_.call(limit(), [folder = folder_] {
        if (Status usable = prepare_folder(folder); !usable) return usable;
        const std::string path = folder + "/probe";
        Status written = replace_shared_file(path, std::string(probe_size, ' '));
        unlink(path.c_str());
        return written;
    });
}

Result<std::string> Store::read_whole(const char* file) const {
    return worker_.call(limit(), [folder = folder_, file]() -> Result<std::string> {
        if (const Status owned = check_owner(folder); !owned) return owned.error();
        return read_file(folder + file, max_state_size);
    });
}

Status Store::keep_whole(const char* file, const std::string& text) const {
    return worker_.call(limit(), [folder = folder_, file, text] {
        if (Status owned = check_owner(folder); !owned) return owned;
        const std::string path = folder + file;
        return read_file(path, max_state_size).value_or("") == text ? Status{} : replace_file(path, text);
    });
}

Result<std::string> Store::settings() const {
    return read_whole(settings_file);
}

Status Store::keep_settings(const std::string& text) const {
    return keep_whole(settings_file, text);
}

Result<std::string> Store::leaves() const {
    return read_whole(leaves_file);
}

Status Store::keep_leaves(const std::string& text) const {
    return keep_whole(leaves_file, text);
}

Result<State> Store::read() {
    const std::lock_guard lock(mutex_);
    const auto read =
        worker_.call(limit(), [path = state_path(), last = last_read_] { return read_state(path, last); });
    if (!read) return read.error();
    last_read_ = *read;
    return last_read_ ? last_read_->state.value_or(State()) : State();
}

Result<State> Store::read(const std::string& node) {
    Result<State> state = read();
    return state && state->node != node ? State() : state;
}

Status Store::change(const std::string& node, const std::function<void(State&)>& change) {
    const auto turn = take_turn();
    const Result<State> stored = read(node);
    State state = stored.value_or({});
    state.node = node;
    change(state);
    return stored ? write(state) : stored.error();
}

Result<std::string> Store::records(Records which) const {
    return records_worker_.call(limit(), [path = records_path() + (which == Records::Older ? ".1" : "")] {
        return may_exist(path) ? read_file(path, 4 * max_records_size) : std::string();
    });
}

Status Store::write(const State& state) {
    const std::lock_guard lock(mutex_);
    const bool damaged = last_read_ && !last_read_->state;
    const auto written =
        worker_.call(limit(), [path = state_path(), state, damaged] { return write_state(path, state, damaged); });
    last_read_ = written ? *written : nullptr;
    return written ? Status{} : written.error();
}

Result<RecordSlot> Store::append_line(const std::string& line) const {
    return records_worker_.call(limit(), [path = records_path(), line] { return append_to(path, line); });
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
    return records_worker_.call(limit(), [path = records_path(), slot, line] {
        // Under O_APPEND, Linux ignores the offset.
        const bool whole =
            fcntl(slot.file->get(), F_SETFL, 0) == 0 &&
            pwrite(slot.file->get(), line.data(), line.size(), slot.offset) == static_cast<ssize_t>(line.size());
        return whole ? Status{} : system_error(path, errno);
    });
}

}  // namespace ibcheck::node
