"""Where steps run: in this process, in local workers, on Ray or on Slurm."""
