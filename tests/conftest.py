import os

from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test processes share the cores already

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
