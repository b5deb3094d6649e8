// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/memory/domain.h"

#include <errno.h>
#include <fcntl.h>

int pd_create(struct context *context, struct pd **pd)
{
	*pd = object_new(context, XR_KIND_PD, sizeof(**pd));
	if (!*pd)
		return -ENOMEM;
	object_publish(&(*pd)->object);
	return 0;
}

static struct xrc_domain *find_domain(struct device *device, const struct file_identity *file)
{
	list_for_each(struct xrc_domain, domain, &device->xrcds, link)
		if (domain->file.device == file->device && domain->file.inode == file->inode)
			return domain;
	return NULL;
}

static struct xrc_domain *new_domain(struct device *device, const struct file_identity *file)
{
	struct xrc_domain *domain = core_alloc(device->core, sizeof(*domain));

	if (domain && file) {
		domain->file = *file;
		list_append(&device->xrcds, &domain->link);
	}
	return domain;
}

int xrcd_open(struct context *context, const struct file_identity *file, uint32_t oflags,
	      struct xrcd **xrcd)
{
	struct xrc_domain *domain = file ? find_domain(context->device, file) : NULL;
	struct core *core = context->core;
	struct xrcd *made;

	if (domain && (oflags & O_EXCL))
		return refuse(core, EINVAL, "O_EXCL is given, and the file has an XRC domain");
	if (!domain && !(oflags & O_CREAT))
		return refuse(core, file ? EAGAIN : EINVAL,
			      "there is no such XRC domain yet, and O_CREAT is not given");
	made = object_new(context, XR_KIND_XRCD, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->domain = domain ?: new_domain(context->device, file);
	if (!made->domain) {
		object_free(&made->object);
		return refuse_memory(core);
	}
	made->domain->references++;
	object_publish(&made->object);
	*xrcd = made;
	return 0;
}

void xrcd_close(struct xrcd *xrcd)
{
	if (!--xrcd->domain->references) {
		list_remove(&xrcd->domain->link);
		core_free(xrcd->object.context->core, xrcd->domain);
	}
	object_free(&xrcd->object);
}
