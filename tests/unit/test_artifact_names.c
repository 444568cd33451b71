#include "tests/support/check.h"

#include <hostcall/outputs.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum { ROUNDS = 5000, MAX_PIECES = 5, NAME_SIZE = 64 };

static hc_status declare_both(const char *first, const char *second)
{
    hc_outputs *outputs = hc_outputs_new();
    assert_ok(hc_outputs_add(outputs, first, NULL, NULL, 0, &test_error));
    hc_status status = hc_outputs_add(outputs, second, NULL, NULL, 0, NULL);
    hc_outputs_free(outputs);
    return status;
}

static void extend(char name[NAME_SIZE], const char *piece)
{
    size_t size = strlen(name);
    snprintf(name + size, NAME_SIZE - size, "%s", piece);
}

TEST(a_name_is_valid_exactly_when_it_is_printable_and_only_goes_down)
{
    static const char *const pieces[] = {"a", ".",        "..", "/",  "/",    " ",
                                         "-", "\xc3\xa9", "\\", "\n", "\xff", "\xe2\x80\xa8"};
    enum { FIRST_BAD_PIECE = 8 };
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char name[NAME_SIZE] = "";
        bool printable = true;
        for (uint64_t left = test_random(&seed) % MAX_PIECES; left > 0; left--) {
            size_t piece = test_random(&seed) % HC_COUNT(pieces);
            printable &= piece < FIRST_BAD_PIECE;
            extend(name, pieces[piece]);
        }
        char framed[NAME_SIZE + 2];
        snprintf(framed, sizeof framed, "/%s/", name);
        bool valid =
            printable && !strstr(framed, "//") && !strstr(framed, "/./") && !strstr(framed, "/../");
        assert_int_equal(hc_validate_artifact_name(name, NULL), valid ? HC_OK : HC_ERR_INVALID);
        accepted += valid;
    }
    assert_in_range(accepted, ROUNDS / 20, ROUNDS / 2);
}

TEST(a_segment_holds_at_most_255_bytes)
{
    char name[257] = "";
    memset(name, 'x', 255);
    assert_ok(hc_validate_artifact_name(name, &test_error));
    name[255] = 'x';
    assert_fails(hc_validate_artifact_name(name, &test_error), HC_ERR_INVALID, "255 bytes");
}

/* `key` gets a letter for each character, whichever way that is spelled, and a closing slash. */
static void random_name(uint64_t *seed, char name[NAME_SIZE], char key[NAME_SIZE])
{
    static const struct {
        const char *key;
        const char *spellings[3];
    } characters[] = {
        {"k", {"k", "K", "\xe2\x84\xaa"}},
        {"e", {"\xc3\xa9", "e\xcc\x81", "\xc3\x89"}},
        {"s", {"\xcf\x83", "\xcf\x82", "\xce\xa3"}},
    };
    name[0] = key[0] = '\0';
    for (uint64_t left = 1 + test_random(seed) % 3; left > 0; left--) {
        size_t which = test_random(seed) % HC_COUNT(characters);
        const char *separator = left > 1 && test_random(seed) % 2 ? "/" : "";
        extend(name, characters[which].spellings[test_random(seed) % 3]);
        extend(name, separator);
        extend(key, characters[which].key);
        extend(key, separator);
    }
    extend(key, "/");
}

TEST(names_collide_exactly_when_one_is_the_other_or_its_folder_in_any_spelling)
{
    uint64_t seed = 2;
    size_t collisions = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char names[2][NAME_SIZE];
        char keys[2][NAME_SIZE];
        random_name(&seed, names[0], keys[0]);
        random_name(&seed, names[1], keys[1]);
        bool collide = strstr(keys[0], keys[1]) == keys[0] || strstr(keys[1], keys[0]) == keys[1];
        assert_int_equal(declare_both(names[0], names[1]), collide ? HC_ERR_NAME_COLLISION : HC_OK);
        collisions += collide;
    }
    assert_in_range(collisions, ROUNDS / 20, ROUNDS / 2);
}

TEST(an_accent_keeps_names_apart)
{
    assert_int_equal(declare_both("cafe", "caf\xc3\xa9"), HC_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_valid_exactly_when_it_is_printable_and_only_goes_down),
        cmocka_unit_test(a_segment_holds_at_most_255_bytes),
        cmocka_unit_test(names_collide_exactly_when_one_is_the_other_or_its_folder_in_any_spelling),
        cmocka_unit_test(an_accent_keeps_names_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
