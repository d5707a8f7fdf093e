import os

# The tests already run in parallel, and idle numerical threads would spin on the same cores.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
