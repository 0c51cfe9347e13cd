"""The Isaac Lab back end. Importing it registers the Gymnasium environment `ENV_ID`.

`client` and `process` run in PACE's environment and `wire` in both. The other modules need Isaac Lab's.
"""

import os

import gymnasium

ENV_ID = "Pace-Assembly-Direct-v0"

os.environ["OMNI_TELEMETRY_DISABLE_ANONYMOUS_DATA"] = "1"
gymnasium.register(
    ENV_ID,
    entry_point=f"{__name__}.env:AssemblyEnv",
    disable_env_checker=True,
    kwargs={"env_cfg_entry_point": f"{__name__}.env:AssemblyEnvCfg"},
)
