#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <string>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/worker.hpp"
#include "ibcheck/model/record.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::node {

// A line of records.jsonl that was stored with room to grow. It stays valid when the file is rotated.
struct RecordSlot {
    std::shared_ptr<const Descriptor> file;
    off_t offset = 0;
    size_t size = 0;
};

struct StateFile;

// A node's StateDir. Nothing that goes wrong here may stop a job, so callers log its errors and go on.
// Any process may read it or add a record. Only the agent writes the state.
class Store {
  public:
    // Records are kept in two files of at most this size.
    static constexpr size_t max_records_size = 8U << 20U;

    // Each call gives up on a file system that has not answered within `patience`.
    Store(const std::string& folder, Seconds patience)
        : folder_(folder), patience_(patience), worker_(folder), records_worker_(folder) {}
    void set_patience(Seconds patience) { patience_ = patience; }

    // An absent or damaged file gives a fresh state. One of a later format is an error, so that it is left alone.
    // The file is read again only if something else has changed it.
    Result<State> read();
    // The same, but another node's state, as on a cloned disk, is a fresh one too.
    Result<State> read(const std::string& node);
    // Held from reading the state to writing it, so that the agent's checks take turns.
    std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }
    // A damaged file is set aside, not overwritten.
    Status write(const State& state);
    // All three in turn. `change` is called even if the state cannot be read, and then on a fresh one.
    Status change(const std::string& node, const std::function<void(State&)>& change);

    // The last good settings. They are kept only once a check has made the folder.
    Result<std::string> settings() const;
    Status keep_settings(const std::string& text) const;

    // The uplinks of the node's leaves. They are apart from the state, which every job's check writes.
    Result<std::string> leaves() const;
    Status keep_leaves(const std::string& text) const;

    // The text of records.jsonl, or of the file before it. Empty if there is none.
    enum class Records { Older, Newer };
    Result<std::string> records(Records which) const;
    Status append(const Record& record) const;
    // Appends the record with blanks after it, so that `rewrite` can add what was done.
    Result<RecordSlot> reserve(const Record& record) const;
    // Fails if the record has outgrown the slot.
    Status rewrite(const RecordSlot& slot, const Record& record) const;

    // Whether the folder can be written, and only by its owner, who must be root or this user.
    Status check_folder() const;
    // The same, and whether it has room.
    Status try_writing() const;
    std::string records_path() const { return folder_ + "/records.jsonl"; }

  private:
    std::string state_path() const { return folder_ + "/state.json"; }
    Result<std::string> read_whole(const char* file) const;
    Status keep_whole(const char* file, const std::string& text) const;
    Result<RecordSlot> append_line(const std::string& line) const;
    Deadline limit() const { return Deadline::in(patience_); }

    std::string folder_;
    std::atomic<Seconds> patience_;
    mutable Worker worker_, records_worker_;  // two, so that a state that hangs can still be recorded
    std::mutex turn_, mutex_;
    std::shared_ptr<const StateFile> last_read_;
};

}  // namespace ibcheck::node
