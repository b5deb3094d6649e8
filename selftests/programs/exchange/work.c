// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A message as work requests, and every field of the completions that it must lead to. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "exchange.h"

enum {
	TIMEOUT_SECONDS = 30,
	MULTICAST_QPN = 0xffffff
};

static const struct opcodes {
	enum ibv_wr_opcode request;
	enum ibv_wc_opcode completion;
} opcodes[] = {
	[SEND] = { IBV_WR_SEND, IBV_WC_SEND },
	[SEND_IMM] = { IBV_WR_SEND_WITH_IMM, IBV_WC_SEND },
	[WRITE] = { IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE },
	[WRITE_IMM] = { IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE },
	[READ] = { IBV_WR_RDMA_READ, IBV_WC_RDMA_READ },
	[FETCH_ADD] = { IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD },
	[CMP_SWAP] = { IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP },
	[SEND_INV] = { IBV_WR_SEND_WITH_INV, IBV_WC_SEND },
};

static void expect_field(const struct message *message, const char *field, uint64_t actual,
			 uint64_t wanted)
{
	if (actual != wanted)
		fail("%s is %#llx, not %#llx, for the message of %u bytes at %u", field,
		     (unsigned long long)actual, (unsigned long long)wanted, message->length,
		     message->offset);
}

#define EXPECT(actual, wanted) expect_field(message, #actual, actual, wanted)

static uint32_t immediate(const struct message *message)
{
	return htonl(0xc0000000 | message->offset);
}

static uint32_t header_room(const struct endpoint *end)
{
	return end->scenario->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static void address_request(struct ibv_send_wr *request, const struct endpoint *end,
			    const struct message *message)
{
	uint64_t remote = end->peer.address + message->offset;

	if (end->ah) {
		request->wr.ud.ah = end->ah;
		request->wr.ud.remote_qpn =
			end->scenario->multicast ? MULTICAST_QPN : end->peer.qpn;
		request->wr.ud.remote_qkey = QKEY;
	} else if (message->operation & ATOMICS) {
		request->wr.atomic.remote_addr = remote;
		request->wr.atomic.rkey = end->peer.rkey;
		request->wr.atomic.swap =
			message->operation == CMP_SWAP ? atomic_operand(message) : 0;
		request->wr.atomic.compare_add = message->operation == CMP_SWAP
							 ? atomic_comparand(message)
							 : atomic_operand(message);
	} else {
		request->wr.rdma.remote_addr = remote;
		request->wr.rdma.rkey = end->peer.rkey;
	}
}

int try_request(const struct endpoint *end, const struct message *message)
{
	struct ibv_sge piece = { end->self.address + message->offset, message->length,
				 end->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.wr_id = message->offset,
		.sg_list = &piece,
		.num_sge = message->length > 0,
		.opcode = opcodes[message->operation].request,
		.imm_data = immediate(message),
	};

	if (message->operation == SEND_INV)
		request.invalidate_rkey = end->peer.rkey;
	if (end->scenario->inlined && message->length <= MAX_INLINE)
		request.send_flags = IBV_SEND_INLINE;
	address_request(&request, end, message);
	return ibv_post_send(end->qp, &request, &bad);
}

void post_request(const struct endpoint *end, const struct message *message)
{
	require(!try_request(end, message));
}

void post_receive(const struct endpoint *end, const struct message *message)
{
	struct ibv_sge piece = { end->self.address + message->offset - header_room(end),
				 message->length + header_room(end), end->mr->lkey };
	struct ibv_recv_wr *bad, request = {
		.wr_id = message->offset,
		.sg_list = &piece,
		.num_sge = piece.length > 0 && message->operation != WRITE_IMM,
	};

	if (end->srq)
		require(!ibv_post_srq_recv(end->srq, &request, &bad));
	else
		require(!ibv_post_recv(end->qp, &request, &bad));
}

/* It sleeps between polls, to leave the CPUs to the devices. */
bool await_completion(const struct endpoint *end, int seconds, struct ibv_wc *completion)
{
	time_t deadline = time(NULL) + seconds;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, completion))) {
		if (time(NULL) > deadline)
			return false;
		usleep(1000);
	}
	require(count == 1);
	return true;
}

struct ibv_wc next_completion(const struct endpoint *end)
{
	struct ibv_wc completion;

	if (!await_completion(end, TIMEOUT_SECONDS, &completion))
		fail("no completion came in %d s", TIMEOUT_SECONDS);
	return completion;
}

static void check_status(const struct ibv_wc *completion, enum ibv_wc_status status)
{
	if (completion->status != status)
		fail("the message at %llu ended in '%s', not '%s'",
		     (unsigned long long)completion->wr_id, ibv_wc_status_str(completion->status),
		     ibv_wc_status_str(status));
}

void expect_status(const struct endpoint *end, enum ibv_wc_status status)
{
	struct ibv_wc completion = next_completion(end);

	check_status(&completion, status);
}

static struct ibv_wc expect_success(const struct endpoint *end, const struct message *message)
{
	struct ibv_wc completion = next_completion(end);

	check_status(&completion, IBV_WC_SUCCESS);
	EXPECT(completion.wr_id, message->offset);
	EXPECT(completion.qp_num, end->self.qpn);
	return completion;
}

void expect_request(const struct endpoint *end, const struct message *message)
{
	struct ibv_wc completion = expect_success(end, message);

	EXPECT(completion.opcode, opcodes[message->operation].completion);
	if (message->operation == READ)
		EXPECT(completion.byte_len, message->length);
}

/* RoCEv2 puts the IP header in the place of the GRH: an IPv4 one in its last 20 bytes. */
static void check_grh(const struct endpoint *end, const struct message *message)
{
	const uint8_t *payload = end->host->buffer + message->offset;
	union ibv_gid destination = destination_gid(end, &end->self.gid);
	struct ibv_grh grh;
	struct iphdr ip;

	if (gid_is_ipv4(&destination)) {
		memcpy(&ip, payload - sizeof(ip), sizeof(ip));
		require(ip.version == 4 && ip.protocol == IPPROTO_UDP);
		require(!memcmp(&ip.saddr, &end->peer.gid.raw[12], sizeof(ip.saddr)));
		require(!memcmp(&ip.daddr, &destination.raw[12], sizeof(ip.daddr)));
	} else {
		memcpy(&grh, payload - sizeof(grh), sizeof(grh));
		require(ntohl(grh.version_tclass_flow) >> 28 == 6 && grh.next_hdr == IPPROTO_UDP);
		require(!memcmp(grh.sgid.raw, end->peer.gid.raw, sizeof(grh.sgid)));
		require(!memcmp(grh.dgid.raw, destination.raw, sizeof(grh.dgid)));
	}
}

void expect_receive(const struct endpoint *end, const struct message *message)
{
	struct ibv_wc completion = expect_success(end, message);
	enum operation operation = message->operation;

	EXPECT(completion.opcode, operation == WRITE_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	EXPECT(completion.byte_len, message->length + header_room(end));
	EXPECT(!!(completion.wc_flags & IBV_WC_WITH_IMM), !!(operation & (SEND_IMM | WRITE_IMM)));
	/* Soft-RoCE gives programs the kernel's own bit for this flag, which is another. */
	if (!end->host->soft_roce)
		EXPECT(!!(completion.wc_flags & IBV_WC_WITH_INV), operation == SEND_INV);
	if (completion.wc_flags & IBV_WC_WITH_IMM)
		EXPECT(completion.imm_data, immediate(message));
	if (operation == SEND_INV)
		EXPECT(completion.invalidated_rkey, end->self.rkey);
	if (end->scenario->type == IBV_QPT_UD) {
		EXPECT(completion.wc_flags & IBV_WC_GRH, IBV_WC_GRH);
		EXPECT(completion.src_qp, end->peer.qpn);
		check_grh(end, message);
	}
}
