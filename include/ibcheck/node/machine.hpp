#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ibcheck/base/worker.hpp"
#include "ibcheck/node/port_watch.hpp"
#include "ibcheck/node/store.hpp"
#include "ibcheck/node/traffic_watch.hpp"
#include "ibcheck/observe/mad/agent.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "ibcheck/slurm/run_dir.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::node {

// All that a check takes from the computer that it runs on. Any thread may use it. Tests replace the virtual methods.
class Machine {
  public:
    explicit Machine(std::string root = "/") : root_(std::move(root)) {}
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    virtual ~Machine() = default;

    virtual WallTime now() const { return wall_now(); }
    virtual std::string host_name() const;
    // How many processors this process may run on.
    virtual unsigned cpus() const;
    virtual Result<slurm::SlurmConf> slurm_conf() const { return slurm::SlurmConf::load(); }
    virtual std::unique_ptr<slurm::Scheduler> open_slurm(Deadline deadline) const {
        return slurm::open_scheduler(deadline);
    }
    virtual Result<std::vector<std::string>> verbs_devices(const std::vector<Port>& ports) const {
        return verbs::verbs_devices(ports);
    }
    virtual Result<std::shared_ptr<const verbs::Endpoint>> open_port(const Port& port) const {
        return verbs::Endpoint::open(port);
    }
    virtual Result<std::unique_ptr<mad::Agent>> open_mad(const Port& port) const { return mad::open_agent(port); }

    sysfs::Tree tree() const { return sysfs::Tree(root_); }
    std::string run_folder() const { return root_ + "run/ibcheck"; }
    slurm::RunDir run_dir(JobId job) const { return {run_folder(), job}; }

    // The lasting worker of this name. An adapter's has the adapter's name, and owns its verbs objects and packets.
    Worker& worker(const std::string& name);
    // The one store of this folder. From now on it waits this long for the file system.
    virtual Store& store(const std::string& folder, Seconds patience);
    // Tasks share it, since they may outlive the machine.
    std::shared_ptr<TrafficWatch> traffic() const { return traffic_; }
    PortWatch& port_watch() { return port_watch_; }
    // Waits for the workers to close what they still hold. Nothing may be using one.
    void end_workers();

  private:
    const std::string root_;  // ends with a slash
    const std::shared_ptr<TrafficWatch> traffic_ = std::make_shared<TrafficWatch>();
    PortWatch port_watch_;
    std::mutex mutex_;
    std::map<std::string, Worker> workers_;
    std::map<std::string, Store> stores_;
};

}  // namespace ibcheck::node
