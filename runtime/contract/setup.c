/* setup.c - the wire form of what the keeper gives a new jail. */
#include "contract/setup.h"

void wire_setup(struct wire *wire, struct setup *setup)
{
	wire_spec(wire, &setup->spec);
	wire_strings(wire, &setup->layer_dirs);
	wire_text(wire, &setup->scratch_dir);
	wire_u32(wire, &setup->host_id);
	wire_u32(wire, &setup->controllers);
	wire_u32(wire, &setup->server_count);
	wire_u64(wire, &setup->stamp);
	wire->broken |= setup->server_count > SPEC_MAX_LAYERS ||
	                setup->layer_dirs.count != setup->spec.layers.count;
}
