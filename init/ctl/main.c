#include "base/text.h"
#include "os/descriptors.h"
#include "supervisorctl/supervisorctl.h"
#include "verbs.h"

int main(int argc, char **argv)
{
    descriptors_fill_standard();
    if (argc > 0 && text_equal(text_base_name(argv[0]), "supervisorctl"))
        return supervisorctl_run(argc - 1, (const char **)argv + 1);
    return bonsaictl_run(argc - 1, (const char **)argv + 1);
}
