/* An intrusive, doubly linked list. A zeroed list is empty. Nothing here allocates. */
#pragma once

#include "base/macros.h"

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
};

#define LIST_EACH(at, list) for (struct link * (at) = (list)->first; (at); (at) = (at)->next)

/* The body may remove `at`, and no other item. */
#define LIST_EACH_SAFE(at, list)                                                                   \
    for (struct link * (at) = (list)->first, *at##_next; (at) && (at##_next = (at)->next, true);   \
         (at) = at##_next)

static inline void list_append(struct list *list, struct link *link)
{
    *link = (struct link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_remove(struct list *list, struct link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (struct link){0};
}

/* For a link that is zeroed or in this list, and so in no other. */
static inline bool list_holds(const struct list *list, const struct link *link)
{
    return link->previous || list->first == link;
}
