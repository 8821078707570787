// SPDX-License-Identifier: MIT

//go:build ignore

/* Times one batch of lookups in a table of lpm.h. It is run, never attached. */

#include "lpm.h"

#define MAX_BATCH 1024

enum algorithm { DIR_24_8, BSEARCH, LPM_TRIE };

/* Set before loading, so that the verifier leaves only the one lookup. */
const volatile __u32 algorithm;
const volatile __u32 ipv6;

union key {
	__u64 halves[2];
	__be32 ipv4;
	__u8 ipv6[16];
};

/* The answers are kept, so that the code that is checked is the code that is timed. */
struct batch {
	__s64 nanos;
	__u64 count;
	union key keys[MAX_BATCH];
	__s32 hops[MAX_BATCH];
};

/* One value, which user space maps. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct batch);
} batch SEC(".maps");

/*
 * A global function is verified once, and not for each turn of the loop. Before
 * Linux 5.12 it can take no pointer.
 */
__noinline int lookup(__u64 first, __u64 second)
{
	union key key = { .halves = { first, second } };

	switch (algorithm) {
	case DIR_24_8:
		return ipv6 ? lpm_dir_ipv6(key.ipv6) : lpm_dir_ipv4(key.ipv4);
	case BSEARCH:
		return ipv6 ? lpm_bsearch_ipv6(key.ipv6) : lpm_bsearch_ipv4(key.ipv4);
	default:
		return ipv6 ? lpm_trie_ipv6(key.ipv6) : lpm_trie_ipv4(key.ipv4);
	}
}

SEC("tc")
int time_batch(struct __sk_buff *skb)
{
	struct batch *b;
	__u64 start, count;
	__u32 zero = 0;

	b = bpf_map_lookup_elem(&batch, &zero);
	if (!b)
		return 0;
	count = b->count;

	start = bpf_ktime_get_ns();
	for (__u64 i = 0; i < MAX_BATCH && i < count; i++)
		b->hops[i] = lookup(b->keys[i].halves[0], b->keys[i].halves[1]);
	b->nanos = bpf_ktime_get_ns() - start;
	return 0;
}

char _license[] SEC("license") = "Dual MIT/GPL";
