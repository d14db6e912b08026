import os

from hypothesis import Phase, settings

# Before numpy loads: on tables this small, native thread pools only fight the test workers for cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Shrinking a failure can take minutes.
settings.register_profile("quick", phases=[Phase.explicit, Phase.generate], database=None)
settings.load_profile("quick")
