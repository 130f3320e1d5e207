"""The `omi-sim` command: each verb parses its arguments, calls `omi_physics` and prints."""
