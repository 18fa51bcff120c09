#include "player.h"

#include "allocations.h"
#include "base/text.h"
#include "config/config.h"
#include "core/describe.h"
#include "core/plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not zero, which would hide a time that was never set. */
#define FIRST_MOMENT (1000 * SECOND)

static struct player *player_of(struct core *core)
{
    return CONTAINER_OF(core, struct player, core);
}

static struct buffer *next_word(struct player *player)
{
    if (player->said.length)
        buffer_string(&player->said, ", ");
    if (player->now > player->heard_at) {
        buffer_char(&player->said, '+');
        duration_format(&player->said, player->now - player->heard_at);
        buffer_char(&player->said, ' ');
        player->heard_at = player->now;
    }
    return &player->said;
}

/* The host */

static struct node *create(struct core *core, const struct child_spec *spec)
{
    (void)spec;
    struct node *node = calloc(1, sizeof *node);
    player_of(core)->nodes += node != NULL;
    return node;
}

static void destroy(struct core *core, struct node *node)
{
    player_of(core)->nodes--;
    free(node);
}

static void observe(struct core *core, const struct notice *notice)
{
    if (notice->kind != NOTICE_CONCLUDED || notice->sequel == SEQUEL_NONE)
        return;
    struct buffer out = BUFFER_OVER(player_of(core)->report);
    buffer_format(&out, "%s ", notice->node->spec->name);
    describe_end(&out, notice->node);
    describe_sequel(&out, notice, core->now);
    buffer_text(&out);
}

static void release(struct core *core, struct config *config)
{
    struct config *base = config->base;
    player_of(core)->configs--;
    config_free(config);
    if (base && --base->references == 0)
        release(core, base);
}

static const struct core_host HOST = {create, NULL, destroy, observe, release};

/* Configurations */

/* The text of a file is passed as its path. */
static int read_path_itself(const char *path, size_t limit, struct buffer *out)
{
    (void)limit;
    buffer_string(out, path);
    return 0;
}

static const char *const NO_VARIABLES[] = {NULL};
static const struct config_host FILES = {
    .read = read_path_itself, .environment = NO_VARIABLES, .directory = "/", .hostname = "box"};

static int count_loaded(struct player *player, int result, const struct error *error)
{
    if (result < 0)
        buffer_string(next_word(player), error->text);
    player->configs += result == 0;
    return result;
}

static int load(struct player *player, const char *yaml, struct config **config)
{
    struct error error;
    const struct config_source source = {.path = yaml, .format = FORMAT_YAML};
    return count_loaded(player, config_load(&FILES, &source, config, &error), &error);
}

static void drop(struct player *player, struct config *config)
{
    if (--config->references == 0)
        release(&player->core, config);
}

static int refuse_if_failed(struct player *player, int result)
{
    allocations_fail_at(0);
    if (result < 0)
        buffer_format(next_word(player), "refused %s", strerrorname_np(-result));
    return result;
}

static enum plan_verb compare(const struct child_spec *before, const struct child_spec *after)
{
    enum change change = config_compare(before, after, NULL);
    return change == CHANGE_RESTART ? PLAN_RESTART : change ? PLAN_UPDATE : PLAN_KEEP;
}

static const struct child_spec *rescale(void *context, const struct child_spec *group,
                                        uint32_t count)
{
    struct player *player = context;
    struct config **config = &player->rescaled[player->rescaled_count];
    struct error error;
    if (player->rescaled_count == COUNT_OF(player->rescaled) ||
        config_scale(&FILES, group, count, config, &error) < 0)
        return NULL;
    player->configs++;
    player->rescaled_count++;
    return (*config)->root;
}

static void list_plan(struct player *player, const struct plan *plan)
{
    static const char *const VERBS[] = {[PLAN_UPDATE] = "update",
                                        [PLAN_RESTART] = "restart",
                                        [PLAN_COUPLED] = "couple",
                                        [PLAN_ADD] = "add",
                                        [PLAN_REMOVE] = "remove"};
    for (const struct plan_step *step = plan->steps; step < plan->steps + plan->count; step++)
        if (step->verb != PLAN_KEEP)
            buffer_format(next_word(player), "%s %s", VERBS[step->verb], step->node->spec->name);
}

static int change(struct player *player, struct node *top, const struct child_spec *spec, bool dry)
{
    struct plan plan = {.context = player, .compare = compare, .rescale = rescale};
    allocations_fail_at(player->failing);
    int result = refuse_if_failed(player, core_plan(&player->core, top, spec, &plan));
    if (result == 0 && dry) {
        list_plan(player, &plan);
        core_abandon(&player->core, &plan);
    } else if (result == 0) {
        core_commit(&player->core, player->now, &plan);
    }
    while (player->rescaled_count)
        drop(player, player->rescaled[--player->rescaled_count]);
    return result;
}

/* Processes */

static void apply(struct player *player, struct event event)
{
    if (event.node && !event.life)
        event.life = event.node->life;
    refuse_if_failed(player, core_apply(&player->core, player->now, &event));
}

static void end_with(struct player *player, struct node *node, enum end end, int status)
{
    apply(player, (struct event){EVENT_EXITED, node, .end = end, .status = (uint8_t)status});
}

static bool runs(const struct node *node, const char *program)
{
    return text_equal(node->life_spec->command.argv[0], program);
}

static void spawn(struct player *player, struct node *node)
{
    buffer_format(next_word(player), "start %s", node->spec->name);
    if (runs(node, "missing"))
        end_with(player, node, END_CANNOT_RUN, 127);
    else if (runs(node, "refused"))
        end_with(player, node, END_SETUP_FAILED, 126);
    else if (runs(node, "crash"))
        end_with(player, node, END_EXIT, 9);
    else if (node->life_spec->worker->ready.kind == PROBE_EXEC)
        apply(player, (struct event){.kind = EVENT_READY, .node = node});
}

static const struct node *culprit(const struct node *node)
{
    return node_cause(node) ? culprit(node_cause(node)) : node;
}

static void act(struct player *player, const struct action *action)
{
    struct node *node = action->node;
    switch (action->kind) {
    case ACTION_SPAWN:
        spawn(player, node);
        break;
    case ACTION_STOP:
        buffer_format(next_word(player), "stop %s", node->spec->name);
        if (!runs(node, "slow") && !runs(node, "immortal"))
            end_with(player, node, END_SIGNAL, 128 + 15);
        break;
    case ACTION_KILL:
        buffer_format(next_word(player), "kill %s", node->spec->name);
        if (!runs(node, "immortal"))
            end_with(player, node, END_SIGNAL, 128 + 9);
        break;
    case ACTION_FINISH:
        buffer_format(next_word(player), "finish %d", core_status(&player->core));
        if (node_cause(node) && core_status(&player->core))
            buffer_format(&player->said, " by %s", culprit(node)->spec->name);
        break;
    }
}

static void settle(struct player *player)
{
    /* A core that spins fails the comparison, not the machine. */
    for (uint32_t left = 100 + 10 * player->nodes; left; left--) {
        struct action action;
        if (!core_next(&player->core, player->now, &action))
            return;
        act(player, &action);
    }
    buffer_string(next_word(player), "and so on");
}

/* Commands */

struct words {
    char verb[16], name[80];
    const char *rest;
    struct node *node;
    int variant;
};

static void play_event(struct player *player, const struct words *words)
{
    apply(player, (struct event){.kind = words->variant, .node = words->node});
}

static void play_exit(struct player *player, const struct words *words)
{
    char *rest;
    long status = strtol(words->rest, &rest, 10);
    apply(player,
          (struct event){EVENT_EXITED, words->node,
                         .life = words->node->life - (strstr(rest, "late") != NULL),
                         .end = status > 128 ? END_SIGNAL : END_EXIT, .status = (uint8_t)status,
                         .lingering = strstr(rest, "lingering")});
}

static void play_wait(struct player *player, const struct words *words)
{
    uint64_t duration = 0;
    if (!duration_parse(words->name, &duration))
        buffer_string(next_word(player), "bad duration");
    uint64_t until = player->now + duration;
    for (int left = 1000; left && core_deadline(&player->core) <= until; left--) {
        player->now = MAX(player->now, core_deadline(&player->core));
        settle(player);
    }
    player->now = until;
}

static void play_show(struct player *player, const struct words *words)
{
    const struct node *node = words->node;
    buffer_string(next_word(player), label_name(node_label(node)));
    if (node_restarts(node))
        buffer_format(&player->said, " (%u)", node_restarts(node));
    if (node->life_spec != node->spec && node->state != STATE_DOWN)
        buffer_string(&player->said, " by its old spec");
}

static void play_report(struct player *player, const struct words *words)
{
    (void)words;
    buffer_string(next_word(player), player->report);
}

static void play_reload(struct player *player, const struct words *words)
{
    struct config *config;
    if (load(player, player->next_file, &config) < 0)
        return;
    if (change(player, player->core.root, config->root, words->variant) == 0 && !words->variant)
        player->core.exit_when_idle = config->top.exit_when_idle;
    drop(player, config);
}

static void play_scale(struct player *player, const struct words *words)
{
    const struct child_spec *spec =
        rescale(player, words->node->spec, (uint32_t)strtoul(words->rest, NULL, 10));
    if (refuse_if_failed(player, spec ? 0 : -EINVAL) == 0)
        change(player, words->node, spec, false);
}

static void play_add(struct player *player, const struct words *words)
{
    struct config *config;
    struct error error;
    struct node *added;
    int result = config_load_child(&FILES, words->node->spec, "child", words->rest,
                                   strlen(words->rest), &config, &error);
    if (count_loaded(player, result, &error) < 0)
        return;
    allocations_fail_at(player->failing);
    refuse_if_failed(player, core_add(&player->core, player->now, words->node, config->root,
                                      words->variant, &added));
    drop(player, config);
}

static const struct command {
    const char *verb;
    void (*play)(struct player *player, const struct words *words);
    bool names_a_node;
    int variant;
} COMMANDS[] = {
    {"boot", NULL, false, 0},
    {"wait", play_wait, false, 0},
    {"exit", play_exit, true, 0},
    {"ready", play_event, true, EVENT_READY},
    {"unhealthy", play_event, true, EVENT_UNHEALTHY},
    {"gone", play_event, true, EVENT_GONE},
    {"start", play_event, true, EVENT_START},
    {"stop", play_event, true, EVENT_STOP},
    {"restart", play_event, true, EVENT_RESTART},
    {"remove", play_event, true, EVENT_REMOVE},
    {"due", play_event, true, EVENT_DUE},
    {"term", play_event, false, EVENT_SHUTDOWN},
    {"hurry", play_event, false, EVENT_HURRY},
    {"kill", play_event, false, EVENT_KILL},
    {"reload", play_reload, false, false},
    {"plan", play_reload, false, true},
    {"scale", play_scale, true, 0},
    {"add", play_add, true, ROLE_DYNAMIC},
    {"task", play_add, true, ROLE_TASK},
    {"show", play_show, true, 0},
    {"report", play_report, false, 0},
};

/* A retired node can still exit, and goes before a successor of the same name. */
static struct node *find(const struct player *player, const char *name)
{
    struct node *found = text_equal(name, "/") ? player->core.root : core_find(&player->core, name);
    if (found && (found->life || !found->successor))
        return found;
    NODE_EACH_BELOW(node, player->core.root)
        if (node->retired && text_equal(node->spec->name, name))
            return node;
    return found;
}

static void play_one(struct player *player, const char *text)
{
    struct words words = {0};
    int used = 0;
    sscanf(text, "%15s %n%79s %n", words.verb, &used, words.name, &used);
    words.rest = text + used;
    const struct command *command = COMMANDS;
    while (command < COMMANDS + COUNT_OF(COMMANDS) && !text_equal(command->verb, words.verb))
        command++;
    if (command == COMMANDS + COUNT_OF(COMMANDS)) {
        buffer_format(next_word(player), "no verb %s", words.verb);
    } else if (command->names_a_node && !(words.node = find(player, words.name))) {
        buffer_format(next_word(player), "no %s", words.name);
    } else if (command->play) {
        words.variant = command->variant;
        command->play(player, &words);
    }
}

const char *player_play(struct player *player, const char *line)
{
    char text[512];
    snprintf(text, sizeof text, "%s", line);
    buffer_clear(&player->said);
    player->heard_at = player->now;
    for (char *rest = text, *one; (one = strsep(&rest, "&"));)
        play_one(player, one);
    settle(player);
    return buffer_text(&player->said);
}

int player_open(struct player *player, const char *yaml)
{
    *player =
        (struct player){.now = FIRST_MOMENT, .heard_at = FIRST_MOMENT, .failing = player->failing};
    struct config *config;
    int result = load(player, yaml, &config);
    if (result < 0)
        return result;
    player->core.exit_when_idle = config->top.exit_when_idle;
    allocations_fail_at(player->failing);
    result = refuse_if_failed(player, core_open(&player->core, &HOST, config->root, player->now));
    drop(player, config);
    return result;
}

bool player_close(struct player *player)
{
    core_close(&player->core);
    buffer_free(&player->said);
    return !player->nodes && !player->configs;
}
