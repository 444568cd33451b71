#include "session/family.h"

#include "base/json.h"
#include "registry/catalog.h"
#include "run/dispatch.h"
#include "run/prompt.h"
#include "sandbox/tracking.h"

enum {
    /* Long enough for two renewals in a row to fail. */
    LEASE_SECONDS = 50,
    /* The files go after the processes, which could otherwise make new ones. */
    FILES_LINGER_SECONDS = 3,
    RENEW_EVERY_MS = 15 * 1000,
    UNRENEWED_LEASE_SECONDS = 10 * 365 * 24 * 3600,
    STEP_SECONDS = 30,
    /* The monitor's own messages must fit, however little an execution allows its calls. */
    LEAST_MESSAGE_BYTES = 8 << 20
};

int64_t hc_family_renewal_ms(const hc_family *family)
{
    return hc_sandbox_tracks_processes(family->sandbox) ? 0 : RENEW_EVERY_MS;
}

static hc_launch_settings launch_settings(const hc_family *family, hc_language language)
{
    hc_launch_settings settings = hc_launch_settings_of(family->options);
    if (!hc_languages_share_interpreter(language, family->options->language))
        settings.interpreter = NULL;
    settings.timeout = hc_family_renewal_ms(family) ? LEASE_SECONDS : UNRENEWED_LEASE_SECONDS;
    settings.message_bytes = family->message_bytes;
    settings.nesting = family->nesting;
    return settings;
}

static uint64_t at_least(uint64_t value, uint64_t least)
{
    return value > least ? value : least;
}

static hc_status open_default_sandbox(const char *interpreter, hc_bound bound, hc_sandbox **sandbox,
                                      hc_error **error)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    if (!options)
        return hc_fail_memory(error);
    if (interpreter)
        hc_sandbox_options_set(options, "interpreter", interpreter);
    hc_status status = hc_sandbox_open("bwrap", options, bound, sandbox, error);
    hc_sandbox_options_free(options);
    return status;
}

hc_status hc_family_init(hc_family *family, hc_sandbox *sandbox, hc_registry *registry,
                         const hc_run_options *options, hc_cancel *cancel, hc_error **error)
{
    *family = (hc_family){
        .sandbox = hc_sandbox_retain(sandbox),
        .registry = registry ? hc_registry_retain(registry) : NULL,
        .options = options,
        .message_bytes = at_least(options->limits[HC_LIMIT_MESSAGE_BYTES], LEAST_MESSAGE_BYTES),
        .nesting = (unsigned)at_least(options->limits[HC_LIMIT_NESTING], HC_DEFAULT_NESTING),
        .starting = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    hc_bound bound =
        hc_within(options->timeout > STEP_SECONDS ? options->timeout : STEP_SECONDS, cancel);
    hc_status status =
        sandbox ? HC_OK
                : open_default_sandbox(options->interpreter, bound, &family->sandbox, error);
    if (status == HC_OK)
        status = hc_guest_run_layout(hc_sandbox_work_root(family->sandbox), HC_SH, NULL,
                                     &family->home, error);
    if (status != HC_OK)
        return status;
    hc_write_network(family->sandbox, options->language, &family->network);
    if (family->network.failed)
        return hc_fail_memory(error);
    family->leaseholder = (hc_launch){.sandbox = family->sandbox,
                                      .layout = family->home,
                                      .settings = launch_settings(family, HC_SH)};
    family->leaseholder.settings.timeout += FILES_LINGER_SECONDS;
    family->leaseholder.settings.interpreter = NULL;
    family->leaseholder.settings.environment = NULL;
    family->launched_ms = hc_now_ms();
    status = hc_launch_prepare(&family->leaseholder, NULL, 0, bound, error);
    if (status == HC_OK)
        status = hc_inputs_upload(&options->inputs, family->sandbox, family->home->work_dir, bound,
                                  error);
    return status;
}

/* Says whether the one that it replaces was seen gone. */
static bool replace_monitor(hc_family *family, hc_language language, hc_monitor *next)
{
    hc_monitor *old = family->monitors[language];
    pthread_mutex_lock(&family->lock);
    family->monitors[language] = next;
    pthread_mutex_unlock(&family->lock);
    if (!old)
        return true;
    hc_monitor_stop(old);
    bool is_clean = old->is_clean;
    hc_monitor_release(old);
    return is_clean;
}

hc_status hc_family_monitor(hc_family *family, hc_language language, hc_bound bound,
                            hc_monitor **monitor, hc_error **error)
{
    pthread_mutex_lock(&family->starting);
    hc_status status = HC_OK;
    hc_monitor *current = family->monitors[language];
    if (!current || current->has_ended) {
        const hc_monitor_config config = {.sandbox = family->sandbox,
                                          .registry = family->registry,
                                          .parent = family->home->run_dir,
                                          .language = language,
                                          .launch = launch_settings(family, language),
                                          .channel = family->options->channel};
        status = hc_monitor_start(&config, bound, &current, error);
        if (status == HC_OK)
            replace_monitor(family, language, current);
    }
    if (status == HC_OK)
        *monitor = hc_monitor_retain(current);
    pthread_mutex_unlock(&family->starting);
    return status;
}

static void renew(const hc_launch *launch, int64_t launched_ms, hc_cancel *cancel)
{
    hc_error *error = NULL;
    double age = (double)(hc_now_ms() - launched_ms) / 1000;
    if (hc_launch_extend_lease(launch, age, hc_within(RENEW_EVERY_MS / 1000.0, cancel), &error) !=
            HC_OK &&
        !hc_cancel_requested(cancel))
        hc_log(HC_LOG_WARNING, "a session's lease was not renewed: %s", hc_error_message(error));
    hc_error_free(error);
}

void hc_family_renew_leases(hc_family *family, hc_cancel *cancel)
{
    renew(&family->leaseholder, family->launched_ms, cancel);
    for (size_t i = 0; i < HC_LANGUAGE_COUNT; i++) {
        pthread_mutex_lock(&family->lock);
        hc_monitor *monitor = family->monitors[i] ? hc_monitor_retain(family->monitors[i]) : NULL;
        pthread_mutex_unlock(&family->lock);
        if (monitor && !monitor->has_ended)
            renew(&monitor->guest.launch, monitor->launched_ms, cancel);
        hc_monitor_release(monitor);
    }
}

static bool stop_leaseholder(hc_family *family)
{
    hc_stop_report report;
    hc_frame_reader reply;
    hc_launch_stop(&family->leaseholder, (const uint64_t[]){0, 0}, hc_within(STEP_SECONDS, NULL),
                   &report, &reply, NULL);
    hc_buffer_free(&reply.input);
    /* No program ran under it, so what the search cannot place is not its own. */
    return report.signal != HC_SIGNAL_UNKNOWN || report.confirmed;
}

static hc_status remove_everything(hc_family *family, hc_error **error)
{
    bool stopped = true;
    for (unsigned language = 0; language < HC_LANGUAGE_COUNT; language++)
        stopped &= replace_monitor(family, (hc_language)language, NULL);
    stopped &= stop_leaseholder(family);
    hc_error *cause = NULL;
    if (hc_reclaim_run(family->sandbox, family->home, hc_within(STEP_SECONDS, NULL), &cause) ==
            HC_OK &&
        !stopped)
        hc_fail(&cause, HC_ERR_NOT_RECLAIMED,
                "some of the session's processes may still be running");
    if (!cause)
        return HC_OK;
    /* What was in doubt goes with the sandbox. */
    if (hc_sandbox_dispose(family->sandbox)) {
        hc_error_free(cause);
        return HC_OK;
    }
    return hc_error_pass(error, cause);
}

hc_status hc_family_end(hc_family *family, hc_error **error)
{
    hc_status status =
        family->sandbox && family->leaseholder.attempt ? remove_everything(family, error) : HC_OK;
    hc_sandbox_free(family->sandbox);
    family->sandbox = NULL;
    return status;
}

void hc_family_clear(hc_family *family)
{
    hc_family_end(family, NULL);
    hc_layout_free(family->home);
    hc_buffer_free(&family->network);
    hc_registry_free(family->registry);
    pthread_mutex_destroy(&family->starting);
    pthread_mutex_destroy(&family->lock);
}
