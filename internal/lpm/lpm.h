/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Longest-prefix match in the maps that package lpm builds.
 *
 * Each lookup takes an address in network order and returns the next hop, or
 * LPM_MISS. Call only those of the algorithm that the table was built for.
 */
#ifndef FWDBENCH_LPM_H
#define FWDBENCH_LPM_H

#include <linux/bpf.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* The arrays store a next hop plus one, so that untouched memory is a miss. */
#define LPM_MISS (-1)

/* An array map pads its values to 8 bytes, so entries share a cell. */
union lpm_cell {
	__u16 u16[8];
	__u32 u32[4];
	__u64 u64[2];
};

struct lpm_ipv4_key {
	__u32 length;
	__be32 addr;
};

struct lpm_ipv6_key {
	__u32 length;
	__u8 addr[16];
};

/* Table.Load replaces these empty maps with its own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union lpm_cell));
} lpm_ipv4_array SEC(".maps"), lpm_ipv6_array SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct lpm_ipv4_key));
	__uint(value_size, sizeof(__u16));
} lpm_ipv4_trie SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct lpm_ipv6_key));
	__uint(value_size, sizeof(__u16));
} lpm_ipv6_trie SEC(".maps");

static __always_inline union lpm_cell *lpm_cell(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline __u32 lpm_u16(void *array, __u32 index)
{
	union lpm_cell *cell = lpm_cell(array, index / 8);

	return cell ? cell->u16[index % 8] : 0;
}

static __always_inline __u32 lpm_u32(void *array, __u32 index)
{
	union lpm_cell *cell = lpm_cell(array, index / 4);

	return cell ? cell->u32[index % 4] : 0;
}

/* dir-24-8; stride.go has the layout. */

#define LPM_IPV4_GROUP 0x8000
#define LPM_IPV6_GROUP 0x80000000

/* The low bits of the root's index that no route tells apart. Table.Load sets them. */
const volatile __u32 lpm_ipv4_unused_bits;
const volatile __u32 lpm_ipv6_unused_bits;

static __always_inline int lpm_dir_ipv4(__be32 addr)
{
	__u32 host = bpf_ntohl(addr);
	__u32 entry = lpm_u16(&lpm_ipv4_array, host >> 8 >> lpm_ipv4_unused_bits);

	if (entry & LPM_IPV4_GROUP)
		entry = lpm_u16(&lpm_ipv4_array,
				(1 << 24) + (entry - LPM_IPV4_GROUP) * 256 + (host & 0xff));
	return entry - 1;
}

static __always_inline int lpm_dir_ipv6(const __u8 addr[16])
{
	__u32 entry = lpm_u32(&lpm_ipv6_array, (addr[0] << 8 | addr[1]) >> lpm_ipv6_unused_bits);

	for (int i = 2; i < 16; i++) {
		if (!(entry & LPM_IPV6_GROUP))
			break;
		entry = lpm_u32(&lpm_ipv6_array,
				(1 << 16) + (entry - LPM_IPV6_GROUP) * 256 + addr[i]);
	}
	return entry - 1;
}

/* bsearch; ranges.go has the layout. */

#define LPM_MAX_HALVINGS 26

static __always_inline int lpm_bsearch_ipv4(__be32 addr)
{
	union lpm_cell *head = lpm_cell(&lpm_ipv4_array, 0);
	__u32 host = bpf_ntohl(addr), first = 0, left;

	if (!head)
		return LPM_MISS;
	left = head->u32[0];
	for (int i = 0; i < LPM_MAX_HALVINGS && left > 1; i++) {
		__u32 half = left / 2;

		if (lpm_u32(&lpm_ipv4_array, 4 + first + half) <= host)
			first += half;
		left -= half;
	}
	return lpm_u16(&lpm_ipv4_array, head->u32[1] + first) - 1;
}

/* The address must be aligned to 4 bytes, unless it lies in a packet. */
static __always_inline int lpm_bsearch_ipv6(const __u8 addr[16])
{
	union lpm_cell *head = lpm_cell(&lpm_ipv6_array, 0);
	const __be32 *word = (const __be32 *)addr;
	__u64 high = (__u64)bpf_ntohl(word[0]) << 32 | bpf_ntohl(word[1]);
	__u64 low = (__u64)bpf_ntohl(word[2]) << 32 | bpf_ntohl(word[3]);
	__u32 first = 0, left;

	if (!head)
		return LPM_MISS;
	left = head->u32[0];
	for (int i = 0; i < LPM_MAX_HALVINGS && left > 1; i++) {
		__u32 half = left / 2;
		union lpm_cell *start = lpm_cell(&lpm_ipv6_array, 1 + first + half);

		if (!start)
			return LPM_MISS;
		if (start->u64[0] < high || (start->u64[0] == high && start->u64[1] <= low))
			first += half;
		left -= half;
	}
	return lpm_u16(&lpm_ipv6_array, head->u32[1] + first) - 1;
}

/* lpm-trie */

static __always_inline int lpm_trie_ipv4(__be32 addr)
{
	struct lpm_ipv4_key key = { .length = 32, .addr = addr };
	__u16 *hop = bpf_map_lookup_elem(&lpm_ipv4_trie, &key);

	return hop ? *hop : LPM_MISS;
}

static __always_inline int lpm_trie_ipv6(const __u8 addr[16])
{
	struct lpm_ipv6_key key = { .length = 128 };
	__u16 *hop;

	__builtin_memcpy(key.addr, addr, sizeof(key.addr));
	hop = bpf_map_lookup_elem(&lpm_ipv6_trie, &key);
	return hop ? *hop : LPM_MISS;
}

#endif
