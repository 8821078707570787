# The IPv4 lookup alone, counted in instructions, for telling two kernel builds apart.
# Give them with --set kernels=[OLD,NEW], or let scripts/bisect do it.
bed: {kind: vm, device: veth}
count_instructions: true
tables: [synthetic:contiguous-32:5000]
families: [4]
working_set: 4096
measure: [lookup]
rounds: 2 # counts repeat, which the second round shows
lookups: 20000
