#include "transport/notes.h"

#include "base/error.h"

void hc_notes_add(hc_notes *notes, const char *format, ...)
{
    hc_buffer note = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&note, format, arguments);
    va_end(arguments);
    hc_log(HC_LOG_DEBUG, "%s", hc_buffer_text(&note));
    if (!notes->texts)
        notes->texts = hc_value_new_array();
    size_t before = hc_value_count(notes->texts);
    if (!note.failed)
        hc_value_append(notes->texts, hc_value_new_string_lossy(note.data, note.size));
    notes->one_lost |= hc_value_count(notes->texts) == before;
    hc_buffer_free(&note);
}

const char *hc_notes_at(const hc_notes *notes, size_t index)
{
    if (notes->one_lost && index == hc_value_count(notes->texts))
        return "memory ran out for a note, so the output or the clean-up may be incomplete";
    return hc_value_string(hc_value_at(notes->texts, index), NULL);
}

void hc_notes_clear(hc_notes *notes)
{
    hc_value_free(notes->texts);
    *notes = (hc_notes){0};
}
