"""Background work: sending a job on commit, and the lease that a long job holds."""
