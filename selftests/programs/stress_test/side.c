// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Contexts, buffers and QPs. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

#include "stress_test.h"

enum {
	ONE_SECOND = 18, /* As a QP's timeout. */
};

static int setting(const char *place, const char *key, int otherwise)
{
	const char *found = strstr(place, key);

	return found ? (int)strtol(found + strlen(key), NULL, 10) : otherwise;
}

/* A context stays with the engine, and belongs to the user, that it was opened under. */
static struct ibv_context *open_as(uid_t uid, int index)
{
	const uid_t self = geteuid();
	struct ibv_context *context;
	struct ibv_device **list;
	int count;

	must(!seteuid(uid));
	list = must(ibv_get_device_list(&count));
	must(index < count);
	context = must(ibv_open_device(list[index]));
	ibv_free_device_list(list);
	must(!seteuid(self));
	return context;
}

static void enter(int network)
{
	must(!setns(network, CLONE_NEWNET));
	close(network);
}

void side_open(struct side *side, const char *place)
{
	const bool away = strncmp(place, "here", 4) != 0;
	const int home = away ? open("/proc/self/ns/net", O_RDONLY) : -1;
	char path[64];

	*side = (struct side){ .place = place,
			       .gid_index = setting(place, ",gid=", 1),
			       .timeout = ONE_SECOND };
	snprintf(path, sizeof(path), "/run/netns/%.*s", (int)strcspn(place, ","), place);
	if (away)
		enter(open(path, O_RDONLY));
	side->context = open_as(setting(place, ",uid=", geteuid()), setting(place, ",device=", 0));
	if (away)
		enter(home);
	side->pd = must(ibv_alloc_pd(side->context));
	side->channel = must(ibv_create_comp_channel(side->context));
	must(!ibv_query_port(side->context, 1, &side->port));
	must(!ibv_query_gid(side->context, 1, side->gid_index, &side->gid));
}

void side_close(struct side *side)
{
	must(!ibv_destroy_comp_channel(side->channel));
	must(!ibv_dealloc_pd(side->pd));
	must(!ibv_close_device(side->context));
}

struct ibv_ah_attr address_of(const struct side *from, const union ibv_gid *gid)
{
	struct ibv_ah_attr address = { .grh = from->marks, .is_global = 1, .port_num = 1 };

	address.grh.dgid = *gid;
	address.grh.sgid_index = from->gid_index;
	return address;
}

struct buffer buffer_new(const struct side *side, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(bytes != MAP_FAILED);
	return (struct buffer){ bytes, size, must(ibv_reg_mr(side->pd, bytes, size, FULL_ACCESS)) };
}

void buffer_free(struct buffer *buffer)
{
	must(!buffer->mr || !ibv_dereg_mr(buffer->mr));
	munmap(buffer->bytes, buffer->size);
}

void pattern_fill(uint8_t *bytes, size_t size, uint32_t seed)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = ((uint32_t)i + seed) * 0x9e3779b1 >> 24;
}

struct ibv_cq *cq_new(const struct side *side)
{
	return must(ibv_create_cq(side->context, 2 * QUEUE_DEPTH, NULL, side->channel, 0));
}

struct ibv_qp *qp_new(const struct side *side, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = { .srq = srq,
					 .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 0 },
					 .qp_type = type };

	attr.send_cq = attr.recv_cq = cq_new(side);
	return must(ibv_create_qp(side->pd, &attr));
}

void qp_start(struct ibv_qp *qp, const struct side *own, const struct side *peer, uint32_t qpn)
{
	struct ibv_qp_attr attr = { .path_mtu = own->port.active_mtu,
				    .qkey = DATAGRAM_KEY,
				    .rq_psn = qpn,
				    .sq_psn = qp->qp_num,
				    .dest_qp_num = qpn,
				    .qp_access_flags = FULL_ACCESS,
				    .ah_attr = address_of(own, &peer->gid),
				    .max_rd_atomic = 16,
				    .max_dest_rd_atomic = 16,
				    .min_rnr_timer = 1,
				    .port_num = 1,
				    .timeout = own->timeout,
				    .retry_cnt = 7,
				    .rnr_retry = 7 };

	must(!qp_connect(qp, &attr));
}

void qp_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
}

void qp_free(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp ? qp->send_cq : NULL;

	must(!qp || !ibv_destroy_qp(qp));
	must(!cq || !ibv_destroy_cq(cq));
}

struct pair pair_new(const struct side *near, const struct side *far, enum ibv_qp_type type,
		     size_t size)
{
	struct pair pair = { qp_new(near, type, NULL), qp_new(far, type, NULL),
			     buffer_new(near, size), buffer_new(far, size) };

	qp_start(pair.near, near, far, pair.far->qp_num);
	qp_start(pair.far, far, near, pair.near->qp_num);
	return pair;
}

void pair_free(struct pair *pair)
{
	qp_free(pair->near);
	qp_free(pair->far);
	buffer_free(&pair->here);
	buffer_free(&pair->there);
}
