/* How often and how soon a child may be restarted. */
#include "internal.h"

#include <errno.h>
#include <stdlib.h>

static bool is_counted(uint32_t intensity)
{
    return intensity != UNSET && intensity != UNLIMITED;
}

static uint64_t *time_at(const struct window *window, uint32_t index)
{
    return &window->times[(window->first + index) % window->capacity];
}

int window_reserve(struct window *window, uint32_t intensity)
{
    if (!is_counted(intensity) || intensity <= window->capacity)
        return 0;
    uint64_t *times = calloc(intensity, sizeof *times);
    if (!times)
        return -ENOMEM;
    for (uint32_t i = 0; i < window->count; i++)
        times[i] = *time_at(window, i);
    free(window->times);
    *window = (struct window){.times = times, .capacity = intensity, .count = window->count};
    return 0;
}

static uint32_t count_expired(const struct node *supervisor, uint64_t now)
{
    const struct window *window = &supervisor->group->restarts;
    uint32_t expired = 0;
    while (expired < window->count &&
           now - *time_at(window, expired) > rules_of(supervisor)->period)
        expired++;
    return expired;
}

uint32_t node_intensity_left(const struct node *supervisor, uint64_t now)
{
    uint32_t intensity = rules_of(supervisor)->intensity;
    if (!is_counted(intensity))
        return UNLIMITED;
    uint32_t recent = supervisor->group->restarts.count - count_expired(supervisor, now);
    return intensity - MIN(recent, intensity);
}

bool budget_charge(struct node *supervisor, uint64_t now)
{
    uint32_t left = node_intensity_left(supervisor, now);
    if (left == 0 || left == UNLIMITED)
        return left;
    struct window *window = &supervisor->group->restarts;
    uint32_t expired = count_expired(supervisor, now);
    window->count -= expired;
    /* Going back to the start keeps most pages of a generous window untouched. */
    window->first = window->count ? (window->first + expired) % window->capacity : 0;
    *time_at(window, window->count++) = now;
    return true;
}

uint32_t node_streak(const struct node *node, uint64_t now)
{
    const struct policy_spec *policy = node->spec->policy;
    uint64_t enough = MIN(policy->delay.reset_after, policy->min_uptime);
    bool proven = node->state == STATE_UP && !node->concluded && now - node->since >= enough;
    return proven && !node->on_probation ? 0 : node->streak;
}

uint32_t node_retries_left(const struct node *node, uint64_t now)
{
    uint32_t retries = node->spec->policy->retries;
    return retries == UNLIMITED ? UNLIMITED : retries - MIN(node_streak(node, now), retries);
}

/* From -1 to 1. SplitMix64, which takes any seed. */
static double random_spread(struct core *core)
{
    uint64_t bits = core->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(int64_t)(bits ^ bits >> 31) / (double)INT64_MAX;
}

uint64_t budget_delay(struct core *core, const struct node *node)
{
    /* A series that is still growing after this many steps is cut off, to bound the work. */
    enum {
        MOST_STEPS = 4096
    };
    const struct delay_spec *delay = &node->spec->policy->delay;
    uint32_t steps = MIN(MAX(node->streak, 1), MOST_STEPS) - 1;
    if (delay->first_at_once && steps-- == 0)
        return 0;
    double wait = (double)delay->min, longest = (double)MIN(delay->max, INT64_MAX / 2);
    for (; steps && wait < longest && delay->min != delay->max; steps--)
        wait = wait * delay->factor + (double)delay->step;
    wait = MIN(wait, longest);
    return (uint64_t)(wait + wait * delay->jitter * random_spread(core));
}
