/* Procfiles, with their .env. */
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    readers_check("/etc/Procfile", input_of(data, size));
    return 0;
}
