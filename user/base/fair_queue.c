// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/fair_queue.h"

void fair_queue_init(struct fair_queue *queue)
{
	list_init(&queue->users);
	for (unsigned int i = 0; i < USER_SLOTS; i++)
		fair_group_init(&queue->slots[i]);
}

static struct fair_group *first_group(struct list *groups)
{
	return list_first(groups, struct fair_group, link);
}

/* Groups and users that have become empty leave the queue here, when they reach its front. */
struct list *fair_queue_first(struct fair_queue *queue)
{
	while (!list_empty(&queue->users)) {
		struct fair_group *user = first_group(&queue->users);

		if (list_empty(&user->members))
			list_shift(&queue->users);
		else if (list_empty(&first_group(&user->members)->members))
			list_shift(&user->members);
		else
			return first_group(&user->members)->members.next;
	}
	return NULL;
}

struct list *fair_queue_pop(struct fair_queue *queue)
{
	struct list *member = fair_queue_first(queue);
	struct fair_group *user;

	if (!member)
		return NULL;
	user = first_group(&queue->users);
	list_remove(member);
	list_append(&user->members, list_shift(&user->members));
	list_append(&queue->users, list_shift(&queue->users));
	return member;
}

static void move_to_front(struct list *head, struct list *node)
{
	list_remove(node);
	list_prepend(head, node);
}

void fair_queue_prepend(struct fair_queue *queue, uint32_t uid, struct fair_group *group,
			struct list *member)
{
	struct fair_group *user = &queue->slots[user_slot(uid)];

	move_to_front(&group->members, member);
	move_to_front(&user->members, &group->link);
	move_to_front(&queue->users, &user->link);
}
