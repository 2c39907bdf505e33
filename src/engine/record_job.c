#include "engine/record_job.h"

bool engine_record(struct recording *recording, struct record_job *job, struct error *err)
{
    bool sampled = job->firmware.address ? gdb_record(recording, &job->firmware, err)
                                         : linux_record(recording, &job->processes, err);
    job->sampling_ended(job->context, recording, sampled);
    job->is_finished = recording_finish(recording, sampled ? err : NULL);
    if (!job->is_finished && recording_totals(recording)->file_bytes)
        error_prefix(err, "the recording is cut short, and keeps what it had stored");
    return sampled && job->is_finished;
}
