// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The verbs that xroce lacks. Those that are newer than this library are left to libibverbs. */
#include <dlfcn.h>

#include "client/verbs/core/newer_abi.h"
#include "client/verbs/core/object.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): the ABI has them. */
XR_EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					   uint64_t iova, int fd, int access)
{
	return refuse_null(__func__, EOPNOTSUPP, "dma-buf memory cannot be registered");
}

int dm_export_dmabuf_fd(struct ibv_dm *dm) EXPORTED_AS("ibv_dm_export_dmabuf_fd");

int dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	explain_refusal("ibv_dm_export_dmabuf_fd", EOPNOTSUPP,
			"only a kernel driver can make a dma-buf");
	return -1;
}

/* librdmacm tries ECE for every connection and does without, so only other callers are told. */
static int refuse_ece(const char *verb, const void *caller)
{
	Dl_info info;

	if (explaining && !(dladdr(caller, &info) && strstr(info.dli_fname, "librdmacm")))
		return refuse(verb, EOPNOTSUPP,
			      "the device has no options to agree on with its peer");
	errno = EOPNOTSUPP;
	return EOPNOTSUPP;
}

XR_EXPORT int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return refuse_ece(__func__, __builtin_return_address(0));
}

XR_EXPORT int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return refuse_ece(__func__, __builtin_return_address(0));
}

XR_EXPORT int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
					  uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	return -refuse(__func__, EOPNOTSUPP, "the engine resolves neighbours itself");
}

/* verbs.h would refuse these itself, but could not say so under --explain. */
static struct ibv_flow_action *create_flow_action_esp(struct ibv_context *context,
						      struct ibv_flow_action_esp_attr *attr)
{
	return refuse_null("ibv_create_flow_action_esp", EOPNOTSUPP,
			   "IPsec offload is not supported");
}

static struct ibv_rwq_ind_table *create_rwq_ind_table(struct ibv_context *context,
						      struct ibv_rwq_ind_table_init_attr *attr)
{
	return refuse_null("ibv_create_rwq_ind_table", EOPNOTSUPP, "RSS is not supported");
}

static int post_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *op, struct ibv_ops_wr **bad_op)
{
	*bad_op = op;
	return refuse("ibv_post_srq_ops", EOPNOTSUPP, "tag matching is not supported");
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	return refuse_null("ibv_create_flow", EOPNOTSUPP, "flow steering is not supported");
}

static struct ibv_wq *create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	return refuse_null("ibv_create_wq", EOPNOTSUPP, "RSS is not supported");
}

static struct ibv_counters *create_counters(struct ibv_context *context,
					    struct ibv_counters_init_attr *attr)
{
	return refuse_null("ibv_create_counters", EOPNOTSUPP,
			   "counter sets are not supported; see 'xroce stat'");
}

static int modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr)
{
	return refuse("ibv_modify_qp_rate_limit", EOPNOTSUPP, "rate limits are not supported");
}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */

typedef void *context_maker(struct ibv_device *device, int cmd_fd, size_t size, void *offset,
			    uint32_t driver);

/* libibverbs counts its references to a device behind the public part. */
static struct {
	struct ibv_device ibv;
	uint8_t private[512];
} dummy_device;

static void **_Atomic dummy_context; /* A context that libibverbs made; it is kept for good. */

enum {
	DUMMY_CONTEXT_WORDS = 512
};

static void **make_dummy_context(void)
{
	void *library = LIBRARY_NEXT(dlopen, "dlopen")("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	context_maker *make = library ? dlsym(library, "_verbs_init_and_alloc_context") : NULL;

	return make ? make(&dummy_device.ibv, -1, DUMMY_CONTEXT_WORDS * sizeof(void *), NULL, 0)
		    : NULL;
}

/*
 * A verb that this library does not know lands in libibverbs, which calls it through the context's
 * private table. A table that no provider has filled in refuses everything with EOPNOTSUPP.
 */
static void borrow_private_table(struct verbs_context *verbs)
{
	void **words = dummy_context;

	if (!words) {
		words = make_dummy_context();
		dummy_context = words;
	}
	/* The struct grows at its front, so the public part is found by its first member. */
	for (size_t i = offsetof(struct verbs_context, context) / sizeof(void *);
	     words && i < DUMMY_CONTEXT_WORDS && !verbs->priv; i++)
		if (words[i] == &dummy_device.ibv)
			verbs->priv = container_of(&words[i], struct verbs_context, context)->priv;
}

void unsupported_install(struct verbs_context *verbs)
{
	verbs->create_flow_action_esp = create_flow_action_esp;
	verbs->create_rwq_ind_table = create_rwq_ind_table;
	verbs->post_srq_ops = post_srq_ops;
	verbs->ibv_create_flow = create_flow;
	verbs->create_wq = create_wq;
	verbs->create_counters = create_counters;
	verbs->modify_qp_rate_limit = modify_qp_rate_limit;
	borrow_private_table(verbs);
}
