# A BlueField (mlx5): flower rules in its eswitch against kernel and XDP. Needs a lab.
#
# Save this as lab.yaml with your own names, then
#   fwdbench devices --lab lab.yaml     # says which mode the card is in
#   fwdbench run bluefield --lab lab.yaml
#
#   devices:
#     - {label: bf3, host: root@bf3-arm, ports: [p0, p1], tester_ports: [t0, t1],
#        paths: [kernel, xdp-fib, xdp-table, switchdev]}
#     - {label: bf3-vlans, host: root@bf3-arm, ports: [p0], tester_ports: [t0], vlans: [10, 20],
#        paths: [kernel, flower]}
#
# In NIC mode the card is a ConnectX: name its host. In DPU mode name its Arm
# cores, which then also run the kernel and XDP paths. Reach them by the
# management port, take the ports and representors out of Open vSwitch, and delete
# the subfunctions. The card is reloaded, and its host loses its link meanwhile.
tables: [synthetic:full-view] # if that does not fit, a sample that does is timed
families: [4, 6]
# mlx5 does not offload the kernel's routes, and the switchdev rows will say so.
paths: [kernel, xdp-fib, xdp-table, switchdev, flower]
measure: [latency, install, capacity, throughput]
rounds: 6

# 'fwdbench plan' answers only for the frames and cores that were measured.
frame_sizes: [64, 354, 1518] # 354 is the mean of IMIX
throughput:
  cores: [1, 2, 4, 8] # more than the router can spare are unsupported

# The other paths get the card as it was found.
settings:
  flower:
    eswitch: switchdev
