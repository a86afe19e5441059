#!/bin/sh
# The container's first process: sets up a board as a user would have it, then
# becomes systemd. The folder that holds this file is /stand-in.
set -eu

useradd --create-home --password '*' tester
useradd --create-home --password '*' needs-password
useradd --system gps-denied
echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
echo 'needs-password ALL=(ALL) ALL' >/etc/sudoers.d/needs-password
install -m 644 /stand-in/user_key.pub /etc/ssh/authorized_keys
install -m 600 /stand-in/host_key /etc/ssh/host_key
printf '%s\n' 'HostKey /etc/ssh/host_key' 'AuthorizedKeysFile /etc/ssh/authorized_keys' >/etc/ssh/sshd_config.d/bench.conf
sed -i '1i echo "a login script that talks"' /home/tester/.bashrc
usermod --shell /bin/bash tester
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

install -m 755 /stand-in/tegrastats /stand-in/scribble /usr/bin/
install -D -m 644 /stand-in/jtop.py /usr/lib/python3/dist-packages/jtop.py
install -m 644 /stand-in/tier2.service /etc/systemd/system/gps-denied-onboard.service
install -D -m 755 /stand-in/sut /opt/gps-denied-onboard/bin/gps-denied-onboard
install -d -o gps-denied /var/azaion/fdr
echo 'the record of a real flight' >/var/azaion/fdr/flight.bin
chown gps-denied /var/azaion/fdr/flight.bin
mknod -m 666 /dev/ttyTHS1 c 1 3
groupadd --force --system render
mkdir /dev/dri
mknod -m 660 /dev/nvmap c 1 3 && chgrp video /dev/nvmap
mknod -m 660 /dev/dri/renderD128 c 1 3 && chgrp render /dev/dri/renderD128
mount --make-rshared / # as systemd does outside a container

mount -t tmpfs tmpfs /sys/class
mkdir -p /sys/class/thermal/cooling_device0
echo cpufreq-cpu0 >/sys/class/thermal/cooling_device0/type
echo 0 >/sys/class/thermal/cooling_device0/cur_state

# systemd needs to write to its cgroups. It mounts them again itself, rooted at
# the container's own by the private cgroup namespace.
umount -R /sys/fs/cgroup
ln -sf /dev/null /etc/systemd/system/timers.target
ln -sf /dev/null /etc/systemd/system/getty.target

# A test that is killed cannot remove its board.
printf '%s\n' '[Unit]' 'SuccessAction=exit-force' '[Service]' 'ExecStart=sleep 1h' >/etc/systemd/system/expire.service
ln -s ../expire.service /etc/systemd/system/multi-user.target.wants/
exec /sbin/init
