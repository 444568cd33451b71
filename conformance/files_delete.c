/* The host removes what the guest planted, and the guest looks at what is left. */
#include "conformance/files.h"
#include "conformance/suites.h"

static void expect_removal(hc_probe *probe, const char *name, bool recursive)
{
    hc_error *error = NULL;
    hc_status status = hc_sandbox_remove(probe->sandbox, hc_probe_path(probe, name), recursive,
                                         probe->bound, &error);
    if (hc_probe_ok(probe, status, &error, "remove failed") && hc_files_real_is_untouched(probe))
        hc_files_guest(probe, HC_WORDS("is_gone", name), "what was removed is still there");
}

static void expect_refusal(hc_probe *probe, const char *path, hc_status wanted, const char *what)
{
    hc_error *error = NULL;
    hc_status status = hc_sandbox_remove(probe->sandbox, path, false, probe->bound, &error);
    if (hc_probe_refused(probe, status, wanted, &error, what))
        hc_files_real_is_untouched(probe);
}

static void file(hc_probe *probe)
{
    if (hc_files_plant(probe) &&
        hc_files_guest(probe, HC_WORDS("put_text", HC_AWKWARD_NAME, ""), "cannot plant a file"))
        expect_removal(probe, HC_AWKWARD_NAME, false);
}

static void absent(hc_probe *probe)
{
    if (hc_files_plant(probe))
        expect_removal(probe, "nothing", false);
}

static void tree(hc_probe *probe)
{
    if (hc_files_plant(probe))
        expect_removal(probe, "tree", true);
}

static void directory(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_refusal(probe, hc_probe_path(probe, "real"), HC_ERR_INVALID,
                   "removing a directory without `recursive`");
    /* The work root holds more than the probe's files, so a careless backend is not asked. */
    if (probe->outcome != HC_PROBE_FAILED)
        expect_refusal(probe, hc_sandbox_work_root(probe->sandbox), HC_ERR_INVALID,
                       "removing the work root");
}

static void linked_target(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_removal(probe, "file-link", false);
    expect_removal(probe, "dangling-link", false);
    expect_removal(probe, "dir-link", true);
}

static void link_in_tree(hc_probe *probe)
{
    if (hc_files_plant(probe) &&
        hc_files_guest(probe, HC_WORDS("link_to_real", "tree/branch/link"), "cannot plant a link"))
        expect_removal(probe, "tree", true);
}

static void escapes(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_refusal(probe, hc_probe_path(probe, "dir-link/kept"), HC_ERR_LINK,
                   "a removal below a link");
    expect_refusal(probe, hc_probe_path(probe, "tree/../real/kept"), HC_ERR_NOT_CONFINED,
                   "a removal through ..");
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC | HC_CAP_FILES_DELETE,
                              "check files-delete", error);
}

static const hc_probe_entry probes[] = {
    {"file", "the named file goes, and no other", file},
    {"absent", "removing what is absent succeeds", absent},
    {"tree", "a recursive removal takes the whole tree", tree},
    {"directory", "a directory needs `recursive`, and the work root stays", directory},
    {"linked-target", "a link goes, and its target stays", linked_target},
    {"link-in-tree", "a link inside a tree is not followed", link_in_tree},
    {"escapes", "a removal below a link or through .. is refused", escapes},
};

const hc_suite hc_suite_files_delete = {
    .name = "files-delete", .probes = probes, .probe_count = HC_COUNT(probes), .admit = admit};
