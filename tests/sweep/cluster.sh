#!/usr/bin/env bash
# A Slurm of two nodes, with all that it needs in the folder $1. It ends when its standard input does.
# Start it as: unshare --net --pid --mount --uts --fork --kill-child --mount-proc cluster.sh FOLDER
set -euo pipefail
PATH=$PATH:/usr/sbin
cd "$1"
if [ $$ != 1 ] || [ "$(ip -o link | grep -c ' UP ')" != 0 ]; then
    echo "This must run in namespaces of its own." >&2
    exit 1
fi

hostname localhost
ip link set lo up
# Slurm's look-up of an address fails where loopback is the only interface.
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up

head -c 1024 /dev/urandom >munge.key
chmod 600 munge.key
mkdir state
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/controller.pid
SlurmdPidFile=$PWD/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
KillWait=10
GresTypes=gpu
NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
END
# Stand-ins for GPUs, which Slurm hands out by their device files.
printf 'Name=gpu File=%s Flags=nvidia_gpu_env\n' /dev/null /dev/zero >gres.conf
export SLURM_CONF=$PWD/slurm.conf

munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
    --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
slurmctld -D >controller.log 2>&1 &
for node in n1 n2; do
    slurmd -D -N $node >$node.log 2>&1 &
done
for _ in $(seq 300); do
    if [ "$(sinfo --noheader --partition=main --format='%D %T' 2>/dev/null)" = "2 idle" ]; then
        echo ready
        read -r || true
        exit 0
    fi
    sleep 0.2
done
tail ./*.log >&2
exit 1
