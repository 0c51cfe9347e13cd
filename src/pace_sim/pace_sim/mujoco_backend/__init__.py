"""The MuJoCo back end."""

import os

# Both are read when the libraries load. Images this small render faster without Mesa's own threads.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")
