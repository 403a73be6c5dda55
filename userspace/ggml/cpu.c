// SPDX-License-Identifier: MIT
#include "cpu.h"

#include "message.h"
#include "report.h"

static void set_threads(const struct cpu *cpu)
{
	ggml_backend_dev_t device = ggml_backend_get_device(cpu->backend);
	ggml_backend_reg_t reg = ggml_backend_dev_backend_reg(device);
	ggml_backend_set_n_threads_t set =
		ggml_backend_reg_get_proc_address(reg, "ggml_backend_set_n_threads");

	if (set && cpu->threads)
		set(cpu->backend, cpu->threads);
}

enum ggml_status cpu_compute(struct cpu *cpu, struct ggml_tensor *node)
{
	struct ggml_init_params parameters = { .mem_size = ggml_graph_overhead_custom(1, false) };
	struct ggml_context *context;
	struct ggml_cgraph *graph;
	enum ggml_status status;

	if (!cpu->backend)
		cpu->backend = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
	if (!cpu->backend || !ggml_backend_supports_op(cpu->backend, node)) {
		say("no CPU backend can compute %s in the NPU's place, so the graph fails",
		    node->name);
		return GGML_STATUS_FAILED;
	}
	set_threads(cpu);

	context = ggml_init(parameters);
	graph = ggml_new_graph_custom(context, 1, false);
	ggml_graph_add_node(graph, node);
	status = ggml_backend_graph_compute(cpu->backend, graph);
	ggml_free(context);
	totals.cpu_products++;
	return status;
}

void cpu_release(struct cpu *cpu)
{
	ggml_backend_free(cpu->backend);
}
