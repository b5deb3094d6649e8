// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/neighbours.h"

#include "daemon/network/links.h"
#include "daemon/network/monitor.h"
#include "daemon/privsep/parent.h"
#include "objects/path.h"

/* Each costs two requests to the kernel, and other work is waiting. */
enum {
	QUESTIONS_A_ROUND = 16
};

int neighbours_route(struct daemon *daemon, const struct gid *source, const struct gid *destination,
		     uint32_t ifindex, struct route *route)
{
	struct xr_ip to = ip_from(destination->raw), from = ip_from((source ?: destination)->raw);
	struct rtnl_route found;
	int err =
		rtnl_get_route(daemon->network->rtnl, &to, source ? &from : NULL, ifindex, &found);

	if (!err)
		*route = (struct route){ gid_from(found.source.bytes), found.ifindex, found.local,
					 found.mtu, found.hop_limit };
	return err;
}

int neighbours_egress(struct daemon *daemon, uint32_t ifindex, uint8_t tos, struct egress *egress)
{
	struct rtnl *rtnl = daemon->network->rtnl;
	struct rtnl_link link;
	int level = rtnl_get_link(rtnl, ifindex, &link) ?: rtnl_get_service_level(rtnl, &link, tos);

	if (level < 0)
		return level;
	*egress = (struct egress){ link.mtu, level };
	return 0;
}

/* A peer without IPv6 makes its link-local GID up from its MAC address, and answers no probe. */
static void give_up(struct path *path, enum path_state why)
{
	const struct gid *gid = &path->key.destination;
	const uint8_t *id = gid->raw + 8;

	if (gid_is_link_local(gid) && id[3] == 0xff && id[4] == 0xfe)
		path_resolved(path,
			      (const uint8_t[]){ id[0] ^ 2, id[1], id[2], id[5], id[6], id[7] });
	else
		path_failed(path, why);
}

/* Only a path in use prompts the kernel: prompting on news of a failure would never end. */
static void answer(struct daemon *daemon, struct path *path, bool in_use)
{
	struct xr_ip to = ip_from(path->key.destination.raw), from = ip_from(path->key.source.raw);
	struct port *port = daemon->links[path->device->index]->port;
	struct rtnl *rtnl = daemon->network->rtnl;
	uint32_t ifindex = path->key.ifindex;
	struct rtnl_neighbour neighbour;
	struct error_text error;
	struct rtnl_route route;

	if (rtnl_get_route(rtnl, &to, &from, ifindex, &route) || route.local ||
	    route.ifindex != ifindex ||
	    rtnl_get_neighbour(rtnl, ifindex, &route.next_hop, &neighbour)) {
		give_up(path, PATH_NO_ROUTE);
		return;
	}
	path->next_hop = gid_from(route.next_hop.bytes);
	if (in_use && !neighbour.fixed && (!neighbour.valid || neighbour.stale))
		parent_prompt_neighbour(daemon->parent, port, ifindex, &route.next_hop, &error);
	if (neighbour.valid)
		path_resolved(path, neighbour.mac);
	else if (neighbour.failed && !in_use)
		give_up(path, PATH_NO_NEIGHBOUR);
	else if (!in_use)
		path->asked_at = 0;
}

void neighbours_answer(struct worker *worker)
{
	struct path *path;

	for (unsigned int i = 0; i < QUESTIONS_A_ROUND; i++) {
		path = path_next_question(worker_core(worker));
		if (path)
			answer(worker->daemon, path, true);
	}
	worker->asked = false;
}

static void tell_device(struct daemon *daemon, struct device *device,
			const struct rtnl_neighbour *neighbour)
{
	struct list affected;

	list_init(&affected);
	list_for_each(struct path, path, &device->all_paths, link) {
		if (!neighbour)
			path_ask(path);
		else if (path_is_routed(path) && path->key.ifindex == neighbour->ifindex &&
			 !memcmp(path->next_hop.raw, neighbour->ip.bytes, sizeof(path->next_hop)))
			list_enqueue(&affected, &path->question);
	}
	/* An answer may free any path, which then leaves this list by itself. */
	while (!list_empty(&affected))
		answer(daemon, list_pop(&affected, struct path, question), false);
}

void neighbours_changed(struct daemon *daemon, const struct rtnl_neighbour *neighbour)
{
	for (unsigned int i = 0; i < daemon->options.workers; i++) {
		struct worker *worker = daemon->workers[i];

		worker_enter(worker);
		for (unsigned int index = 0; index < XR_MAX_DEVICES; index++)
			if (worker_core(worker)->devices[index])
				tell_device(daemon, worker_core(worker)->devices[index], neighbour);
		worker_leave(worker);
	}
}
