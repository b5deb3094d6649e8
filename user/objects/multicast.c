// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/multicast.h"

#include <errno.h>

struct group *group_find(const struct device *device, const struct gid *gid)
{
	table_for_each(node, &device->groups, core_hash(device->core, gid, sizeof(*gid))) {
		struct group *group = container_of(node, struct group, node);

		if (gid_equal(&group->gid, gid))
			return group;
	}
	return NULL;
}

static int group_create(struct device *device, const struct gid *gid, struct group **group)
{
	struct core *core = device->core;
	struct group *made;
	int err;

	if (device->groups.count == XR_MCAST_SHARES * XR_MAX_MCAST_GROUPS)
		return refuse(core, ENOMEM, "a device joins at most %d groups",
			      XR_MCAST_SHARES * XR_MAX_MCAST_GROUPS);
	made = core_alloc(core, sizeof(*made));
	if (!made)
		return refuse_memory(core);
	err = core->host->join(core->host, device, gid);
	if (err) {
		core_free(core, made);
		core_set_why(core, "the interface could not join %s", gid_text(gid).text);
		return err;
	}
	made->gid = *gid;
	list_append(&device->all_groups, &made->link);
	table_insert(&device->groups, core_heap(core), &made->node,
		     core_hash(core, gid, sizeof(*gid)));
	*group = made;
	return 0;
}

static void group_destroy(struct device *device, struct group *group)
{
	struct core *core = device->core;

	table_remove(&device->groups, core_heap(core), &group->node);
	list_remove(&group->link);
	core->host->leave(core->host, device, &group->gid);
	core_free(core, group);
}

static struct qp **find_member(struct group *group, const struct qp *qp)
{
	for (unsigned int i = 0; group && i < group->count; i++)
		if (group->members[i] == qp)
			return &group->members[i];
	return NULL;
}

/* A user is charged for a group once, however many of their QPs are in it. */
static unsigned int members_of_user(const struct group *group, const struct owner *owner)
{
	unsigned int count = 0;

	for (unsigned int i = 0; group && i < group->count; i++)
		if (group->members[i]->context->client->owner.quota == owner->quota)
			count++;
	return count;
}

static int attach(struct qp *qp, struct device *device, const struct gid *gid)
{
	const struct owner *owner = &qp->context->client->owner;
	struct group *group = group_find(device, gid);
	unsigned int own = members_of_user(group, owner);
	int err;

	if (qp->service != SERVICE_UD)
		return refuse(device->core, EINVAL, "only a UD QP can join a multicast group");
	if (!gid_is_multicast(gid))
		return refuse(device->core, EINVAL, "%s is no multicast address",
			      gid_text(gid).text);
	if (find_member(group, qp))
		return 0;
	if (own == XR_MAX_MCAST_MEMBERS || (group && group->count == ARRAY_SIZE(group->members)))
		return refuse(device->core, ENOMEM,
			      "a group has at most %d QPs of one user, and %zu in all",
			      XR_MAX_MCAST_MEMBERS, ARRAY_SIZE(group->members));
	err = own ? 0 : quota_charge(device->core, owner, QUOTA_MCAST_GROUPS, 1);
	if (err)
		return err;
	if (!group)
		err = group_create(device, gid, &group);
	if (err) {
		quota_release(owner, QUOTA_MCAST_GROUPS, 1);
		return err;
	}
	group->members[group->count++] = qp;
	qp->memberships++;
	return 0;
}

int multicast_attach(struct qp *qp, const struct gid *gid)
{
	return attach(qp, qp->device, gid);
}

int multicast_attach_same(struct qp *qp, struct device *device)
{
	int err = 0;

	if (!qp->memberships)
		return 0;
	list_for_each(struct group, group, &qp->device->all_groups, link)
		if (!err && find_member(group, qp))
			err = attach(qp, device, &group->gid);
	return err;
}

static bool leave(struct device *device, struct group *group, struct qp *qp)
{
	const struct owner *owner = &qp->context->client->owner;
	struct qp **member = find_member(group, qp);

	if (!member)
		return false;
	*member = group->members[--group->count];
	qp->memberships--;
	if (!members_of_user(group, owner))
		quota_release(owner, QUOTA_MCAST_GROUPS, 1);
	if (!group->count)
		group_destroy(device, group);
	return true;
}

int multicast_detach(struct qp *qp, const struct gid *gid)
{
	if (leave(qp->device, group_find(qp->device, gid), qp))
		return 0;
	return refuse(qp->core, EINVAL, "QP 0x%x is not attached to %s", qp->qpn,
		      gid_text(gid).text);
}

void multicast_detach_all(struct qp *qp, struct device *device)
{
	if (!qp->memberships)
		return;
	list_for_each(struct group, group, &device->all_groups, link)
		leave(device, group, qp);
}
