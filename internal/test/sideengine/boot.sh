#!/bin/sh
# Usage: boot.sh ROOT STATE CGROUP SHARED_FOLDER...
# Runs as the first process of new mount, network and process namespaces, and
# starts ROOT's engine there. Its network has only loopback, so no route leads out.
set -eu
root=$1 state=$2 cgroup=$3
shift 3

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount --rbind /sys/fs/cgroup "$root/sys/fs/cgroup"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/run"
# At the same paths, so that a bind mount names the same files for the tests and the engine.
for folder in "$@" "$state"; do
	mkdir -p "$root$folder"
	mount --bind "$folder" "$root$folder"
done
cd "$root"
pivot_root . mnt
hash -r
umount --lazy /mnt
mount --make-rshared /
ip link set lo up

echo '{"features": {"containerd-snapshotter": true}}' >"$state/daemon.json"
# Not exec: the first process must collect the orphans.
dockerd --config-file "$state/daemon.json" --data-root "$state/data" --host "unix://$state/docker.sock" \
	--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$cgroup"
