/* supervisord files, with their includes. */
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    readers_check("/etc/supervisord.conf", input_of(data, size));
    return 0;
}
