#include "agent/trace/owner_table.h"

static struct owner find(const void *context, uint32_t number)
{
	return OWNER_NOT_KNOWN;
}

struct owner_source owner_table_source(const struct helper *helper)
{
	return (struct owner_source){find, helper};
}
