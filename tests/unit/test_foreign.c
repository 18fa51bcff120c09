/* The supervisord and Procfile readers, on files in memory. */
#include "config_fixture.h"

#define PROGRAM "[program:a]\ncommand=x\n"

static const struct config_host host = {
    .read = read_file,
    .glob = glob_files,
    .environment = (const char *const[]){"SECRET=two words", "N=2", "PATH=/bin", "PORT=80", NULL},
    .directory = "/srv/deep",
    .hostname = "box",
};

/* Each worker as "name(alias)<arg><arg> NAME=VALUE;", but for supervisord's own variables. */
static void describe(const struct child_spec *child, struct buffer *out)
{
    for (uint32_t i = 0; child->supervisor && i < child->supervisor->child_count; i++)
        describe(&child->supervisor->children[i], out);
    if (!child->worker)
        return;
    buffer_string(out, child->name);
    if (child->worker->alias)
        buffer_format(out, "(%s)", child->worker->alias);
    for (const char *const *word = child->command.argv; *word; word++)
        buffer_format(out, "<%s>", *word);
    for (uint32_t i = 0; i < child->worker->env.count; i++)
        if (!text_starts_with(child->worker->env.items[i], "SUPERVISOR_"))
            buffer_format(out, " %s", child->worker->env.items[i]);
    buffer_char(out, ';');
}

struct outcome {
    char workers[1024], printed[2048];
    struct error messages; /* the error, or the warnings */
};

static void translate(struct outcome *outcome, const char *path, const char *text)
{
    *outcome = (struct outcome){0};
    forget_world(NULL);
    put(path, text);
    put("/srv/conf.d/10.conf", "[program:b]\ncommand=%(here)s/b\n[include]\nfiles=other");
    put("/srv/conf.d/20.conf", "[program:a]\ncommand=later");
    put("/app/.env", "PORT=3000\nGREETING='hi ${there}'\n");
    struct buffer workers = BUFFER_OVER(outcome->workers), printed = BUFFER_OVER(outcome->printed);
    struct buffer messages = BUFFER_OVER(outcome->messages.text);
    struct config_source source = {.path = path};
    struct config *config;
    struct error unprintable;
    config_print(&host, &source, &printed, &unprintable);
    if (config_load(&host, &source, &config, &outcome->messages) < 0)
        return;
    describe(config->root, &workers);
    for (uint32_t i = 0; i < config->warnings.count; i++)
        buffer_format(&messages, "%s\n", config->warnings.items[i]);
    config_free(config);
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected '%s' in: %s", part, text);
}

/* The file gives these workers, and so does what --print makes of it. */
static void assert_workers(const char *path, const char *text, const char *workers)
{
    struct outcome first, second;
    translate(&first, path, text);
    if (!text_equal(first.workers, workers))
        fail_msg("%s\ngave %s %s", text, first.workers, first.messages.text);
    translate(&second, "/srv/printed.yaml", first.printed);
    assert_string_equal(second.workers, workers);
}

static void reads_the_dialect(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"\xef\xbb\xbf[program: a ] x\r\n; c\r\nCOMMAND : x a;b c#d ;e\r\n", "a<x><a;b><c#d>;"},
        {"[program:a]\n command=x '1\n\n# c\n  [2]' k=v\n user=root", "a<x><1\n\n[2]><k=v>;"},
        {PROGRAM "[program:a]\ncommand=y\ncommand=z", "a<z>;"},
        {"[DEFAULT]\ncommand=x\n[program:a]\n[program:b]\ncommand=y", "a<x>;b<y>;"},
        {"[program:a]\ncommand=x \"\\$A\\\"\" '\\' \\  '' >f ${B}",
         "a<x><\\$A\"><\\>< ><><>f><${B}>;"},
        {"[program:a]\ncommand=x 5%% %(host_node_name)5s %(here)s", "a<x><5%><box></srv>;"},
        {PROGRAM "environment=A=/a:b,\n B=\"x, y\";C='\"z\"',A2=a'b,",
         "a<x> A2=a'b A=/a:b B=x, y C=z;"},
        {PROGRAM "environment=A=$X", "a<x> A=$;"},
        {"[supervisord]\nenvironment=G=1,H=2\n[program:a]\ncommand=x %(ENV_G)s %(ENV_PATH)s\n"
         "environment=H=\"%(ENV_G)s\",PATH=\"/opt:%(ENV_PATH)s\"",
         "a<x><1></opt:/bin> G=1 H=1 PATH=/opt:/bin;"},
        {"[program:a]\ncommand=x \"%(ENV_SECRET)s\"", "a<x><two words>;"},
        {PROGRAM "[include]\nfiles=conf.d/*.conf", "a<later>;b</srv/conf.d/b>;"},
        {"[program:a]\ncommand\u00a0=\u00a0x\u00a0", "a<x>;"},
        {"[supervisord]", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_workers("../deep/./../a.conf", cases[i][0], cases[i][1]);
}

static void names_and_orders_the_processes(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"[DEFAULT]\ncommand=x\n[program:c]\n[program:b]\n[program:z]\npriority=5\n"
         "[eventlistener:l]\nevents=tick",
         "l<x>;z<x>;b<x>;c<x>;"},
        {PROGRAM "numprocs=%(ENV_N)s\nnumprocs_start=9\nprocess_name=p%(process_num)02d",
         "p09(a:p09)<x>;p10(a:p10)<x>;"},
        {PROGRAM "numprocs=0", ""},
        {PROGRAM "[group:g]\nprograms=a\n[group:h]\nprograms= a ", "a(g:a)<x>;h_a(h:a)<x>;"},
        {"[DEFAULT]\ncommand=x\n[program:a@]\n[program:a+]\n[program:priority.999]",
         "a_(a+:a+)<x>;a_.2(a@:a@)<x>;priority.999<x>;"},
        {PROGRAM "[eventlistener:l]\ncommand=supervisor_stdout\nevents=PROCESS_LOG", "a<x>;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_workers("a.conf", cases[i][0], cases[i][1]);
}

static void prints_a_key_of_any_length(void **state)
{
    (void)state;
    struct outcome first, second;
    translate(&first, "a.conf", PROGRAM "environment=%(numprocs)0600d%(numprocs)0600d=1");
    translate(&second, "a.yaml", first.printed);
    assert_string_equal(second.messages.text, "");
    assert_holds(second.workers, "a<x> 000");
}

static void prints_native_keys(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {PROGRAM "autorestart=YES\nstartsecs=0", "restart: permanent\n    min_uptime: 0s"},
        {PROGRAM "stopsignal=sigquit\nstopwaitsecs=-1", "stop_signal: QUIT\n    stop_timeout: 0s"},
        {PROGRAM "exitcodes=0, 2", "success: [0, 2]"},
        {PROGRAM "autostart=%(ENV_UNSET)s", "autostart: ${UNSET}"},
        {PROGRAM "numprocs=%(ENV_UNSET)s", "not carried over: the variable in numprocs"},
        {"[program:a]\ncommand=x %(ENV_SECRET)s", "${SECRET} is always one argument"},
        {PROGRAM "user=app", "user_env: false\n  capabilities: inherit"},
        {PROGRAM "[supervisord]\nminfds=4096\nminprocs=200", "limits: {nofile: 4096+}"},
        {PROGRAM "stdout_logfile=/dev/fd/1\nstderr_logfile=/dev/stdout",
         "log: raw\n    stderr_log: {format: raw, file: /dev/stdout}"},
        {PROGRAM "stdout_logfile=/l\nredirect_stderr=1",
         "log: {format: raw, file: /l, max_size: 50MB, keep: 10}\n    stderr_log: merge"},
        {PROGRAM "stdout_logfile=none", "log: none\n    stderr_log: prefix"},
        {PROGRAM "stdout_logfile=%(ENV_UNSET)s", "%(ENV_UNSET)s is now always a path"},
        {PROGRAM "stdout_logfile=/dev/fd/%(ENV_N)s", "is now always a path"},
        {PROGRAM "stdout_logfile=/l\nstdout_logfile_maxbytes=%(ENV_N)sMB", "max_size: \"${N}MB\""},
        {PROGRAM "startsecs=%(ENV_N)s", "min_uptime: ${N}"},
        {PROGRAM "startsecs=-%(ENV_N)s", "min_uptime: 0s"},
        {PROGRAM "autorestart=%(ENV_UNSET)s", "the default is used"},
        {PROGRAM "exitcodes=%(ENV_PORT).1s", "success: [8]"},
        {"[program:a]\ncommand=%(ENV_A)s\nenvironment=A='x %(ENV_N)s'", "[x, \"${N}\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome;
        translate(&outcome, "a.conf", cases[i][0]);
        assert_holds(outcome.printed, cases[i][1]);
    }
}

static void warns_or_refuses_with_the_place(void **state)
{
    (void)state;
    const struct {
        const char *text;
        bool runs;
        const char *message;
    } cases[] = {
        {PROGRAM "auto_start=1", true, ":3:1: auto_start is ignored"},
        {PROGRAM "auto_start=1", true, "did you mean autostart?"},
        {PROGRAM "[inet_http_server]\nport=1", true, ":3:1: [inet_http_server] is ignored"},
        {PROGRAM "[rpcinterface:supervisor]", true, "XML-RPC"},
        {PROGRAM "[include]\nfiles=none/*", true, ":4:7: no file matches"},
        {"[program:a]\ncommand=sh -c \"a ; b\"", true, ":2:9: a can never start"},
        {"[program:a]\ncommand=x\u00a0y", true, "no-break space"},
        {PROGRAM "[fcgi-program:f]", false, ":3:1: [fcgi-program:f] is not supported"},
        {"", false, "is empty"},
        {"command=x", false, ":1:1: expected a section"},
        {PROGRAM "more", false, ":3:1: expected KEY=VALUE"},
        {"[program:a]", false, "has no command"},
        {"[program:a b]\ncommand=x", false, "a name cannot"},
        {"[program:a]\ncommand=date +%s", false, "write %%"},
        {"[program:a]\ncommand=%(ENV_UNSET)s", false, "UNSET is not set"},
        {"[program:a]\ncommand=%(ENV_N)d", false, "is text"},
        {PROGRAM "environment=A=1 B=2", false, "put commas"},
        {PROGRAM "startsecs=%(ENV_SECRET)s", false, "not '%(ENV_SECRET)s'"},
        {PROGRAM "stdout_logfile=%%(%(ENV_SECRET)s)s", false, "there is no %(...) to expand"},
        {PROGRAM "process_name=%(ENV_N)s\n[group:g]\nprograms=a,a", true, "a g:%(ENV_N)s, so"},
        {PROGRAM "stdout_logfile_maxbytes=1M", false, "KB, MB or GB"},
        {PROGRAM "numprocs=2", false, "process_name must hold"},
        {PROGRAM "numprocs=10001\nprocess_name=%(process_num)s", false, "at most 10000"},
        {PROGRAM "stopasgroup=1\nkillasgroup=0", false, "killasgroup"},
        {PROGRAM "[group:g]\nprograms=b", false, "no [program:b]"},
        {"[eventlistener:l]\ncommand=x\nevents=TICK_7", false, "unknown event"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome;
        translate(&outcome, "a.conf", cases[i].text);
        assert_holds(outcome.messages.text, cases[i].message);
        assert_int_equal(outcome.workers[0] != '\0', cases[i].runs);
    }
}

static void a_variable_splits_a_command_but_is_never_shown(void **state)
{
    (void)state;
    put("a.conf", "[program:a]\ncommand=x %(ENV_SECRET)s");
    struct config *config;
    struct error error;
    assert_int_equal(config_load(&host, &(struct config_source){.path = "a.conf"}, &config, &error),
                     0);
    const struct child_spec *tier = config->root->supervisor->children;
    const struct command_spec *command = &tier->supervisor->children->command;
    assert_string_equal(command->argv[2], "words");
    assert_string_equal(command->written, "x %(ENV_SECRET)s");
    config_free(config);
}

static void a_small_file_cannot_take_all_memory(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_string(&text, "[program:a]\nnumprocs=9999\nprocess_name=%(process_num)s\ncommand=x");
    for (int i = 0; i < 100; i++)
        buffer_string(&text, "%(process_num)01000d");
    struct outcome outcome;
    translate(&outcome, "a.conf", buffer_text(&text));
    assert_holds(outcome.messages.text, "more than 64 MiB");
    buffer_free(&text);
}

static void reads_a_procfile(void **state)
{
    (void)state;
    assert_workers("/app/Procfile", "# c\r\nweb:x 1\r\n\r\nrelease: y\r\n",
                   "release<y> GREETING=hi ${there} PORT=3100 PS=release.1;"
                   "web<x><1> GREETING=hi ${there} PORT=3000 PS=web.1;");
    assert_workers("Procfile.dev", "web: x\nweb: A=1 y; z",
                   "web</bin/sh><-c><A=1 y; z> PORT=80 PS=web.1;");

    struct outcome outcome;
    translate(&outcome, "Procfile", "web: x\nmy job: y\nb: z");
    assert_string_equal(outcome.workers, "web<x> PORT=80 PS=web.1;b<z> PORT=180 PS=b.1;");
    assert_holds(outcome.messages.text, "Procfile:2:1: this line is skipped");
    translate(&outcome, "Procfile", "# nothing\n");
    assert_holds(outcome.messages.text, "no entry");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_dialect),
        cmocka_unit_test(names_and_orders_the_processes),
        cmocka_unit_test(prints_native_keys),
        cmocka_unit_test(prints_a_key_of_any_length),
        cmocka_unit_test(warns_or_refuses_with_the_place),
        cmocka_unit_test(a_variable_splits_a_command_but_is_never_shown),
        cmocka_unit_test(a_small_file_cannot_take_all_memory),
        cmocka_unit_test(reads_a_procfile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
