#include "base/heap.h"

/* An item's `previous` is its elder sibling, or its parent if it is the first child. */

static struct heap_item *meld(struct heap_item *a, struct heap_item *b)
{
    if (!a || !b)
        return a ? a : b;
    struct heap_item *parent = b->key < a->key ? b : a;
    struct heap_item *child = parent == a ? b : a;
    child->previous = parent;
    child->next = parent->child;
    if (child->next)
        child->next->previous = child;
    parent->child = child;
    return parent;
}

static struct heap_item *pop(struct heap_item **chain)
{
    struct heap_item *item = *chain;
    if (item) {
        *chain = item->next;
        item->next = item->previous = NULL;
    }
    return item;
}

/* Pairs from the left, then joins from the right: the two passes keep removal logarithmic. */
static struct heap_item *meld_siblings(struct heap_item *siblings)
{
    struct heap_item *pairs = NULL;
    while (siblings) {
        struct heap_item *left = pop(&siblings);
        struct heap_item *pair = meld(left, pop(&siblings));
        pair->next = pairs;
        pairs = pair;
    }
    struct heap_item *top = NULL;
    while (pairs)
        top = meld(top, pop(&pairs));
    return top;
}

void heap_remove(struct heap *heap, struct heap_item *item)
{
    if (heap->top == item) {
        heap->top = NULL;
    } else if (item->previous) {
        *(item->previous->child == item ? &item->previous->child : &item->previous->next) =
            item->next;
        if (item->next)
            item->next->previous = item->previous;
    } else {
        return;
    }
    heap->top = meld(heap->top, meld_siblings(item->child));
    item->child = item->next = item->previous = NULL;
}

void heap_set(struct heap *heap, struct heap_item *item, uint64_t key)
{
    heap_remove(heap, item);
    item->key = key;
    heap->top = meld(heap->top, item);
}
