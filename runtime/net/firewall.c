/* firewall.c - the rules that keep an outbound sandbox from closed addresses. */
#include "net/firewall.h"

#include <netinet/icmp6.h>

static void add(struct arena *arena, struct packet_rules *rules, struct packet_rule rule)
{
	*LIST_ADD(arena, rules) = rule;
}

void firewall_add_open(struct arena *arena, const struct destinations *open,
                       struct packet_rules *rules)
{
	add(arena, rules, (struct packet_rule){ .loopback = true });
	/* To find the gateway. pasta answers these itself and passes none on. */
	for (uint8_t type = ND_NEIGHBOR_SOLICIT; type <= ND_NEIGHBOR_ADVERT; type++)
		add(arena, rules,
		    (struct packet_rule){ .protocol = IPPROTO_ICMPV6, .icmp_type = type });
	for (size_t i = 0; i < open->count; i++) {
		struct packet_rule rule = { .peer = &open->items[i].range,
			                    .port = open->items[i].port };
		if (rule.port) {
			rule.protocol = IPPROTO_TCP;
			add(arena, rules, rule);
			rule.protocol = IPPROTO_UDP;
		}
		add(arena, rules, rule);
	}
}

/* Both fail at once: a TCP connect with ECONNREFUSED, and any other send with EPERM. */
void firewall_add_closed(struct arena *arena, const struct destination *closed, size_t count,
                         struct packet_rules *rules)
{
	for (size_t i = 0; i < count; i++) {
		const struct range *to = &closed[i].range;
		add(arena, rules,
		    (struct packet_rule){
			    .peer = to, .protocol = IPPROTO_TCP, .action = PACKET_RESET });
		add(arena, rules, (struct packet_rule){ .peer = to, .action = PACKET_DROP });
	}
}

int firewall_apply(void *rules, struct error *err)
{
	/* Inwards too: once the program has sent a datagram, pasta hands it whatever comes to that
	 * port of the host. */
	if (ruleset_append(CHAIN_OUTPUT, rules, err) == 0 &&
	    ruleset_append(CHAIN_INPUT, rules, err) == 0)
		return 0;
	return error_remedy(err,
	                    "as root, run `modprobe -a nf_tables nft_reject_inet`; on a kernel "
	                    "without nftables, use --net allow:HOST, or with docker "
	                    "--network none or --network host");
}
