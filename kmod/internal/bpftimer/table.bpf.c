// SPDX-License-Identifier: MIT

//go:build ignore

/*
 * Times one batch of lookups in a table of lpm.h, or in the kernel's. It is run,
 * never attached.
 */

#include "lpm.h"
#include "verdict.h"

#define MAX_BATCH 1024

#define AF_INET  2
#define AF_INET6 10

/* The ID of a routing table that no router is likely to have. */
#define NO_TABLE 0x7b5d3a91

enum algorithm { DIR_24_8, BSEARCH, LPM_TRIE, FIB };

/* Set before loading, so that the verifier leaves only the one lookup. */
const volatile __u32 algorithm;
const volatile __u32 ipv6;
const volatile __u32 ingress; /* of the common entry; 0 for a bare search */

/* Of the latest call of bpf_fib_lookup. */
__s32 verdict;

union key {
	__u64 halves[2];
	__be32 ipv4;
	__u8 ipv6[16];
};

/* The answers are kept, so that the code that is checked is the code that is timed. */
struct batch {
	__s64 nanos;
	__u64 count;
	__u64 dependent; /* each destination waits for the answer before it */
	__u64 zero;	 /* which neither the compiler nor the CPU can know */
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

static __always_inline int search(const union key *key)
{
	switch (algorithm) {
	case DIR_24_8:
		return ipv6 ? lpm_dir_ipv6(key->ipv6) : lpm_dir_ipv4(key->ipv4);
	case BSEARCH:
		return ipv6 ? lpm_bsearch_ipv6(key->ipv6) : lpm_bsearch_ipv4(key->ipv4);
	default:
		return ipv6 ? lpm_trie_ipv6(key->ipv6) : lpm_trie_ipv4(key->ipv4);
	}
}

/*
 * BPF reaches the kernel's table only through bpf_fib_lookup, so every algorithm
 * pays for that call. For the kernel's the helper is stopped after the match, before
 * the neighbour. For another it is stopped before the match, by naming a table
 * that is not there, and the algorithm's search takes the place of the kernel's.
 */
static __always_inline int common_entry(struct __sk_buff *skb, const union key *key)
{
	struct bpf_fib_lookup fib = {
		.family = ipv6 ? AF_INET6 : AF_INET,
		.ifindex = ingress,
		.tbid = NO_TABLE,
	};
	__u32 flags = algorithm == FIB ? BPF_FIB_LOOKUP_SKIP_NEIGH :
					 BPF_FIB_LOOKUP_DIRECT | BPF_FIB_LOOKUP_TBID;
	__u32 mtu = 0;
	int hop;

	/* ipv4_dst is the first word of ipv6_dst. */
	__builtin_memcpy(fib.ipv6_dst, key, sizeof(fib.ipv6_dst));
	verdict = bpf_fib_lookup(skb, &fib, sizeof(fib), flags);
	if (algorithm == FIB)
		return is_hit(verdict) ? fib.ifindex : LPM_MISS;

	hop = search(key);
	/* The helper ends by holding the frame against a port's MTU. */
	if (hop != LPM_MISS)
		bpf_check_mtu(skb, ingress, &mtu, 0, 0);
	return hop;
}

/*
 * A global function is verified once, and not for each turn of the loop. Before
 * Linux 5.12 it can take no pointer but the context.
 */
__noinline int lookup(struct __sk_buff *skb, __u64 first, __u64 second)
{
	union key key = { .halves = { first, second } };

	return ingress ? common_entry(skb, &key) : search(&key);
}

/* dependent is a constant, so that no timed loop tests it. */
static __always_inline void time_lookups(struct __sk_buff *skb, struct batch *b,
					 const int dependent)
{
	__u64 count = b->count, zero = b->zero, wait = 0, start;

	start = bpf_ktime_get_ns();
	for (__u64 i = 0; i < MAX_BATCH && i < count; i++) {
		int hop = lookup(skb, b->keys[i].halves[0] | wait, b->keys[i].halves[1] | wait);

		b->hops[i] = hop;
		if (dependent)
			wait = hop & zero;
	}
	b->nanos = bpf_ktime_get_ns() - start;
}

SEC("tc")
int time_batch(struct __sk_buff *skb)
{
	struct batch *b;
	__u32 first = 0;

	b = bpf_map_lookup_elem(&batch, &first);
	if (!b)
		return 0;

	if (b->dependent)
		time_lookups(skb, b, 1);
	else
		time_lookups(skb, b, 0);
	return 0;
}

char _license[] SEC("license") = "Dual MIT/GPL";
