/* Arenas, buffers, heaps and tables. */
#include "base/arena.h"
#include "base/buffer.h"
#include "base/heap.h"
#include "base/table.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    ITEMS = 200
};

static void test_arena_pieces_are_zeroed_aligned_and_apart(void **state)
{
    CLEANUP(arena_free) struct arena arena = {0};
    unsigned char *pieces[ITEMS];
    (void)state;
    for (size_t i = 1; i < ITEMS; i++) {
        assert_string_equal(arena_text(&arena, "abc", 2), "ab");
        pieces[i] = arena_allocate(&arena, i * i);
        assert_int_equal((uintptr_t)pieces[i] % sizeof(uint64_t), 0);
        assert_true(!pieces[i][0] && !pieces[i][i * i - 1]);
        memset(pieces[i], (int)i, i * i);
    }
    for (size_t i = 1; i < ITEMS; i++)
        assert_true(pieces[i][0] == i && pieces[i][i * i - 1] == i);
    assert_null(arena_array(&arena, SIZE_MAX / 2, 4));
    arena_free(&arena);
    assert_string_equal(arena_format(&arena, "%d", 12), "12");
}

static void test_an_arena_uses_lent_memory_first_and_never_frees_it(void **state)
{
    uint64_t memory[16] = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    (void)state;
    arena_lend(&arena, memory, sizeof memory);
    assert_in_range(arena_allocate(&arena, 64), memory, memory + 8);
    assert_not_in_range(arena_allocate(&arena, 64), memory, memory + 16);
}

static void test_a_heap_buffer_grows(void **state)
{
    CLEANUP(buffer_free) struct buffer buffer = {0};
    (void)state;
    assert_string_equal(buffer_text(&buffer), "");
    buffer_format(&buffer, "%1000s", "a");
    buffer_number(&buffer, UINT64_MAX);
    buffer_consume(&buffer, 999);
    assert_string_equal(buffer_text(&buffer), "a18446744073709551615");
    assert_false(buffer.failed);
}

static void test_a_fixed_buffer_cuts_off_and_remembers(void **state)
{
    char array[6];
    struct buffer buffer = BUFFER_OVER(array);
    (void)state;
    buffer_string(&buffer, "ab");
    buffer_format(&buffer, "%d", 123456);
    buffer_char(&buffer, 'c');
    assert_string_equal(buffer_text(&buffer), "ab123");
    assert_true(buffer.failed);
    buffer_clear(&buffer);
    buffer_repeat(&buffer, 'x', 5);
    assert_false(buffer.failed);
}

static void test_the_heap_agrees_with_a_search(void **state)
{
    struct heap heap = {0};
    struct heap_item items[ITEMS] = {0};
    bool held[ITEMS] = {0};
    unsigned seed = 1;
    (void)state;
    for (int step = 0; step < 20000; step++) {
        int choice = rand_r(&seed) % 4;
        size_t at =
            !choice && heap.top ? (size_t)(heap.top - items) : (size_t)rand_r(&seed) % ITEMS;
        held[at] = choice > 1;
        if (held[at])
            heap_set(&heap, &items[at], (uint64_t)rand_r(&seed) % 500);
        else
            heap_remove(&heap, &items[at]);
        uint64_t lowest = UINT64_MAX;
        for (size_t i = 0; i < ITEMS; i++) {
            assert_int_equal(heap_holds(&heap, &items[i]), held[i]);
            lowest = held[i] ? MIN(lowest, items[i].key) : lowest;
        }
        assert_int_equal(heap.top ? heap.top->key : UINT64_MAX, lowest);
    }
}

struct numbered {
    struct table_item item;
    uint32_t number;
};

static uint32_t hash_numbered(const struct table_item *item)
{
    return CONTAINER_OF(item, struct numbered, item)->number;
}

static bool table_has(const struct table *table, const struct numbered *wanted)
{
    const struct table_item *item = table_chain(table, wanted->number);
    while (item && item != &wanted->item)
        item = item->next;
    return item;
}

static void test_a_table_keeps_its_items_as_it_grows(void **state)
{
    CLEANUP(table_free) struct table table = {0};
    struct numbered items[ITEMS];
    (void)state;
    for (uint32_t i = 0; i < ITEMS; i++) {
        items[i].number = i / 2;
        table_add(&table, &items[i].item, items[i].number);
        if (i % 50 == 49)
            table_reserve(&table, i, hash_numbered);
    }
    for (size_t i = 0; i < ITEMS; i += 2)
        table_remove(&table, &items[i].item, items[i].number);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(table_has(&table, &items[i]), i % 2);
    assert_int_equal(table.count, ITEMS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arena_pieces_are_zeroed_aligned_and_apart),
        cmocka_unit_test(test_an_arena_uses_lent_memory_first_and_never_frees_it),
        cmocka_unit_test(test_a_heap_buffer_grows),
        cmocka_unit_test(test_a_fixed_buffer_cuts_off_and_remembers),
        cmocka_unit_test(test_the_heap_agrees_with_a_search),
        cmocka_unit_test(test_a_table_keeps_its_items_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
