#include "agent/helper/kernel_features.h"

#include <bpf/bpf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

static const struct btf_type *find_type(const struct btf *types, const char *name, __u32 kind)
{
	int id = btf__find_by_name_kind(types, name, kind);

	return id > 0 ? btf__type_by_id(types, (__u32)id) : NULL;
}

/* Past typedefs and qualifiers. A type that cannot be found is void. */
static const struct btf_type *resolve(const struct btf *types, __u32 id)
{
	int plain = btf__resolve_type(types, id);

	return btf__type_by_id(types, plain > 0 ? (__u32)plain : 0);
}

static bool is_named(const struct btf *types, __u32 offset, const char *name)
{
	const char *text = btf__name_by_offset(types, offset);

	return text && strcmp(text, name) == 0;
}

/* Also within an unnamed struct or union, where vendors put the fields that they add. */
static bool holds_field(const struct btf *types, const struct btf_type *type, const char *field)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;

		if (member->name_off ? is_named(types, member->name_off, field)
				     : holds_field(types, resolve(types, member->type), field))
			return true;
	}
	return false;
}

static bool has_field(const struct btf *types, const char *name, const char *field)
{
	return holds_field(types, find_type(types, name, BTF_KIND_STRUCT), field);
}

static bool has_constant(const struct btf *types, const char *name, const char *constant)
{
	const struct btf_type *type = find_type(types, name, BTF_KIND_ENUM);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (is_named(types, btf_enum(type)[i].name_off, constant))
			return true;
	return false;
}

static const struct btf_type *pointee_of(const struct btf *types, const struct btf_type *pointer)
{
	return resolve(types, btf_is_ptr(pointer) ? pointer->type : 0);
}

/* Its type points to a function, whose first argument is the probe's own data. */
static bool has_tracepoint(const struct btf *types, const char *name, const char *first_argument)
{
	const struct btf_type *type = find_type(types, name, BTF_KIND_TYPEDEF);
	const struct btf_type *call = type ? pointee_of(types, resolve(types, type->type)) : NULL;

	return call && btf_is_func_proto(call) && btf_vlen(call) > 1 &&
	       is_named(types,
			pointee_of(types, resolve(types, btf_params(call)[1].type))->name_off,
			first_argument);
}

static bool loads_atomic(int operation)
{
	const struct bpf_insn program[] = {
		{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0},
		{BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8},
		{BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, operation},
		{BPF_JMP | BPF_EXIT},
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, NULL, "GPL", program, COUNT_OF(program),
			       NULL);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

#define FIELD(type, field, since)                                                            \
	{                                                                                    \
		has_field, type, field,                                                      \
			"the field " field " in struct " type ", which came in Linux " since \
	}
#define HELPER(name, since)                                                   \
	{                                                                     \
		has_constant, "bpf_func_id", "BPF_FUNC_" name,                \
			"the BPF helper " name ", which came in Linux " since \
	}
#define TRACEPOINT(name, argument)                                             \
	{                                                                      \
		has_tracepoint, "btf_trace_" name, argument,                   \
			"a tracepoint " name " that passes a struct " argument \
			" first, as Linux 5.11 has with CONFIG_BPF_EVENTS=y"   \
	}

const char *kernel_features_find_missing(const struct btf *types)
{
	static const struct {
		bool (*is_in)(const struct btf *types, const char *name, const char *part);
		const char *name, *part, *description;
	} features[] = {
		TRACEPOINT("block_bio_queue", "bio"),
		TRACEPOINT("block_split", "bio"),
		TRACEPOINT("block_rq_issue", "request"),
		TRACEPOINT("block_rq_requeue", "request"),
		TRACEPOINT("block_rq_complete", "request"),
		HELPER("ringbuf_output", "5.8"),
		HELPER("get_current_task_btf", "5.11"),
		FIELD("bpf_iter__task_file", "file", "5.8"),
		FIELD("bio", "bi_bdev", "5.12"),
		FIELD("gendisk", "diskseq", "5.15"),
		FIELD("request_queue", "disk", "5.15"),
	};

	for (size_t i = 0; i < COUNT_OF(features); i++)
		if (!features[i].is_in(types, features[i].name, features[i].part))
			return features[i].description;
	if (loads_atomic(BPF_ADD) && !loads_atomic(BPF_ADD | BPF_FETCH))
		return "atomic fetch-and-add in BPF, which came in Linux 5.12, and on arm64 in 5.18";
	return NULL;
}
