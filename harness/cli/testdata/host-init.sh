#!/bin/busybox sh
# PID 1 of a guest that stands in for a lab's host: eth0 is for management, and
# eth1 and eth2 are spare.
set -e
/bin/busybox --install -s /bin
chmod 755 / # or sshd trusts no key
mkdir -p /dev /proc /sys /root /tmp /var
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
echo root:x:0:0::/root:/bin/sh >/etc/passwd
echo sshd:x:1:1::/:/bin/false >>/etc/passwd

# Every kernel's initrd is this same file system.
set -- /boot/vmlinuz-*
find /init /bin /boot /etc /lib* /run /usr | cpio -o -H newc >/tmp/initrd 2>/dev/null
for image; do
	ln /tmp/initrd "/boot/initrd.img-${image#*-}"
done

for module in virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover net_failover virtio_net; do
	file=/lib/modules/$(uname -r)/$module.ko
	[ ! -e "$file" ] || insmod "$file"
done
ip address add 192.0.2.2/24 dev eth0
ip link set eth0 up

# The console is the test's witness.
echo "BOOTED $(uname -r) $(cat /proc/cmdline)"
exec /usr/sbin/sshd -D -e -o LogLevel=ERROR -f /run/sshd/sshd_config
