// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * Forward by the kernel's routing table, and count what became of each frame.
 * Whatever the helper cannot route is left to the stack.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define AF_INET  2
#define AF_INET6 10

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

static __always_inline int route_ipv4(struct xdp_md *ctx, struct iphdr *ip,
				      struct bpf_fib_lookup *fib)
{
	__u32 check;

	if ((void *)(ip + 1) > (void *)(long)ctx->data_end ||
	    ip->ihl != 5 || ip->ttl <= 1)
		return -1;

	fib->family = AF_INET;
	fib->tos = ip->tos;
	fib->l4_protocol = ip->protocol;
	fib->tot_len = bpf_ntohs(ip->tot_len);
	fib->ipv4_src = ip->saddr;
	fib->ipv4_dst = ip->daddr;
	if (bpf_fib_lookup(ctx, fib, sizeof(*fib), 0) != BPF_FIB_LKUP_RET_SUCCESS)
		return -1;

	/* RFC 1624: the TTL is the high byte of its word; 0xffff wraps to 0. */
	ip->ttl--;
	check = ip->check + bpf_htons(0x0100);
	ip->check = check + (check >= 0xffff);
	return 0;
}

static __always_inline int route_ipv6(struct xdp_md *ctx, struct ipv6hdr *ip,
				      struct bpf_fib_lookup *fib)
{
	if ((void *)(ip + 1) > (void *)(long)ctx->data_end || ip->hop_limit <= 1)
		return -1;

	fib->family = AF_INET6;
	fib->l4_protocol = ip->nexthdr;
	fib->tot_len = sizeof(*ip) + bpf_ntohs(ip->payload_len);
	__builtin_memcpy(fib->ipv6_src, &ip->saddr, sizeof(ip->saddr));
	__builtin_memcpy(fib->ipv6_dst, &ip->daddr, sizeof(ip->daddr));
	if (bpf_fib_lookup(ctx, fib, sizeof(*fib), 0) != BPF_FIB_LKUP_RET_SUCCESS)
		return -1;

	ip->hop_limit--;
	return 0;
}

static __always_inline int route(struct xdp_md *ctx, struct bpf_fib_lookup *fib)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	int err = -1;

	if ((void *)(eth + 1) > (void *)(long)ctx->data_end)
		return -1;

	if (eth->h_proto == bpf_htons(ETH_P_IP))
		err = route_ipv4(ctx, (void *)(eth + 1), fib);
	else if (eth->h_proto == bpf_htons(ETH_P_IPV6))
		err = route_ipv6(ctx, (void *)(eth + 1), fib);
	if (err)
		return err;

	__builtin_memcpy(eth->h_dest, fib->dmac, ETH_ALEN);
	__builtin_memcpy(eth->h_source, fib->smac, ETH_ALEN);
	return 0;
}

SEC("xdp")
int forward_by_fib(struct xdp_md *ctx)
{
	struct bpf_fib_lookup fib = { .ifindex = ctx->ingress_ifindex };
	struct verdicts *count;
	__u32 key = 0;

	count = bpf_map_lookup_elem(&verdicts, &key);
	if (!count)
		return XDP_ABORTED;

	if (route(ctx, &fib)) {
		count->passed++;
		return XDP_PASS;
	}
	count->redirected++;
	return bpf_redirect(fib.ifindex, 0);
}

/* The kernel offers bpf_fib_lookup() to GPL-compatible programs only. */
char __license[] SEC("license") = "Dual MIT/GPL";
