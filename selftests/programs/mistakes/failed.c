// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Mistakes that every verb accepts, and that show only as a failed completion, or as silence. */
#include <arpa/inet.h>
#include <stdio.h>

#include "fixture.h"

/* Connects, and sends one request that the receiver has room for. */
static void transfer_expecting(struct fixture *fixture, enum ibv_wc_status status)
{
	connect_both(fixture);
	CHECK(!try_receive(&fixture->receiver, REGION_SIZE));
	send_expecting(fixture, status);
}

static void none(struct fixture *fixture)
{
	transfer_expecting(fixture, IBV_WC_SUCCESS);
	expect_completion(&fixture->receiver, IBV_WC_SUCCESS);
}

static void wrong_lkey(struct fixture *fixture)
{
	fixture->sge.lkey = 0xbad;
	transfer_expecting(fixture, IBV_WC_LOC_PROT_ERR);
}

static void past_local_region(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_SEND, 4096);
	fixture->sge.addr += REGION_SIZE - 4000;
	transfer_expecting(fixture, IBV_WC_LOC_PROT_ERR);
}

static void read_into_unwritable_region(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_RDMA_READ, 64);
	register_again(fixture, &fixture->sender, fixture->pd, 0);
	transfer_expecting(fixture, IBV_WC_LOC_PROT_ERR);
}

static void region_of_another_pd(struct fixture *fixture)
{
	struct ibv_pd *other = ibv_alloc_pd(fixture->context);

	CHECK(other);
	register_again(fixture, &fixture->sender, other, FULL_ACCESS);
	transfer_expecting(fixture, IBV_WC_LOC_PROT_ERR);
	register_again(fixture, &fixture->sender, fixture->pd, FULL_ACCESS);
	CHECK(!ibv_dealloc_pd(other));
}

static void stale_rkey(struct fixture *fixture)
{
	uint32_t stale = fixture->receiver.mr->rkey;

	set_request(fixture, IBV_WR_RDMA_WRITE, 64);
	register_again(fixture, &fixture->receiver, fixture->pd, FULL_ACCESS);
	fixture->wr.wr.rdma.rkey = stale;
	transfer_expecting(fixture, IBV_WC_REM_ACCESS_ERR);
}

static void past_remote_region(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_RDMA_WRITE, 4096);
	fixture->wr.wr.rdma.remote_addr += REGION_SIZE - 4000;
	transfer_expecting(fixture, IBV_WC_REM_ACCESS_ERR);
}

static void region_forbids_write(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_RDMA_WRITE, 64);
	register_again(fixture, &fixture->receiver, fixture->pd, IBV_ACCESS_LOCAL_WRITE);
	transfer_expecting(fixture, IBV_WC_REM_ACCESS_ERR);
}

static void qp_forbids_read(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_RDMA_READ, 64);
	fixture->receiver.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	transfer_expecting(fixture, IBV_WC_REM_INV_REQ_ERR);
}

static void unaligned_atomic(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	fixture->wr.wr.atomic.remote_addr += 4;
	transfer_expecting(fixture, IBV_WC_REM_INV_REQ_ERR);
}

static void no_receive_posted(struct fixture *fixture)
{
	connect_both(fixture);
	send_expecting(fixture, IBV_WC_RNR_RETRY_EXC_ERR);
}

/* With rnr_retry 7 nothing ever fails: the program just hangs. */
static void no_receive_ever(struct fixture *fixture)
{
	fixture->sender.attr.rnr_retry = 7;
	connect_both(fixture);
	CHECK(!try_send(fixture));
	for (int i = 0; i < 8; i++)
		expect_silence(&fixture->sender);
}

static void receive_too_small(struct fixture *fixture)
{
	connect_both(fixture);
	CHECK(!try_receive(&fixture->receiver, 48));
	send_expecting(fixture, IBV_WC_REM_INV_REQ_ERR);
	expect_completion(&fixture->receiver, IBV_WC_LOC_LEN_ERR);
}

static void mismatched_psn(struct fixture *fixture)
{
	fixture->sender.attr.sq_psn = 0x5000;
	transfer_expecting(fixture, IBV_WC_RETRY_EXC_ERR);
}

static void mismatched_qpn(struct fixture *fixture)
{
	fixture->sender.attr.dest_qp_num = 0xabcde;
	transfer_expecting(fixture, IBV_WC_RETRY_EXC_ERR);
}

static void mismatched_mtu(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_SEND, 4096);
	fixture->receiver.attr.path_mtu = IBV_MTU_512;
	transfer_expecting(fixture, IBV_WC_REM_INV_REQ_ERR);
}

static void peer_not_ready(struct fixture *fixture)
{
	advance(&fixture->sender, IBV_QPS_RTS);
	advance(&fixture->receiver, IBV_QPS_INIT);
	send_expecting(fixture, IBV_WC_RETRY_EXC_ERR);
}

/* Run it on 192.0.2.0/24, where nobody has this address. */
static void absent_host(struct fixture *fixture)
{
	CHECK(inet_pton(AF_INET6, "::ffff:192.0.2.99", &fixture->sender.attr.ah_attr.grh.dgid) ==
	      1);
	transfer_expecting(fixture, IBV_WC_RETRY_EXC_ERR);
}

static void mismatched_qkey(struct fixture *fixture)
{
	fixture->wr.wr.ud.remote_qkey = 0x4321;
	transfer_expecting(fixture, IBV_WC_SUCCESS);
	expect_silence(&fixture->receiver);
}

static void no_room_for_grh(struct fixture *fixture)
{
	connect_both(fixture);
	CHECK(!try_receive(&fixture->receiver, fixture->sge.length));
	send_expecting(fixture, IBV_WC_SUCCESS);
	expect_silence(&fixture->receiver);
}

static void datagram_without_receive(struct fixture *fixture)
{
	connect_both(fixture);
	send_expecting(fixture, IBV_WC_SUCCESS);
	expect_silence(&fixture->receiver);
}

static void datagram_too_long(struct fixture *fixture)
{
	set_request(fixture, IBV_WR_SEND, 5000);
	transfer_expecting(fixture, IBV_WC_LOC_LEN_ERR);
}

/* Sends 64 datagrams, and prints a dot for each that arrives and an x for each that does not. */
static void count_on_datagrams(struct fixture *fixture)
{
	bool arrived = true;
	struct ibv_wc wc;

	connect_both(fixture);
	for (int i = 0; i < 64; i++) {
		CHECK(!arrived || !try_receive(&fixture->receiver, REGION_SIZE));
		send_expecting(fixture, IBV_WC_SUCCESS);
		arrived = poll_for(&fixture->receiver, &wc, 50);
		putchar(arrived ? '.' : 'x');
	}
}

/* A CQ may hold one completion more than it reports, so this sends two more. */
static void cq_never_polled(struct fixture *fixture)
{
	struct ibv_async_event event;
	struct ibv_wc wc;

	connect_both(fixture);
	for (int i = 0; i < fixture->receiver.cq->cqe + 2; i++) {
		CHECK(!try_receive(&fixture->receiver, 64));
		CHECK(!try_send(fixture));
		CHECK(poll_for(&fixture->sender, &wc, 20000));
	}
	do {
		CHECK(!ibv_get_async_event(fixture->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_CQ_ERR);
}

const struct mistake failed_transfers[] = {
	MISTAKE(none, RC),
	MISTAKE(wrong_lkey, RC),
	MISTAKE(past_local_region, RC),
	MISTAKE(read_into_unwritable_region, RC),
	MISTAKE(region_of_another_pd, RC),
	MISTAKE(stale_rkey, RC),
	MISTAKE(past_remote_region, RC),
	MISTAKE(region_forbids_write, RC),
	MISTAKE(qp_forbids_read, RC),
	MISTAKE(unaligned_atomic, RC),
	MISTAKE(no_receive_posted, RC),
	MISTAKE(no_receive_ever, RC),
	MISTAKE(receive_too_small, RC),
	MISTAKE(mismatched_psn, RC),
	MISTAKE(mismatched_qpn, RC),
	MISTAKE(mismatched_mtu, RC),
	MISTAKE(peer_not_ready, RC),
	MISTAKE(absent_host, RC),
	MISTAKE(mismatched_qkey, UD),
	MISTAKE(no_room_for_grh, UD),
	MISTAKE(datagram_without_receive, UD),
	MISTAKE(datagram_too_long, UD),
	MISTAKE(count_on_datagrams, UD),
	MISTAKE(cq_never_polled, RC),
	{ 0 },
};
