"""The MPI probe, under both Open MPI and MPICH."""
