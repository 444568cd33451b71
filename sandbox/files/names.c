#include "sandbox/files/names.h"

#include <hostcall/outputs.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"
#include "base/utf8.h"

enum { MAX_NAME_BYTES = 2048, QUOTED_BYTES = 300 };

hc_status hc_fail_name(hc_error **error, hc_status status, const char *what, const char *name,
                       const char *problem)
{
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, name, strlen(name), QUOTED_BYTES);
    hc_fail(error, status, "the %s \"%s\" %s", what, hc_buffer_text(&quoted), problem);
    hc_buffer_free(&quoted);
    return status;
}

hc_status hc_fail_path(hc_error **error, hc_status status, const char *path, const char *fault)
{
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, path, strlen(path), QUOTED_BYTES);
    hc_fail(error, status, "\"%s\" %s", hc_buffer_text(&quoted), fault);
    hc_buffer_free(&quoted);
    return status;
}

static const char *shape_problem(const char *name)
{
    if (*name == '/')
        return "is absolute; name it relative to the working directory";
    if (strlen(name) > MAX_NAME_BYTES)
        return "is over 2048 bytes long";
    for (;; name++) {
        size_t size = strcspn(name, "/");
        if (size <= 2 && strspn(name, ".") == size)
            return "has an empty, \".\" or \"..\" segment; name a file below the working directory";
        if (size > HC_MAX_SEGMENT_BYTES)
            return "has a segment of over 255 bytes";
        name += size;
        if (!*name)
            return NULL;
    }
}

static bool disturbs_a_line(int32_t character)
{
    return character < ' ' || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *character_problem(const char *name)
{
    size_t size = strlen(name);
    for (size_t at = 0; at < size;) {
        int32_t character;
        at += hc_utf8_decode(name + at, size - at, &character);
        if (character == HC_UTF8_BAD)
            return "is not UTF-8";
        if (character == '\\')
            return "holds a backslash; separate folders with a slash";
        if (disturbs_a_line(character))
            return "holds a control or direction character";
    }
    return NULL;
}

hc_status hc_check_relative_name(const char *name, const char *what, hc_error **error)
{
    if (!name || !*name)
        return hc_fail(error, HC_ERR_INVALID, "the %s needs a name", what);
    const char *problem = shape_problem(name);
    return problem ? hc_fail_name(error, HC_ERR_INVALID, what, name, problem) : HC_OK;
}

hc_status hc_check_artifact_name(const char *name, const char *what, hc_error **error)
{
    const char *problem = name ? character_problem(name) : NULL;
    return problem ? hc_fail_name(error, HC_ERR_INVALID, what, name, problem)
                   : hc_check_relative_name(name, what, error);
}

hc_status hc_validate_artifact_name(const char *name, hc_error **error)
{
    return hc_check_artifact_name(name, "artifact", error);
}

static const char *find_rival(const hc_name_tree *tree, const char *key, bool is_folder)
{
    const hc_value *rival = hc_value_get(tree->files, key);
    if (!rival && !is_folder)
        rival = hc_value_get(tree->folders, key);
    for (const char *end = strchr(key, '/'); end && !rival; end = strchr(end + 1, '/'))
        rival = hc_value_get_n(tree->files, key, (size_t)(end - key));
    return hc_value_string(rival, NULL);
}

static hc_status take(hc_name_tree *tree, const char *key, const char *name, bool is_folder,
                      hc_error **error)
{
    if (!tree->files)
        tree->files = hc_value_new_object();
    if (!tree->folders)
        tree->folders = hc_value_new_object();
    for (const char *end = strchr(key, '/'); end; end = strchr(end + 1, '/')) {
        if (hc_value_set_n(tree->folders, key, (size_t)(end - key), hc_value_new_string(name)))
            return hc_fail_memory(error);
    }
    if (hc_value_set(is_folder ? tree->folders : tree->files, key, hc_value_new_string(name)))
        return hc_fail_memory(error);
    return HC_OK;
}

static hc_status fail_collision(hc_error **error, const char *what, const char *name,
                                const char *rival, const char *reason)
{
    if (strcmp(name, rival) == 0)
        return hc_fail_name(error, HC_ERR_NAME_COLLISION, what, name,
                            "collides with another of that name");
    hc_buffer problem = {0};
    hc_buffer_puts(&problem, "collides with \"");
    hc_buffer_append_printable(&problem, rival, strlen(rival), QUOTED_BYTES);
    hc_buffer_printf(&problem, "\": %s; rename one", reason);
    hc_fail_name(error, HC_ERR_NAME_COLLISION, what, name, hc_buffer_text(&problem));
    hc_buffer_free(&problem);
    return HC_ERR_NAME_COLLISION;
}

hc_status hc_name_tree_add_input(hc_name_tree *tree, const char *name, bool is_folder,
                                 hc_error **error)
{
    const char *rival = find_rival(tree, name, is_folder);
    return rival ? fail_collision(error, "input", name, rival, "a file cannot be a folder too")
                 : take(tree, name, name, is_folder, error);
}

static char *map_text(const char *text, int options)
{
    utf8proc_uint8_t *mapped = NULL;
    if (text)
        utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped,
                     (utf8proc_option_t)(options | UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE));
    return (char *)mapped;
}

hc_status hc_name_tree_add_output(hc_name_tree *tree, const char *name, hc_error **error)
{
    /* Unicode's canonical caseless match: marks are put in order before any is folded. */
    char *decomposed = map_text(name, 0);
    char *key = map_text(decomposed, UTF8PROC_CASEFOLD);
    free(decomposed);
    if (!key)
        return hc_fail_memory(error);
    const char *rival = find_rival(tree, key, false);
    hc_status status = rival ? fail_collision(error, "output", name, rival,
                                              "where case and Unicode form are ignored they are "
                                              "one file, or a file and its folder")
                             : take(tree, key, name, false, error);
    free(key);
    return status;
}

void hc_name_tree_clear(hc_name_tree *tree)
{
    hc_value_free(tree->files);
    hc_value_free(tree->folders);
    *tree = (hc_name_tree){0};
}
