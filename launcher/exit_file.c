#include "launcher/exit_file.h"

#include "launcher/frames.h"
#include "launcher/launch.h"

bool hc_exit_file_parse(const hc_buffer *content, int *code)
{
    uint64_t reported;
    if (content->size == 0 || content->data[content->size - 1] != '\n' ||
        !hc_span_number(&(hc_span){content->data, content->size - 1}, &reported))
        return false;
    *code = hc_launch_exit_code(reported);
    return true;
}
