# Loss, latency and convergence while 1% of a full Internet table fails over to a new next hop.
# The routes are withdrawn and then announced again, at 1,000 updates a second.
bed: {kind: namespaces}
tables: [synthetic:full-view]
families: [4, 6]
paths: [kernel, xdp-fib]
measure: [churn]
churn: {share: 1%, rate: 1000}
rounds: 6
