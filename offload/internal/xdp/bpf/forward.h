/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the forwarders share, so that they differ by the lookup alone. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

struct verdicts {
	__u64 redirected;
	__u64 passed;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct verdicts);
} verdicts SEC(".maps");

static __always_inline int may_forward_ipv4(struct xdp_md *ctx, struct iphdr *ip)
{
	return (void *)(ip + 1) <= (void *)(long)ctx->data_end && ip->ihl == 5 && ip->ttl > 1;
}

static __always_inline int may_forward_ipv6(struct xdp_md *ctx, struct ipv6hdr *ip)
{
	return (void *)(ip + 1) <= (void *)(long)ctx->data_end && ip->hop_limit > 1;
}

static __always_inline void decrease_ttl(struct iphdr *ip)
{
	/* RFC 1624: the TTL is the high byte of its word; 0xffff wraps to 0. */
	__u32 check = ip->check + bpf_htons(0x0100);

	ip->ttl--;
	ip->check = check + (check >= 0xffff);
}

/* Count the frame, and send it out of a port or, given none, up the stack. */
static __always_inline int verdict(__u32 ifindex)
{
	struct verdicts *count;
	__u32 key = 0;

	count = bpf_map_lookup_elem(&verdicts, &key);
	if (!count)
		return XDP_ABORTED;

	if (!ifindex) {
		count->passed++;
		return XDP_PASS;
	}
	count->redirected++;
	return bpf_redirect(ifindex, 0);
}

/* The kernel offers bpf_fib_lookup() to GPL-compatible programs only. */
char __license[] SEC("license") = "Dual MIT/GPL";
