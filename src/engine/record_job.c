#include "engine/record_job.h"

#include "record/swo/swo_recorder.h"

bool engine_record(struct recording *recording, struct record_job *job, struct error *err)
{
    bool sampled = job->swo_address
                       ? swo_record(recording, job->swo_address, job->firmware.elf, err)
                   : job->firmware.address ? gdb_record(recording, &job->firmware, err)
                                           : linux_record(recording, &job->processes, err);
    job->sampling_ended(job->context, recording, sampled);
    job->is_finished = recording_finish(recording, sampled ? err : NULL);
    if (!job->is_finished && recording_totals(recording)->file_bytes)
        error_prefix(err, "the recording is cut short, and keeps what it had stored");
    return sampled && job->is_finished;
}
