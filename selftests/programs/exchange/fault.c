// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A scenario that fails: one request ends in its status, the next is flushed, and no byte moves. */
#include <errno.h>
#include <unistd.h>

#include "exchange.h"

enum {
	REGION_LENGTH = 1024
};

static const struct message invalidation = { .operation = SEND_INV, .offset = 16, .length = 21 };

static struct message bad_message(const struct scenario *scenario)
{
	return (struct message){ scenario->operations, 256,
				 scenario->operations & ATOMICS ? 8 : 200 };
}

static void invalidate_window(const struct endpoint *end)
{
	struct ibv_send_wr *bad, request = {
		.opcode = IBV_WR_LOCAL_INV,
		.invalidate_rkey = end->self.rkey,
	};

	require(!ibv_post_send(end->qp, &request, &bad));
	expect_status(end, IBV_WC_SUCCESS);
}

static bool is_expected(const struct endpoint *end, enum ibv_wc_status status)
{
	const struct scenario *scenario = end->scenario;

	/* A responder that has refused a request says so once, and the link may lose that. */
	if (end->host->lossy && status == IBV_WC_RETRY_EXC_ERR)
		return true;
	return status == scenario->status || (status && status == scenario->other_status);
}

/* Makes the requester's idea of the responder's memory wrong, in the scenario's way. */
static void spoil(struct endpoint *end, const struct message *message)
{
	switch (end->scenario->fault) {
	case WRONG_KEY:
		end->peer.rkey ^= 0x55;
		break;
	case PAST_THE_END:
		end->peer.address += REGION_LENGTH - message->offset - message->length +
				     (message->operation & ATOMICS ? 8 : 1);
		break;
	case MISALIGNED:
		end->peer.address += 4;
		break;
	case INVALIDATED_BY_REQUESTER:
		post_request(end, &invalidation);
		expect_request(end, &invalidation);
		break;
	case RESPONDER_EXITED:
		/* An exiting process's sockets close a moment before its QPs are destroyed. */
		control_await_close(end->host->control);
		usleep(200 * 1000);
		break;
	default:
		break;
	}
}

static void request(struct endpoint *end)
{
	struct message message = bad_message(end->scenario);
	struct ibv_wc completion;
	int err;

	spoil(end, &message);
	err = try_request(end, &message);
	/* A requester can see this fault for itself, and Soft-RoCE does. */
	if (err == EINVAL && end->scenario->fault == MISALIGNED)
		return;
	require(!err);
	post_request(end, &message);
	completion = next_completion(end);
	if (!is_expected(end, completion.status))
		fail("the request ended in '%s', not '%s'", ibv_wc_status_str(completion.status),
		     ibv_wc_status_str(end->scenario->status));
	expect_status(end, IBV_WC_WR_FLUSH_ERR);
}

static void respond(const struct endpoint *end)
{
	struct message nothing = { .operation = SEND, .offset = 256 };
	enum fault fault = end->scenario->fault;

	if (fault == SHORT_RECEIVE)
		post_receive(end, &nothing);
	else if (fault == INVALIDATED_BY_REQUESTER)
		post_receive(end, &invalidation);
	else if (fault == INVALIDATED_BY_RESPONDER)
		invalidate_window(end);
	control_meet(end->host->control);
	if (fault == SHORT_RECEIVE)
		require(next_completion(end).status != IBV_WC_SUCCESS);
	else if (fault == INVALIDATED_BY_REQUESTER)
		expect_receive(end, &invalidation);
	else if (fault == RESPONDER_EXITED)
		_exit(0);
}

void run_fault(struct endpoint *end)
{
	end->length = REGION_LENGTH;
	endpoint_open(end);
	if (end->requester) {
		control_meet(end->host->control);
		request(end);
	} else {
		respond(end);
	}
	if (end->scenario->fault != RESPONDER_EXITED)
		control_meet(end->host->control);
	buffer_check(end, &invalidation, end->scenario->fault == INVALIDATED_BY_REQUESTER);
	endpoint_close(end);
}
