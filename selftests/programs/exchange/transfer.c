// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A scenario that succeeds: the plan's messages, many in flight at once. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exchange.h"

/* Nothing slows an unreliable sender down, so it keeps within what any link can queue. */
enum {
	UNRELIABLE_BURST = 8
};

/* It follows each UC burst, to tell the responder that the writes before it have landed. */
static const struct message closing = { .operation = SEND, .offset = GRH_SIZE };

static void request(const struct endpoint *end, const struct message *messages, unsigned int count)
{
	control_meet(end->host->control);
	for (unsigned int i = 0; i < count; i++)
		post_request(end, &messages[i]);
	if (end->scenario->type == IBV_QPT_UC)
		post_request(end, &closing);
	control_meet(end->host->control);
	for (unsigned int i = 0; i < count; i++)
		expect_request(end, &messages[i]);
	if (end->scenario->type == IBV_QPT_UC)
		expect_request(end, &closing);
	control_meet(end->host->control);
}

/* Posts the receives that a burst takes, or checks their completions. */
static void for_receives(const struct endpoint *end, const struct message *messages,
			 unsigned int count,
			 void (*step)(const struct endpoint *, const struct message *))
{
	for (unsigned int i = 0; i < count; i++) {
		if (takes_a_receive(messages[i].operation))
			step(end, &messages[i]);
	}
	if (end->scenario->type == IBV_QPT_UC)
		step(end, &closing);
}

static void respond(const struct endpoint *end, const struct message *messages, unsigned int count)
{
	bool late = end->scenario->responder == LATE_WITH_RECEIVES;

	if (!late)
		for_receives(end, messages, count, post_receive);
	control_meet(end->host->control);
	control_meet(end->host->control);
	if (late) {
		usleep(100 * 1000);
		for_receives(end, messages, count, post_receive);
	}
	for_receives(end, messages, count, expect_receive);
	control_meet(end->host->control);
}

static bool is_stopped(pid_t process)
{
	char path[32], line[512] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	file = fopen(path, "r");
	require(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") T ");
}

/* A child takes this process's part on the control connection, and holds it stopped meanwhile. */
static void respond_while_stopped(const struct endpoint *end)
{
	pid_t responder = getpid();
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		while (!is_stopped(responder))
			usleep(1000);
		respond(end, NULL, 0);
		require(is_stopped(responder));
		_exit(kill(responder, SIGCONT));
	}
	require(!raise(SIGSTOP));
	require(waitpid(child, &status, 0) == child && status == 0);
}

/* Sends datagrams to the group, one at a time, until the responder has received the first. */
static void await_membership(const struct endpoint *end)
{
	enum {
		TRIES = 3,
		SECONDS_FOR_EACH = 5
	};
	static const struct message probe = { .operation = SEND, .offset = GRH_SIZE };
	bool received = false, peer_received = false;

	if (!end->requester)
		post_receive(end, &probe);
	control_meet(end->host->control);
	for (int tries = 0; !received && !peer_received; tries++) {
		struct ibv_wc completion;

		if (tries == TRIES)
			fail("none of %d datagrams reached the group's member", TRIES);
		if (end->requester) {
			post_request(end, &probe);
			expect_request(end, &probe);
		} else {
			received = await_completion(end, SECONDS_FOR_EACH, &completion);
			require(!received || completion.status == IBV_WC_SUCCESS);
		}
		control_swap(end->host->control, &received, &peer_received, sizeof(received));
	}
	buffer_fill(end);
}

void run_transfer(struct endpoint *end)
{
	unsigned int burst = end->scenario->type == IBV_QPT_RC ? MAX_MESSAGES : UNRELIABLE_BURST;
	struct plan plan;

	plan_make(&plan, end->scenario, 128U << end->host->mtu);
	end->length = plan.length;
	endpoint_open(end);
	if (end->scenario->multicast && end->host->joins_late)
		await_membership(end);
	for (unsigned int first = 0; first < plan.count; first += burst) {
		unsigned int count = plan.count - first < burst ? plan.count - first : burst;

		if (end->requester)
			request(end, &plan.messages[first], count);
		else if (end->scenario->responder == STOPPED)
			respond_while_stopped(end);
		else
			respond(end, &plan.messages[first], count);
	}
	buffer_check(end, plan.messages, plan.count);
	endpoint_close(end);
}
