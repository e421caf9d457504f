// submit_spank_variable BYTES: submits a job with a SPANK variable of that size, as only a caller of the API can.
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    slurm_init(nullptr);
    std::string large = "SPANK_LARGE=" + std::string(std::stoul(argv[1]), 'x');
    std::string path = "PATH=/usr/bin";
    std::string script = "#!/bin/sh\n";
    std::string folder = "/tmp";
    char* spank = large.data();
    char* environment = path.data();
    job_desc_msg_t job;
    slurm_init_job_desc_msg(&job);
    job.script = script.data();
    job.work_dir = folder.data();
    job.user_id = getuid();
    job.group_id = getgid();
    job.environment = &environment;
    job.env_size = 1;
    job.spank_job_env = &spank;
    job.spank_job_env_size = 1;
    submit_response_msg_t* response = nullptr;
    if (slurm_submit_batch_job(&job, &response) == SLURM_SUCCESS) return 0;
    slurm_perror("refused");
    return 1;
}
