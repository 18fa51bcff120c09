/* What the files of this room share. */
#pragma once

#include "machine/machine.h"

/* Naps for a moment and returns true, or returns false once *naps add up to five seconds. */
bool machine_keep_waiting(int *naps);

/* Opens for writing with these further flags, writes and closes. */
int machine_write_file(const char *path, int flags, const char *text);

/* `module` is a name or an absolute path, perhaps followed by parameters. */
int module_load(const char *module, struct origin origin, struct error *error);

int mount_apply(const struct mount_spec *mount, struct error *error);

/* Leaves every file system unmounted or read-only, as far as it can. Allocates nothing. */
void mounts_release(void);

int interface_configure(const struct interface_spec *interface, struct error *error);
int resolver_configure(const struct machine_spec *spec, struct error *error);
