// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * daemon_steps ADDRESS STEP...: takes a daemon's steps in the order given. The step 'transfer'
 * connects to itself at the address, and checks a message that is too long to travel in a ring.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <rdma/rdma_verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	NOBODY = 65534,
	LENGTH = 100000,
};

#define require(condition) ((condition) ? (void)0 : give_up(#condition))

static struct sockaddr_in address = { .sin_family = AF_INET };
static struct rdma_cm_id *client, *server;

static _Noreturn void give_up(const char *what)
{
	fprintf(stderr, "false: %s (errno: %s)\n", what, strerror(errno));
	exit(1);
}

static struct rdma_cm_id *next_event(struct rdma_event_channel *channel,
				     enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	require(!rdma_get_cm_event(channel, &event) && event->event == type);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void give_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };

	require(!rdma_create_qp(id, NULL, &attr));
}

static void connect_to_self(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in peer = address;
	struct rdma_cm_id *listener;

	require(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	require(!rdma_bind_addr(listener, (struct sockaddr *)&address) &&
		!rdma_listen(listener, 1));
	peer.sin_port = rdma_get_src_port(listener);
	require(!rdma_create_id(channel, &client, NULL, RDMA_PS_TCP));
	require(!rdma_resolve_addr(client, NULL, (struct sockaddr *)&peer, 3000));
	require(!rdma_resolve_route(next_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED), 3000));
	give_qp(next_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED));
	require(!rdma_connect(client, NULL));
	server = next_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(server);
	require(!rdma_accept(server, NULL));
	next_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	next_event(channel, RDMA_CM_EVENT_ESTABLISHED);
}

static void send_to_self(void)
{
	static uint8_t buffers[2][LENGTH];
	struct ibv_mr *mr = rdma_reg_msgs(client, buffers, sizeof(buffers));
	struct ibv_wc wc;

	memset(buffers[0], buffers[1][0] + 1, LENGTH);
	require(mr && !rdma_post_recv(server, NULL, buffers[1], LENGTH, mr));
	require(!rdma_post_send(client, NULL, buffers[0], LENGTH, mr, IBV_SEND_SIGNALED));
	require(rdma_get_recv_comp(server, &wc) == 1 && !wc.status);
	require(rdma_get_send_comp(client, &wc) == 1 && !wc.status);
	require(!memcmp(buffers[0], buffers[1], LENGTH));
}

/* The program's choice not to be dumpable must outlast the use of RDMA. */
static void transfer(void)
{
	const int dumpable = prctl(PR_GET_DUMPABLE);

	connect_to_self();
	send_to_self();
	require(prctl(PR_GET_DUMPABLE) == dumpable);
}

/* The child goes on, and the parent passes its status on. */
static void fork_and_wait(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		return;
	require(child > 0 && waitpid(child, &status, 0) == child);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

/* The parent ends at once, so only the step 'report' can tell the outcome. */
static void detach(void)
{
	require(!daemon(0, 1));
}

static void report(void)
{
	puts("done");
}

static void drop_root(void)
{
	require(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

static void suspend_root(void)
{
	require(!setegid(NOBODY) && !seteuid(NOBODY));
}

static void refuse_dumps(void)
{
	require(!prctl(PR_SET_DUMPABLE, 0L));
}

static void ignore_children(void)
{
	signal(SIGCHLD, SIG_IGN);
}

/* The daemon's own files then take the numbers that the library's had. */
static void close_others(void)
{
	closefrom(STDERR_FILENO + 1);
	for (int i = 0; i < 8; i++)
		require(open("/dev/null", O_RDWR) >= 0);
}

static void close_all(void)
{
	closefrom(STDIN_FILENO);
}

static void reopen_standard(void)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		require(dup2(null, fd) == fd);
}

/* As when it reads its configuration. librdmacm starts, and keeps no descriptor in Linux. */
static void look_up_address(void)
{
	struct rdma_addrinfo *found;

	require(!rdma_getaddrinfo("127.0.0.1", "1", NULL, &found));
	rdma_freeaddrinfo(found);
}

static void open_devices(void)
{
	require(rdma_get_devices(NULL));
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*take)(void);
	} steps[] = {
		{ "transfer", transfer },
		{ "again", send_to_self },
		{ "fork", fork_and_wait },
		{ "detach", detach },
		{ "report", report },
		{ "setuid", drop_root },
		{ "seteuid", suspend_root },
		{ "undumpable", refuse_dumps },
		{ "ignore_children", ignore_children },
		{ "close", close_others },
		{ "close_all", close_all },
		{ "reopen", reopen_standard },
		{ "look_up", look_up_address },
		{ "open", open_devices },
	};

	require(count > 2 && inet_pton(AF_INET, arguments[1], &address.sin_addr) == 1);
	for (int i = 2; i < count; i++) {
		size_t step = 0;

		while (strcmp(steps[step].name, arguments[i]) != 0)
			require(++step < sizeof(steps) / sizeof(*steps));
		steps[step].take();
	}
	return 0;
}
