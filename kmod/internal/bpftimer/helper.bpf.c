// SPDX-License-Identifier: MIT

//go:build ignore

/* Times one batch of bpf_fib_lookup calls. It is run, never attached. */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "verdict.h"

#define MAX_BATCH 1024

/* Any length makes the helper check the route's MTU, as it does under XDP. */
#define PACKET_LEN 64

struct request {
	__u32 ifindex;
	__u32 family;
	__u32 count;
	__u32 dependent; /* each destination waits for the answer before it */
	__u32 zero;	 /* which neither the compiler nor the CPU can know */
};

struct reply {
	__s64 nanos;
	__u32 hits;
	__s32 verdict; /* of the batch's last lookup */
};

struct request request;
struct reply reply;

/* One value, which user space maps and fills with a batch's destinations. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32[MAX_BATCH][4]);
} batch SEC(".maps");

/* dependent is a constant, so that no timed loop tests it. */
static __always_inline void time_lookups(struct __sk_buff *skb, __u32 (*keys)[4],
					 const int dependent)
{
	const struct request req = request;
	__u32 hits = 0, wait = 0;
	int verdict = 0;
	__u64 start;

	start = bpf_ktime_get_ns();
	for (__u32 i = 0; i < MAX_BATCH && i < req.count; i++) {
		/* The helper writes its answer over the question. */
		struct bpf_fib_lookup fib = {
			.family = req.family,
			.ifindex = req.ifindex,
			.tot_len = PACKET_LEN,
		};

		/* ipv4_dst is the first word of ipv6_dst. */
		for (int word = 0; word < 4; word++)
			fib.ipv6_dst[word] = keys[i][word] | wait;
		verdict = bpf_fib_lookup(skb, &fib, sizeof(fib), 0);
		hits += is_hit(verdict);
		if (dependent)
			wait = (fib.ifindex | fib.dmac[0]) & req.zero;
	}
	reply.nanos = bpf_ktime_get_ns() - start;
	reply.hits = hits;
	reply.verdict = verdict;
}

SEC("tc")
int time_batch(struct __sk_buff *skb)
{
	__u32 (*keys)[4];
	__u32 first = 0;

	keys = bpf_map_lookup_elem(&batch, &first);
	if (!keys)
		return 0;

	if (request.dependent)
		time_lookups(skb, keys, 1);
	else
		time_lookups(skb, keys, 0);
	return 0;
}

/* bpf_fib_lookup is open to GPL-compatible programs only. */
char _license[] SEC("license") = "Dual MIT/GPL";
