import os

# Before numpy loads: on tables this small, native thread pools only fight the test workers for cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
