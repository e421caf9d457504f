/* A SPANK plugin whose prolog and epilog do nothing: what Slurm itself charges for having those hooks. */
#include <slurm/spank.h>

SPANK_PLUGIN(idle, 1)

int slurm_spank_job_prolog(spank_t spank, int argc, char** argv) {
    (void)spank, (void)argc, (void)argv;
    return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char** argv) {
    (void)spank, (void)argc, (void)argv;
    return ESPANK_SUCCESS;
}
