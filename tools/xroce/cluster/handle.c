// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "handle.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "../launch.h"
#include "../session.h"

enum {
	MAX_NAME = 16
};

struct node_text cluster_node_name(unsigned int node)
{
	struct node_text text;

	snprintf(text.chars, sizeof(text.chars), "node%u", node);
	return text;
}

struct node_text cluster_node_address(const struct cluster *cluster, unsigned int node,
				      unsigned int rail)
{
	const uint32_t address = htonl(xr_node_address(cluster->info.network, node, rail));
	struct node_text text;

	inet_ntop(AF_INET, &address, text.chars, sizeof(text.chars));
	return text;
}

unsigned int cluster_parse_node(const struct cluster *cluster, const char *text)
{
	for (unsigned int node = 1; node <= cluster->info.nodes; node++) {
		if (!strcmp(text, cluster_node_name(node).chars))
			return node;
		for (unsigned int rail = 0; rail < cluster->info.rails; rail++)
			if (!strcmp(text, cluster_node_address(cluster, node, rail).chars))
				return node;
	}
	fail("no node is named '%s'; the cluster has node1 to node%u", text, cluster->info.nodes);
}

void cluster_name_directory(struct cluster *cluster, const char *name)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	struct xr_place place;
	int err = xr_place_find(XR_SCOPE_USER, &place);

	if (!*name || strlen(name) > MAX_NAME || name[strspn(name, allowed)])
		fail_usage("a cluster's name has 1 to %d letters, digits, '_' or '-'", MAX_NAME);
	if (err)
		fail("%s", xr_place_error(err));
	launch_make_directory(XR_SCOPE_USER, place.directory);
	if ((size_t)snprintf(cluster->directory, sizeof(cluster->directory), "%s/cluster-%s",
			     place.directory, name) >= sizeof(cluster->directory) ||
	    xr_place_of_node(cluster->directory, cluster_node_name(XR_MAX_NODES).chars, &place))
		fail(XR_ENV_RUNTIME_DIR
		     " is too long for a cluster's sockets; use at most 45 bytes");
}

static bool try_node(const struct cluster *cluster, unsigned int node,
		     struct xr_connection *session)
{
	struct xr_place place;
	int err = xr_place_of_node(cluster->directory, cluster_node_name(node).chars, &place);

	if (err)
		return false;
	err = xr_connect_place(session, XR_SCOPE_NODE, &place);
	if (err && err != -ENOENT)
		fail("%s", session->why);
	return !err;
}

void cluster_connect_node(const struct cluster *cluster, unsigned int node,
			  struct xr_connection *session)
{
	if (!try_node(cluster, node, session))
		fail("the cluster has ended");
}

struct xr_cluster_info cluster_ask(struct cluster *cluster, struct xr_cluster_request request,
				   int *take)
{
	struct xr_request whole = { .op = XR_OP_CLUSTER };
	struct xr_reply reply;

	whole.cluster = request;
	whole.cluster.node = request.node ?: 1;
	session_call(&cluster->session, &whole, -1, &reply, take);
	return reply.cluster;
}

bool cluster_connect(struct cluster *cluster)
{
	if (!try_node(cluster, 1, &cluster->session))
		return false;
	cluster->info = cluster_ask(cluster,
				    (struct xr_cluster_request){ .op = XR_CLUSTER_DESCRIBE }, NULL);
	return true;
}

void cluster_find(struct cluster *cluster, const char *name)
{
	const char *own = name ? NULL : getenv(XR_ENV_CLUSTER);

	if (own)
		snprintf(cluster->directory, sizeof(cluster->directory), "%s", own);
	else
		cluster_name_directory(cluster, name ?: "default");
	if (cluster_connect(cluster))
		return;
	if (own)
		fail("the cluster that " XR_ENV_CLUSTER " names has ended");
	if (name)
		fail("no cluster named %s is running; start one with 'xroce cluster up --name %s --nodes 2'",
		     name, name);
	fail("no cluster named default is running; give another's --name, or start one with 'xroce cluster up --nodes 2'");
}
