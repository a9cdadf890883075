import ipaddress
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from namespace import isolated

from offsupport.cli import PROJECT

# An address and a route of the namespace's own, as on a LAN, so that Ray has more than loopback to choose from.
LAN = "ip addr add 192.0.2.10/32 dev lo; ip route add default dev lo src 192.0.2.10"


def is_loopback(text):
    address = ipaddress.ip_address(text.strip("[]").replace("::ffff:", ""))
    return address.is_loopback


def test_ray_listens_on_loopback_needs_its_token_and_contacts_nothing_outside(tmp_path):
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "trace",
    ]
    probe = [sys.executable, Path(__file__).with_name("ray_probe.py")]
    # A cluster that someone left running must not be joined.
    environment = os.environ | {"PYTHONPATH": str(PROJECT), "RAY_ADDRESS": "127.0.0.1:9"}
    command = [*isolated("strace", "ss", setup=LAN), *trace, *probe]
    report = json.loads(subprocess.check_output(command, env=environment, timeout=240).splitlines()[-1])

    assert report["status"] == "ok"
    assert len(report["listening"]) >= 3
    assert all(is_loopback(socket.rpartition(":")[0]) for socket in report["listening"]), report["listening"]
    assert set(report["refusals"]) == {"wrong", "none"}
    assert all("authentication" in refusal.lower() for refusal in report["refusals"].values()), report["refusals"]

    calls = (tmp_path / "trace").read_text()
    pattern = r'(connect|send\w+)\(.*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"'
    targets = {(host, int(port)) for _, port, host in re.findall(pattern, calls)}
    assert len(targets) >= 3
    assert all(is_loopback(host) and port != 53 for host, port in targets), targets
