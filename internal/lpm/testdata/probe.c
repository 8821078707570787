// SPDX-License-Identifier: MIT OR GPL-2.0
/* Each program looks up the address that its packet starts with, and returns the answer. */
#include "lpm.h"

#define PROBE(name, lookup)						\
	SEC("xdp")							\
	int name(struct xdp_md *ctx)					\
	{								\
		const __u8 *addr = (void *)(long)ctx->data;		\
									\
		if (addr + 16 > (__u8 *)(long)ctx->data_end)		\
			return LPM_MISS;				\
		return lookup;						\
	}

PROBE(dir_ipv4, lpm_dir_ipv4(*(__be32 *)addr))
PROBE(dir_ipv6, lpm_dir_ipv6(addr))
PROBE(bsearch_ipv4, lpm_bsearch_ipv4(*(__be32 *)addr))
PROBE(bsearch_ipv6, lpm_bsearch_ipv6(addr))
PROBE(trie_ipv4, lpm_trie_ipv4(*(__be32 *)addr))
PROBE(trie_ipv6, lpm_trie_ipv6(addr))

char __license[] SEC("license") = "Dual MIT/GPL";
