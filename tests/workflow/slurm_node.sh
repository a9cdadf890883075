#!/usr/bin/env bash
# Start a SLURM of one node, with its files in the folder $1. Its daemons listen on every interface, so run this only
# inside network, mount and process namespaces of their own.
set -eu
state=$1
host=$(hostname -s)
ip addr add 127.0.0.2/8 dev lo # address look-ups fail with 127.0.0.1 alone
mount -t tmpfs none /etc/slurm # the executor drops SLURM_CONF, so the file must be in its usual place
mount -t tmpfs none /run
mkdir -p "$state/controller" "$state/node"

head -c 1024 /dev/urandom >"$state/munge.key"
munged -F -f --key-file="$state/munge.key" --socket=/run/munge.socket --pid-file=/run/munged.pid \
    --seed-file="$state/munge.seed" >"$state/munge.log" 2>&1 &

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=600
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=test Nodes=$host Default=YES State=UP
CONF

until [ -S /run/munge.socket ]; do sleep 0.1; done
slurmctld -D >"$state/controller.log" 2>&1 &
slurmd -D >"$state/node.log" 2>&1 &
for _ in $(seq 150); do
    if [ "$(sinfo -h -o %T 2>/dev/null)" = idle ]; then exit 0; fi
    sleep 0.2
done
cat "$state"/*.log
exit 1
