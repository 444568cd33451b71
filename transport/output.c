#include "transport/output.h"

hc_span hc_output_add(hc_output *output, uint64_t offset, hc_span bytes, size_t head, size_t room)
{
    const hc_span nothing = {"", 0};
    if (offset + bytes.size <= output->next || output->kept.size >= room ||
        (offset > output->next && output->kept.size < head))
        return nothing;
    if (offset < output->next) {
        size_t repeated = (size_t)(output->next - offset);
        bytes = (hc_span){bytes.data + repeated, bytes.size - repeated};
        offset = output->next;
    }
    if (bytes.size > room - output->kept.size)
        bytes.size = room - output->kept.size;
    hc_buffer_append(&output->kept, bytes.data, bytes.size);
    if (output->kept.failed)
        return nothing;
    output->next = offset + bytes.size;
    return bytes;
}

uint64_t hc_output_dropped(const hc_output *output)
{
    return (output->size > output->next ? output->size : output->next) - output->kept.size;
}
