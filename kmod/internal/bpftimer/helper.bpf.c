// SPDX-License-Identifier: MIT

//go:build ignore

/* Times one batch of bpf_fib_lookup calls. It is run, never attached. */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define MAX_BATCH 1024

/* Any length makes the helper check the route's MTU, as it does under XDP. */
#define PACKET_LEN 64

struct request {
	__u32 ifindex;
	__u32 family;
	__u32 count;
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

/* The verdicts that the helper reaches only with a unicast route in hand. */
#define HIT_VERDICTS (1 << BPF_FIB_LKUP_RET_SUCCESS | \
		      1 << BPF_FIB_LKUP_RET_UNSUPP_LWT | \
		      1 << BPF_FIB_LKUP_RET_NO_NEIGH | \
		      1 << BPF_FIB_LKUP_RET_FRAG_NEEDED)

SEC("tc")
int time_batch(struct __sk_buff *skb)
{
	const struct request req = request;
	__u32 hits = 0, zero = 0;
	__u32 (*keys)[4];
	int verdict = 0;
	__u64 start;

	keys = bpf_map_lookup_elem(&batch, &zero);
	if (!keys)
		return 0;

	start = bpf_ktime_get_ns();
	for (__u32 i = 0; i < MAX_BATCH && i < req.count; i++) {
		/* The helper writes its answer over the question. */
		struct bpf_fib_lookup fib = {
			.family = req.family,
			.ifindex = req.ifindex,
			.tot_len = PACKET_LEN,
		};

		/* ipv4_dst is the first word of ipv6_dst. */
		__builtin_memcpy(fib.ipv6_dst, keys[i], sizeof(fib.ipv6_dst));
		verdict = bpf_fib_lookup(skb, &fib, sizeof(fib), 0);
		hits += HIT_VERDICTS >> (verdict & 31) & 1;
	}
	reply.nanos = bpf_ktime_get_ns() - start;
	reply.hits = hits;
	reply.verdict = verdict;
	return 0;
}

/* bpf_fib_lookup is open to GPL-compatible programs only. */
char _license[] SEC("license") = "Dual MIT/GPL";
