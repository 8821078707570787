# What one policy rule that matches nothing costs a lookup and a forwarded frame.
# With any custom rule the kernel walks the list of rules, and searches the local table on its own.
bed: {kind: namespaces}
tables: [synthetic:full-view:209k] # 40,000 IPv6 routes, as in the published experiment
families: [4, 6]
paths: [kernel]
fib_rule: [false, true]
destinations: sweep
working_set: 40000
measure: [latency, lookup]
lookups: 200000
rounds: 20
