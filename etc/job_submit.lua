-- For sites with JobSubmitPlugins=lua: put this test into slurm_job_submit.
-- A SPANK variable of over 128 KiB keeps slurmd from starting any prolog, and Slurm then drains the node.
function slurm_job_submit(job_desc, part_list, submit_uid)
    local size = 0
    for _, variable in pairs(job_desc.spank_job_env or {}) do
        size = size + #variable
    end
    if size > 65536 then
        slurm.log_user("the job's SPANK variables are too large")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return slurm.SUCCESS
end
