# The kernel's lookup against three other algorithms, on a small table and a full view.
# Ten million lookups of 8 destinations, as FreeBSD compared its own, and of a million random ones.
bed: {kind: namespaces}
tables: [synthetic:default-route, synthetic:full-view]
families: [4, 6]
destinations: random
working_set: [8, 1000000]
measure: [lookup]
algorithms: [fib, lpm-trie, bsearch, dir-24-8]
lookups: 10000000
rounds: 6
