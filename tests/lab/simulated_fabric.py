"""ibsim with opensm, inside a cluster in namespaces, whose nodes then send it real management packets."""
from __future__ import annotations

import re
import shutil

import sysfs
from cluster import Cluster, wait_for
from images import write
from namespaces import Namespaces

MANAGER_LID = 2000
SIMULATOR = ("cd /tmp; export SIM_HOST=$HOSTNAME"
             " LD_PRELOAD=/usr/local/lib/packet_log.so:$(echo /usr/lib/*/umad2sim/*.so)")


def topology(hosts: int, rates: dict[int, str], per_leaf: int, uplinks: list[int]) -> str:
    """Host nK has LID K, and hangs on port K of leaf1, and so on. The subnet manager is on the first spine.

    `uplinks` gives the spine of each of a leaf's ports after its hosts' ports.
    """
    leaves = range(1, (hosts - 1) // per_leaf + 2)

    def node(kind: str, ports: int, name: str, note: str, links: list[str]) -> str:
        device = "0xd2f0" if kind == "Switch" else "0x101b"
        return f'vendid=0x2c9\ndevid={device}\n{kind}\t{ports} "{name}"\t# "{name}"{note}\n' + "\n".join(links) + "\n\n"

    cables = switch_cables(len(leaves), per_leaf, uplinks)
    text = node("Ca", 1, "ctl", "", [f'[1]\t"spine1"[40]\t# lid {MANAGER_LID} lmc 0 "" lid 2901 4xHDR'])
    for number in sorted(set(uplinks)):
        links = [f'[{far}]\t"{leaf}"[{near}]\t# "" lid {3000 + int(leaf[4:])} 4xHDR'
                 for leaf, near, spine, far in cables if spine == f"spine{number}"]
        links += [f'[40]\t"ctl"[1]\t# "" lid {MANAGER_LID} 4xHDR'] if number == 1 else []
        text += node("Switch", 40, f"spine{number}", f" enhanced port 0 lid {2900 + number} lmc 0", links)
    for number in leaves:
        first = (number - 1) * per_leaf
        own = {host: rates.get(host, "4xHDR") for host in range(first + 1, min(hosts, first + per_leaf) + 1)}
        text += node("Switch", per_leaf + len(uplinks), f"leaf{number}", f" enhanced port 0 lid {3000 + number} lmc 0",
                     [f'[{host - first}]\t"n{host}"[1]\t# "" lid {host} {rate}' for host, rate in own.items()]
                     + [f'[{near}]\t"{spine}"[{far}]\t# "" lid {2900 + int(spine[5:])} 4xHDR'
                        for leaf, near, spine, far in cables if leaf == f"leaf{number}"])
        for host, rate in own.items():
            text += node("Ca", 1, f"n{host}", "",
                         [f'[1]\t"leaf{number}"[{host - first}]\t# lid {host} lmc 0 "" lid {3000 + number} {rate}'])
    return text


def switch_cables(leaves: int, per_leaf: int, uplinks: list[int]) -> list[tuple[str, int, str, int]]:
    """Each as a leaf and its port, and a spine and its port."""
    return [(f"leaf{leaf + 1}", per_leaf + 1 + index, f"spine{spine}",
             leaf * uplinks.count(spine) + uplinks[:index].count(spine) + 1)
            for leaf in range(leaves) for index, spine in enumerate(uplinks)]


class SimulatedFabric:
    def __init__(self, lab: Namespaces, cluster: Cluster, hosts: int, rates: dict[int, str],
                 per_leaf: int = 30, uplinks: tuple[int, ...] = (1,), net: str = "") -> None:
        """`net` is a whole fabric in ibsim's form, in place of the one that the other arguments describe."""
        self.lab, self.cluster = lab, cluster
        self._mark = 0
        write(lab.tmp, "fabric.net", net or topology(hosts, rates, per_leaf, list(uplinks)))
        self.cables = switch_cables((hosts - 1) // per_leaf + 1, per_leaf, list(uplinks))
        # With its defaults, opensm would raise every link to the fastest that the simulator knows, and its sweeps
        # would route round a silent cable.
        write(lab.tmp, "opensm.conf", "force_link_speed 0\nforce_link_speed_ext 0\nforce_link_width 0\n"
                                      "force_log_flush TRUE\nsweep_interval 0\n")
        cluster.sh("mkfifo console; ibsim -s -N 4096 -P 32768 fabric.net <>console >ibsim.log 2>&1 &")
        wait_for("ibsim", lambda: "@sim:ctl" in cluster.sh("cat /proc/net/unix"))
        cluster.sh(f"{SIMULATOR}; OSM_CACHE_DIR=/tmp opensm -F opensm.conf -f /tmp/opensm.log >opensm.out 2>&1 &")
        wait_for("the subnet", lambda: "SUBNET UP" in cluster.attempt("cat opensm.log")[1])

    def attach(self) -> None:
        """Gives each node the one adapter that the simulator knows."""
        for node in self.lab.nodes:
            sys = self.lab.path(node, "sys")
            for old in [*sys.glob("class/infiniband/*"), *sys.glob("bus/pci/devices/*")]:
                shutil.rmtree(old)
            sysfs.add_adapter(sys, "ibsim0", 0, lid=int(node[1:]))
            sysfs.set_port(sys, "ibsim0", {"sm_lid": hex(MANAGER_LID)})
            write(sys, "class/infiniband_mad/abi_version", "5\n")
        write(self.lab.etc, "ibcheck/before",
              f"{SIMULATOR}:$LD_PRELOAD PACKET_LOG=/var/log/packets\n")
        self.cluster.restart_agents()

    def tool(self, command: str, on: str = "") -> str:
        """One of infiniband-diags' tools."""
        return self.cluster.attempt(f"{SIMULATOR} PACKET_LOG=/var/log/packets; {command} 2>/dev/null", on=on)[1]

    def console(self, line: str) -> None:
        """Takes effect a little later."""
        with open(self.lab.tmp / "console", "w") as console:
            console.write(line + "\n")

    def obey(self, *lines: str) -> None:
        """Returns when they have taken effect, which a counter that is set after them shows."""
        self._mark = self._mark % 60000 + 1
        for line in (*lines, f'PerformanceSet "ctl"[1] PortCounters.PortXmitDiscards={self._mark}'):
            self.console(line)
        wait_for("ibsim", lambda: re.search(rf"PortXmitDiscards:\.+{self._mark}\n", self.tool("perfquery")))

    def far_counters(self, node: str) -> dict[str, int]:
        lines = (line.partition(":") for line in self.tool(f"perfquery 3001 {node[1:]}").splitlines())
        return {name: int(value.lstrip("."), 0) for name, _, value in lines if value.startswith(".")}

    def set_far_counter(self, node: str, counter: str, value: int) -> None:
        self.console(f'PerformanceSet "leaf1"[{node[1:]}] PortCounters.{counter}={value}')
        wait_for(f"{counter} to be set", lambda: self.far_counters(node).get(counter) == value)

    def take_packets(self, node: str) -> list[tuple[int, ...]]:
        """Class, method, attribute and LID of what the node has sent since the last call."""
        return [packet[:4] for packet in self.take_packets_with_pkey_index(node)]

    def take_packets_with_pkey_index(self, node: str) -> list[tuple[int, ...]]:
        log = self.lab.path(node, "var/log/packets")
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [tuple(map(int, line.split())) for line in lines]
