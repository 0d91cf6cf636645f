"""The running process: its console, helper processes, credentials and the version of its code."""
