// SPDX-License-Identifier: GPL-2.0
/*
 * A port, sim0, that accepts skip_sw flower rules within the limits of an older
 * mlx5 eswitch, and forwards nothing. No device that QEMU emulates accepts any.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <net/pkt_cls.h>

#define MAX_CHAIN	3
#define MAX_PRIO	16

static int capacity = INT_MAX;
module_param(capacity, int, 0644);
MODULE_PARM_DESC(capacity, "Rules that fit outside chain 0");

static unsigned long long hits;
module_param(hits, ullong, 0644);
MODULE_PARM_DESC(hits, "Frames to report for the next rule that is read");

static DEFINE_XARRAY(rules);
static int count;
static LIST_HEAD(blocks);
static struct net_device *port;

static int sim_add(struct flow_cls_offload *f)
{
	struct netlink_ext_ack *extack = f->common.extack;
	int err;

	if (f->common.chain_index > MAX_CHAIN || f->common.prio > MAX_PRIO) {
		NL_SET_ERR_MSG_MOD(extack, "Chain or priority is out of range");
		return -EOPNOTSUPP;
	}
	if (!f->common.chain_index)
		return 0;
	if (count >= capacity) {
		NL_SET_ERR_MSG_MOD(extack, "The table is full");
		return -ENOSPC;
	}
	err = xa_insert(&rules, f->cookie, port, GFP_KERNEL);
	count += !err;
	return err;
}

static int sim_flower(enum tc_setup_type type, void *data, void *priv)
{
	struct flow_cls_offload *f = data;

	if (type != TC_SETUP_CLSFLOWER || !tc_can_offload_extack(port, f->common.extack))
		return -EOPNOTSUPP;

	switch (f->command) {
	case FLOW_CLS_REPLACE:
		return sim_add(f);
	case FLOW_CLS_DESTROY:
		count -= !!xa_erase(&rules, f->cookie);
		return 0;
	case FLOW_CLS_STATS:
		flow_stats_update(&f->stats, 64 * hits, hits, 0, jiffies,
				  FLOW_ACTION_HW_STATS_DELAYED);
		hits = 0;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int sim_setup_tc(struct net_device *dev, enum tc_setup_type type, void *data)
{
	if (type != TC_SETUP_BLOCK)
		return -EOPNOTSUPP;
	return flow_block_cb_setup_simple(data, &blocks, sim_flower, dev, dev, true);
}

static netdev_tx_t sim_xmit(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static void sim_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
}

static const struct net_device_ops sim_ops = {
	.ndo_start_xmit	= sim_xmit,
	.ndo_setup_tc	= sim_setup_tc,
};

static const struct ethtool_ops sim_ethtool_ops = {
	.get_drvinfo	= sim_drvinfo,
};

static int __init sim_init(void)
{
	int err;

	port = alloc_netdev(0, "sim%d", NET_NAME_ENUM, ether_setup);
	if (!port)
		return -ENOMEM;
	port->netdev_ops = &sim_ops;
	port->ethtool_ops = &sim_ethtool_ops;
	port->hw_features = NETIF_F_HW_TC;	/* off until asked for */
	eth_hw_addr_random(port);
	err = register_netdev(port);
	if (err)
		free_netdev(port);
	return err;
}
module_init(sim_init);

MODULE_DESCRIPTION("A port that accepts flower rules, for tests");
MODULE_LICENSE("GPL");
