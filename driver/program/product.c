// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A product is a 1x1 convolution of an image one pixel wide and M high, with K channels and N
 * kernels. With a surface stride of one atom, the NPU reads and writes plain rows.
 */
#include "cbuf.h"
#include "cost.h"
#include "product.h"
#include "registers.h"

#define WINDOW_BYTES	0x100000000ULL
/* Column tiles of this many kernel groups differ in width by a quarter at most. */
#define EVEN_GROUPS	4U

struct tile {
	u32 row;
	u32 rows;
	u32 column;
	u32 columns;
};

enum rocket_precision rocket_product_input(u32 type)
{
	return type == ROCKET_PRODUCT_F16_F32 || type == ROCKET_PRODUCT_F16_F16 ? ROCKET_FP16 :
										  ROCKET_INT8;
}

enum rocket_precision rocket_product_output(u32 type)
{
	if (type == ROCKET_PRODUCT_F16_F32)
		return ROCKET_FP32;
	return type == ROCKET_PRODUCT_I8_I32 ? ROCKET_INT32 : rocket_product_input(type);
}

/* Also the bytes of one column of B. */
static u32 a_row_bytes(const struct rocket_product *p)
{
	return p->k * rocket_element_bytes(rocket_product_input(p->type));
}

static u32 c_element_bytes(const struct rocket_product *p)
{
	return rocket_element_bytes(rocket_product_output(p->type));
}

static u32 group_columns(const struct rocket_product *p)
{
	return rocket_kernel_group(rocket_product_input(p->type), false);
}

static u32 groups(const struct rocket_product *p)
{
	return p->n / group_columns(p);
}

static bool requant_is_valid(const struct rocket_product *p)
{
	const struct rocket_requant *r = &p->requant;

	if (p->type != ROCKET_PRODUCT_I8_I8)
		return !r->scale && !r->shift && !r->offset;
	return r->scale && r->scale <= ROCKET_MAX_SCALE && r->shift <= ROCKET_MAX_SHIFT;
}

int rocket_product_check(const struct rocket_product *p, struct rocket_product_extents *extents)
{
	u64 c_row_bytes;

	if (p->type >= ROCKET_PRODUCT_TYPES || !requant_is_valid(p))
		return -EINVAL;
	if (!p->m || !p->k || p->k % ROCKET_BLOCK_CHANNELS || p->k > ROCKET_PRODUCT_MAX_K ||
	    !p->n || p->n % group_columns(p))
		return -EINVAL;

	c_row_bytes = (u64)p->n * c_element_bytes(p);
	if (p->a_pitch % ROCKET_ATOM_BYTES || p->a_pitch < a_row_bytes(p) ||
	    p->c_pitch % ROCKET_ATOM_BYTES || p->c_pitch < c_row_bytes)
		return -EINVAL;

	/* A row is within its pitch, so none of these exceeds a product of two 32-bit numbers. */
	extents->a = (u64)(p->m - 1) * p->a_pitch + a_row_bytes(p);
	extents->b = (u64)p->n * a_row_bytes(p);
	extents->c = (u64)(p->m - 1) * p->c_pitch + c_row_bytes;
	if (extents->a >= WINDOW_BYTES || extents->b >= WINDOW_BYTES || extents->c >= WINDOW_BYTES)
		return -EINVAL;

	if (p->m == 1)
		return 0;
	if (p->c_pitch > ROCKET_PRODUCT_MAX_C_PITCH)
		return -EINVAL;
	if ((p->a_pitch > a_row_bytes(p) && !p->wide_a_pitch) ||
	    (p->c_pitch > c_row_bytes && !p->column_tiles))
		return -EOPNOTSUPP;
	return 0;
}

static u64 task_cycles(const struct rocket_product *p, u32 rows, u32 columns)
{
	u64 outputs = (u64)rows * columns;

	return rocket_cost_cycles(rocket_product_input(p->type), outputs * p->k,
				  (u64)rows * a_row_bytes(p),
				  (u64)columns * a_row_bytes(p) + outputs * c_element_bytes(p));
}

static u64 largest_tile_cycles(const struct rocket_product *p, u32 row_tiles, u32 column_tiles)
{
	return task_cycles(p, rocket_div_up(p->m, row_tiles),
			   rocket_div_up(groups(p), column_tiles) * group_columns(p));
}

static u32 tallest_tile(const struct rocket_product *p)
{
	u32 row_bytes = a_row_bytes(p);
	u32 room = rocket_cbuf_data_entries(group_columns(p) * row_bytes, (u64)p->n * row_bytes);
	u32 rows = room / rocket_cbuf_row_entries(1, row_bytes / ROCKET_ATOM_BYTES);

	if (!p->column_tiles && p->n > ROCKET_MAX_KERNELS)
		return 1;
	/* The task asks for one grain more than it has rows. */
	return rocket_min(rows, ROCKET_MAX_GRAINS - 1);
}

static bool can_split_columns(const struct rocket_product *p, u32 row_tiles)
{
	return p->column_tiles || row_tiles == p->m;
}

u64 rocket_product_cycles(const struct rocket_product *p)
{
	u32 row_tiles = rocket_div_up(p->m, tallest_tile(p));
	u32 column_tiles = rocket_div_up(p->n, ROCKET_MAX_KERNELS);

	return largest_tile_cycles(p, row_tiles, column_tiles) * row_tiles * column_tiles;
}

/* How many units of a cost that grows from @fixed by @step fit @quantum: 1 to @most. */
static u32 units_within(u64 quantum, u64 fixed, u64 step, u32 most)
{
	u64 units = quantum > fixed ? div_u64(quantum - fixed, (u32)step + 1) : 0;

	return units < most ? rocket_max((u32)units, 1) : most;
}

/* The coarsest grid whose tiles fit a task and the quantum. */
static void plan_capacity(struct rocket_product_plan *plan, u64 quantum)
{
	const struct rocket_product *p = &plan->product;
	u32 rows = rocket_min(tallest_tile(p), p->m);
	u64 fixed, step;

	plan->row_tiles = rocket_div_up(p->m, rows);
	rows = rocket_div_up(p->m, plan->row_tiles);
	plan->column_tiles = 1;

	if (can_split_columns(p, plan->row_tiles)) {
		u32 widest = ROCKET_MAX_KERNELS / group_columns(p);

		fixed = task_cycles(p, rows, 0);
		step = task_cycles(p, rows, group_columns(p)) - fixed;
		widest = units_within(quantum, fixed, step, widest);
		plan->column_tiles = rocket_div_up(groups(p), widest);
		return;
	}

	/* Every row tile reads all of B, so one much shorter than that would only add work. */
	fixed = task_cycles(p, 0, p->n);
	if (quantum < 2 * fixed)
		quantum = 2 * fixed;
	step = div_u64(task_cycles(p, rows, p->n) - fixed, rows);
	plan->row_tiles = rocket_div_up(p->m, units_within(quantum, fixed, step, rows));
}

/* The first count from @count that makes the grid a multiple of @cores, but at most @most. */
static u32 balanced_count(u32 count, u32 other, u32 cores, u32 most)
{
	while (count < most && count * other % cores)
		count++;
	return count;
}

static u64 busiest_core_cycles(const struct rocket_product *p, u32 row_tiles, u32 column_tiles,
			       u32 cores)
{
	return largest_tile_cycles(p, row_tiles, column_tiles) *
	       rocket_div_up(row_tiles * column_tiles, cores);
}

/* Splitting N divides the weight traffic and splitting M does not, so N goes first. */
static void plan_balance(struct rocket_product_plan *plan, u32 cores)
{
	const struct rocket_product *p = &plan->product;
	u32 rows = balanced_count(plan->row_tiles, plan->column_tiles, cores, p->m);
	u32 columns = balanced_count(plan->column_tiles, plan->row_tiles, cores, groups(p));

	if (can_split_columns(p, plan->row_tiles) &&
	    (groups(p) / columns >= EVEN_GROUPS ||
	     busiest_core_cycles(p, plan->row_tiles, columns, cores) <=
	     busiest_core_cycles(p, rows, plan->column_tiles, cores)))
		plan->column_tiles = columns;
	else
		plan->row_tiles = rows;
}

void rocket_product_plan(struct rocket_product_plan *plan, const struct rocket_product *product,
			 u32 cores, u64 quantum)
{
	cores = rocket_cost_useful_cores(rocket_product_cycles(product), cores);
	if (quantum < ROCKET_PRODUCT_MIN_QUANTUM)
		quantum = ROCKET_PRODUCT_MIN_QUANTUM;

	plan->product = *product;
	plan_capacity(plan, quantum);
	plan_balance(plan, cores);
	/* Each tile writes 32 bytes or more of a C below 4 GiB, so this cannot overflow. */
	plan->tiles = plan->row_tiles * plan->column_tiles;
	plan->cores = rocket_min(cores, plan->tiles);
}

static struct tile find_tile(const struct rocket_product_plan *plan, u32 index)
{
	const struct rocket_product *p = &plan->product;
	u32 y = index % plan->row_tiles;
	u32 x = index / plan->row_tiles;
	u32 group = rocket_share_start(groups(p), plan->column_tiles, x);
	u32 end = rocket_share_start(groups(p), plan->column_tiles, x + 1);
	struct tile tile = {
		.row = rocket_share_start(p->m, plan->row_tiles, y),
		.column = group * group_columns(p),
		.columns = (end - group) * group_columns(p),
	};

	tile.rows = rocket_share_start(p->m, plan->row_tiles, y + 1) - tile.row;
	return tile;
}

u64 rocket_product_tile_cycles(const struct rocket_product_plan *plan, u32 index)
{
	struct tile tile = find_tile(plan, index);

	return task_cycles(&plan->product, tile.rows, tile.columns);
}

static struct rocket_product_addresses tile_addresses(const struct rocket_product *p,
						      const struct tile *tile,
						      const struct rocket_product_addresses *whole)
{
	return (struct rocket_product_addresses){
		.a = whole->a + tile->row * p->a_pitch,
		.b = whole->b + tile->column * a_row_bytes(p),
		.c = whole->c + tile->row * p->c_pitch + tile->column * c_element_bytes(p),
	};
}

/* All but the addresses. */
static struct rocket_conv_task tile_task(const struct rocket_product *p, const struct tile *tile)
{
	/* A single row has no pitch, so it is given as dense, which needs no switch. */
	u32 a_pitch = tile->rows > 1 ? p->a_pitch : a_row_bytes(p);
	u32 c_pitch = tile->rows > 1 ? p->c_pitch : tile->columns * c_element_bytes(p);

	return (struct rocket_conv_task){
		.input = rocket_product_input(p->type),
		.output = rocket_product_output(p->type),
		.x = rocket_pointwise_axis(1),
		.y = rocket_pointwise_axis(tile->rows),
		.channels = p->k,
		.kernels = tile->columns,
		.single_lines = true,
		.requant = p->requant,
		.input_line = a_pitch / ROCKET_ATOM_BYTES,
		.input_surface = 1,
		.output_line = c_pitch / ROCKET_ATOM_BYTES,
		.output_surface = 1,
	};
}

u32 rocket_product_encode_tile(const struct rocket_product_plan *plan, u32 index,
			       const struct rocket_product_addresses *addresses, u64 *words)
{
	struct tile tile = find_tile(plan, index);
	struct rocket_product_addresses at = tile_addresses(&plan->product, &tile, addresses);
	struct rocket_conv_task task = tile_task(&plan->product, &tile);

	task.input_address = at.a;
	task.weight_address = at.b;
	task.output_address = at.c;
	return rocket_encode_conv(&task, words);
}

/* Whether tile_task() gives the same for equal tiles of the two. */
static bool encodes_alike(const struct rocket_product *a, const struct rocket_product *b)
{
	return a->type == b->type && a->k == b->k && a->a_pitch == b->a_pitch &&
	       a->c_pitch == b->c_pitch && a->requant.scale == b->requant.scale &&
	       a->requant.shift == b->requant.shift && a->requant.offset == b->requant.offset;
}

u32 rocket_product_encode_next(struct rocket_tile_encoder *encoder,
			       const struct rocket_product_plan *plan, u32 index,
			       const struct rocket_product_addresses *addresses, u64 *words)
{
	struct tile tile = find_tile(plan, index);
	struct rocket_product_addresses at = tile_addresses(&plan->product, &tile, addresses);

	if (encoder->rows != tile.rows || encoder->columns != tile.columns ||
	    !encodes_alike(&encoder->product, &plan->product)) {
		struct rocket_conv_task task = tile_task(&plan->product, &tile);

		rocket_template_init(&encoder->template, &task);
		encoder->product = plan->product;
		encoder->rows = tile.rows;
		encoder->columns = tile.columns;
	}

	return rocket_template_copy(&encoder->template, at.a, at.b, at.c, words);
}
