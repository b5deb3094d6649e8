// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The verbs objects of one scenario: made, connected to the other end's, and destroyed. */
#include <arpa/inet.h>
#include <string.h>

#include "../common/qp_setup.h"
#include "exchange.h"

enum {
	REMOTE_RIGHTS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	QUEUE_DEPTH = MAX_MESSAGES + 1,
	READ_DEPTH = 16,
	/* 268 ms, since an emulated peer can be kept off its CPU for long. */
	ACK_TIMEOUT = 16,
	/* 5.12 ms */
	RNR_TIMER = 18,
};

bool gid_is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && gid->raw[10] == 0xff && gid->raw[11] == 0xff;
}

union ibv_gid destination_gid(const struct endpoint *end, const union ibv_gid *responder)
{
	const char *group = gid_is_ipv4(responder) ? "::ffff:233.252.0.1" : "ff0e::db8:0:1";
	union ibv_gid gid = *responder;

	if (end->scenario->multicast)
		require(inet_pton(AF_INET6, group, gid.raw) == 1);
	return gid;
}

/* The rights that the key gives: all, or all but the one that the scenario needs. */
static int granted_rights(const struct scenario *scenario)
{
	if (scenario->fault != NO_RIGHT)
		return REMOTE_RIGHTS;
	if (scenario->operations & WRITES)
		return REMOTE_RIGHTS & ~IBV_ACCESS_REMOTE_WRITE;
	if (scenario->operations & READ)
		return REMOTE_RIGHTS & ~IBV_ACCESS_REMOTE_READ;
	return REMOTE_RIGHTS & ~IBV_ACCESS_REMOTE_ATOMIC;
}

/* A window's region gives no remote right itself, and goes on past the window's end. */
static void register_buffer(struct endpoint *end)
{
	const struct host *host = end->host;

	if (end->scenario->window)
		end->mr = ibv_reg_mr(host->pd, host->buffer, end->length + 32,
				     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	else
		end->mr = ibv_reg_mr(host->pd, host->buffer, end->length,
				     IBV_ACCESS_LOCAL_WRITE | granted_rights(end->scenario));
	require(end->mr);
}

static void create_queues(struct endpoint *end)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = QUEUE_DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr init = {
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, MAX_INLINE },
		.qp_type = end->scenario->type,
		.sq_sig_all = 1,
	};

	end->cq = ibv_create_cq(end->host->context, 2 * QUEUE_DEPTH, NULL, NULL, 0);
	require(end->cq);
	if (end->scenario->shared_receives) {
		end->srq = ibv_create_srq(end->host->pd, &shared);
		require(end->srq);
	}
	init.send_cq = init.recv_cq = end->cq;
	init.srq = end->srq;
	end->qp = ibv_create_qp(end->host->pd, &init);
	require(end->qp);
}

static struct ibv_ah_attr path_to(const struct endpoint *end, union ibv_gid gid)
{
	return roce_address(&gid, end->host->gid_index);
}

static void connect_qp(const struct endpoint *end)
{
	const struct scenario *scenario = end->scenario;
	struct ibv_qp_attr attr = {
		.path_mtu = end->host->mtu,
		.qkey = QKEY,
		.rq_psn = scenario->psn,
		.sq_psn = scenario->psn,
		.dest_qp_num = end->peer.qpn,
		.qp_access_flags =
			scenario->type == IBV_QPT_RC ? REMOTE_RIGHTS : IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = path_to(end, end->peer.gid),
		.max_rd_atomic = READ_DEPTH,
		.max_dest_rd_atomic = READ_DEPTH,
		.min_rnr_timer = RNR_TIMER,
		.port_num = 1,
		.timeout = ACK_TIMEOUT,
		/* Soft-RoCE takes 7 to mean for ever. */
		.retry_cnt = scenario->fault ? 6 : 7,
		.rnr_retry = scenario->fault == NO_RECEIVE ? 2 : 7,
	};

	require(!qp_connect(end->qp, &attr));
}

/* Returns the window's key. */
static uint32_t bind_window(struct endpoint *end)
{
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { end->mr, end->self.address, end->length,
			       granted_rights(end->scenario) },
	};
	struct ibv_send_wr request = { .opcode = IBV_WR_BIND_MW }, *bad;

	end->mw = ibv_alloc_mw(end->host->pd, end->scenario->window);
	require(end->mw);
	if (end->scenario->window == IBV_MW_TYPE_1) {
		require(!ibv_bind_mw(end->qp, end->mw, &bind));
		request.bind_mw.rkey = end->mw->rkey;
	} else {
		request.bind_mw.mw = end->mw;
		request.bind_mw.rkey = ibv_inc_rkey(end->mw->rkey);
		request.bind_mw.bind_info = bind.bind_info;
		require(!ibv_post_send(end->qp, &request, &bad));
	}
	expect_status(end, IBV_WC_SUCCESS);
	return request.bind_mw.rkey;
}

/* Soft-RoCE leaves this to its users. The membership lasts as long as the process. */
static void join_by_socket(const struct host *host, const union ibv_gid *group)
{
	struct ip_mreqn ipv4 = { .imr_ifindex = host->ifindex };
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = host->ifindex };
	int member = socket(AF_INET6, SOCK_DGRAM, 0);

	memcpy(&ipv4.imr_multiaddr, &group->raw[12], sizeof(ipv4.imr_multiaddr));
	memcpy(&ipv6.ipv6mr_multiaddr, group->raw, sizeof(ipv6.ipv6mr_multiaddr));
	if (gid_is_ipv4(group))
		require(!setsockopt(member, IPPROTO_IP, IP_ADD_MEMBERSHIP, &ipv4, sizeof(ipv4)));
	else
		require(!setsockopt(member, IPPROTO_IPV6, IPV6_JOIN_GROUP, &ipv6, sizeof(ipv6)));
}

static void prepare_datagrams(struct endpoint *end)
{
	struct ibv_ah_attr path = path_to(end, destination_gid(end, &end->peer.gid));

	if (end->requester) {
		end->ah = ibv_create_ah(end->host->pd, &path);
		require(end->ah);
	} else if (end->scenario->multicast) {
		require(!ibv_attach_mcast(end->qp, &path.grh.dgid, 0));
		if (end->host->soft_roce)
			join_by_socket(end->host, &path.grh.dgid);
	}
}

/* Both ends are ready to receive when it returns. */
void endpoint_open(struct endpoint *end)
{
	int control = end->host->control;

	buffer_fill(end);
	register_buffer(end);
	create_queues(end);
	end->self = (struct identity){ end->host->gid, (uintptr_t)end->host->buffer,
				       end->qp->qp_num, end->mr->rkey };
	control_swap(control, &end->self, &end->peer, sizeof(end->self));
	connect_qp(end);
	if (end->scenario->window && !end->requester)
		end->self.rkey = bind_window(end);
	if (end->scenario->type == IBV_QPT_UD)
		prepare_datagrams(end);
	control_swap(control, &end->self, &end->peer, sizeof(end->self));
}

void endpoint_close(struct endpoint *end)
{
	union ibv_gid group = destination_gid(end, &end->self.gid);
	struct ibv_wc surplus;

	require(ibv_poll_cq(end->cq, 1, &surplus) == 0);
	if (end->scenario->multicast && !end->requester)
		require(!ibv_detach_mcast(end->qp, &group, 0));
	require(!end->mw || !ibv_dealloc_mw(end->mw));
	require(!ibv_destroy_qp(end->qp));
	require(!end->ah || !ibv_destroy_ah(end->ah));
	require(!end->srq || !ibv_destroy_srq(end->srq));
	require(!ibv_destroy_cq(end->cq));
	require(!ibv_dereg_mr(end->mr));
}
