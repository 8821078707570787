/* SPDX-License-Identifier: MIT */

/* The verdicts that bpf_fib_lookup reaches only with a unicast route in hand. */
#define HIT_VERDICTS (1 << BPF_FIB_LKUP_RET_SUCCESS | \
		      1 << BPF_FIB_LKUP_RET_UNSUPP_LWT | \
		      1 << BPF_FIB_LKUP_RET_NO_NEIGH | \
		      1 << BPF_FIB_LKUP_RET_FRAG_NEEDED)

static __always_inline __u32 is_hit(int verdict)
{
	return HIT_VERDICTS >> (verdict & 31) & 1;
}
