// SPDX-License-Identifier: GPL-2.0
/*
 * Time route lookups in the caller's network namespace.
 *
 * One ioctl times a few batches of lookups and returns the duration of each.
 * The module keeps no state and changes no route. User space chooses the
 * destinations and the CPU, warms the caches with a pass that it discards, and
 * learns the clock's overhead from batches of no lookups.
 */

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/ipv6.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <net/ip6_fib.h>
#include <net/ip_fib.h>

/* Kernels export either fib6_lookup() or, where IPv6 can be a module, a stub. */
#if __has_include(<net/ipv6_stubs.h>)
#include <net/ipv6_stubs.h>
#define fib6_lookup ipv6_stub->fib6_lookup
#endif

#define MAX_BATCH	1024	/* lookups with bottom halves off */
#define MAX_CALL	4096	/* lookups, and batches, in one ioctl */

union lookup_key {
	__be32 ipv4;
	struct in6_addr ipv6;
};

/**
 * struct lookup_request - argument of LOOKUP_IOC_TIME, which returns the hits
 * @keys: address of @batches * @batch destinations, each a union lookup_key
 * @nanos: address of @batches 64-bit words, which receive the durations
 * @family: AF_INET or AF_INET6
 * @batch: lookups in each batch, possibly none
 * @batches: number of batches
 * @reserved: zero
 */
struct lookup_request {
	__aligned_u64 keys;
	__aligned_u64 nanos;
	__u32 family;
	__u32 batch;
	__u32 batches;
	__u32 reserved;
};

#define LOOKUP_IOC_TIME _IOW(0xfb, 1, struct lookup_request)

/* Keep the CPU from starting later instructions before earlier ones are done. */
static __always_inline void fence(void)
{
#ifdef CONFIG_ARM64
	dsb(ld);
	isb();
#else
	rmb();	/* LFENCE on x86 */
#endif
}

/* The clock of bpf_ktime_get_ns(), with no lookup in flight across the read. */
static __always_inline u64 fenced_clock(void)
{
	u64 now;

	fence();
	now = ktime_get_mono_fast_ns();
	fence();
	return now;
}

static int time_ipv4(struct net *net, const union lookup_key *keys, u32 count,
		     u64 *nanos)
{
	struct flowi4 fl4 = {
		.flowi4_iif = LOOPBACK_IFINDEX,
		.flowi4_scope = RT_SCOPE_UNIVERSE,
	};
	struct fib_result res = {};
	int hits = 0;
	u64 start;
	u32 i;

	start = fenced_clock();
	for (i = 0; i < count; i++) {
		fl4.daddr = keys[i].ipv4;
		if (!fib_lookup(net, &fl4, &res, 0))
			hits += res.type == RTN_UNICAST;
	}
	*nanos = fenced_clock() - start;
	return hits;
}

static int time_ipv6(struct net *net, const union lookup_key *keys, u32 count,
		     u64 *nanos)
{
	struct flowi6 fl6 = { .flowi6_iif = LOOPBACK_IFINDEX };
	int hits = 0;
	u64 start;
	u32 i;

	if (!ipv6_mod_enabled())
		return -EAFNOSUPPORT;

	start = fenced_clock();
	for (i = 0; i < count; i++) {
		struct fib6_result res = {};

		fl6.daddr = keys[i].ipv6;
		/* A miss yields the null entry, which is RTN_UNREACHABLE. */
		if (!fib6_lookup(net, 0, &fl6, &res, 0))
			hits += res.fib6_type == RTN_UNICAST;
	}
	*nanos = fenced_clock() - start;
	return hits;
}

/* Look up as the receive path does: under RCU, with bottom halves off. */
static int time_batch(const struct lookup_request *req,
		      const union lookup_key *keys, u64 *nanos)
{
	struct net *net = current->nsproxy->net_ns;
	int hits;

	local_bh_disable();
	rcu_read_lock();
	if (req->family == AF_INET)
		hits = time_ipv4(net, keys, req->batch, nanos);
	else
		hits = time_ipv6(net, keys, req->batch, nanos);
	rcu_read_unlock();
	local_bh_enable();
	return hits;
}

/* @keys has room for one batch, which the copy leaves in the cache. */
static int time_batches(const struct lookup_request *req,
			union lookup_key *keys)
{
	const union lookup_key __user *ukeys = u64_to_user_ptr(req->keys);
	u64 __user *unanos = u64_to_user_ptr(req->nanos);
	int total = 0;
	u32 i;

	for (i = 0; i < req->batches; i++, ukeys += req->batch) {
		u64 nanos;
		int hits;

		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();

		if (copy_from_user(keys, ukeys, req->batch * sizeof(*keys)))
			return -EFAULT;
		hits = time_batch(req, keys, &nanos);
		if (hits < 0)
			return hits;
		if (put_user(nanos, unanos + i))
			return -EFAULT;
		total += hits;
	}
	return total;
}

static int check_request(const struct lookup_request *req)
{
	if (req->family != AF_INET && req->family != AF_INET6)
		return -EAFNOSUPPORT;
	if (!req->batches || req->reserved)
		return -EINVAL;
	if (req->batch > MAX_BATCH || req->batches > MAX_CALL ||
	    req->batch * req->batches > MAX_CALL)
		return -E2BIG;
	return 0;
}

static long lookup_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct lookup_request req;
	union lookup_key *keys;
	int ret;

	if (cmd != LOOKUP_IOC_TIME)
		return -ENOTTY;
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (copy_from_user(&req, (void __user *)arg, sizeof(req)))
		return -EFAULT;
	ret = check_request(&req);
	if (ret)
		return ret;

	keys = kmalloc_array(req.batch, sizeof(*keys), GFP_KERNEL);
	if (!keys)
		return -ENOMEM;
	ret = time_batches(&req, keys);
	kfree(keys);
	return ret;
}

static const struct file_operations lookup_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = lookup_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice lookup_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &lookup_fops,
	.mode = 0600,
};
module_misc_device(lookup_device);

MODULE_DESCRIPTION("Route lookup timing for fwdbench");
MODULE_LICENSE("GPL");
