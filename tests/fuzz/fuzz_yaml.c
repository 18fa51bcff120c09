/* Native files, with their includes, env files and profiles. */
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    readers_check("/etc/bonsai.yaml", input_of(data, size));
    return 0;
}
