/* Each key of a worker and of the machine: its default, its forms and what it refuses. */
#include "base/signals.h"
#include "config/seccomp_profile.h"
#include "config_fixture.h"

#include <signal.h>
#include <sys/resource.h>

static void test_a_bare_worker_has_the_documented_defaults(void **state)
{
    (void)state;
    const struct child_spec *child = first_child(WORKER(""));
    const struct policy_spec *policy = child->policy;
    const struct worker_spec *worker = child->worker;
    assert_true(policy->restart == RESTART_PERMANENT && policy->retries == 10);
    assert_true(policy->autostart && policy->critical && policy->min_uptime == FOREVER);
    assert_true(policy->delay.first_at_once && policy->delay.min == 100 * MILLISECOND);
    assert_true(policy->delay.max == 30 * SECOND && policy->delay.factor == 2);
    assert_true(policy->delay.jitter == 0 && policy->delay.reset_after == 10 * SECOND);
    assert_true(worker->umask == -1 && worker->success[0] == 1 && worker->user_env);
    assert_true(worker->ready.kind == PROBE_EXEC && worker->health.kind == PROBE_NONE);
    assert_true(worker->start_timeout == 90 * SECOND && worker->stop_timeout == 30 * SECOND);
    assert_true(worker->stop_signal == SIGTERM && !worker->stop_group);
    assert_true(worker->log.format == LOG_PREFIX && !worker->log.max_size);
    assert_true(!worker->confinement.no_new_privileges && worker->event_buffer == 10);
    assert_true(world.config->top.exit_when_idle && world.config->top.cgroups == CGROUPS_UNSET);
}

static void test_a_string_command_gets_a_shell_only_where_it_needs_one(void **state)
{
    static const struct {
        const char *line, *argv;
        bool stays;
    } cases[] = {
        {"a 'b c' \"d\\\"e\" f\\ g '' x#y", "a|b c|d\"e|f g||x#y|", false},
        {"\n a --b=c \\\n  d\n", "a|--b=c|d|", false},
        {"a '$B; *' {}", "a|$B; *|{}|", false},
        {"a \"$B\"", "/bin/sh|-c|exec a \"$B\"|", false},
        {"a ${B:-c d} *.x ~ >f 2>&1", "/bin/sh|-c|exec a ${B:-c d} *.x ~ >f 2>&1|", false},
        {"a $(b; c \")\")", "/bin/sh|-c|exec a $(b; c \")\")|", false},
        {"A=1 B='x y' c", "/bin/sh|-c|A=1 B='x y' exec c|", false},
        {"# why; so\na # it's\n", "/bin/sh|-c|# why; so\nexec a # it's\n|", false},
        {"exec a $B", "/bin/sh|-c|exec a $B|", false},
        {"a && b", "/bin/sh|-c|a && b|", true},
        {"a|b", "/bin/sh|-c|a|b|", true},
        {"a &", "/bin/sh|-c|a &|", true},
        {"(a)", "/bin/sh|-c|(a)|", true},
        {"a\nb\n", "/bin/sh|-c|a\nb\n|", true},
        {"cat <<E\nit's\nE", "/bin/sh|-c|cat <<E\nit's\nE|", true},
        {"exit 3", "/bin/sh|-c|exit 3|", true},
        {"! a", "/bin/sh|-c|! a|", true},
        {"A=1", "/bin/sh|-c|A=1|", true},
        {"2>f A=1 b", "/bin/sh|-c|2>f A=1 b|", true},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct command_spec command;
        bool stays;
        assert_int_equal(config_command(&arena, cases[i].line, &command.argv, &stays, &world.error),
                         0);
        assert_argv(&command, cases[i].argv);
        assert_int_equal(stays, cases[i].stays);
    }
    const struct child_spec *script =
        first_child("children:\n- name: w\n  command: |\n    a ${NO}\n    b\n");
    assert_string_equal(script->command.written, "a ${NO} b");
    assert_true(script->worker->stop_group);
    assert_false(first_worker("children: [{name: w, command: a; b, stop_group: no}]")->stop_group);
    assert_refused("children: [{name: w, command: \"a 'b\"}]",
                   "quote in this command is not closed");
    assert_refused("children: [{name: w, command: ' '}]", "names no program");
    assert_refused("children: [{name: w, command: []}]", "names no program");
}

static void test_env_files_are_dotenv(void **state)
{
    (void)state;
    put("etc/a.env", "\xef\xbb\xbf# note\r\n\r\n export A = 1 # note\r\nB=#fff\rC='$x \\n' # note\n"
                     "D=\"l\\n\\\"\r\nm\"\nE=\nF=${PORT}\nA=2 3 \nG=old\nH=old");
    put("/b.env", "G=new");
    assert_env(first_child(WORKER("env_file: [a.env, /b.env], env: {H: new}")),
               "A=2 3|B=#fff|C=$x \\n|D=l\n\"\nm|E=|F=${PORT}|G=new|H=new|");
    assert_env(first_child(WORKER("env: [B=x=y, 'A=${PORT}']")), "A=8080|B=x=y|");
    put("etc/a.env", "A=1\nB='hunter2\n");
    assert_refused(WORKER("env_file: a.env"), "etc/a.env:2:3: this quote is not closed");
    put_bytes("etc/a.env",
              "\xff\xfe"
              "A\0=\0",
              6);
    assert_refused(WORKER("env_file: a.env"), "UTF-16");
}

static void test_restart_delays(void **state)
{
    (void)state;
    const struct delay_spec *delay = &first_child(WORKER("restart_delay: 1m30s"))->policy->delay;
    assert_true(!delay->first_at_once && delay->min == 90 * SECOND && delay->max == delay->min);
    delay = &first_child(WORKER("restart_delay: {min: 1m, jitter: 0.25, step: 1}"))->policy->delay;
    assert_true(!delay->first_at_once && delay->max == 60 * SECOND);
    assert_true(delay->jitter == 0.25 && delay->step == SECOND);
    delay = &first_child(WORKER("restart_delay: {max: 50ms}"))->policy->delay;
    assert_true(delay->first_at_once && delay->min == 50 * MILLISECOND);
}

static void test_addresses(void **state)
{
    (void)state;
    const struct worker_spec *worker = first_worker(
        WORKER("ready: {tcp: 'db:80'}, health: {tcp: 90}, listen: [80, '[::1]:81', ':82', ./s]"));
    assert_true(worker->ready.kind == PROBE_TCP && worker->ready.address.port == 80);
    assert_string_equal(worker->ready.address.host, "db");
    assert_null(worker->health.address.host);
    assert_int_equal(worker->listen_count, 4);
    assert_string_equal(worker->listen[1].host, "::1");
    assert_true(!worker->listen[2].host && worker->listen[2].port == 82);
    assert_string_equal(worker->listen[3].path, "./s");
}

static void test_urls(void **state)
{
    (void)state;
    const struct probe_spec *health =
        &first_worker(
             WORKER("health: {http: 'HTTP://u:p%40@${SECRET}:${PORT}?a b#c', failures: 1}"))
             ->health;
    assert_true(health->kind == PROBE_HTTP && health->address.port == 8080 &&
                health->failures == 1);
    assert_true(health->interval == 10 * SECOND && health->timeout == 2 * SECOND);
    assert_string_equal(health->address.host, "hunter2");
    assert_string_equal(health->http_target, "/?a%20b");
    assert_string_equal(health->http_userinfo, "u:p@");
    assert_null(strstr(health->address.written, "hunter2"));
    health = &first_worker(WORKER("health: {http: \"http://h/a\\r\\nb\"}"))->health;
    assert_int_equal(health->address.port, 80);
    assert_string_equal(health->http_target, "/a%0D%0Ab");
}

static void test_schedules(void **state)
{
    (void)state;
    const struct cron_spec *cron =
        &first_worker(WORKER("schedule: '*/20 1-3,22/1 * JAN,march fri-sun'"))->schedule.cron;
    assert_int_equal(cron->minutes, 1 | 1 << 20 | UINT64_C(1) << 40);
    assert_int_equal(cron->hours, 0xe | 3 << 22);
    assert_int_equal(cron->months, 1 << 1 | 1 << 3);
    assert_int_equal(cron->weekdays, 1 | 1 << 5 | 1 << 6);
    assert_true(cron->any_minute && !cron->any_hour && cron->any_day && !cron->any_weekday);
    assert_int_equal(first_worker(WORKER("schedule: 0 0 29 2 7"))->schedule.cron.weekdays, 1);
    assert_int_equal(first_worker(WORKER("schedule: '@Weekly'"))->schedule.cron.weekdays, 1);
    assert_int_equal(first_worker(WORKER("schedule: Every 5m"))->schedule.every, 300 * SECOND);
}

static void test_output_and_stopping(void **state)
{
    (void)state;
    const struct worker_spec *worker = first_worker(WORKER(
        "log: {file: /l, format: JSON}, success: [0, 255], stop_signal: sigquit, umask: 027, "
        "forward_signals: [HUP, usr1], stop_timeout: unlimited, stdin: null, ready: exit"));
    assert_true(worker->log.max_size == 10 << 20 && worker->log.keep == 5);
    assert_true(worker->stderr_log.format == LOG_JSON && !worker->merge_stderr);
    assert_true(worker->success[0] == 1 && worker->success[3] == UINT64_C(1) << 63);
    assert_true(worker->stop_signal == SIGQUIT && worker->umask == 027);
    assert_int_equal(worker->forward_signals, SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGUSR1));
    assert_true(worker->stop_timeout == FOREVER && worker->start_timeout == FOREVER);
    assert_true(first_worker(WORKER("stderr_log: merge"))->merge_stderr);
    worker = first_worker(WORKER("log: {file: /l}, stderr_log: raw"));
    assert_true(worker->stderr_log.format == LOG_RAW && !worker->stderr_log.file.value);
    assert_true(first_worker(WORKER("ready: {after: 2m}"))->start_timeout > 120 * SECOND);
}

static void test_confinement(void **state)
{
    (void)state;
    const struct confinement_spec *confinement =
        &first_worker(WORKER("capabilities: [], nice: 0, resources: {cpu: 0.5}, "
                             "limits: {stack: 8M:unlimited, nofile: 4096+}"))
             ->confinement;
    assert_true(confinement->capabilities_kind == CAPABILITIES_EXACTLY && confinement->has_nice);
    assert_true(confinement->no_new_privileges && world.config->top.cgroups == CGROUPS_ON);
    const struct limit_spec *limits = confinement->limits;
    assert_true(limits[0].resource == RLIMIT_NOFILE && limits[0].hard == 4096 &&
                limits[0].at_least);
    assert_true(limits[1].soft == 8 << 20 && limits[1].hard == UINT64_MAX && !limits[1].at_least);
    assert_false(first_worker(WORKER("capabilities: inherit"))->confinement.no_new_privileges);
    put("etc/p.json",
        "{\n\t\"defaultAction\": \"SCMP_ACT_ALLOW\",\n\t\"syscalls\": [\n\t\t{\n"
        "\t\t\t\"names\": [\"mount\"],\n\t\t\t\"action\": \"SCMP_ACT_ERRNO\"\n\t\t}\n\t]\n}\n");
    confinement = &first_worker(WORKER("seccomp: {profile: p.json}"))->confinement;
    assert_true(confinement->seccomp.kind == SECCOMP_PROFILE && confinement->no_new_privileges);
    assert_int_equal(confinement->seccomp.profile->rule_count, 1);
}

static void test_machine(void **state)
{
    (void)state;
    const struct machine_spec *machine =
        &load("machine:\n  on_exit: Reboot\n  modules: virtio_net\n  sysctl: {vm.swappiness: 1}\n"
              "  mounts: [{target: /t, type: tmpfs}]\n"
              "  network: {eth0: {address: [10.0.2.15/24, 'fd00::2/64'], gateway: 10.0.2.2}}\n"
              "children: []")
             ->top.machine;
    assert_true(machine->given && machine->on_exit == MACHINE_REBOOT);
    assert_items(machine->modules.items, machine->modules.count, "virtio_net|");
    assert_items(machine->sysctl.items, machine->sysctl.count, "vm.swappiness=1|");
    assert_string_equal(machine->mounts[0].source, "tmpfs");
    assert_string_equal(machine->interfaces[0].name, "eth0");
    assert_int_equal(machine->interfaces[0].addresses.count, 2);
    assert_refused("children: []\nmachine: {network: {eth0: {address: 10.0.0.1}}}",
                   "ADDRESS/PREFIX");
    assert_refused("children: []\nmachine: {network: {address: 10.0.0.1/8}}", "interface's name");
    assert_refused("children: []\nmachine: {mounts: [{type: tmpfs}]}", "needs a target");
}

static void test_bad_values_and_contradictions_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {WORKER("retries: -1"), "from 0 to"},
        {WORKER("nice: 20"), "from -20 to 19"},
        {WORKER("umask: 089"), "octal"},
        {WORKER("autostart: maybe"), "true or false"},
        {WORKER("stop_timeout: 5x"), "a duration"},
        {WORKER("stop_timeout: [1]"), "not a list"},
        {WORKER("start_timeout: 0"), "above 0"},
        {WORKER("success: [256]"), "0 to 255"},
        {WORKER("forward_signals: KILL"), "can catch"},
        {WORKER("forward_signals: [HUP, TERM]"), "see stop_signal"},
        {WORKER("forward_signals: RTMIN+3"), "see stop_signal"},
        {WORKER("forward_signals: CHLD"), "it keeps CHLD"},
        {WORKER("user: 'a:'"), "USER:GROUP"},
        {WORKER("env: {A: [1]}"), "a single value"},
        {WORKER("env: [A]"), "NAME=VALUE"},
        {WORKER("restart_delay: {min: 2, max: 1}"), "min is longer than max"},
        {WORKER("restart_delay: {jitter: 2}"), "from 0 to 1"},
        {WORKER("ready: {fd: 2}"), "from 3 to"},
        {WORKER("ready: {fd: 4}, listen: [1, 2]"), "use fd 5"},
        {WORKER("ready: {tcp: 1, file: f}"), "either tcp or file"},
        {WORKER("ready: {tcp: 'localhost:80'}, listen: 80"), "would always pass"},
        {WORKER("ready: {tcp: 'LOCALHOST:80'}, listen: '[::1]:80'"), "would always pass"},
        {WORKER("health: {tcp: 80}, listen: '0.0.0.0:80'"), "would always pass"},
        {WORKER("ready: {tcp: 80}") "- {name: v, command: x, listen: '127.0.0.1:80'}",
         ":2:32: ready: bonsai itself listens on 127.0.0.1:80"},
        {WORKER("listen: 80") "- {name: v, command: x, health: {tcp: '127.0.0.2:80'}}",
         "would always pass"},
        {WORKER("ready: {log: up}, log: inherit"), "does not see the output"},
        {WORKER("ready: {after: 2}, start_timeout: 1"), "would always come before"},
        {WORKER("ready: {tcp: 65536}"), "a port from"},
        {WORKER("ready: {tcp: host}"), "HOST:PORT"},
        {WORKER("ready: {tcp: '[zz]:1'}"), "HOST:PORT"},
        {WORKER("ready: {http: 'https://h/'}"), "no TLS"},
        {WORKER("ready: {http: 'http://a b/'}"), "valid host"},
        {WORKER("health: {interval: 1}"), "needs one of tcp, http, command, watchdog"},
        {WORKER("listen: [80, 80]"), "repeated"},
        {WORKER("log: {format: none, file: f}"), "a file needs"},
        {WORKER("limits: {nofile: '2:1'}"), "no higher than the hard"},
        {WORKER("limits: {nofiles: 1}"), "did you mean \"nofile\""},
        {WORKER("resources: {cpu: 0}"), "above 0"},
        {WORKER("schedule: '* * * *'"), "five cron fields"},
        {WORKER("schedule: '* 24 * * *'"), "field 2, the hour"},
        {WORKER("schedule: '5-1 * * * *'"), "field 1"},
        {WORKER("schedule: '*/0 * * * *'"), "field 1"},
        {WORKER("schedule: '0 0 30 feb *'"), "a date that exists"},
        {WORKER("schedule: every 0"), "1ms or more"},
        {"cgroups: false\n" WORKER("resources: {pids: 1}"), "cannot be false"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
    assert_non_null(first_worker(WORKER("ready: {tcp: '[::1]:80'}, listen: '127.0.0.1:80'")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(test_a_bare_worker_has_the_documented_defaults),
        CONFIG_TEST(test_a_string_command_gets_a_shell_only_where_it_needs_one),
        CONFIG_TEST(test_env_files_are_dotenv),
        CONFIG_TEST(test_restart_delays),
        CONFIG_TEST(test_addresses),
        CONFIG_TEST(test_urls),
        CONFIG_TEST(test_schedules),
        CONFIG_TEST(test_output_and_stopping),
        CONFIG_TEST(test_confinement),
        CONFIG_TEST(test_machine),
        CONFIG_TEST(test_bad_values_and_contradictions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
