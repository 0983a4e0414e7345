import os

# Trackers report to their makers unless told not to, and read these when they are imported.
os.environ |= {"WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1"}
