"""Real Slurm and real RC queue pairs: four QEMU guests with two flat Soft-RoCE rails, or else a routed one."""
from concurrent.futures import ThreadPoolExecutor

import guests
import pytest
from cluster import START_AGENT, STOP_AGENTS, Cluster

CONFIG = "Ports=rxe[0-1] HealthInterval=0 LineRateInterval=0"
REPAIR = f"""
[[ -e /tmp/undo ]] && bash /tmp/undo; rm -rf /tmp/undo /var/lib/ibcheck
umask 022; mkdir -p /etc/ibcheck; echo '{CONFIG}' >/etc/ibcheck/ibcheck.conf; : >/var/log/slurmd.log
"""
FLAT_RAILS = (0, 1)


class Guests(Cluster):
    rails = None

    def fit_adapters(self, rails):
        """New ones, which have sent nothing, on these rails alone. It saves booting a lab for each kind of fabric."""
        self.rails = None
        added = "".join(f"rdma link add rxe{rail} type rxe netdev eth{rail + 1}\n" for rail in rails)
        self.everywhere(f"{STOP_AGENTS}\nset -e; rm -rf /var/lib/ibcheck\n"
                        f"for device in $(ls /sys/class/infiniband); do rdma link delete $device; done\n{added}")
        self.start_agents()
        self.rails = rails

    def everywhere(self, command):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda node: self.sh(command, on=node), self.nodes))

    def damage(self, node, command, undo):
        self.sh(f"cat >>/tmp/undo; {command}", on=node, stdin=undo + "\n")

    def signal_at(self, node, signal, text):
        """The node's agent gets the signal just as it would send a message that holds the text."""
        wrapper = (f"#!/bin/bash\n[[ $1 == agent ]] && export LD_PRELOAD=/usr/local/lib/stalls.so"
                   f" SIGNAL={int(signal)} SIGNAL_AT='{text}'\nexec /usr/bin/ibcheck.real \"$@\"\n")
        self.damage(node, "mv /usr/bin/ibcheck{,.real}", f"mv /usr/bin/ibcheck{{.real,}}\n{STOP_AGENTS}\n{START_AGENT}")
        self.sh("cat >/usr/bin/ibcheck; chmod +x /usr/bin/ibcheck", on=node, stdin=wrapper)
        self.sh(STOP_AGENTS, on=node)
        self.sh(f"{START_AGENT}; sed -i /LD_PRELOAD/d /usr/bin/ibcheck", on=node)

    def lose(self, node, rail=0):
        self.damage(node, f"tc qdisc add dev eth{rail + 1} root netem loss 100%",
                    f"tc qdisc del dev eth{rail + 1} root; ip neigh flush dev eth{rail + 1}")

    def allow_whole_proof(self):
        """Each step of a round waits for its slowest pair. On a dead cable, a partner whose address is not yet resolved
        holds up connecting, and one whose address is holds up sending. The default Timeout then runs out at times, and
        leaves the end of the proof to the follow-up."""
        self.everywhere("echo Timeout=30 >>/etc/ibcheck/ibcheck.conf")

    def drop(self, node, hook, match):
        self.damage(node, f"nft 'add table inet t; add chain inet t c {{ type filter hook {hook} priority 0; }};"
                          f" add rule inet t c {match} drop'", "nft flush ruleset")


@pytest.fixture(scope="session")
def lab(needs):
    needs(lambda: guests.up(nodes=4, rails=3, routed=True))
    yield Guests(guests.run, ["n1", "n2", "n3", "n4"], login="n1")
    guests.down()


@pytest.fixture
def cluster(lab):
    lab.clear_queue()
    if lab.rails != FLAT_RAILS:
        lab.fit_adapters(FLAT_RAILS)
    lab.everywhere(REPAIR)
    return lab
