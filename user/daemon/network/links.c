// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/links.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/network/link_query.h"
#include "daemon/network/monitor.h"
#include "daemon/network/stats.h"
#include "daemon/network/sysfs.h"
#include "daemon/privsep/parent.h"
#include "objects/multicast.h"

#define RETRY_INTERVAL (10 * SECOND)

static struct device *device_of(struct daemon *daemon, unsigned int worker, const struct link *link)
{
	return worker_core(daemon->workers[worker])->devices[link->index];
}

static struct link *find(struct daemon *daemon, const char *name, uint32_t ifindex)
{
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		struct link *link = daemon->links[i];

		if (link && (name ? !strcmp(link->state.info.name, name)
				  : link->state.info.ifindex == ifindex))
			return link;
	}
	return NULL;
}

/* It becomes a file name, and appears in logs. */
static bool is_good_name(const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && (!i || !strchr("_-.", name[i])))
			return false;
	return length && length < XR_NAME_SIZE;
}

static int check_queues(const struct options *options, const char *interface, unsigned int queues,
			struct error_text *error)
{
	if (queues >= options->workers)
		return 0;
	return error_set(error, -EINVAL,
			 "%s: %u workers need as many queues, and it has %u; see 'ethtool -L %s'",
			 interface, options->workers, queues, interface);
}

static int open_port(struct daemon *daemon, const char *interface, struct port **port,
		     struct error_text *error)
{
	const struct options *options = &daemon->options;
	int err = parent_open_port(daemon->parent, interface,
				   (options->generic ? PORT_GENERIC : 0) |
					   (options->poll ? PORT_BUSY_POLL : 0),
				   port, error);

	if (err)
		return err;
	err = check_queues(options, interface, (*port)->info.queues, error);
	if (err)
		parent_close_port(daemon->parent, *port);
	return err;
}

static int steer(struct daemon *daemon, const struct link *link, struct error_text *error)
{
	struct xr_ip addresses[XR_MAX_GIDS];
	unsigned int count = 0;

	for (unsigned int i = 0; i < XR_MAX_GIDS; i++)
		if (link->state.gids[i].ifindex)
			addresses[count++] = ip_from(link->state.gids[i].gid);
	return link->port
		       ? parent_set_addresses(daemon->parent, link->port, addresses, count, error)
		       : 0;
}

static void remove_devices(struct daemon *daemon, struct link *link)
{
	for (unsigned int i = 0; i < daemon->options.workers; i++)
		if (device_of(daemon, i, link))
			engine_remove_device(daemon->workers[i]->engine,
					     device_of(daemon, i, link));
	daemon->links[link->index] = NULL;
	stats_forget(daemon, link->index);
}

static int publish(struct daemon *daemon, struct link *link, struct error_text *error)
{
	int err = 0;

	workers_enter(daemon);
	daemon->links[link->index] = link;
	for (unsigned int i = 0; !err && i < daemon->options.workers; i++)
		err = engine_add_device(daemon->workers[i]->engine, link->index, &link->state);
	if (err)
		remove_devices(daemon, link);
	workers_leave(daemon);
	return err ? error_set(error, err, "%s: cannot make the device: %m", link->state.info.name)
		   : 0;
}

static int check_new(struct daemon *daemon, const char *name, const char *interface,
		     struct error_text *error)
{
	struct rtnl_link known;
	const struct link *rival;

	if (!is_good_name(name))
		return error_set(
			error, -EINVAL,
			"a device's name has 1 to %d letters, digits, '_', '-' or '.', and starts with a letter or digit",
			XR_NAME_SIZE - 1);
	if (find(daemon, name, 0))
		return error_set(error, -EEXIST, "%s exists already; choose another name", name);
	if (!interface || rtnl_find_link(daemon->network->rtnl, interface, &known))
		return 0;
	rival = find(daemon, NULL, known.ifindex);
	if (rival)
		return error_set(error, -EEXIST, "%s is served already, as %s", interface,
				 rival->state.info.name);
	return 0;
}

static int free_index(struct daemon *daemon, struct error_text *error)
{
	for (int i = 0; i < XR_MAX_DEVICES; i++)
		if (!daemon->links[i])
			return i;
	return error_set(error, -ENOSPC, "an engine has at most %d devices; delete one",
			 XR_MAX_DEVICES);
}

/*
 * librdmacm keeps a context for each GUID and index, so a device that comes back needs a new index,
 * also from a new engine. The time since boot gives that without a file.
 */
static uint32_t new_public_index(void)
{
	static uint64_t last;

	last = most(last + 1, clock_now(CLOCK_BOOTTIME) / MILLISECOND);
	return last & INT32_MAX;
}

int link_add(struct daemon *daemon, const char *name, const char *interface,
	     struct error_text *error)
{
	int index = check_new(daemon, name, interface, error) ?: free_index(daemon, error);
	struct link *link;
	int err;

	if (index < 0)
		return index;
	link = calloc(1, sizeof(*link));
	if (!link)
		return error_set(error, -ENOMEM, "%s: the engine is out of memory", name);
	link->index = index;
	link->state.info.index = new_public_index();
	snprintf(link->state.info.name, sizeof(link->state.info.name), "%s", name);
	err = interface ? open_port(daemon, interface, &link->port, error) : 0;
	if (err)
		goto free_link;
	link->state.info.flags = interface ? 0 : XR_DEVICE_LOCAL_ONLY;
	link->state.info.ifindex = interface ? link->port->info.ifindex : 0;
	err = link_query(daemon->network->rtnl, link->port, &link->state);
	if (err)
		error_format(error, "%s: cannot read its addresses: %s", name, strerror(-err));
	err = err ?: steer(daemon, link, error) ?: sysfs_add_device(daemon->sysfs, index, &link->state, error);
	err = err ?: publish(daemon, link, error);
	if (err)
		goto close_port;
	if (interface)
		log_line("%s: serving %s: %s", name, interface, link->port->info.summary);
	return 0;

close_port:
	sysfs_remove_device(daemon->sysfs, index, name);
	if (link->port)
		parent_close_port(daemon->parent, link->port);
free_link:
	free(link);
	return err;
}

static void delete (struct daemon *daemon, struct link *link)
{
	bool any_left = false;

	workers_enter(daemon);
	remove_devices(daemon, link);
	workers_leave(daemon);
	sysfs_remove_device(daemon->sysfs, link->index, link->state.info.name);
	if (link->port)
		parent_close_port(daemon->parent, link->port);
	log_line("%s: deleted", link->state.info.name);
	free(link);
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
		any_left |= daemon->links[i] != NULL;
	daemon->stopping |= daemon->options.on_demand && !any_left;
}

int link_delete(struct daemon *daemon, const char *name, struct error_text *error)
{
	struct link *link = find(daemon, name, 0);

	if (!link)
		return error_set(error, -ENODEV, "%s: no such device; 'xroce link show' lists them",
				 is_good_name(name) ? name : "that name");
	delete (daemon, link);
	return 0;
}

void links_close(struct daemon *daemon)
{
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		if (daemon->links[i] && daemon->links[i]->port) {
			parent_close_port(daemon->parent, daemon->links[i]->port);
			daemon->links[i]->port = NULL;
		}
	}
}

void link_count_drops(struct daemon *daemon, struct link *link)
{
	uint64_t drops = 0;

	for (unsigned int queue = 0; link->port && queue < link->port->info.queues; queue++) {
		struct xsk_stats stats;

		if (xsk_get_stats(link->port->sockets[queue], &stats))
			return;
		drops += stats.rx_no_room + stats.rx_too_long;
	}
	device_of(daemon, 0, link)->counters.drop_rx_ring_full += drops - link->drops_counted;
	link->drops_counted = drops;
}

struct xr_xdp_counters link_read_xdp(const struct link *link)
{
	struct xr_xdp_counters total = link->xdp_base;

#define ADD(name, help) total.name += link->port ? link->port->xdp->counters.name : 0;
	XR_XDP_COUNTERS(ADD)
	return total;
}

int link_join(struct daemon *daemon, struct link *link, const struct gid *group)
{
	struct xr_ip ip = ip_from(group->raw);
	struct error_text error;
	int err;

	if (!link || !link->port)
		return 0;
	err = parent_join_group(daemon->parent, link->port, link->state.info.ifindex, &ip, &error);
	if (err)
		log_line("%s", error.text);
	return err;
}

void link_leave(struct daemon *daemon, struct link *link, const struct gid *group)
{
	struct xr_ip ip = ip_from(group->raw);
	struct error_text error;

	if (link && link->port)
		parent_leave_group(daemon->parent, link->port, link->state.info.ifindex, &ip,
				   &error);
}

static void log_changes(const struct device_state *old, const struct device_state *now)
{
	const struct xr_device_info *info = &now->info;

	if ((old->info.flags ^ info->flags) & XR_DEVICE_ACTIVE)
		log_line("%s: the port is %s", info->name,
			 info->flags & XR_DEVICE_ACTIVE ? "up" : "down");
	if (old->info.link_mtu != info->link_mtu)
		log_line("%s: %s has MTU %u, so the active MTU is %u", info->name, info->netdev,
			 info->link_mtu, mtu_bytes(info->active_mtu));
	for (unsigned int i = 0; i < XR_MAX_GIDS; i++) {
		const struct xr_gid_entry *entry = &now->gids[i];
		struct gid gid = gid_from(entry->gid);

		if (memcmp(old->gids[i].gid, entry->gid, sizeof(entry->gid)) != 0)
			log_line("%s: GID %u is %s", info->name, i,
				 entry->ifindex ? gid_text(&gid).text : "gone");
	}
}

static void fall_behind(struct link *link, bool was_behind, const struct error_text *error)
{
	link->behind = true;
	if (!was_behind)
		log_line("%s", error->text);
}

/* Gives the link this port, which may be the one it has, and the state that goes with it. */
static void follow(struct daemon *daemon, struct link *link, struct port *port)
{
	const struct device_state old = link->state;
	const bool was_behind = link->behind;
	struct error_text error;

	link->behind = link_query(daemon->network->rtnl, port, &link->state);
	if (!port && link->port)
		link->state.info.flags &= ~XR_DEVICE_ACTIVE;
	if (!was_behind && port == link->port && !memcmp(&old, &link->state, sizeof(old)))
		return;
	/* A program that hears of a change finds sysfs and the steering up to date. */
	if (sysfs_update_device(daemon->sysfs, &link->state, &error))
		fall_behind(link, was_behind, &error);
	workers_enter(daemon);
	link->port = port;
	if (steer(daemon, link, &error))
		fall_behind(link, was_behind, &error);
	for (unsigned int i = 0; i < daemon->options.workers; i++)
		engine_update_device(daemon->workers[i]->engine, device_of(daemon, i, link),
				     &link->state);
	workers_leave(daemon);
	log_changes(&old, &link->state);
}

static void lose_port(struct daemon *daemon, struct link *link)
{
	struct port *port = link->port;

	link_count_drops(daemon, link);
	link->xdp_base = link_read_xdp(link);
	follow(daemon, link, NULL);
	parent_close_port(daemon->parent, port);
	link->drops_counted = 0;
}

/* An attempt can reset the card and hold the engine up, and itself makes news of the interface. */
static int reopen(struct daemon *daemon, struct link *link, const struct rtnl_link *interface,
		  struct port **port)
{
	const uint64_t now = clock_now(CLOCK_MONOTONIC);
	const bool tried = link->trouble.at && link->trouble.xdp_id == interface->xdp_id &&
			   link->trouble.queues == interface->queues;
	struct error_text error;
	int err;

	if (tried && now - link->trouble.at < RETRY_INTERVAL)
		return -EAGAIN;
	err = check_queues(&daemon->options, interface->name, interface->queues, &error)
		      ?: open_port(daemon, interface->name, port, &error);
	if (err && !tried)
		log_line("%s", error.text);
	link->trouble.at = err ? now : 0;
	link->trouble.xdp_id = interface->xdp_id;
	link->trouble.queues = interface->queues;
	return err;
}

static void regain_port(struct daemon *daemon, struct link *link, const struct rtnl_link *interface)
{
	struct port *port;

	/* Whoever detached the program meant it, so the device waits for it to come back. */
	if ((link->detached && !interface->xdp_id) || reopen(daemon, link, interface, &port))
		return;
	link->detached = false;
#define SUBTRACT(name, help) link->xdp_base.name -= port->xdp->counters.name;
	XR_XDP_COUNTERS(SUBTRACT)
	log_line("%s: serving %s again: %s", link->state.info.name, interface->name,
		 port->info.summary);
	follow(daemon, link, port);
	workers_enter(daemon);
	for (unsigned int i = 0; i < daemon->options.workers; i++)
		list_for_each(struct group, group, &device_of(daemon, i, link)->all_groups, link)
			link_join(daemon, link, &group->gid);
	workers_leave(daemon);
}

/* Returns false if the link has been deleted. */
static bool check(struct daemon *daemon, struct link *link)
{
	struct error_text error;
	struct rtnl_link interface;
	int health = link->port ? parent_check_port(daemon->parent, link->port, &error) : 0;
	int err;

	if (health > 0) {
		log_line("%s", error.text);
		link->detached = health == PORT_DETACHED;
		lose_port(daemon, link);
	}
	if (link->port || (link->state.info.flags & XR_DEVICE_LOCAL_ONLY))
		return true;
	err = rtnl_get_link(daemon->network->rtnl, link->state.info.ifindex, &interface);
	if (err == -ENODEV)
		delete (daemon, link);
	else if (!err)
		regain_port(daemon, link, &interface);
	return err != -ENODEV;
}

void links_refresh(struct daemon *daemon)
{
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
		if (daemon->links[i] && check(daemon, daemon->links[i]))
			follow(daemon, daemon->links[i], daemon->links[i]->port);
}

void links_check(struct daemon *daemon)
{
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		struct link *link = daemon->links[i];

		if (!link || !check(daemon, link))
			continue;
		link_count_drops(daemon, link);
		if (link->behind)
			follow(daemon, link, link->port);
	}
}
