/* A kind of workload that composes the steps of hc_run_code itself: a filter. The Python code finds
 * the text in input.txt, and what it leaves in output.txt is printed.
 *
 *     kind TOOLS_FILE CODE TEXT */
#include <hostcall/hostcall.h>
#include <stdio.h>
#include <string.h>

enum { STEP_SECONDS = 60, MAX_OUTPUT = 1 << 20, MAX_PATH = 4096 };

typedef struct filter_job {
    hc_sandbox *sandbox;
    hc_registry *tools;
    hc_layout *layout;
} filter_job;

static hc_bound soon(void)
{
    return hc_within(STEP_SECONDS, NULL);
}

static hc_status put(const filter_job *job, const char *path, const char *text, hc_error **error)
{
    return hc_sandbox_write(job->sandbox, path, text, strlen(text), soon(), error);
}

static hc_status upload(const filter_job *job, const char *code, const char *text, hc_error **error)
{
    char input[MAX_PATH];
    snprintf(input, sizeof input, "%s/input.txt", hc_layout_work_dir(job->layout));
    char *shim = NULL;
    hc_status status = hc_host_tool_shim(job->tools, HC_PYTHON, &shim, error);
    if (status == HC_OK)
        status = put(job, hc_layout_shim_path(job->layout), shim, error);
    if (status == HC_OK)
        status = put(job, hc_layout_program_path(job->layout), code, error);
    if (status == HC_OK)
        status = put(job, input, text, error);
    hc_free(shim);
    return status;
}

static hc_status dispatch(const filter_job *job, hc_error **error)
{
    hc_result *result = NULL;
    hc_status status =
        hc_dispatch_over_exec(job->sandbox, job->tools, job->layout, NULL, NULL, &result, error);
    if (status != HC_OK)
        return status;
    const hc_error *cause = hc_result_error(result);
    if (cause)
        status = hc_fail(error, hc_error_status(cause), "%s", hc_error_message(cause));
    else if (hc_result_exit_code(result) != 0)
        status = hc_fail(error, HC_ERR_GUEST, "the program failed:\n%s",
                         hc_result_output(result, HC_STDERR, NULL));
    hc_result_free(result);
    return status;
}

/* The program has been stopped by now, so it cannot swap the file while it is read. */
static hc_status collect(const filter_job *job, hc_error **error)
{
    hc_spec *spec = hc_spec_new("filter");
    hc_spec_add_output(spec, "output.txt", NULL, "text/plain", HC_OUTPUT_CONSUME);
    hc_spec_set_transfer_limit(spec, HC_TRANSFER_FILE_BYTES, MAX_OUTPUT);
    hc_artifacts *artifacts = NULL;
    hc_status status = hc_collect_outputs(job->sandbox, spec, hc_layout_work_dir(job->layout), NULL,
                                          NULL, soon(), &artifacts, error);
    if (status == HC_OK) {
        const hc_artifact *output = hc_artifacts_at(artifacts, 0);
        fwrite(hc_artifact_bytes(output), 1, hc_artifact_size(output), stdout);
    }
    hc_artifacts_free(artifacts);
    hc_spec_free(spec);
    return status;
}

static hc_status filter(filter_job *job, const char *code, const char *text, hc_error **error)
{
    const char *parent = hc_sandbox_work_root(job->sandbox);
    hc_status status = hc_guest_run_layout(parent, HC_PYTHON, "filter.py", &job->layout, error);
    if (status != HC_OK)
        return status;
    status = upload(job, code, text, error);
    if (status == HC_OK)
        status = dispatch(job, error);
    if (status == HC_OK)
        status = collect(job, error);

    /* Reclaim on every path, and let no failure of that replace the job's outcome. */
    hc_error *leftover = NULL;
    if (hc_reclaim_run(job->sandbox, job->layout, soon(), &leftover) != HC_OK)
        fprintf(stderr, "warning: %s\n", hc_error_message(leftover));
    hc_error_free(leftover);
    hc_layout_free(job->layout);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: kind TOOLS_FILE CODE TEXT\n", stderr);
        return 2;
    }
    filter_job job = {.tools = hc_registry_new()};
    hc_error *error = NULL;
    hc_status status = job.tools ? hc_registry_load(job.tools, argv[1], soon(), &error)
                                 : hc_fail(&error, HC_ERR_NO_MEMORY, "out of memory");
    if (status == HC_OK)
        status = hc_sandbox_open("bwrap", NULL, soon(), &job.sandbox, &error);
    if (status == HC_OK)
        status = filter(&job, argv[2], argv[3], &error);
    if (status != HC_OK)
        fprintf(stderr, "%s\n", hc_error_message(error));
    hc_error_free(error);
    hc_sandbox_free(job.sandbox);
    hc_registry_free(job.tools);
    return status != HC_OK;
}
