#include "base/text.h"
#include "os/descriptors.h"
#include "verbs.h"

int main(int argc, char **argv)
{
    descriptors_fill_standard();
    return bonsaictl_run(argc - 1, (const char **)argv + 1);
}
