/* On macOS the only setting that stands in the way of counting is the user. */
#include "../examination.h"
#include "../record.h"

#include <unistd.h>

bool doctor_may_count(struct examination *exam)
{
    (void)exam;
    return true;
}

void doctor_examine_system(struct examination *exam)
{
    bool root = geteuid() == 0;
    finding_add(exam, "privilege", root || exam->counts ? SEVERITY_OK : SEVERITY_PROBLEM,
                "Run it with sudo: kperf serves only root.", "this process %s as root",
                root ? "runs" : "does not run");
}

bool doctor_record(const struct machine *machine, const char *path, struct error *err)
{
    (void)machine;
    return FAIL(err, CAUSE_UNSUPPORTED,
                "%s: --record saves Linux's sysfs, which macOS lacks; use doctor --json", path);
}
