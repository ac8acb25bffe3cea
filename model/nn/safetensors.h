/*
 * The safetensors container: eight bytes of header length, a JSON header, then the tensors. Only
 * 32-bit floats are used. The metadata carries a CRC-32 of the settings and the data, so that a
 * damaged file is refused and not run.
 */
#ifndef MODEL_NN_SAFETENSORS_H
#define MODEL_NN_SAFETENSORS_H

#include "model/nn/net.h"

#define SAFETENSORS_MAX_HEADER_BYTES (1 << 20)
#define SAFETENSORS_MAX_DATA_BYTES (64 << 20)

struct safetensors;

/* For a file of several parts: goes before every name, until it is set back to "". */
void safetensors_scope(struct safetensors *file, const char *scope);

/* Writing. Running out of memory in any of these is reported by safetensors_save. */
struct safetensors *safetensors_new(const char *format, unsigned version);
PRINTF_LIKE(3)
void safetensors_set(struct safetensors *file, const char *key, const char *format, ...);
void safetensors_put(struct safetensors *file, const char *name, const float *values, size_t rows,
		     size_t cols);
float *safetensors_reserve(struct safetensors *file, const char *name, size_t rows,
			   size_t cols); /* to fill at once; may be NULL */
void safetensors_put_net(struct safetensors *file, const struct nn_net *net);
int safetensors_save(struct safetensors *file, const char *path, struct error *err);

/* Reading. Messages name the tensor or setting, and leave the path to the caller. */
struct safetensors *safetensors_load(const char *path, struct error *err);
struct safetensors *safetensors_in_memory(const char *bytes, size_t size, struct error *err);
int safetensors_check_format(const struct safetensors *file, const char *format, unsigned newest,
			     struct error *err);
const char *safetensors_setting(const struct safetensors *file, const char *key, struct error *err);
int safetensors_count(const struct safetensors *file, const char *key, uint64_t min, uint64_t max,
		      uint64_t *count, struct error *err);
int safetensors_get(const struct safetensors *file, const char *key, float *values, size_t rows,
		    size_t cols, struct error *err);
struct nn_net *safetensors_get_net(const struct safetensors *file, struct error *err);

/* Call it last, so that a fault with a more telling message is found first. */
int safetensors_verify(const struct safetensors *file, struct error *err);

void safetensors_free(struct safetensors *file);

#endif
