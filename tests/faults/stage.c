/*
 * The init of guest.py's VM. Each line on its console names a run: the depth, and then the key,
 * errno and count of two faults. It boots the test build in namespaces that pass for a machine,
 * presses the power button once the tree is up, and prints what came of it, a fact to a line.
 *
 *   stage BUTTON
 *
 * It remounts what it finds and replaces /dev/console, so it runs only as the kernel's init.
 */
#include "board.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/input.h>
#include <linux/magic.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/swap.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROOT "/tmp"
#define DISK ROOT "/srv/data"
#define BOX "/sys/fs/cgroup/box"
#define BOARD "/lib/board"

enum {
    KTHREADD = 2,
    LOOK_MILLISECONDS = 10,
    /* In looks: how long a run that has an excuse is given to get on, and one that has none. */
    PATIENCE = 50,
    DEADLINE = 6000,
};

struct stage {
    struct board *board;
    int button, console;
    char said[1 << 16], journal[1 << 12];
};

static void must(bool worked, const char *step)
{
    if (worked)
        return;
    printf("stage: %s: %s\n", step, strerror(errno));
    exit(125);
}

static void lend(const char *folder, const char *place, unsigned long flags)
{
    must(!mkdir(place, 0755) && !mount(folder, place, NULL, MS_BIND, NULL) &&
             !mount(NULL, place, NULL, MS_REMOUNT | MS_BIND | flags, NULL),
         folder);
}

/* The two answers that only the kernel's first PID namespace gives. To power off ends this one. */
static void pass_for_a_machine(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(getsid), 1,
                     SCMP_A0(SCMP_CMP_EQ, KTHREADD));
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(reboot), 1,
                     SCMP_A2(SCMP_CMP_EQ, RB_DISABLE_CAD));
    must(!seccomp_load(filter), "seccomp");
}

static _Noreturn void become_bonsai(void)
{
    int box = open(BOX "/cgroup.procs", O_WRONLY | O_CLOEXEC);
    must(write(box, "0", 1) == 1 && !unshare(CLONE_NEWCGROUP), "entering a cgroup");
    int console = open("/dev/console", O_RDWR | O_CLOEXEC);
    must(!chroot(ROOT) && !chdir("/"), "chroot");
    pass_for_a_machine();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(console, fd);
    execve("/bin/bonsai", (char *[]){"bonsai", NULL}, (char *[]){"FAULTS_BOARD=" BOARD, NULL});
    _exit(125);
}

static void append(int fd, char *text, size_t size)
{
    size_t length = strlen(text);
    ssize_t more = read(fd, text + length, size - length - 1);
    text[length + (more > 0 ? (size_t)more : 0)] = '\0';
}

static bool has_excuse(const struct stage *stage)
{
    const struct fault *fault = &stage->board->fault, *earlier = &stage->board->earlier;
    return earlier->fired ||
           (fault->fired && (fault->times > 1 || strstr(stage->said, "bonsai: cannot") ||
                             strstr(stage->said, "bonsai: warning")));
}

static void press_button(const struct stage *stage)
{
    const struct input_event events[] = {{.type = EV_KEY, .code = KEY_POWER, .value = 1},
                                         {.type = EV_SYN},
                                         {.type = EV_KEY, .code = KEY_POWER},
                                         {.type = EV_SYN}};
    must(write(stage->button, events, sizeof events) > 0, "pressing the button");
}

static void listen_to(struct stage *stage)
{
    append(stage->console, stage->said, sizeof stage->said);
    int journal = open(ROOT "/journal", O_RDONLY);
    *stage->journal = '\0';
    append(journal, stage->journal, sizeof stage->journal);
    close(journal);
}

/* Returns its status. */
static int see_through(struct stage *stage, pid_t bonsai)
{
    int status = 0;
    bool is_up = false;
    for (int looks = 0, excused = 0; !waitpid(bonsai, &status, WNOHANG); looks++) {
        poll(NULL, 0, LOOK_MILLISECONDS);
        listen_to(stage);
        if (!is_up && strstr(stage->journal, "start last")) {
            is_up = true;
            swapon(DISK "/swap", 0);
            press_button(stage);
            puts("asked");
        }
        if (has_excuse(stage) && ++excused == PATIENCE && !kill(bonsai, SIGTERM))
            puts("asked");
        if (looks == DEADLINE)
            kill(bonsai, SIGKILL);
    }
    listen_to(stage);
    return status;
}

static void print_lines(const char *kind, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line)
            printf("%s %s\n", kind, line);
}

static void perform(struct stage *stage)
{
    must(!unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWUTS), "unshare");
    must(!sethostname("(none)", strlen("(none)")), "sethostname");
    must(!mount("tmpfs", ROOT, "tmpfs", 0, NULL), ROOT);
    lend("/bin", ROOT "/bin", 0);
    lend("/lib", ROOT "/lib", 0);
    lend("/etc", ROOT "/etc", MS_RDONLY);
    pid_t bonsai = fork();
    must(bonsai >= 0, "fork");
    if (bonsai == 0)
        become_bonsai();
    int status = see_through(stage, bonsai);
    printf("end %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : -WEXITSTATUS(status));
    struct statfs disk;
    if (!statfs(DISK, &disk) && disk.f_type == EXT4_SUPER_MAGIC && !(disk.f_flags & ST_RDONLY))
        puts("dirty");
    swapoff(DISK "/swap");
    print_lines("said", stage->said);
    print_lines("journal", stage->journal);
}

/* The console is slow, so a site is told of only once. */
static void print_new_sites(const struct board *board, uint64_t told[SITES])
{
    for (const struct site *site = board->sites; site < board->sites + SITES; site++) {
        size_t at = 0;
        while (site->key && at < SITES - 1 && told[at] && told[at] != site->key)
            at++;
        if (!site->key || told[at])
            continue;
        told[at] = site->key;
        printf("site %s %" PRIu64, site->name, site->key);
        for (int i = 0; i < DEEPEST; i++)
            printf(" %" PRIu64, site->frames[i]);
        puts("");
    }
}

static int remove_cgroup(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    return kind == FTW_DP ? rmdir(path) : 0;
}

/* A halt leaves the file systems that all namespaces share read-only. */
static void tidy_up(void)
{
    must(!mount(NULL, "/dev", NULL, MS_REMOUNT, NULL), "/dev");
    must(!mount(NULL, "/sys/fs/cgroup", NULL, MS_REMOUNT, NULL), "/sys/fs/cgroup");
    nftw(BOX, remove_cgroup, 8, FTW_DEPTH);
    must(!mkdir(BOX, 0755), BOX);
}

static void read_fault(char **at, struct fault *fault)
{
    fault->target = strtoull(*at, at, 10);
    fault->error = strtoll(*at, at, 10);
    fault->times = strtoull(*at, at, 10);
}

static bool read_run(struct board *board)
{
    char line[256], *at = line;
    if (!fgets(line, sizeof line, stdin))
        return false;
    memset(board, 0, sizeof *board);
    board->depth = strtoull(at, &at, 10);
    read_fault(&at, &board->fault);
    read_fault(&at, &board->earlier);
    return true;
}

static void open_stage(struct stage *stage, const char *button)
{
    int file = open(BOARD, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    must(!ftruncate(file, sizeof *stage->board), BOARD);
    stage->board = mmap(NULL, sizeof *stage->board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    must(stage->board != MAP_FAILED, BOARD);
    must((stage->button = open(button, O_WRONLY | O_CLOEXEC)) >= 0, button);
    must(!unlink("/dev/console") && !mkfifo("/dev/console", 0600), "/dev/console");
    stage->console = open("/dev/console", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    if (argc != 2 || getpid() != 1 || getsid(KTHREADD) != 0)
        return 2;
    struct stage stage = {0};
    uint64_t told[SITES] = {0};
    open_stage(&stage, argv[1]);
    for (int run = 0; printf("ready %d\n", run) > 0 && read_run(stage.board); run++) {
        tidy_up();
        if (fork() == 0) {
            perform(&stage);
            _exit(0);
        }
        wait(NULL);
        if (stage.board->fault.fired)
            puts("fired");
        print_new_sites(stage.board, told);
    }
    return 0;
}
