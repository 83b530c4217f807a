# shellcheck shell=bash disable=SC2034  # The tests use it.
# For tests: "${mpirun[@]}" N COMMAND... starts ranks on this machine only.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_plm=isolated
export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo
# By default it takes two seconds over each job that does not exit 0.
export OMPI_MCA_odls_base_sigkill_timeout=0
mpirun=(mpirun --oversubscribe --bind-to none -q -n)
