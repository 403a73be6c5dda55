// SPDX-License-Identifier: GPL-2.0-only

#include "rocket_compat.h"
#include "rocket_params.h"
#include "rocket_readers.h"

static_assert(offsetof(struct rocket_reader, fence) == 0);

static const char *reader_fence_name(struct dma_fence *fence)
{
	return "rocket-readers";
}

static const struct dma_fence_ops reader_fence_ops = {
	.get_driver_name = reader_fence_name,
	.get_timeline_name = reader_fence_name,
};

void rocket_readers_init(struct rocket_readers *readers)
{
	spin_lock_init(&readers->lock);
	INIT_LIST_HEAD(&readers->unsignalled);
	readers->context = dma_fence_context_alloc(1);
}

/*
 * The reader stays valid until it is passed to rocket_readers_end(). Returns NULL once too many
 * have piled up behind one that waits, since an interrupt would have to signal them all.
 */
struct rocket_reader *rocket_readers_add(struct rocket_readers *readers)
{
	struct rocket_reader *reader;

	if (READ_ONCE(readers->unsignalled_count) >= ROCKET_MAX_QUEUED_JOBS)
		return NULL;

	reader = kzalloc_obj(*reader, GFP_KERNEL_ACCOUNT);
	if (!reader)
		return ERR_PTR(-ENOMEM);

	spin_lock_irq(&readers->lock);
	rocket_fence_init(&reader->fence, &reader_fence_ops, readers->context, ++readers->seqno);
	list_add_tail(&reader->link, &readers->unsignalled);
	WRITE_ONCE(readers->unsignalled_count, readers->unsignalled_count + 1);
	spin_unlock_irq(&readers->lock);
	return reader;
}

/* Any context. */
void rocket_readers_end(struct rocket_readers *readers, struct rocket_reader *reader)
{
	struct rocket_reader *next;
	unsigned long flags;

	spin_lock_irqsave(&readers->lock, flags);
	reader->ended = true;
	list_for_each_entry_safe(reader, next, &readers->unsignalled, link) {
		if (!reader->ended)
			break;

		list_del(&reader->link);
		WRITE_ONCE(readers->unsignalled_count, readers->unsignalled_count - 1);
		rocket_fence_signal(&reader->fence, 0);
		dma_fence_put(&reader->fence.base);
	}
	spin_unlock_irqrestore(&readers->lock, flags);
}
